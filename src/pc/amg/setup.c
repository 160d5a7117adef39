#include "setup.h"
#include "pc/amg/coarse/dense.h"
#include "inspection.h"
#include "pc/smoother/spectrum.h"

/* The finest level's operators are laid out anew each time, since they may come from the DeviceMat's. */
static PetscErrorCode StoreMatrix(const Hierarchy *h, Level *level, const LevelSetup *stage, bool transpose)
{
  const bool finest = level == &h->finest;
  Scaling scaling = {.left = stage->scale, .right = stage->scale};
  Arena *work, *contents = finest ? h->finest_slices : h->numbers;
  SellMatrix *op = &level->a[transpose];
  CsrMatrix m = stage->a;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(stage->arena, &work));
  if (transpose) {
    PetscCall(CsrTranspose(work, &stage->a, &m));
    PetscCall(CsrUseHalo(level->arena, &level->halo[1], &m));
    PetscCall(HaloExtend(work, m.halo, stage->scale, &scaling.right));
  }
  if (finest) op->halo = NULL;
  if (level->end == END_DENSELY) PetscCall(InvertDensely(contents, &m, stage, &h->method, transpose, level));
  if (level->end != END_DENSELY || (finest && level->null_modes)) /* NullModesAreTrue() needs the matrix */
    SellStore(finest ? contents : level->arena, contents, &m, &scaling, h->method.precision, op);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* A level leaves its smoother more to do if it is much larger than the next, and the interpolation heeds few of its
   couplings. */
static int SmootherDegree(const Method *method, const Level *level)
{
  const Splitting *s = level->transfer ? &level->transfer->splitting : NULL;
  if (method->degree) return method->degree;
  if (level->transfer && (level->transfer->is_given || level->transfer->is_last_resort)) return 2;
  return method->aggregate || (s && s->aggressive && s->is_mostly_weak) ? 2 : 1;
}

/* The scale bounds the spectrum by 1. For scalar problems that is close; for systems it can be twice too much. Lanczos
   needs symmetry. */
static PetscErrorCode BoundSpectrum(const Hierarchy *h, Level *level, Arena *work)
{
  if (!h->method.aggregate || level->end || h->is_unsymmetric) return 0;
  return EstimateRadius(work, level->layout, &level->a[0], &level->radius);
}

static PetscErrorCode StoreLevel(Hierarchy *h, Level *level, LevelSetup *stage)
{
  PetscFunctionBegin;
  if (level->end == END_IN_PETSC) {
    PetscCall(CoarseSolverSetUp(h->numbers, stage, &h->coarse_solver));
    PetscFunctionReturn(0);
  }
  PetscCall(StoreMatrix(h, level, stage, false));
  if (h->has_transpose) PetscCall(StoreMatrix(h, level, stage, true));
  PetscCall(BoundSpectrum(h, level, stage->arena));
  stage->radius = level->radius;
  stage->costs = (LevelCosts){.model = h->distribution->split.options.model,
                              .products = 2 * SmootherDegree(&h->method, level) + 1,
                              .usual_length = h->method.aggregate ? 600 : 100};
  PetscFunctionReturn(0);
}

/* Whether the finest level's matrix is the DeviceMat's, and nothing else is to be stored of it. */
static bool FollowsMirror(const Hierarchy *h)
{
  return !h->scaled && !h->boundary.had_columns && !h->has_transpose && !h->finest.end;
}

PetscErrorCode ClearFinest(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&h->finest_slices));
  PetscCall(ArenaOpen(h->numbers, &h->finest_slices));
  PetscFunctionReturn(0);
}

static PetscErrorCode StoreFinestFromMirror(Hierarchy *h, const DeviceMat *device_mat)
{
  const Scaling scaling = {.left = h->scale_in, .right = h->scale_in};

  PetscFunctionBegin;
  PetscCall(ClearFinest(h));
  SellScaledCopy(h->finest_slices, &device_mat->exact, h->finest.halo[0], &scaling, h->method.precision,
                 &h->finest.a[0]);
  PetscFunctionReturn(0);
}

PetscErrorCode RenewFinest(Hierarchy *h, DeviceMat *device_mat, LevelSetup *fine)
{
  PetscFunctionBegin;
  if (!FollowsMirror(h)) PetscCall(StoreMatrix(h, &h->finest, fine, false));
  PetscCall(ArenaClose(&fine->arena));
  PetscCall(DeviceMatDropCsr(device_mat));
  if (FollowsMirror(h)) PetscCall(StoreFinestFromMirror(h, device_mat));
  PetscCall(BoundSpectrum(h, &h->finest, h->scales));
  PetscFunctionReturn(0);
}

static PetscErrorCode DropTransfer(Level *level)
{
  Arena *arena = level->transfer ? level->transfer->arena : NULL;
  level->transfer = NULL;
  return ArenaClose(&arena);
}

/* A new coarsening lays the next level out by this one's times. */
static PetscErrorCode CreateTransfer(const Hierarchy *h, Level *level, LevelSetup *stage)
{
  Arena *arena;

  PetscFunctionBegin;
  if (h->distribution->split.modelled)
    PetscCall(TimeLevel(stage->arena, level->layout, &level->a[0], level->entries, &stage->costs));
  PetscCall(ArenaOpen(level->arena, &arena));
  PetscCall(HOST_ARRAY(arena, 1, &level->transfer));
  *level->transfer =
      (Transfer){.arena = arena, .splitting.arena = arena, .aggregates.arena = arena, .coarse.arena = arena};
  PetscFunctionReturn(0);
}

static PetscErrorCode TryToCoarsen(Hierarchy *h, Level *level, LevelSetup *fine, CsrMatrix *p, LevelSetup *coarse,
                                   Outcome *outcome)
{
  PetscFunctionBegin;
  if (level == &h->finest) h->kept = level->transfer ? KEPT_COARSENING : KEPT_NOTHING;
  if (!level->transfer) PetscCall(CreateTransfer(h, level, fine));
  Transfer *t = level->transfer;
  fine->is_last_resort |= t->is_last_resort;
  t->is_last_resort = coarse->is_last_resort = fine->is_last_resort;
  const bool aggregates = h->method.aggregate || t->is_last_resort;
  if (aggregates) PetscCall(InterpolateByAggregates(fine, &t->aggregates, p, coarse, outcome));
  else PetscCall(InterpolateClassically(fine, &t->splitting, p, outcome));
  t->coarse.layout = aggregates ? t->aggregates.coarse : t->splitting.coarse;
  if (*outcome != COARSENED) PetscCall(DropTransfer(level));
  PetscFunctionReturn(0);
}

/* Leaves the level with no transfer if it cannot be coarsened, or needs no coarser one. */
static PetscErrorCode Interpolate(Hierarchy *h, Level *level, LevelSetup *fine, CsrMatrix *p, LevelSetup *coarse)
{
  Outcome outcome = STALE;
  bool suffices = false;

  PetscFunctionBegin;
  if (h->given.taken < h->given.count) {
    PetscCall(CreateTransfer(h, level, fine));
    PetscCall(InterpolateAsGiven(fine, h->distribution, &h->given, p, coarse));
    level->transfer->is_given = true;
    level->transfer->coarse.layout = h->given.distribution[h->given.taken - 1]->layout;
    PetscFunctionReturn(0);
  }
  while (outcome == STALE) PetscCall(TryToCoarsen(h, level, fine, p, coarse, &outcome));
  if (outcome == COARSENED || fine->is_last_resort || h->coarse_solver.ksp) PetscFunctionReturn(0);
  PetscCall(SmoothingSuffices(fine, &suffices));
  fine->is_last_resort = !suffices;
  if (fine->is_last_resort) PetscCall(TryToCoarsen(h, level, fine, p, coarse, &outcome));
  PetscFunctionReturn(0);
}

/* Memory peaks here, so all is freed as early as can be. Below the finest level there is more room, and batches would
   leave a GPU idle. */
static PetscErrorCode Coarsen(Hierarchy *h, Level *level, LevelSetup *fine, LevelSetup *coarse)
{
  Scaling up = {.invert_left = true}, down = {.invert_right = true};
  CsrMatrix p, r;

  PetscFunctionBegin;
  PetscCall(Interpolate(h, level, fine, &p, coarse));
  Transfer *t = level->transfer;
  if (!t) PetscFunctionReturn(0);
  const bool aggregates = h->method.aggregate || t->is_last_resort, keeps = aggregates || fine->keeps_splitting;
  const bool may_batch = level == &h->finest && !aggregates && !t->is_given;
  if (level == &h->finest && FollowsMirror(h)) PetscCall(ClearFinest(h));
  PartArraysFree(fine->arena, &fine->diagonal), PartArraysFree(fine->arena, &fine->root);
  PetscCall(CsrUseHalo(t->arena, &t->interpolation_halo, &p));
  PetscCall(CsrTranspose(fine->arena, &p, &r));
  PetscCall(CsrUseHalo(t->arena, &t->restriction_halo, &r));
  if (t->is_given) fine->longest = INT_MAX; /* only Yoke's own interpolations are empty in the overlong rows */
  const int batches = may_batch ? CountBatches(&r, &fine->a, &p, level->entries) : 1;
  PetscCall(Project(keeps ? t->arena : NULL, &t->galerkin, batches, &r, &p, fine, coarse));
  PetscCall(InspectLevel(h, &t->coarse, coarse, NULL));
  if (h->failure) PetscFunctionReturn(0);

  up.left = fine->scale, down.left = coarse->scale;
  PetscCall(HaloExtend(fine->arena, p.halo, coarse->scale, &up.right));
  PetscCall(HaloExtend(fine->arena, r.halo, fine->scale, &down.right));
  SellStore(t->arena, h->numbers, &p, &up, h->method.precision, &t->interpolation);
  CsrReleaseColumns(fine->arena, &p), CsrReleaseValues(fine->arena, &p);
  SellStore(t->arena, h->numbers, &r, &down, h->method.precision, &t->restriction);
  PetscFunctionReturn(0);
}

/* Strong couplings that run in lines, as along a flow, leave even an aggressive level's successor nearly as large.
   One that is large only through its long rows is no such case. */
static Pace PaceOfLevel(const Method *method, int depth, const Level *above)
{
  if (method->aggressive_levels >= 0) return depth < method->aggressive_levels ? AGGRESSIVE : GENTLE;
  if (!above) return AGGRESSIVE_IF_IT_PAYS;
  const Level *level = Coarser(above);
  const bool is_thick = 3 * level->entries > 2 * above->entries && 5 * level->layout->size > above->layout->size;
  return above->transfer->splitting.aggressive && is_thick ? AGGRESSIVE : GENTLE;
}

/* To save memory a level is stored after its coarsening, unless that needs it stored: for the spectrum, or to be timed.
   The finest is stored last of all, if the DeviceMat can give it. */
static PetscErrorCode BuildLevel(Hierarchy *h, Level *level, bool is_last, LevelSetup *fine, LevelSetup *coarse)
{
  const bool store_first = h->method.aggregate || h->distribution->split.modelled;
  LevelSetup coarsening;

  PetscFunctionBegin;
  if (h->coarse_solver.ksp) level->end = is_last || level->layout->size <= h->method.last_rows ? END_IN_PETSC : NO_END;
  else level->end = level->layout->size <= MAX_DENSE_ROWS ? END_DENSELY : NO_END;
  level->radius = fine->radius = 1;
  if (store_first) PetscCall(StoreLevel(h, level, fine));
  if (!level->end && !is_last) {
    coarsening = *fine;
    PetscCall(ArenaOpen(fine->arena, &coarsening.arena));
    PetscCall(ArenaOpen(h->numbers, &coarse->arena));
    PetscCall(Coarsen(h, level, &coarsening, coarse));
    PetscCall(ArenaClose(&coarsening.arena));
  }
  const bool stalled = h->coarse_solver.ksp && !level->end && !level->transfer;
  if (stalled) level->end = END_IN_PETSC;
  const bool waits = level == &h->finest && FollowsMirror(h);
  if ((!store_first || stalled) && !waits) PetscCall(StoreLevel(h, level, fine));
  level->degree = SmootherDegree(&h->method, level);
  level->uses_chebyshev = level->degree > 1 && !h->is_unsymmetric;
  PetscFunctionReturn(0);
}

PetscErrorCode BuildLevels(Hierarchy *h, DeviceMat *device_mat, LevelSetup *fine)
{
  Level *level = &h->finest, *above = NULL;

  PetscFunctionBegin;
  for (int depth = 1; !h->failure; depth++) {
    LevelSetup coarse = {.arena = NULL};
    fine->pace = PaceOfLevel(&h->method, depth - 1, above);
    fine->is_unsymmetric = h->is_unsymmetric;
    fine->keeps_splitting = h->keeps_splittings;
    PetscCall(BuildLevel(h, level, depth == h->method.most_levels, fine, &coarse));
    PetscCall(ArenaClose(&fine->arena));
    if (!above) PetscCall(DeviceMatDropCsr(device_mat));
    *fine = coarse;
    if (!level->transfer) break;
    above = level, level = &level->transfer->coarse;
  }
  if (!h->failure && FollowsMirror(h)) PetscCall(StoreFinestFromMirror(h, device_mat));
  PetscFunctionReturn(0);
}
