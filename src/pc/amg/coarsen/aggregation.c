/* Smoothed aggregation (Vaněk, Mandel and Brezina, 1996), for systems.
   backend/kernels/amg/aggregation.h has the arithmetic. */
#include "common.h"
#include <float.h>

/* The aggregates, and the patterns that follow from them. */
typedef struct {
  Arena *arena;
  Layout *coarse;
  PartArrays graph_start, aggregate;
  Indices listed;       /* the coarse rows of the aggregates that other parts own */
  PartArrays neighbour; /* the graph's columns, if P is smoothed with the strong couplings alone */
  bool filters;
  DVec sign; /* of each row's mode, after a stall */
  Pattern tentative, filtered, smoothed;
} Aggregates;

/* The nodes of a level, and which of them are strongly coupled. */
typedef struct {
  Layout *nodes;
  Halo *halo;
  Csr part[MAX_PARTS];
} Graph;

/* Makes the graph's starts in `arena`, and its columns too unless it is only to be counted. */
static PetscErrorCode FindNeighbours(Arena *arena, Arena *work, const LevelSetup *fine, bool only_count, Graph *graph,
                                     PartArrays *start)
{
  Team *team = arena->team;
  const CsrMatrix *a = &fine->a;
  const PartArrays strong = CsrEntryArrays(work, a, 1), count = PartArraysCreate(work, a->rows->count, sizeof(int));
  const double negligible = fine->is_last_resort ? DBL_MIN : 1e-6; /* as the couplings to a penalty row are */
  MarkStrongNodesArgs k[MAX_PARTS];
  int entries[MAX_PARTS];

  PetscFunctionBegin;
  PetscCall(LayoutReblock(work, a->rows, 1, &graph->nodes));
  *start = PartArraysCreate(arena, graph->nodes->count, sizeof(int));
  FOR_PARTS (team, p) {
    k[p] = (MarkStrongNodesArgs){.a = a->part[p],
                                 .inv_sqrt_diag = fine->inv_sqrt_diag.at[p],
                                 .strong = strong.at[p],
                                 .count = count.at[p],
                                 .fraction = fine->threshold,
                                 .negligible = negligible,
                                 .block = a->rows->block,
                                 .dense_row_limit = fine->dense_row_limit};
    TeamRun(team, p, KERNEL_MarkStrongNodes, a->part[p].rows, &k[p]);
  }
  PartArraysScan(team, count, a->rows->count, entries);
  FOR_PARTS (team, p) {
    graph->part[p] = (Csr){.rows = graph->nodes->count[p], .rowptr = start->at[p]};
    RUN(team, p, NodeStarts, graph->part[p].rows + 1, .row_start = count.at[p], .start = start->at[p],
        .block = a->rows->block);
    if (only_count) continue;
    graph->part[p].colidx = k[p].neighbour = ArenaAllocate(arena, p, entries[p], sizeof(int));
    TeamRun(team, p, KERNEL_ListStrongNodes, a->part[p].rows, &k[p]);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildGraph(Arena *work, const LevelSetup *fine, Aggregates *g, Graph *graph)
{
  const int block = fine->a.rows->block;
  Indices ghosts;

  PetscFunctionBegin;
  PetscCall(FindNeighbours(g->arena, work, fine, false, graph, &g->graph_start));
  FOR_PARTS (work->team, p) {
    ghosts.count[p] = fine->a.ghosts.count[p] / block;
    PetscCall(HOST_ARRAY(work, ghosts.count[p], &ghosts.index[p]));
    for (int i = 0; i < ghosts.count[p]; i++) ghosts.index[p][i] = fine->a.ghosts.index[p][(size_t)i * block] / block;
  }
  PetscCall(HaloCreate(work, graph->nodes, &ghosts, &graph->halo));
  PetscFunctionReturn(0);
}

static PetscErrorCode Join(const Graph *graph, PartArrays before, PartArrays after)
{
  Team *team = graph->nodes->team;
  FOR_PARTS (team, p)
    RUN(team, p, JoinAggregate, graph->nodes->count[p], .graph = graph->part[p], .before = before.at[p],
        .after = after.at[p]);
  return HaloExchange(graph->halo, after, sizeof(int64_t));
}

/* Every member of an aggregate is within two steps of its root. */
static PetscErrorCode FindSigns(Arena *work, const LevelSetup *fine, PartArrays root_number, PartArrays aggregate,
                                Aggregates *g)
{
  const CsrMatrix *a = &fine->a;
  g->sign = VectorCreate(g->arena, a->rows, a->halo->width, FP64);
  const PartArrays between = PartArraysCreate(work, a->halo->width, sizeof(double)),
                   sign[] = {{{NULL}}, g->sign.data, between, g->sign.data};

  PetscFunctionBegin;
  for (int step = 0; step < 3; step++) {
    FOR_PARTS (work->team, p)
      RUN(work->team, p, SpreadSign, a->part[p].rows, .a = a->part[p], .root_number = root_number.at[p],
          .aggregate = aggregate.at[p], .diagonal = fine->diagonal.at[p], .before = sign[step].at[p],
          .after = sign[step + 1].at[p]);
    PetscCall(HaloExchange(a->halo, sign[step + 1], sizeof(double)));
  }
  PetscFunctionReturn(0);
}

static bool FindsSigns(const LevelSetup *fine)
{
  return fine->is_last_resort && fine->a.rows->block == 1 && fine->modes.columns == 1 && !fine->has_given_modes;
}

/* Smoothing widens an aggregate's support by all the neighbours of its nodes. Where those outnumber the nodes of an
   aggregate, as along the lines of an anisotropic problem, each level would be denser than the last. */
static void DecideOnFilter(const LevelSetup *fine, const Graph *graph, int64_t aggregates, Aggregates *g)
{
  const double max_growth = 1.5;
  const double neighbours = (double)fine->entries / (double)fine->a.rows->size / fine->a.rows->block;
  g->filters = neighbours * (double)aggregates > max_growth * (double)graph->nodes->size;
  FOR_PARTS (g->arena->team, p) g->neighbour.at[p] = graph->part[p].colidx;
  if (!g->filters) PartArraysFree(g->arena, &g->neighbour);
}

static PetscErrorCode Aggregate(Arena *work, const LevelSetup *fine, Aggregates *g)
{
  const int modes = fine->modes.columns;
  Layout *roots, *placed;
  Indices foreign;
  Graph graph;

  PetscFunctionBegin;
  PetscCall(BuildGraph(work, fine, g, &graph));
  const PartArrays key = PartArraysCreate(work, graph.halo->width, sizeof(uint64_t)),
                   flag = PartArraysCreate(work, graph.nodes->count, sizeof(int));
  PetscCall(FindMIS2(work, graph.nodes, graph.part, (PartArrays){{NULL}}, graph.halo, key));
  FOR_PARTS (work->team, p) RUN(work->team, p, RootFlag, graph.nodes->count[p], .key = key.at[p], .flag = flag.at[p]);
  const PartArrays root_number = PartArraysCreate(work, graph.halo->width, sizeof(int64_t)),
                   number = PartArraysCreate(work, graph.halo->width, sizeof(int64_t)),
                   nearest = PartArraysCreate(work, graph.halo->width, sizeof(int64_t));
  PetscCall(NumberFlagged(work, graph.halo, flag, root_number, &roots));
  PetscCall(Join(&graph, root_number, nearest));
  PetscCall(Join(&graph, nearest, number));
  if (FindsSigns(fine)) PetscCall(FindSigns(work, fine, root_number, number, g));
  DecideOnFilter(fine, &graph, roots->size, g);

  PetscCall(LayOutLevel(work, &fine->costs, roots, modes, &placed));
  PetscCall(LayoutReblock(g->arena, placed, modes, &g->coarse));
  PetscCall(LocalizeIndices(g->arena, placed, graph.nodes->count, number, &g->aggregate, &foreign));
  FOR_PARTS (work->team, p) {
    if ((int64_t)foreign.count[p] * modes >= INT_MAX - g->coarse->count[p]) {
      FailOnLimit(work->team, p);
      foreign.count[p] = 0;
    }
    g->listed.count[p] = foreign.count[p] * modes;
    PetscCall(HOST_ARRAY(g->arena, g->listed.count[p], &g->listed.index[p]));
    for (int i = 0; i < g->listed.count[p]; i++)
      g->listed.index[p][i] = foreign.index[p][i / modes] * modes + i % modes;
  }
  g->tentative.arena = g->filtered.arena = g->smoothed.arena = g->arena;
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckStale(Arena *work, const LevelSetup *fine, const Aggregates *g, CoarseningOutcome *outcome)
{
  double stale[SUMS];
  Graph graph;
  PartArrays start;

  PetscFunctionBegin;
  PetscCall(FindNeighbours(work, work, fine, true, &graph, &start));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, CountStaleNodes, graph.nodes->count[p], .before = g->graph_start.at[p], .now = start.at[p]);
  PetscCall(TeamSum(work->team, stale));
  *outcome = TooManyStale(stale[0], graph.nodes->size) ? STALE : COARSENED;
  PetscFunctionReturn(0);
}

/* An aggregate may span parts. Its columns are rows of the transpose, which brings them together on its owner. */
static PetscErrorCode InterpolateTentatively(Arena *arena, const LevelSetup *fine, Aggregates *g, CsrMatrix *tentative,
                                             LevelSetup *coarse)
{
  Team *team = arena->team;
  const int modes = fine->modes.columns;
  TentativeRowsArgs k[MAX_PARTS];
  CsrMatrix cut, transposed;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  CsrBegin(fine->a.rows, g->coarse, &g->tentative, &cut);
  FOR_PARTS (team, p) {
    k[p] = (TentativeRowsArgs){.tentative = cut.part[p],
                               .aggregate = g->aggregate.at[p],
                               .modes = fine->modes.at[p],
                               .diagonal = fine->diagonal.at[p],
                               .block = fine->a.rows->block,
                               .count = modes};
    if (!g->tentative.known) TeamRun(team, p, KERNEL_TentativeLength, cut.part[p].rows, &k[p]);
  }
  CsrAllocate(work, &g->tentative, &cut);
  FOR_PARTS (team, p) {
    k[p].tentative = cut.part[p];
    TeamRun(team, p, KERNEL_TentativeRows, cut.part[p].rows, &k[p]);
  }
  const Numbering numbering = NumberingOf(g->coarse, g->listed);
  PetscCall(CsrRelabel(work, &numbering, &cut));

  PetscCall(CsrTranspose(work, &cut, &transposed));
  coarse->has_given_modes = fine->has_given_modes;
  coarse->modes = VectorCreateColumns(coarse->arena, g->coarse, NULL, FP64, modes);
  FOR_PARTS (team, p)
    RUN(team, p, Orthonormalize, g->coarse->count[p] / modes, .rows = transposed.part[p], .modes = coarse->modes.at[p],
        .count = modes);
  PetscCall(CsrTranspose(arena, &transposed, tentative));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Filter(Arena *arena, const LevelSetup *fine, Aggregates *g, CsrMatrix *filtered)
{
  Team *team = arena->team;
  const CsrMatrix *a = &fine->a;
  const DVec modes = VectorCreateColumns(arena, a->rows, a->halo->width, FP64, fine->modes.columns);
  const PartArrays inverse_gram = PartArraysCreate(arena, a->rows->count, a->rows->block * sizeof(double));
  FilterRowsArgs k[MAX_PARTS];

  PetscFunctionBegin;
  for (int m = 0; m < fine->modes.columns; m++) {
    const DVec own = VectorColumn(&fine->modes, m), wide = VectorColumn(&modes, m);
    PetscCall(VectorCopy(&wide, &own));
  }
  PetscCall(VectorExchange(a->halo, &modes));
  CsrBegin(a->rows, a->columns, &g->filtered, filtered);
  FOR_PARTS (team, p) {
    RUN(team, p, InvertGramMatrix, a->part[p].rows / a->rows->block, .modes = modes.at[p],
        .inverse = inverse_gram.at[p], .block = a->rows->block, .count = fine->modes.columns,
        .width = a->halo->width[p]);
    k[p] = (FilterRowsArgs){.a = a->part[p],
                            .graph = {.rowptr = g->graph_start.at[p], .colidx = g->neighbour.at[p]},
                            .filtered = filtered->part[p],
                            .modes = modes.at[p],
                            .inverse_gram = inverse_gram.at[p],
                            .block = a->rows->block,
                            .count = fine->modes.columns,
                            .width = a->halo->width[p],
                            .dense_row_limit = fine->dense_row_limit};
    if (!g->filtered.known) TeamRun(team, p, KERNEL_FilteredLength, a->part[p].rows, &k[p]);
  }
  CsrAllocate(arena, &g->filtered, filtered);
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
static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  Aggregates *g = coarsener->data;
  Arena *work;

  PetscFunctionBegin;
  if (!fine->modes.columns) UseComponentModes(fine->a.rows, fine); /* below a classical level there are none */
  PetscCall(ArenaOpen(fine->arena, &work));
  if (g) {
    PetscCall(CheckStale(work, fine, g, outcome));
  } else {
    PetscCall(HOST_ARRAY(coarsener->arena, 1, &g));
    g->arena = coarsener->arena;
    PetscCall(Aggregate(work, fine, g));
    const int64_t aggregates = g->coarse->size / fine->modes.columns, nodes = fine->a.rows->size / fine->a.rows->block;
    *outcome = TooLittleCoarser(aggregates, nodes) ? STALLED : COARSENED;
  }
  PetscCall(ArenaClose(&work));
  coarsener->data = g;
  coarsener->coarse = g->coarse;
  coarsener->keeps_patterns = coarsener->skips_long_rows = true;
  if (g->filters) coarsener->remark = "levels with a filtered interpolation";
  PetscFunctionReturn(0);
}

/* P = (I - 4 / (3 radius) W A) T, where T is the tentative interpolation and W the l1-Jacobi weight. */
static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *smoothed, CsrMatrix *r,
                                LevelSetup *coarse)
{
  Team *team = fine->arena->team;
  Aggregates *g = coarsener->data;
  CsrMatrix tentative, smoother = fine->a;
  Arena *work;

  PetscFunctionBegin;
  (void)r;
  PetscCall(ArenaOpen(fine->arena, &work));
  if (FindsSigns(fine)) PetscCall(VectorScaleIn(&fine->modes, &g->sign, (Term){&fine->modes, 1}));
  PetscCall(InterpolateTentatively(work, fine, g, &tentative, coarse));
  if (g->filters) PetscCall(Filter(work, fine, g, &smoother));
  PetscCall(
      SpGEMM(fine->arena, &smoother, g->filters ? INT_MAX : fine->dense_row_limit, &tentative, &g->smoothed, smoothed));
  FOR_PARTS (team, p) {
    const int64_t *tentative_ghost =
        ArenaUpload(work, p, tentative.ghosts.index[p], tentative.ghosts.count[p], sizeof(int64_t));
    const int64_t *smoothed_ghost =
        ArenaUpload(work, p, smoothed->ghosts.index[p], smoothed->ghosts.count[p], sizeof(int64_t));
    RUN(team, p, SmoothTentative, smoothed->part[p].rows, .tentative = tentative.part[p], .smoothed = smoothed->part[p],
        .tentative_ghost = tentative_ghost, .smoothed_ghost = smoothed_ghost, .scale = fine->scale.at[p],
        .damping = 4 / (3 * fine->radius), .a = fine->a.part[p], .is_unsymmetric = fine->is_unsymmetric,
        .block = fine->a.rows->block, .dense_row_limit = fine->dense_row_limit);
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

const CoarsenerType aggregation_coarsener = {.name = "aggregation",
                                             .select = Select,
                                             .transfers = Transfers,
                                             .uses_modes = true,
                                             .uses_radius = true,
                                             .threshold = 0.1,
                                             .degree = 2,
                                             .usual_length = 600};
