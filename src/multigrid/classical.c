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
static PetscErrorCode SplitPoints(Scope *work, const Stage *fine, Field threshold, Splitting *s)
{
  Team *team = work->team;
  const Matrix *a = &fine->a;
  const Field key = FieldCreate(work, a->halo->width, sizeof(uint64_t)), chosen = FieldCreate(work, a->halo->width, 1);
  SelectCoarseArgs round[MOST_PARTS];
  double undecided[SUMS];

  PetscFunctionBegin;
  s->strong = EntryField(s->scope, a, 1);
  s->state = FieldCreate(s->scope, a->halo->width, 1);
  FOR_PARTS (team, p) {
    Zero(team, p, chosen.at[p], a->halo->width[p]);
    RUN(team, p, MarkStrong, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .threshold = threshold.at[p], .strong = s->strong.at[p], .state = s->state.at[p], .key = key.at[p],
        .first = a->rows->first[p]);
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
  PetscCall(HaloExchange(a->halo, s->state, 1));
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
  PetscCall(LocalizeIndices(s->scope, s->natural, a->halo->width, number, &s->column, &s->listed));
  PetscCall(LayOutLevel(s->scope, &fine->costs, s->natural, 1, &s->coarse));
  s->direct.scope = s->wide.scope = s->interpolation.scope = s->scope;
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

static PetscErrorCode Truncate(const Stage *fine, const Matrix *wide, Field kept, Splitting *s, Matrix *interpolation)
{
  Team *team = s->scope->team;
  const Matrix *a = &fine->a;

  PetscFunctionBegin;
  MatrixBegin(a->rows, s->coarse, &s->interpolation, interpolation);
  if (!s->interpolation.known) {
    s->keep = EntryField(s->scope, wide, 1);
    FOR_PARTS (team, p)
      RUN(team, p, ChooseLargest, a->part[p].rows, .wide = wide->part[p], .state = s->state.at[p],
          .keep = s->keep.at[p], .length = interpolation->part[p].start);
  }
  MatrixAllocate(fine->scope, &s->interpolation, interpolation);
  FOR_PARTS (team, p)
    RUN(team, p, TruncateWeights, a->part[p].rows, .a = a->part[p], .wide = wide->part[p],
        .interpolation = interpolation->part[p], .diagonal = fine->diagonal.at[p], .kept = kept.at[p],
        .strong = s->strong.at[p], .state = s->state.at[p], .keep = s->keep.at[p], .coarse = s->column.at[p]);
  const Numbering numbering = NumberingOf(s->natural, wide->ghosts);
  PetscCall(MatrixRelabel(fine->scope, &numbering, interpolation));
  PetscFunctionReturn(0);
}

PetscErrorCode InterpolateClassically(const Stage *fine, Splitting *s, Matrix *interpolation, Outcome *outcome)
{
  const int64_t rows = fine->a.rows->size;
  Field threshold, kept;
  Matrix direct, wide;
  Scope *work;

  PetscFunctionBegin;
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
  PetscCall(MatrixProduct(work, &fine->a, &(Filter){s->strong, fine->longest}, &direct, &s->wide, &wide));
  PetscCall(Truncate(fine, &wide, kept, s, interpolation));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
