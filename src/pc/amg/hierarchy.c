/* A hierarchy's life: what a set-up keeps of the last one, and what it makes anew. */
#include "equilibration.h"
#include "lag.h"
#include "setup.h"
#include "sys/log.h"
#include "mat/import/split.h"

static PetscErrorCode UploadModes(const RowDistribution *distribution, const Modes *modes, LevelSetup *stage)
{
  Team *team = stage->arena->team;
  const Layout *layout = stage->a.rows;
  const PartArrays all = stage->modes =
      PartArraysCreate(stage->arena, layout->count, stage->mode_count * sizeof(double));
  PartArrays one = all;

  PetscFunctionBegin;
  for (PetscInt m = 0; m < modes->count; m++) {
    PetscCall(ImportVec(distribution, modes->vectors[m], one));
    FOR_PARTS (team, p) one.at[p] = (double *)one.at[p] + layout->count[p];
  }
  if (modes->has_constant) PetscCall(VectorCombine(layout, FP64, 1, NO_TERM, NO_TERM, &one));
  PetscFunctionReturn(0);
}

static void TourModes(const void *owner, Visitor *visitor)
{
  const LevelSetup *stage = owner;
  PartArrays one = stage->modes;
  for (int m = 0; m < stage->mode_count; m++) {
    VisitNumbers(visitor, one, stage->a.rows->count, FP64);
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
    level->b = PartArraysCreate(h->numbers, width, PrecisionBytes(precision));
    level->x = PartArraysCreate(h->numbers, width, PrecisionBytes(precision));
    level->y = PartArraysCreate(h->numbers, width, PrecisionBytes(precision));
    from_above = level->transfer ? level->transfer->interpolation_halo : NULL;
  }
}

static PetscErrorCode ClearLevels(Hierarchy *h)
{
  PetscFunctionBegin;
  h->probed = NULL, h->finest_slices = NULL;
  PetscCall(ArenaClose(&h->numbers));
  PetscCall(ArenaOpen(h->finest.arena, &h->numbers));
  PetscCall(ClearFinest(h));
  PetscFunctionReturn(0);
}

/* The hierarchy has a layout and a halo of its own, since it may outlive the DeviceMat's. */
static PetscErrorCode OpenFinest(Hierarchy *h, DeviceMat *device_mat, const Aids *aids, LevelSetup *fine)
{
  PetscFunctionBegin;
  PetscCall(DeviceMatRestoreCsr(device_mat));
  *fine = (LevelSetup){.a = device_mat->matrix, .mode_count = h->method.mode_count};
  fine->has_given_modes = h->method.aggregate && (aids->modes.count || aids->modes.has_constant);
  fine->a.rows = fine->a.columns = h->finest.layout;
  PetscCall(ArenaOpen(h->finest.arena, &h->scales));
  PetscCall(ArenaOpen(h->scales, &fine->arena));
  fine->magnitude = PartArraysCreate(fine->arena, h->finest.layout->count, sizeof(double));
  if (fine->has_given_modes) PetscCall(UploadModes(h->distribution, &aids->modes, fine));
  else if (h->method.aggregate) UseComponentModes(h->finest.layout, fine);
  h->modes_seal = ChecksumOf(h->distribution->team, TourModes, fine);
  PetscCall(ConditionFinest(h, fine, !aids->give));
  if (!aids->give || h->failure) PetscFunctionReturn(0);
  device_mat->readers++; /* the giver may multiply with the Mat */
  const PetscErrorCode error = aids->give(aids->giver, &h->given.count, h->given.interpolation);
  device_mat->readers--;
  PetscCall(error);
  PetscFunctionReturn(0);
}

/* New modes call for new interpolations, and a loss of symmetry for other smoothers. */
static PetscErrorCode Build(Hierarchy *h, DeviceMat *device_mat, const Aids *aids, bool may_lag)
{
  Team *team = h->distribution->team;
  const Checksum modes_seal = h->modes_seal;
  const bool was_unsymmetric = h->is_unsymmetric;
  bool lags = false;
  LevelSetup fine;

  PetscFunctionBegin;
  if (!may_lag) PetscCall(ClearLevels(h));
  PetscCall(OpenFinest(h, device_mat, aids, &fine));
  if (may_lag && !h->failure && h->is_unsymmetric == was_unsymmetric)
    PetscCall(AllTrue(team->comm, !memcmp(&modes_seal, &h->modes_seal, sizeof modes_seal), &lags));
  if (lags) PetscCall(LagTry(h, &fine, &lags));
  if (lags) {
    h->kept = KEPT_COARSE_LEVELS;
    PetscCall(RenewFinest(h, device_mat, &fine));
  } else {
    if (may_lag) PetscCall(ClearLevels(h));
    PetscCall(BuildLevels(h, device_mat, &fine));
    if (!h->failure) CreateVectors(h, h->room = h->method.precision);
  }
  PetscCall(ArenaClose(&fine.arena));
  if (!h->failure) h->seal = ChecksumOf(team, HierarchyTour, h);
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

static bool CanLag(const Hierarchy *h, const Method *method, KSP coarse_solver)
{
  return method->lag > 0 && !h->has_transpose && !coarse_solver;
}

/* What has been damaged must not get a new checksum. */
PetscErrorCode HierarchyMakeRoom(Hierarchy *h, bool reuse)
{
  PetscFunctionBegin;
  if (reuse && h->ready && !h->given.count)
    PetscCall(AllTrue(h->distribution->team->comm, HierarchyIsIntact(h), &h->is_reusable));
  h->ready = false;
  if (!h->is_reusable) PetscCall(HierarchyReset(h));
  else if (CanLag(h, &h->method, h->coarse_solver.ksp) && h->finest.transfer) PetscCall(LagBegin(h));
  else PetscCall(ClearLevels(h));
  PetscCall(ArenaClose(&h->scales));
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
PetscErrorCode HierarchySetUp(Hierarchy *h, DeviceMat *device_mat, const Method *method, const Aids *aids, bool reuse)
{
  const bool can_lag = CanLag(h, method, aids->coarse_solver), can_reuse = reuse && !aids->give;
  const bool reuses = can_reuse && h->is_reusable && h->coarse_solver.ksp == aids->coarse_solver &&
                      h->pattern == device_mat->pattern && SameMethod(&h->method, method);

  PetscFunctionBegin;
  if (!reuses) {
    PetscCall(HierarchyReset(h));
    PetscCall(ArenaCreate(device_mat->distribution->team, &h->finest.arena));
    PetscCall(
        LayoutReblock(h->finest.arena, device_mat->matrix.rows, device_mat->matrix.rows->block, &h->finest.layout));
  }
  const bool may_lag = can_lag && h->probed && h->method.degree == method->degree;
  if (!h->keeps_splittings && (reuses || (can_reuse && !can_lag)))
    PetscCall(HasMemoryToSpare(&device_mat->matrix, &h->keeps_splittings));
  h->ready = h->is_reusable = false, h->kept = KEPT_NOTHING;
  h->adjoint = h->product_adjoint = (Adjoint){.is_usable = false};
  h->distribution = device_mat->distribution;
  h->method = *method;
  h->coarse_solver.ksp = aids->coarse_solver, h->coarse_solver.is_singular = aids->is_singular;
  h->pattern = device_mat->pattern, h->version = device_mat->version;
  PetscCall(PetscLogEventBegin(events.set_up, 0, 0, 0, 0));
  const PetscErrorCode error = Build(h, device_mat, aids, may_lag);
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
  if (h->room == FP64) PetscFunctionReturn(0);
  h->ready = false;
  CreateVectors(h, FP64);
  PetscCall(TeamCheck(h->distribution->team));
  h->ready = true, h->room = FP64;
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyReset(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&h->finest.arena));
  PetscCall(GivenReset(&h->given));
  PetscCall(CoarseSolverReset(&h->coarse_solver));
  *h = (Hierarchy){.has_transpose = h->has_transpose};
  PetscFunctionReturn(0);
}
