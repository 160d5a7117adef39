/* Smoothed aggregation, for systems. executor/kernels/aggregation.h has the arithmetic. */
#include "coarsening.h"
#include <float.h>

/* The nodes of a level, and which of them are strongly coupled. */
typedef struct {
  Layout *nodes;
  Halo *halo;
  Csr part[MOST_PARTS];
} Graph;

/* Makes the graph's starts in `scope`, and its columns too unless it is only to be counted. */
static PetscErrorCode FindNeighbours(Scope *scope, Scope *work, const Stage *fine, bool only_count, Graph *graph,
                                     Field *start)
{
  Team *team = scope->team;
  const Matrix *a = &fine->a;
  const Field strong = EntryField(work, a, 1), count = FieldCreate(work, a->rows->count, sizeof(int));
  const double negligible = fine->is_last_resort ? DBL_MIN : 1e-6; /* as the couplings to a penalty row are */
  MarkStrongNodesArgs k[MOST_PARTS];
  int entries[MOST_PARTS];

  PetscFunctionBegin;
  PetscCall(LayoutReblock(work, a->rows, 1, &graph->nodes));
  *start = FieldCreate(scope, graph->nodes->count, sizeof(int));
  FOR_PARTS (team, p) {
    k[p] = (MarkStrongNodesArgs){.a = a->part[p],
                                 .root = fine->root.at[p],
                                 .strong = strong.at[p],
                                 .count = count.at[p],
                                 .fraction = fine->threshold,
                                 .negligible = negligible,
                                 .block = a->rows->block,
                                 .longest = fine->longest};
    TeamRun(team, p, KERNEL_MarkStrongNodes, a->part[p].rows, &k[p]);
  }
  FieldScan(team, count, a->rows->count, entries);
  FOR_PARTS (team, p) {
    graph->part[p] = (Csr){.rows = graph->nodes->count[p], .start = start->at[p]};
    RUN(team, p, NodeStarts, graph->part[p].rows + 1, .row_start = count.at[p], .start = start->at[p],
        .block = a->rows->block);
    if (only_count) continue;
    graph->part[p].column = k[p].neighbour = PartArray(scope, p, entries[p], sizeof(int));
    TeamRun(team, p, KERNEL_ListStrongNodes, a->part[p].rows, &k[p]);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildGraph(Scope *work, const Stage *fine, Aggregates *g, Graph *graph)
{
  const int block = fine->a.rows->block;
  Indices ghosts;

  PetscFunctionBegin;
  PetscCall(FindNeighbours(g->scope, work, fine, false, graph, &g->graph_start));
  FOR_PARTS (work->team, p) {
    ghosts.count[p] = fine->a.ghosts.count[p] / block;
    PetscCall(HOST_ARRAY(work, ghosts.count[p], &ghosts.index[p]));
    for (int i = 0; i < ghosts.count[p]; i++) ghosts.index[p][i] = fine->a.ghosts.index[p][(size_t)i * block] / block;
  }
  PetscCall(HaloCreate(work, graph->nodes, &ghosts, &graph->halo));
  PetscFunctionReturn(0);
}

static PetscErrorCode Join(const Graph *graph, Field before, Field after)
{
  Team *team = graph->nodes->team;
  FOR_PARTS (team, p)
    RUN(team, p, JoinAggregate, graph->nodes->count[p], .graph = graph->part[p], .before = before.at[p],
        .after = after.at[p]);
  return HaloExchange(graph->halo, after, sizeof(int64_t));
}

/* Every member of an aggregate is within two steps of its root. */
static PetscErrorCode FindSigns(Scope *work, const Stage *fine, Field root_number, Field aggregate, Aggregates *g)
{
  const Matrix *a = &fine->a;
  g->sign = FieldCreate(g->scope, a->halo->width, sizeof(double));
  const Field between = FieldCreate(work, a->halo->width, sizeof(double)),
              sign[] = {{{NULL}}, g->sign, between, g->sign};

  PetscFunctionBegin;
  for (int step = 0; step < 3; step++) {
    FOR_PARTS (work->team, p)
      RUN(work->team, p, SpreadSign, a->part[p].rows, .a = a->part[p], .root_number = root_number.at[p],
          .aggregate = aggregate.at[p], .diagonal = fine->diagonal.at[p], .before = sign[step].at[p],
          .after = sign[step + 1].at[p]);
    PetscCall(HaloExchange(a->halo, sign[step + 1], DOUBLE));
  }
  PetscFunctionReturn(0);
}

static bool FindsSigns(const Stage *fine)
{
  return fine->is_last_resort && fine->a.rows->block == 1 && fine->mode_count == 1 && !fine->has_given_modes;
}

/* Smoothing widens an aggregate's support by all the neighbours of its nodes. Where those outnumber the nodes of an
   aggregate, as along the lines of an anisotropic problem, each level would be denser than the last. */
static PetscErrorCode DecideOnFilter(const Stage *fine, const Graph *graph, int64_t aggregates, Aggregates *g)
{
  const double most_growth = 1.5;
  int64_t entries;

  PetscFunctionBegin;
  PetscCall(MatrixEntries(&fine->a, &entries));
  const double neighbours = (double)entries / (double)fine->a.rows->size / fine->a.rows->block;
  g->filters = neighbours * (double)aggregates > most_growth * (double)graph->nodes->size;
  FOR_PARTS (g->scope->team, p) g->neighbour.at[p] = graph->part[p].column;
  if (!g->filters) FieldRelease(g->scope, &g->neighbour);
  PetscFunctionReturn(0);
}

static PetscErrorCode Aggregate(Scope *work, const Stage *fine, Aggregates *g)
{
  const int modes = fine->mode_count;
  Layout *roots, *placed;
  Indices foreign;
  Graph graph;

  PetscFunctionBegin;
  PetscCall(BuildGraph(work, fine, g, &graph));
  const Field key = FieldCreate(work, graph.halo->width, sizeof(uint64_t)),
              flag = FieldCreate(work, graph.nodes->count, sizeof(int));
  PetscCall(FindRoots(work, graph.nodes, graph.part, (Field){{NULL}}, graph.halo, key));
  FOR_PARTS (work->team, p) RUN(work->team, p, RootFlag, graph.nodes->count[p], .key = key.at[p], .flag = flag.at[p]);
  const Field root_number = FieldCreate(work, graph.halo->width, sizeof(int64_t)),
              number = FieldCreate(work, graph.halo->width, sizeof(int64_t)),
              nearest = FieldCreate(work, graph.halo->width, sizeof(int64_t));
  PetscCall(NumberFlagged(work, graph.halo, flag, root_number, &roots));
  PetscCall(Join(&graph, root_number, nearest));
  PetscCall(Join(&graph, nearest, number));
  if (FindsSigns(fine)) PetscCall(FindSigns(work, fine, root_number, number, g));
  PetscCall(DecideOnFilter(fine, &graph, roots->size, g));

  PetscCall(LayOutLevel(work, &fine->costs, roots, modes, &placed));
  PetscCall(LayoutReblock(g->scope, placed, modes, &g->coarse));
  PetscCall(LocalizeIndices(g->scope, placed, graph.nodes->count, number, &g->aggregate, &foreign));
  FOR_PARTS (work->team, p) {
    if ((int64_t)foreign.count[p] * modes >= INT_MAX - g->coarse->count[p])
      FailOnLimit(work->team, p), foreign.count[p] = 0;
    g->listed.count[p] = foreign.count[p] * modes;
    PetscCall(HOST_ARRAY(g->scope, g->listed.count[p], &g->listed.index[p]));
    for (int i = 0; i < g->listed.count[p]; i++)
      g->listed.index[p][i] = foreign.index[p][i / modes] * modes + i % modes;
  }
  g->tentative.scope = g->filtered.scope = g->smoothed.scope = g->scope;
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckStale(Scope *work, const Stage *fine, const Aggregates *g, Outcome *outcome)
{
  double stale[SUMS];
  Graph graph;
  Field start;

  PetscFunctionBegin;
  PetscCall(FindNeighbours(work, work, fine, true, &graph, &start));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, CountStaleNodes, graph.nodes->count[p], .before = g->graph_start.at[p], .now = start.at[p]);
  PetscCall(TeamSum(work->team, stale));
  *outcome = TooManyStale(stale[0], graph.nodes->size) ? STALE : COARSENED;
  PetscFunctionReturn(0);
}

/* An aggregate may span parts. Its columns are rows of the transpose, which brings them together on its owner. */
static PetscErrorCode InterpolateTentatively(Scope *scope, const Stage *fine, Aggregates *g, Matrix *tentative,
                                             Stage *coarse)
{
  Team *team = scope->team;
  const int modes = fine->mode_count;
  TentativeRowsArgs k[MOST_PARTS];
  Matrix cut, transposed;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  MatrixBegin(fine->a.rows, g->coarse, &g->tentative, &cut);
  FOR_PARTS (team, p) {
    k[p] = (TentativeRowsArgs){.tentative = cut.part[p],
                               .aggregate = g->aggregate.at[p],
                               .modes = fine->modes.at[p],
                               .diagonal = fine->diagonal.at[p],
                               .block = fine->a.rows->block,
                               .count = modes};
    if (!g->tentative.known) TeamRun(team, p, KERNEL_TentativeLength, cut.part[p].rows, &k[p]);
  }
  MatrixAllocate(work, &g->tentative, &cut);
  FOR_PARTS (team, p) {
    k[p].tentative = cut.part[p];
    TeamRun(team, p, KERNEL_TentativeRows, cut.part[p].rows, &k[p]);
  }
  const Numbering numbering = NumberingOf(g->coarse, g->listed);
  PetscCall(MatrixRelabel(work, &numbering, &cut));

  PetscCall(MatrixTranspose(work, &cut, &transposed));
  coarse->mode_count = modes;
  coarse->has_given_modes = fine->has_given_modes;
  coarse->modes = FieldCreate(coarse->scope, g->coarse->count, modes * sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, Orthonormalize, g->coarse->count[p] / modes, .rows = transposed.part[p], .modes = coarse->modes.at[p],
        .count = modes);
  PetscCall(MatrixTranspose(scope, &transposed, tentative));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Filter(Scope *scope, const Stage *fine, Aggregates *g, Matrix *filtered)
{
  Team *team = scope->team;
  const Matrix *a = &fine->a;
  const Field modes = FieldCreate(scope, a->halo->width, fine->mode_count * sizeof(double));
  const Field inverse_gram = FieldCreate(scope, a->rows->count, a->rows->block * sizeof(double));
  FilterRowsArgs k[MOST_PARTS];

  PetscFunctionBegin;
  for (int m = 0; m < fine->mode_count; m++) {
    Field own = fine->modes, wide = modes;
    FOR_PARTS (team, p) {
      own.at[p] = (double *)own.at[p] + (size_t)m * a->rows->count[p];
      wide.at[p] = (double *)wide.at[p] + (size_t)m * a->halo->width[p];
    }
    PetscCall(VectorCombine(a->rows, DOUBLE, 0, (Term){&own, 1}, NO_TERM, &wide));
    PetscCall(HaloExchange(a->halo, wide, DOUBLE));
  }
  MatrixBegin(a->rows, a->columns, &g->filtered, filtered);
  FOR_PARTS (team, p) {
    RUN(team, p, InvertGramMatrix, a->part[p].rows / a->rows->block, .modes = modes.at[p],
        .inverse = inverse_gram.at[p], .block = a->rows->block, .count = fine->mode_count, .width = a->halo->width[p]);
    k[p] = (FilterRowsArgs){.a = a->part[p],
                            .graph = {.start = g->graph_start.at[p], .column = g->neighbour.at[p]},
                            .filtered = filtered->part[p],
                            .modes = modes.at[p],
                            .inverse_gram = inverse_gram.at[p],
                            .block = a->rows->block,
                            .count = fine->mode_count,
                            .width = a->halo->width[p],
                            .longest = fine->longest};
    if (!g->filtered.known) TeamRun(team, p, KERNEL_FilteredLength, a->part[p].rows, &k[p]);
  }
  MatrixAllocate(scope, &g->filtered, filtered);
  FOR_PARTS (team, p) {
    filtered->part[p].columns = a->part[p].columns;
    k[p].filtered = filtered->part[p];
    TeamRun(team, p, KERNEL_FilterRows, a->part[p].rows, &k[p]);
  }
  filtered->ghosts = a->ghosts;
  filtered->halo = a->halo;
  PetscFunctionReturn(0);
}

/* Aggregates of few nodes may have as many modes as rows. The next level's nodes are then that large, and it shrinks.
 */
PetscErrorCode InterpolateByAggregates(Stage *fine, Aggregates *g, Matrix *smoothed, Stage *coarse, Outcome *outcome)
{
  Team *team = fine->scope->team;
  Matrix tentative, smoother = fine->a;
  Scope *work;

  PetscFunctionBegin;
  if (!fine->mode_count) UseComponentModes(fine->a.rows, fine); /* below a classical level there are none */
  PetscCall(ScopeOpen(fine->scope, &work));
  if (g->coarse) {
    PetscCall(CheckStale(work, fine, g, outcome));
  } else {
    PetscCall(Aggregate(work, fine, g));
    *outcome = TooLittleCoarser(g->coarse->size / fine->mode_count, fine->a.rows->size / fine->a.rows->block)
                   ? STALLED
                   : COARSENED;
  }
  PetscCall(ScopeClose(&work));
  if (*outcome != COARSENED) PetscFunctionReturn(0);

  PetscCall(ScopeOpen(fine->scope, &work));
  if (FindsSigns(fine)) PetscCall(VectorScaleIn(fine->a.rows, &g->sign, (Term){&fine->modes, 1}, DOUBLE, &fine->modes));
  PetscCall(InterpolateTentatively(work, fine, g, &tentative, coarse));
  if (g->filters) PetscCall(Filter(work, fine, g, &smoother));
  PetscCall(
      MatrixProduct(fine->scope, &smoother, g->filters ? INT_MAX : fine->longest, &tentative, &g->smoothed, smoothed));
  FOR_PARTS (team, p) {
    const int64_t *tentative_ghost =
        PartCopy(work, p, tentative.ghosts.index[p], tentative.ghosts.count[p], sizeof(int64_t));
    const int64_t *smoothed_ghost =
        PartCopy(work, p, smoothed->ghosts.index[p], smoothed->ghosts.count[p], sizeof(int64_t));
    RUN(team, p, SmoothTentative, smoothed->part[p].rows, .tentative = tentative.part[p], .smoothed = smoothed->part[p],
        .tentative_ghost = tentative_ghost, .smoothed_ghost = smoothed_ghost, .scale = fine->scale.at[p],
        .damping = 4 / (3 * fine->radius), .a = fine->a.part[p], .is_unsymmetric = fine->is_unsymmetric,
        .block = fine->a.rows->block, .longest = fine->longest);
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
