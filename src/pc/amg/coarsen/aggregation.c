/* Smoothed aggregation (Vaněk, Mandel and Brezina, 1996), for systems.
   backend/kernels/amg/aggregation.h has the arithmetic. */
#include "common.h"
#include "energy.h"
#include "mat/sparse/nodes.h"
#include <float.h>

/* The aggregates, and the patterns that follow from them. */
typedef struct {
  Arena *arena;
  Layout *coarse;
  PartArrays degree, aggregate; /* of each node; the first counts its strong edges */
  Indices listed;               /* the coarse rows of the aggregates that other parts own */
  CsrMatrix reach;              /* see EnergyInputs */
  bool filters;
  DVec sign;    /* of each row's mode, after a stall */
  DVec inverse; /* see NodeGraph; for the present set-up */
  Pattern tentative;
} Aggregates;

/* See MarkStrongNodes. */
typedef struct {
  CsrMatrix edges;
  PartArrays strong, followed, degree;
  double mean_degree;
} Strength;

/* The sign of a block means something where its rows and columns are the same functions. That is so on the finest
   level, unless the functions are not in nodes. */
static bool HasSigns(const LevelSetup *fine)
{
  return fine->may_raise_threshold && !fine->depth && !fine->is_last_resort &&
         (fine->a.rows->block > 1 || fine->modes.columns == 1);
}

static PetscErrorCode FindStrength(Arena *work, const LevelSetup *fine, Aggregates *g, Strength *s)
{
  Team *team = work->team;
  const double negligible = fine->is_last_resort ? DBL_MIN : 1e-3; /* as the couplings to a penalty row are */
  double sum[SUMS];
  NodeGraph graph;

  PetscFunctionBegin;
  PetscCall(NodeGraphCreate(work, &fine->a, &fine->scale, fine->dense_row_limit, fine->is_unsymmetric, &graph));
  const CsrMatrix *edges = &graph.edges;
  const PartArrays threshold = PartArraysCreate(work, edges->halo->width, sizeof(double));
  g->inverse = VectorCreateColumns(fine->arena, fine->a.rows, NULL, FP64, graph.inverse.columns);
  *s = (Strength){.edges = *edges,
                  .strong = CsrEntryArrays(work, edges, 1),
                  .followed = CsrEntryArrays(work, edges, 1),
                  .degree = PartArraysCreate(g->arena, edges->rows->count, sizeof(int))};
  FOR_PARTS (team, p) {
    Copy(team, p, g->inverse.at[p], graph.inverse.at[p], sizeof(double) * g->inverse.columns * fine->a.part[p].rows);
    RUN(team, p, NodeThreshold, edges->part[p].rows, .graph = edges->part[p], .threshold = threshold.at[p],
        .fraction = fine->threshold, .negligible = negligible, .is_signed = HasSigns(fine));
  }
  PetscCall(HaloExchange(edges->halo, threshold, sizeof(double)));
  FOR_PARTS (team, p)
    RUN(team, p, MarkStrongNodes, edges->part[p].rows, .graph = edges->part[p], .threshold = threshold.at[p],
        .scale = fine->scale.at[p], .strong = s->strong.at[p], .followed = s->followed.at[p], .count = s->degree.at[p],
        .negligible = negligible, .block = fine->a.rows->block, .is_signed = HasSigns(fine));
  PetscCall(TeamSum(team, sum));
  s->mean_degree = sum[0] / (double)edges->rows->size;
  PetscCall(HeedDistances(work, fine, edges, s->strong));
  PetscFunctionReturn(0);
}

static PetscErrorCode Join(const Strength *s, PartArrays before, PartArrays after)
{
  Team *team = s->edges.rows->team;
  FOR_PARTS (team, p)
    RUN(team, p, JoinAggregate, s->edges.part[p].rows, .graph = s->edges.part[p], .strong = s->strong.at[p],
        .before = before.at[p], .after = after.at[p]);
  return HaloExchange(s->edges.halo, after, sizeof(int64_t));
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

/* Roots at distance 1 give aggregates of about half a neighbourhood. That must have twice as many rows as modes. */
static int DistanceOfRoots(const LevelSetup *fine, const Strength *s)
{
  const bool is_aggressive =
      fine->aggressive_levels >= 0 ? fine->depth < fine->aggressive_levels : !fine->is_small || fine->is_unsymmetric;
  if (is_aggressive) return 2;
  return (s->mean_degree / 2 + 1) * fine->a.rows->block >= 2 * fine->modes.columns ? 1 : 2;
}

/* The matrix that cuts the modes into aggregates, or with none, marks the members. `listed` has its ghost columns. */
static PetscErrorCode CutIntoAggregates(Arena *arena, const LevelSetup *fine, const Aggregates *g, const DVec *modes,
                                        Indices listed, Pattern *pattern, CsrMatrix *cut)
{
  Team *team = arena->team;
  TentativeRowsArgs k[MAX_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    k[p] = (TentativeRowsArgs){.tentative = cut->part[p],
                               .aggregate = g->aggregate.at[p],
                               .modes = VectorOn(modes, p),
                               .diagonal = fine->diagonal.at[p],
                               .block = cut->rows->block,
                               .count = cut->columns->block};
    if (!pattern->known) TeamRun(team, p, KERNEL_TentativeLength, cut->part[p].rows, &k[p]);
  }
  CsrAllocate(arena, pattern, cut);
  FOR_PARTS (team, p) {
    k[p].tentative = cut->part[p];
    TeamRun(team, p, KERNEL_TentativeRows, cut->part[p].rows, &k[p]);
  }
  const Numbering numbering = NumberingOf(cut->columns, listed);
  PetscCall(CsrRelabel(arena, &numbering, cut));
  PetscFunctionReturn(0);
}

/* A node reaches the aggregates of its neighbours. Where those outnumber the nodes of an aggregate, as along the lines
   of an anisotropic problem, each level would be denser than the last. Then it follows only some of its edges. */
static PetscErrorCode FindReach(Arena *work, const LevelSetup *fine, const Strength *s, const Layout *aggregates,
                                Indices foreign, Aggregates *g)
{
  const double max_growth = 1.5;
  const double neighbours = (double)fine->entries / (double)fine->a.rows->size / fine->a.rows->block;
  CsrMatrix edges = s->edges, members;
  Pattern pattern = {.arena = work};

  PetscFunctionBegin;
  g->filters = (fine->energy_steps > 1 && !fine->is_unsymmetric) ||
               neighbours * (double)aggregates->size > max_growth * (double)edges.rows->size;
  if (g->filters) edges.use = s->followed;
  CsrBegin(edges.rows, aggregates, &pattern, &members);
  PetscCall(CutIntoAggregates(work, fine, g, NULL, foreign, &pattern, &members));
  PetscCall(SpGEMM(g->arena, &edges, INT_MAX, &members, &(Pattern){.arena = g->arena}, &g->reach));
  CsrReleaseValues(g->arena, &g->reach);
  g->reach.rows = g->reach.columns = NULL; /* they end with `work` */
  PetscFunctionReturn(0);
}

static PetscErrorCode Aggregate(Arena *work, const LevelSetup *fine, const Strength *s, Aggregates *g)
{
  const int modes = fine->modes.columns, *nodes = s->edges.rows->count;
  const Halo *halo = s->edges.halo;
  const PartArrays key = PartArraysCreate(work, halo->width, sizeof(uint64_t)),
                   flag = PartArraysCreate(work, nodes, sizeof(int)),
                   root_number = PartArraysCreate(work, halo->width, sizeof(int64_t)),
                   number = PartArraysCreate(work, halo->width, sizeof(int64_t)),
                   nearest = PartArraysCreate(work, halo->width, sizeof(int64_t));
  Layout *roots, *placed;
  Indices foreign;

  PetscFunctionBegin;
  PetscCall(FindIndependentSet(work, &s->edges, s->strong, DistanceOfRoots(fine, s), key));
  FOR_PARTS (work->team, p) RUN(work->team, p, RootFlag, nodes[p], .key = key.at[p], .flag = flag.at[p]);
  PetscCall(NumberFlagged(work, halo, flag, root_number, &roots));
  PetscCall(Join(s, root_number, nearest));
  PetscCall(Join(s, nearest, number));
  if (FindsSigns(fine)) PetscCall(FindSigns(work, fine, root_number, number, g));

  PetscCall(LayOutLevel(work, &fine->costs, roots, modes, &placed));
  PetscCall(LayoutReblock(g->arena, placed, modes, &g->coarse));
  PetscCall(LocalizeIndices(g->arena, placed, nodes, number, &g->aggregate, &foreign));
  FOR_PARTS (work->team, p) PetscCall(ExpandIndices(g->arena, p, &foreign, g->coarse, &g->listed));
  PetscCall(FindReach(work, fine, s, placed, foreign, g));
  g->degree = s->degree;
  g->tentative.arena = g->arena;
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckStale(Strength *s, const Aggregates *g, CoarseningOutcome *outcome)
{
  const Layout *nodes = s->edges.rows;
  double stale[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (nodes->team, p)
    RUN(nodes->team, p, CountStaleNodes, nodes->count[p], .before = g->degree.at[p], .now = s->degree.at[p]);
  PetscCall(TeamSum(nodes->team, stale));
  PartArraysFree(g->arena, &s->degree);
  *outcome = TooManyStale(stale[0], nodes->size) ? STALE : COARSENED;
  PetscFunctionReturn(0);
}

/* An aggregate may span parts. Its columns are rows of the transpose, which brings them together on its owner. */
static PetscErrorCode InterpolateTentatively(Arena *arena, const LevelSetup *fine, Aggregates *g, CsrMatrix *tentative,
                                             LevelSetup *coarse)
{
  Team *team = arena->team;
  const int modes = fine->modes.columns;
  CsrMatrix cut, transposed;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  CsrBegin(fine->a.rows, g->coarse, &g->tentative, &cut);
  PetscCall(CutIntoAggregates(work, fine, g, &fine->modes, g->listed, &g->tentative, &cut));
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

/* Aggregates of few nodes may have as many modes as rows. The next level's nodes are then that large, and it shrinks.
 */
static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  Aggregates *g = coarsener->data;
  Strength strength;
  Arena *work;

  PetscFunctionBegin;
  if (!fine->modes.columns) UseComponentModes(fine->a.rows, fine); /* below a classical level there are none */
  PetscCall(ArenaOpen(fine->arena, &work));
  if (!g) PetscCall(HOST_ARRAY(coarsener->arena, 1, &g));
  g->arena = coarsener->arena;
  PetscCall(FindStrength(work, fine, g, &strength));
  if (g->coarse) {
    PetscCall(CheckStale(&strength, g, outcome));
  } else {
    PetscCall(Aggregate(work, fine, &strength, g));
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

static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse)
{
  Aggregates *g = coarsener->data;
  CsrMatrix tentative;
  Arena *work;

  PetscFunctionBegin;
  (void)r;
  PetscCall(ArenaOpen(fine->arena, &work));
  if (FindsSigns(fine)) PetscCall(VectorScaleIn(&fine->modes, &g->sign, (Term){&fine->modes, 1}));
  PetscCall(InterpolateTentatively(work, fine, g, &tentative, coarse));
  PetscCall(MinimiseEnergy(fine, &(EnergyInputs){&tentative, &g->reach, g->filters, &g->inverse, &coarse->modes}, p));
  VectorFree(fine->arena, &g->inverse);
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
