#include "levels.h"
#include "dense.h"
#include "inspection.h"
#include "spectrum.h"

/* The finest level's operators are laid out anew each time, since they may come from the mirror's. */
static PetscErrorCode StoreMatrix(const Hierarchy *h, Level *level, const Stage *stage, bool transpose)
{
  const bool finest = level == &h->finest;
  Scaling scaling = {.left = stage->scale, .right = stage->scale};
  Scope *work, *contents = finest ? h->finest_slices : h->numbers;
  Operator *op = &level->a[transpose];
  Matrix m = stage->a;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(stage->scope, &work));
  if (transpose) {
    PetscCall(MatrixTranspose(work, &stage->a, &m));
    PetscCall(MatrixUseHalo(level->scope, &level->halo[1], &m));
    PetscCall(HaloExtend(work, m.halo, stage->scale, &scaling.right));
  }
  if (finest) op->halo = NULL;
  if (level->end == END_DENSELY) PetscCall(InvertDensely(contents, &m, stage, &h->method, transpose, level));
  if (level->end != END_DENSELY || (finest && level->null_modes)) /* NullModesAreTrue() needs the matrix */
    OperatorStore(finest ? contents : level->scope, contents, &m, &scaling, h->method.precision, op);
  PetscCall(ScopeClose(&work));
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
static PetscErrorCode BoundSpectrum(const Hierarchy *h, Level *level, Scope *work)
{
  if (!h->method.aggregate || level->end || h->is_unsymmetric) return 0;
  return EstimateRadius(work, level->layout, &level->a[0], &level->radius);
}

static PetscErrorCode StoreLevel(Hierarchy *h, Level *level, Stage *stage)
{
  PetscFunctionBegin;
  if (level->end == END_IN_PETSC) {
    PetscCall(CoarseSolverSetUp(h->numbers, stage, &h->coarse_solver));
    PetscFunctionReturn(0);
  }
  PetscCall(StoreMatrix(h, level, stage, false));
  if (h->has_transpose) PetscCall(StoreMatrix(h, level, stage, true));
  PetscCall(BoundSpectrum(h, level, stage->scope));
  stage->radius = level->radius;
  stage->costs = (LevelCosts){.model = h->placement->split.wish.model,
                              .products = 2 * SmootherDegree(&h->method, level) + 1,
                              .usual_length = h->method.aggregate ? 600 : 100};
  PetscFunctionReturn(0);
}

/* Whether the finest level's matrix is the mirror's, and nothing else is to be stored of it. */
static bool FollowsMirror(const Hierarchy *h)
{
  return !h->scaled && !h->boundary.had_columns && !h->has_transpose && !h->finest.end;
}

PetscErrorCode ClearFinest(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(ScopeClose(&h->finest_slices));
  PetscCall(ScopeOpen(h->numbers, &h->finest_slices));
  PetscFunctionReturn(0);
}

static PetscErrorCode StoreFinestFromMirror(Hierarchy *h, const Mirror *mirror)
{
  const Scaling scaling = {.left = h->scale_in, .right = h->scale_in};

  PetscFunctionBegin;
  PetscCall(ClearFinest(h));
  ExactScale(h->finest_slices, &mirror->exact, h->finest.halo[0], &scaling, h->method.precision, &h->finest.a[0]);
  PetscFunctionReturn(0);
}

PetscErrorCode RenewFinest(Hierarchy *h, Mirror *mirror, Stage *fine)
{
  PetscFunctionBegin;
  if (!FollowsMirror(h)) PetscCall(StoreMatrix(h, &h->finest, fine, false));
  PetscCall(ScopeClose(&fine->scope));
  PetscCall(MirrorPack(mirror));
  if (FollowsMirror(h)) PetscCall(StoreFinestFromMirror(h, mirror));
  PetscCall(BoundSpectrum(h, &h->finest, h->scales));
  PetscFunctionReturn(0);
}

static PetscErrorCode DropTransfer(Level *level)
{
  Scope *scope = level->transfer ? level->transfer->scope : NULL;
  level->transfer = NULL;
  return ScopeClose(&scope);
}

/* A new coarsening lays the next level out by this one's times. */
static PetscErrorCode CreateTransfer(const Hierarchy *h, Level *level, Stage *stage)
{
  Scope *scope;

  PetscFunctionBegin;
  if (h->placement->split.modelled)
    PetscCall(TimeLevel(stage->scope, level->layout, &level->a[0], level->entries, &stage->costs));
  PetscCall(ScopeOpen(level->scope, &scope));
  PetscCall(HOST_ARRAY(scope, 1, &level->transfer));
  *level->transfer =
      (Transfer){.scope = scope, .splitting.scope = scope, .aggregates.scope = scope, .coarse.scope = scope};
  PetscFunctionReturn(0);
}

static PetscErrorCode TryToCoarsen(Hierarchy *h, Level *level, Stage *fine, Matrix *p, Stage *coarse, Outcome *outcome)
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
static PetscErrorCode Interpolate(Hierarchy *h, Level *level, Stage *fine, Matrix *p, Stage *coarse)
{
  Outcome outcome = STALE;
  bool suffices = false;

  PetscFunctionBegin;
  if (h->given.taken < h->given.count) {
    PetscCall(CreateTransfer(h, level, fine));
    PetscCall(InterpolateAsGiven(fine, h->placement, &h->given, p, coarse));
    level->transfer->is_given = true;
    level->transfer->coarse.layout = h->given.placement[h->given.taken - 1]->layout;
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
static PetscErrorCode Coarsen(Hierarchy *h, Level *level, Stage *fine, Stage *coarse)
{
  Scaling up = {.invert_left = true}, down = {.invert_right = true};
  Matrix p, r;

  PetscFunctionBegin;
  PetscCall(Interpolate(h, level, fine, &p, coarse));
  Transfer *t = level->transfer;
  if (!t) PetscFunctionReturn(0);
  const bool aggregates = h->method.aggregate || t->is_last_resort, keeps = aggregates || fine->keeps_splitting;
  const bool may_batch = level == &h->finest && !aggregates && !t->is_given;
  if (level == &h->finest && FollowsMirror(h)) PetscCall(ClearFinest(h));
  FieldRelease(fine->scope, &fine->diagonal), FieldRelease(fine->scope, &fine->root);
  PetscCall(MatrixUseHalo(t->scope, &t->interpolation_halo, &p));
  PetscCall(MatrixTranspose(fine->scope, &p, &r));
  PetscCall(MatrixUseHalo(t->scope, &t->restriction_halo, &r));
  if (t->is_given) fine->longest = INT_MAX; /* only Yoke's own interpolations are empty in the overlong rows */
  const int batches = may_batch ? CountBatches(&r, &fine->a, &p, level->entries) : 1;
  PetscCall(Project(keeps ? t->scope : NULL, &t->galerkin, batches, &r, &p, fine, coarse));
  PetscCall(InspectLevel(h, &t->coarse, coarse, NULL));
  if (h->failure) PetscFunctionReturn(0);

  up.left = fine->scale, down.left = coarse->scale;
  PetscCall(HaloExtend(fine->scope, p.halo, coarse->scale, &up.right));
  PetscCall(HaloExtend(fine->scope, r.halo, fine->scale, &down.right));
  OperatorStore(t->scope, h->numbers, &p, &up, h->method.precision, &t->interpolation);
  MatrixReleaseColumns(fine->scope, &p), MatrixReleaseValues(fine->scope, &p);
  OperatorStore(t->scope, h->numbers, &r, &down, h->method.precision, &t->restriction);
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
   The finest is stored last of all, if the mirror can give it. */
static PetscErrorCode BuildLevel(Hierarchy *h, Level *level, bool is_last, Stage *fine, Stage *coarse)
{
  const bool store_first = h->method.aggregate || h->placement->split.modelled;
  Stage coarsening;

  PetscFunctionBegin;
  if (h->coarse_solver.ksp) level->end = is_last || level->layout->size <= h->method.last_rows ? END_IN_PETSC : NO_END;
  else level->end = level->layout->size <= MOST_DENSE_ROWS ? END_DENSELY : NO_END;
  level->radius = fine->radius = 1;
  if (store_first) PetscCall(StoreLevel(h, level, fine));
  if (!level->end && !is_last) {
    coarsening = *fine;
    PetscCall(ScopeOpen(fine->scope, &coarsening.scope));
    PetscCall(ScopeOpen(h->numbers, &coarse->scope));
    PetscCall(Coarsen(h, level, &coarsening, coarse));
    PetscCall(ScopeClose(&coarsening.scope));
  }
  const bool stalled = h->coarse_solver.ksp && !level->end && !level->transfer;
  if (stalled) level->end = END_IN_PETSC;
  const bool waits = level == &h->finest && FollowsMirror(h);
  if ((!store_first || stalled) && !waits) PetscCall(StoreLevel(h, level, fine));
  level->degree = SmootherDegree(&h->method, level);
  level->uses_chebyshev = level->degree > 1 && !h->is_unsymmetric;
  PetscFunctionReturn(0);
}

PetscErrorCode BuildLevels(Hierarchy *h, Mirror *mirror, Stage *fine)
{
  Level *level = &h->finest, *above = NULL;

  PetscFunctionBegin;
  for (int depth = 1; !h->failure; depth++) {
    Stage coarse = {.scope = NULL};
    fine->pace = PaceOfLevel(&h->method, depth - 1, above);
    fine->is_unsymmetric = h->is_unsymmetric;
    fine->keeps_splitting = h->keeps_splittings;
    PetscCall(BuildLevel(h, level, depth == h->method.most_levels, fine, &coarse));
    PetscCall(ScopeClose(&fine->scope));
    if (!above) PetscCall(MirrorPack(mirror));
    *fine = coarse;
    if (!level->transfer) break;
    above = level, level = &level->transfer->coarse;
  }
  if (!h->failure && FollowsMirror(h)) PetscCall(StoreFinestFromMirror(h, mirror));
  PetscFunctionReturn(0);
}
