/* Classical coarsening, for scalar problems. executor/kernels/classical.h has the arithmetic. */
#include "coarsening.h"

static PetscErrorCode FindThresholds(Scope *work, const Stage *fine, Field *threshold)
{
  const Matrix *a = &fine->a;

  PetscFunctionBegin;
  *threshold = FieldCreate(work, a->halo->width, sizeof(double));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, RowThreshold, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold->at[p], .fraction = fine->threshold, .longest = fine->longest);
  PetscCall(HaloExchange(a->halo, *threshold, sizeof(double)));
  PetscFunctionReturn(0);
}

/* PMIS. Each round settles at least the undecided point with the largest key. */
static PetscErrorCode SplitGently(Scope *work, const Matrix *a, Field key, Splitting *s)
{
  Team *team = work->team;
  const Field chosen = FieldCreate(work, a->halo->width, 1);
  SelectCoarseArgs round[MOST_PARTS];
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

static PetscErrorCode SplitAggressively(Scope *work, const Matrix *a, Field key, Splitting *s)
{
  PetscFunctionBegin;
  PetscCall(FindRoots(work, a->rows, a->part, s->strong, a->halo, key));
  FOR_PARTS (work->team, p)
    RUN(work->team, p, RootsToCoarse, a->part[p].rows, .key = key.at[p], .state = s->state.at[p]);
  PetscFunctionReturn(0);
}

/* Where points have few strong neighbours, PMIS keeps about a third of them, and the next level has as many entries as
   this one. But interpolation over a longer way needs a matrix near an M-matrix. Where most couplings are weak, the
   next level would be larger still, so more is put up with. `sum` is MarkStrong's. */
static bool AggressionPays(const double sum[SUMS], bool is_mostly_weak)
{
  const double most_neighbours = 12, most_wrong_sign = is_mostly_weak ? 0.25 : 0.1;
  return sum[1] <= most_neighbours * sum[0] && sum[2] <= most_wrong_sign * sum[0];
}

static PetscErrorCode SplitPoints(Scope *work, const Stage *fine, Field threshold, Splitting *s)
{
  Team *team = work->team;
  const Matrix *a = &fine->a;
  const Field key = FieldCreate(work, a->halo->width, sizeof(uint64_t));
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(ScopeOpen(s->scope, &s->arrays));
  s->strong = EntryField(s->arrays, a, 1);
  s->state = FieldCreate(s->arrays, a->rows->count, 1);
  FOR_PARTS (team, p)
    RUN(team, p, MarkStrong, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold.at[p], .strong = s->strong.at[p], .state = s->state.at[p], .key = key.at[p],
        .first = a->rows->first[p]);
  PetscCall(TeamSum(team, sum));
  s->is_mostly_weak = 3 * sum[1] < sum[3];
  s->aggressive =
      fine->pace == AGGRESSIVE || (fine->pace == AGGRESSIVE_IF_IT_PAYS && AggressionPays(sum, s->is_mostly_weak));
  PetscCall(s->aggressive ? SplitAggressively(work, a, key, s) : SplitGently(work, a, key, s));
  PetscFunctionReturn(0);
}

static PetscErrorCode NumberCoarsePoints(Scope *work, const Stage *fine, Splitting *s)
{
  const Matrix *a = &fine->a;
  const Field flag = FieldCreate(work, a->rows->count, sizeof(int)),
              number = FieldCreate(work, a->halo->width, sizeof(int64_t));

  PetscFunctionBegin;
  FOR_PARTS (work->team, p)
    RUN(work->team, p, CoarseFlag, a->part[p].rows, .a = a->part[p], .state = s->state.at[p], .strong = s->strong.at[p],
        .flag = flag.at[p]);
  PetscCall(NumberFlagged(s->scope, a->halo, flag, number, &s->natural));
  PetscCall(LocalizeIndices(s->arrays, s->natural, a->halo->width, number, &s->column, &s->listed));
  PetscCall(LayOutLevel(s->scope, &fine->costs, s->natural, 1, &s->coarse));
  s->direct.scope = s->extension[0].pattern.scope = s->extension[1].pattern.scope = s->arrays;
  if (!fine->keeps_splitting) s->extension[s->aggressive].pattern.scope = fine->scope; /* the interpolation's */
  PetscFunctionReturn(0);
}

static PetscErrorCode CountStale(const Stage *fine, Field threshold, const Splitting *s, double stale[SUMS])
{
  Team *team = s->scope->team;
  FOR_PARTS (team, p)
    RUN(team, p, CountStaleRows, fine->a.part[p].rows, .a = fine->a.part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold.at[p], .strong = s->strong.at[p], .state = s->state.at[p]);
  return TeamSum(team, stale);
}

static PetscErrorCode InterpolateDirectly(Scope *work, const Stage *fine, Splitting *s, Matrix *direct, Field *kept)
{
  Team *team = work->team;
  const Matrix *a = &fine->a;
  DirectWeightsArgs k[MOST_PARTS];

  PetscFunctionBegin;
  *kept = FieldCreate(work, a->halo->width, sizeof(double));
  MatrixBegin(a->rows, s->natural, &s->direct, direct);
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
  MatrixAllocate(work, &s->direct, direct);
  FOR_PARTS (team, p) {
    k[p].direct = direct->part[p];
    TeamRun(team, p, KERNEL_DirectWeights, a->part[p].rows, &k[p]);
  }
  const Numbering numbering = NumberingOf(s->natural, s->listed);
  PetscCall(MatrixRelabel(work, &numbering, direct));
  PetscCall(HaloExchange(a->halo, *kept, sizeof(double)));
  PetscFunctionReturn(0);
}

/* Makes `extended`, with the given columns, in `scope`. */
static PetscErrorCode Extend(Scope *scope, const Stage *fine, const Splitting *s, const Matrix *from, Field kept,
                             const Layout *columns, Extension *extension, Matrix *extended)
{
  Team *team = scope->team;
  const Matrix *a = &fine->a;
  Field largest = {{NULL}};
  Product product;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(ProductBegin(work, a, from, &product));
  MatrixBegin(a->rows, columns, &extension->pattern, extended);
  if (!extension->pattern.known) {
    extension->chosen = FieldCreate(s->arrays, a->rows->count, LARGEST * sizeof(int));
    largest = FieldCreate(work, a->rows->count, (LARGEST + 1) * sizeof(double));
    FOR_PARTS (team, p) {
      const Csr chosen = {.columns = product.numbering.count[p] + product.numbering.listed.count[p],
                          .start = extended->part[p].start,
                          .column = extension->chosen.at[p],
                          .value = largest.at[p]};
      RUN(team, p, ProductLargest, a->part[p].rows, .f = product.part[p], .c = chosen, .use = s->strong.at[p],
          .longest = fine->longest, .run = 1);
      RUN(team, p, CountCoarse, a->part[p].rows, .state = s->state.at[p], .length = chosen.start);
    }
  }
  MatrixAllocate(scope, &extension->pattern, extended);
  FOR_PARTS (team, p)
    RUN(team, p, ExtendWeights, a->part[p].rows, .f = product.part[p], .extended = extended->part[p],
        .chosen = extension->chosen.at[p], .largest = largest.at[p], .diagonal = fine->diagonal.at[p],
        .kept = kept.at[p], .strong = s->strong.at[p], .state = s->state.at[p]);
  if (!fine->keeps_splitting) FieldRelease(s->arrays, &extension->chosen);
  PetscCall(MatrixRelabel(scope, &product.numbering, extended));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode InterpolateClassically(const Stage *fine, Splitting *s, Matrix *interpolation, Outcome *outcome)
{
  const int64_t rows = fine->a.rows->size;
  Field threshold, kept;
  Matrix direct, rough;
  Scope *work;

  PetscFunctionBegin;
  *outcome = STALE;
  if (s->coarse && !s->arrays) PetscFunctionReturn(0);
  PetscCall(ScopeOpen(fine->scope, &work));
  PetscCall(FindThresholds(work, fine, &threshold));
  if (s->coarse) {
    double stale[SUMS];
    PetscCall(CountStale(fine, threshold, s, stale));
    *outcome = TooManyStale(stale[0], rows) ? STALE : COARSENED;
  } else {
    PetscCall(SplitPoints(work, fine, threshold, s));
    PetscCall(NumberCoarsePoints(work, fine, s));
    *outcome = TooLittleCoarser(s->coarse->size, rows) ? STALLED : COARSENED;
  }
  PetscCall(ScopeClose(&work));
  if (*outcome != COARSENED) PetscFunctionReturn(0);

  PetscCall(ScopeOpen(fine->scope, &work));
  PetscCall(InterpolateDirectly(work, fine, s, &direct, &kept));
  if (s->aggressive) {
    /* One step reaches every point, but leaves those beside a coarse point little else to go by. */
    PetscCall(Extend(work, fine, s, &direct, kept, s->natural, &s->extension[0], &rough));
    MatrixReleaseColumns(work, &direct), MatrixReleaseValues(work, &direct), FieldRelease(work, &kept);
    PetscCall(Extend(fine->scope, fine, s, &rough, (Field){{NULL}}, s->coarse, &s->extension[1], interpolation));
  } else {
    PetscCall(Extend(fine->scope, fine, s, &direct, kept, s->coarse, &s->extension[0], interpolation));
  }
  PetscCall(ScopeClose(&work));
  if (!fine->keeps_splitting) PetscCall(ScopeClose(&s->arrays));
  PetscFunctionReturn(0);
}
