/* A hierarchy's life: what a set-up keeps of the last one, and what it makes anew. */
#include "conditioning.h"
#include "lag.h"
#include "levels.h"
#include "parts/log.h"
#include "parts/split.h"

static PetscErrorCode UploadModes(const Placement *placement, const Modes *modes, Stage *stage)
{
  Team *team = stage->scope->team;
  const Layout *layout = stage->a.rows;
  const Field all = stage->modes = FieldCreate(stage->scope, layout->count, stage->mode_count * sizeof(double));
  Field one = all;

  PetscFunctionBegin;
  for (PetscInt m = 0; m < modes->count; m++) {
    PetscCall(FieldFromVec(placement, modes->vectors[m], one));
    FOR_PARTS (team, p) one.at[p] = (double *)one.at[p] + layout->count[p];
  }
  if (modes->has_constant) PetscCall(VectorCombine(layout, DOUBLE, 1, NO_TERM, NO_TERM, &one));
  PetscFunctionReturn(0);
}

static void TourModes(const void *owner, Visitor *visitor)
{
  const Stage *stage = owner;
  Field one = stage->modes;
  for (int m = 0; m < stage->mode_count; m++) {
    VisitNumbers(visitor, one, stage->a.rows->count, DOUBLE);
    FOR_PARTS (visitor->team, p) one.at[p] = one.at[p] ? (double *)one.at[p] + stage->a.rows->count[p] : NULL;
  }
}

/* Each vector has room for the ghosts of whatever reads it. */
static void CreateVectors(Hierarchy *h, Precision precision)
{
  const Halo *from_above = NULL;
  for (Level *level = &h->finest; level; level = level->transfer ? &level->transfer->coarse : NULL) {
    const Halo *to_below = level->transfer ? level->transfer->restriction_halo : NULL;
    const Halo *readers[] = {level->halo[0],         level->halo[1], level->inverse[0].halo,
                             level->inverse[1].halo, from_above,     to_below};
    int *width = memset(level->width, 0, sizeof level->width);
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(readers); k++)
      FOR_PARTS (h->numbers->team, p) width[p] = PetscMax(width[p], readers[k] ? readers[k]->width[p] : 0);
    level->b = FieldCreate(h->numbers, width, precision);
    level->x = FieldCreate(h->numbers, width, precision);
    level->y = FieldCreate(h->numbers, width, precision);
    from_above = level->transfer ? level->transfer->interpolation_halo : NULL;
  }
}

static PetscErrorCode ClearLevels(Hierarchy *h)
{
  PetscFunctionBegin;
  h->probed = NULL, h->finest_slices = NULL;
  PetscCall(ScopeClose(&h->numbers));
  PetscCall(ScopeOpen(h->finest.scope, &h->numbers));
  PetscCall(ClearFinest(h));
  PetscFunctionReturn(0);
}

/* The hierarchy has a layout and a halo of its own, since it may outlive the mirror's. */
static PetscErrorCode OpenFinest(Hierarchy *h, Mirror *mirror, const Aids *aids, Stage *fine)
{
  PetscFunctionBegin;
  PetscCall(MirrorUnpack(mirror));
  *fine = (Stage){.a = mirror->matrix, .mode_count = h->method.mode_count};
  fine->has_given_modes = h->method.aggregate && (aids->modes.count || aids->modes.has_constant);
  fine->a.rows = fine->a.columns = h->finest.layout;
  PetscCall(ScopeOpen(h->finest.scope, &h->scales));
  PetscCall(ScopeOpen(h->scales, &fine->scope));
  fine->magnitude = FieldCreate(fine->scope, h->finest.layout->count, sizeof(double));
  if (fine->has_given_modes) PetscCall(UploadModes(h->placement, &aids->modes, fine));
  else if (h->method.aggregate) UseComponentModes(h->finest.layout, fine);
  h->modes_seal = SealOf(h->placement->team, TourModes, fine);
  PetscCall(ConditionFinest(h, fine, !aids->give));
  if (!aids->give || h->failure) PetscFunctionReturn(0);
  mirror->readers++; /* the giver may multiply with the Mat */
  const PetscErrorCode error = aids->give(aids->giver, &h->given.count, h->given.interpolation);
  mirror->readers--;
  PetscCall(error);
  PetscFunctionReturn(0);
}

/* New modes call for new interpolations, and a loss of symmetry for other smoothers. */
static PetscErrorCode Build(Hierarchy *h, Mirror *mirror, const Aids *aids, bool may_lag)
{
  Team *team = h->placement->team;
  const Seal modes_seal = h->modes_seal;
  const bool was_unsymmetric = h->is_unsymmetric;
  bool lags = false;
  Stage fine;

  PetscFunctionBegin;
  if (!may_lag) PetscCall(ClearLevels(h));
  PetscCall(OpenFinest(h, mirror, aids, &fine));
  if (may_lag && !h->failure && h->is_unsymmetric == was_unsymmetric)
    PetscCall(Everywhere(team->comm, !memcmp(&modes_seal, &h->modes_seal, sizeof modes_seal), &lags));
  if (lags) PetscCall(LagTry(h, &fine, &lags));
  if (lags) {
    h->kept = KEPT_COARSE_LEVELS;
    PetscCall(RenewFinest(h, mirror, &fine));
  } else {
    if (may_lag) PetscCall(ClearLevels(h));
    PetscCall(BuildLevels(h, mirror, &fine));
    if (!h->failure) CreateVectors(h, h->room = h->method.precision);
  }
  PetscCall(ScopeClose(&fine.scope));
  if (!h->failure) h->seal = SealOf(team, HierarchyTour, h);
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

static bool CanLag(const Hierarchy *h, const Method *method, KSP coarse_solver)
{
  return method->lag > 0 && !h->has_transpose && !coarse_solver;
}

/* What has been damaged must not get a new seal. */
PetscErrorCode HierarchyMakeRoom(Hierarchy *h, bool reuse)
{
  PetscFunctionBegin;
  if (reuse && h->ready && !h->given.count)
    PetscCall(Everywhere(h->placement->team->comm, HierarchyIsIntact(h), &h->is_reusable));
  h->ready = false;
  if (!h->is_reusable) PetscCall(HierarchyReset(h));
  else if (CanLag(h, &h->method, h->coarse_solver.ksp) && h->finest.transfer) PetscCall(LagBegin(h));
  else PetscCall(ClearLevels(h));
  PetscCall(ScopeClose(&h->scales));
  PetscFunctionReturn(0);
}

static bool SameMethod(const Method *a, const Method *b)
{
  return a->aggregate == b->aggregate && a->precision == b->precision && a->threshold == b->threshold &&
         a->noise == b->noise && a->most_levels == b->most_levels && a->mode_count == b->mode_count &&
         a->aggressive_levels == b->aggressive_levels && a->last_rows == b->last_rows;
}

/* The splittings take up to four fifths of the matrix's memory. So they are kept only with memory to spare and,
   where levels can lag, only once new values have been too far off for that. */
PetscErrorCode HierarchySetUp(Hierarchy *h, Mirror *mirror, const Method *method, const Aids *aids, bool reuse)
{
  const bool can_lag = CanLag(h, method, aids->coarse_solver), can_reuse = reuse && !aids->give;
  const bool reuses = can_reuse && h->is_reusable && h->coarse_solver.ksp == aids->coarse_solver &&
                      h->pattern == mirror->pattern && SameMethod(&h->method, method);

  PetscFunctionBegin;
  if (!reuses) {
    PetscCall(HierarchyReset(h));
    PetscCall(ScopeCreate(mirror->placement->team, &h->finest.scope));
    PetscCall(LayoutReblock(h->finest.scope, mirror->matrix.rows, mirror->matrix.rows->block, &h->finest.layout));
  }
  const bool may_lag = can_lag && h->probed && h->method.degree == method->degree;
  if (!h->keeps_splittings && (reuses || (can_reuse && !can_lag)))
    PetscCall(HasMemoryToSpare(&mirror->matrix, &h->keeps_splittings));
  h->ready = h->is_reusable = false, h->kept = KEPT_NOTHING;
  h->adjoint = h->product_adjoint = (Adjoint){.is_usable = false};
  h->placement = mirror->placement;
  h->method = *method;
  h->coarse_solver.ksp = aids->coarse_solver, h->coarse_solver.is_singular = aids->is_singular;
  h->pattern = mirror->pattern, h->version = mirror->version;
  PetscCall(PetscLogEventBegin(events.set_up, 0, 0, 0, 0));
  const PetscErrorCode error = Build(h, mirror, aids, may_lag);
  PetscCall(PetscLogEventEnd(events.set_up, 0, 0, 0, 0));
  if (error) PetscCall(HierarchyReset(h));
  PetscCall(error);
  h->ready = !h->failure;
  PetscFunctionReturn(0);
}

bool HierarchyHasFaintModes(const Hierarchy *h)
{
  const Level *level = &h->finest;
  while (level && !level->has_faint_modes) level = Coarser(level);
  return level != NULL;
}

PetscErrorCode HierarchyWiden(Hierarchy *h)
{
  PetscFunctionBegin;
  if (h->room == DOUBLE) PetscFunctionReturn(0);
  h->ready = false;
  CreateVectors(h, DOUBLE);
  PetscCall(TeamCheck(h->placement->team));
  h->ready = true, h->room = DOUBLE;
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyReset(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ScopeClose(&h->finest.scope));
  PetscCall(GivenReset(&h->given));
  PetscCall(CoarseSolverReset(&h->coarse_solver));
  *h = (Hierarchy){.has_transpose = h->has_transpose};
  PetscFunctionReturn(0);
}
