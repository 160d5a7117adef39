/* Classical coarsening, for scalar problems: PMIS, or MIS-2 on aggressive levels, and extended+e interpolation.
   backend/kernels/amg/classical.h has the arithmetic. */
#include "classical.h"
#include "common.h"

/* Couplings of the wrong sign, as a share of the diagonal. */
#define SOME_WRONG_SIGN 0.1
#define MUCH_WRONG_SIGN 0.25

/* The pattern of an interpolation that has been extended by a step: P_MAX columns for each row. */
typedef struct {
  Pattern pattern;
  PartArrays chosen;
} Extension;

/* The C/F splitting, and the patterns that follow from it. */
typedef struct {
  Arena *arena;
  Layout *coarse, *natural;
  bool aggressive;
  bool is_mostly_weak; /* under a third of the coupled rows' entries are strong */
  double wrong_sign;   /* the mean sum of a row's couplings of that sign, over its diagonal */
  Arena *arrays;       /* of all that follows; NULL if it was not kept */
  PartArrays strong, state, column;
  Indices listed; /* the coarse points that `column` numbers as ghosts */
  Pattern direct;
  Extension extension[2];
} Splitting;

/* Galerkin products smear the pairs of opposite sign by which RaisedThreshold() knows a false coupling. So if the
   finest level has such pairs, the others get a threshold well above those couplings' usual quarter; the more so for
   the long rows of three dimensions. If it has none,
   theirs are no sign of stretched elements. */
static PetscErrorCode FindThresholds(Arena *work, LevelSetup *fine, PartArrays *threshold)
{
  const bool may_raise = fine->may_raise_threshold && (!fine->depth || fine->coarse_threshold > 0);
  const double fraction = may_raise && fine->depth ? fine->coarse_threshold : fine->threshold;
  const CsrMatrix *a = &fine->a;
  double stretched[SUMS];

  PetscFunctionBegin;
  *threshold = PartArraysCreate(work, a->halo->width, sizeof(double));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, RowThreshold, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold->at[p], .fraction = fraction, .may_raise = may_raise,
        .dense_row_limit = fine->dense_row_limit);
  if (!fine->depth) PetscCall(TeamSum(work->team, stretched));
  if (!fine->depth && stretched[0] > 0.01 * (double)a->rows->size)
    fine->coarse_threshold = fine->entries > 20 * a->rows->size ? 0.5 : 0.4;
  PetscCall(HaloExchange(a->halo, *threshold, sizeof(double)));
  PetscFunctionReturn(0);
}

/* Each round settles at least the undecided point with the largest key. */
static PetscErrorCode SplitByPMIS(Arena *work, const CsrMatrix *a, PartArrays key, Splitting *s)
{
  Team *team = work->team;
  const PartArrays chosen = PartArraysCreate(work, a->halo->width, 1);
  SelectCoarseArgs round[MAX_PARTS];
  double undecided[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    Zero(team, p, chosen.at[p], a->halo->width[p]);
    round[p] = (SelectCoarseArgs){
        .a = a->part[p], .strong = s->strong.at[p], .state = s->state.at[p], .chosen = chosen.at[p], .key = key.at[p]};
  }
  do {
    PetscCall(HaloExchange(a->halo, key, sizeof(uint64_t)));
    FOR_PARTS (team, p) TeamRun(team, p, KERNEL_SelectCoarse, a->part[p].rows, &round[p]);
    PetscCall(HaloExchange(a->halo, chosen, 1));
    FOR_PARTS (team, p) TeamRun(team, p, KERNEL_SettleFine, a->part[p].rows, &round[p]);
    PetscCall(TeamSum(team, undecided));
  } while (undecided[0] > 0);
  PetscFunctionReturn(0);
}

static PetscErrorCode SplitByMIS2(Arena *work, const CsrMatrix *a, PartArrays key, Splitting *s)
{
  PetscFunctionBegin;
  PetscCall(FindIndependentSet(work, a, s->strong, 2, key));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, RootsToCoarse, a->part[p].rows, .key = key.at[p], .state = s->state.at[p]);
  PetscFunctionReturn(0);
}

/* Where points have few strong neighbours, PMIS keeps about a third of them, and the next level has as many entries as
   this one. But interpolation over a longer way needs a matrix near an M-matrix. Where most couplings are weak, the
   next level would be larger still, so more is put up with. `sum` is MarkStrong's. */
static bool AggressionPays(const double sum[SUMS], bool is_mostly_weak)
{
  const double most_neighbours = 12, most_wrong_sign = is_mostly_weak ? MUCH_WRONG_SIGN : SOME_WRONG_SIGN;
  return sum[1] <= most_neighbours * sum[0] && sum[2] <= most_wrong_sign * sum[0];
}

static bool IsAggressive(const LevelSetup *fine, const double sum[SUMS], bool is_mostly_weak)
{
  if (fine->aggressive_levels >= 0) return fine->depth < fine->aggressive_levels;
  return !fine->depth && AggressionPays(sum, is_mostly_weak);
}

/* `sum` is MarkStrong's. */
static PetscErrorCode MarkStrength(const LevelSetup *fine, PartArrays threshold, PartArrays key, Splitting *s,
                                   double sum[SUMS])
{
  Team *team = fine->arena->team;
  const CsrMatrix *a = &fine->a;
  s->strong = CsrEntryArrays(s->arrays, a, 1);
  s->state = PartArraysCreate(s->arrays, a->rows->count, 1);
  FOR_PARTS (team, p)
    RUN(team, p, MarkStrong, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold.at[p], .strong = s->strong.at[p], .state = s->state.at[p], .key = key.at[p],
        .first = a->rows->first[p]);
  return TeamSum(team, sum);
}

static PetscErrorCode SplitPoints(Arena *work, const LevelSetup *fine, PartArrays threshold, Splitting *s)
{
  const CsrMatrix *a = &fine->a;
  const PartArrays key = PartArraysCreate(work, a->halo->width, sizeof(uint64_t));
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(ArenaOpen(s->arena, &s->arrays));
  PetscCall(MarkStrength(fine, threshold, key, s, sum));
  PetscCall(HeedDistances(work, fine, a, s->strong));
  s->is_mostly_weak = 3 * sum[1] < sum[3];
  s->wrong_sign = sum[0] > 0 ? sum[2] / sum[0] : 0;
  s->aggressive = IsAggressive(fine, sum, s->is_mostly_weak);
  PetscCall(s->aggressive ? SplitByMIS2(work, a, key, s) : SplitByPMIS(work, a, key, s));
  PetscFunctionReturn(0);
}

static PetscErrorCode NumberCoarsePoints(Arena *work, const LevelSetup *fine, Splitting *s)
{
  const CsrMatrix *a = &fine->a;
  const PartArrays flag = PartArraysCreate(work, a->rows->count, sizeof(int)),
                   number = PartArraysCreate(work, a->halo->width, sizeof(int64_t));

  PetscFunctionBegin;
  FOR_PARTS (work->team, p)
    RUN(work->team, p, CoarseFlag, a->part[p].rows, .a = a->part[p], .state = s->state.at[p], .strong = s->strong.at[p],
        .flag = flag.at[p]);
  PetscCall(NumberFlagged(s->arena, a->halo, flag, number, &s->natural));
  PetscCall(LocalizeIndices(s->arrays, s->natural, a->halo->width, number, &s->column, &s->listed));
  s->direct.arena = s->extension[0].pattern.arena = s->extension[1].pattern.arena = s->arrays;
  if (!fine->keeps_splitting) s->extension[s->aggressive].pattern.arena = fine->arena; /* the interpolation's */
  PetscFunctionReturn(0);
}

static PetscErrorCode CountStale(const LevelSetup *fine, PartArrays threshold, const Splitting *s, double stale[SUMS])
{
  Team *team = s->arena->team;
  FOR_PARTS (team, p)
    RUN(team, p, CountStaleRows, fine->a.part[p].rows, .a = fine->a.part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold.at[p], .strong = s->strong.at[p], .state = s->state.at[p]);
  return TeamSum(team, stale);
}

static PetscErrorCode InterpolateDirectly(Arena *work, const LevelSetup *fine, Splitting *s, CsrMatrix *direct,
                                          PartArrays *kept)
{
  Team *team = work->team;
  const CsrMatrix *a = &fine->a;
  DirectWeightsArgs k[MAX_PARTS];

  PetscFunctionBegin;
  *kept = PartArraysCreate(work, a->halo->width, sizeof(double));
  CsrBegin(a->rows, s->natural, &s->direct, direct);
  FOR_PARTS (team, p) {
    k[p] = (DirectWeightsArgs){.a = a->part[p],
                               .direct = direct->part[p],
                               .diagonal = fine->diagonal.at[p],
                               .strong = s->strong.at[p],
                               .state = s->state.at[p],
                               .coarse = s->column.at[p],
                               .kept = kept->at[p]};
    if (!s->direct.known) TeamRun(team, p, KERNEL_DirectLength, a->part[p].rows, &k[p]);
  }
  CsrAllocate(work, &s->direct, direct);
  FOR_PARTS (team, p) {
    k[p].direct = direct->part[p];
    TeamRun(team, p, KERNEL_DirectWeights, a->part[p].rows, &k[p]);
  }
  const Numbering numbering = NumberingOf(s->natural, s->listed);
  PetscCall(CsrRelabel(work, &numbering, direct));
  PetscCall(HaloExchange(a->halo, *kept, sizeof(double)));
  PetscFunctionReturn(0);
}

/* Makes `extended`, with the given columns, in `arena`. It frees the entries of `from`, which are in `outer`. */
static PetscErrorCode Extend(Arena *arena, Arena *outer, const LevelSetup *fine, const Splitting *s, CsrMatrix *from,
                             PartArrays kept, const Layout *columns, Extension *extension, CsrMatrix *extended)
{
  Team *team = arena->team;
  const CsrMatrix *a = &fine->a;
  PartArrays largest = {{NULL}};
  SpGEMMTruncatedArgs k[MAX_PARTS];
  SpGEMMPlan product;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(SpGEMMBegin(work, a, from, &product));
  CsrBegin(a->rows, columns, &extension->pattern, extended);
  if (!extension->pattern.known) {
    extension->chosen = PartArraysCreate(s->arrays, a->rows->count, P_MAX * sizeof(int));
    largest = PartArraysCreate(work, a->rows->count, (P_MAX + 1) * sizeof(double));
    FOR_PARTS (team, p) {
      const Csr chosen = {.columns = product.numbering.count[p] + product.numbering.listed.count[p],
                          .rowptr = extended->part[p].rowptr,
                          .colidx = extension->chosen.at[p],
                          .values = largest.at[p]};
      k[p] = (SpGEMMTruncatedArgs){.f = product.part[p],
                                   .c = chosen,
                                   .use = s->strong.at[p],
                                   .dense_row_limit = fine->dense_row_limit,
                                   .run = 1};
    }
    TeamRunTogether(team, KERNEL_SpGEMMTruncated, a->rows->count, k, sizeof *k);
    FOR_PARTS (team, p) RUN(team, p, CountCoarse, a->part[p].rows, .state = s->state.at[p], .length = k[p].c.rowptr);
    CsrReleaseValues(outer, from);
  }
  CsrAllocate(arena, &extension->pattern, extended);
  FOR_PARTS (team, p)
    RUN(team, p, ExtendWeights, a->part[p].rows, .f = product.part[p], .extended = extended->part[p],
        .chosen = extension->chosen.at[p], .largest = largest.at[p], .diagonal = fine->diagonal.at[p],
        .kept = kept.at[p], .strong = s->strong.at[p], .state = s->state.at[p]);
  if (!fine->keeps_splitting) PartArraysFree(s->arrays, &extension->chosen);
  CsrReleaseColumns(outer, from);
  CsrReleaseValues(outer, from);
  PetscCall(CsrRelabel(arena, &product.numbering, extended));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  const int64_t rows = fine->a.rows->size;
  Splitting *s = coarsener->data;
  PartArrays threshold;
  Arena *work;

  PetscFunctionBegin;
  *outcome = STALE;
  if (s && !s->arrays) PetscFunctionReturn(0);
  PetscCall(ArenaOpen(fine->arena, &work));
  PetscCall(FindThresholds(work, fine, &threshold));
  if (s) {
    double stale[SUMS];
    PetscCall(CountStale(fine, threshold, s, stale));
    *outcome = TooManyStale(stale[0], rows) ? STALE : COARSENED;
  } else {
    PetscCall(HOST_ARRAY(coarsener->arena, 1, &s));
    s->arena = coarsener->arena;
    PetscCall(SplitPoints(work, fine, threshold, s));
    PetscCall(NumberCoarsePoints(work, fine, s));
    PetscCall(LayOutLevel(s->arena, &fine->costs, s->natural, 1, &s->coarse));
    *outcome = TooLittleCoarser(s->coarse->size, rows) ? STALLED : COARSENED;
  }
  PetscCall(ArenaClose(&work));
  coarsener->data = s;
  coarsener->coarse = s->coarse;
  coarsener->keeps_patterns = fine->keeps_splitting;
  coarsener->skips_long_rows = true;
  if (s->aggressive) coarsener->remark = "aggressive levels";
  if (!fine->depth) fine->wrong_sign = s->wrong_sign;
  /* The interpolation then heeds few of the couplings, and leaves the smoother more to do. */
  if ((s->aggressive && s->is_mostly_weak) || fine->wrong_sign > MUCH_WRONG_SIGN) coarsener->degree = 2;
  coarsener->is_near_m_matrix = s->wrong_sign <= SOME_WRONG_SIGN && fine->coarse_threshold == 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode Interpolate(const LevelSetup *fine, Splitting *s, CsrMatrix *p)
{
  CsrMatrix direct, rough;
  PartArrays kept;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(fine->arena, &work));
  PetscCall(InterpolateDirectly(work, fine, s, &direct, &kept));
  if (s->aggressive) {
    /* One step reaches every point, but leaves those beside a coarse point little else to go by. */
    PetscCall(Extend(work, work, fine, s, &direct, kept, s->natural, &s->extension[0], &rough));
    PartArraysFree(work, &kept);
    PetscCall(Extend(fine->arena, work, fine, s, &rough, (PartArrays){{NULL}}, s->coarse, &s->extension[1], p));
  } else {
    PetscCall(Extend(fine->arena, work, fine, s, &direct, kept, s->coarse, &s->extension[0], p));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse)
{
  Splitting *s = coarsener->data;

  PetscFunctionBegin;
  (void)r;
  coarse->wrong_sign = fine->wrong_sign;
  coarse->coarse_threshold = fine->coarse_threshold;
  PetscCall(Interpolate(fine, s, p));
  if (!fine->keeps_splitting) PetscCall(ArenaClose(&s->arrays));
  PetscFunctionReturn(0);
}

PetscErrorCode InterpolateClassically(const Coarsener *coarsener, LevelSetup *other, CsrMatrix *p)
{
  const Splitting *chosen = coarsener->data;
  Arena *arena = other->arena;
  Splitting s = {.arena = arena, .arrays = arena, .coarse = chosen->coarse, .aggressive = chosen->aggressive};
  PartArrays threshold;
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(FindThresholds(arena, other, &threshold));
  PetscCall(MarkStrength(other, threshold, PartArraysCreate(arena, other->a.rows->count, sizeof(uint64_t)), &s, sum));
  s.state = chosen->state;
  PetscCall(NumberCoarsePoints(arena, other, &s));
  PetscCall(Interpolate(other, &s, p));
  PetscFunctionReturn(0);
}

const CoarsenerType classical_coarsener = {
    .name = "classical", .select = Select, .transfers = Transfers, .threshold = 0.25, .degree = 1, .usual_length = 100};
