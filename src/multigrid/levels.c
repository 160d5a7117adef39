#include "levels.h"
#include "dense.h"
#include "inspection.h"
#include "spectrum.h"

PetscErrorCode StoreMatrix(const Hierarchy *h, Level *level, const Stage *stage, bool transpose)
{
  Scaling scaling = {.left = stage->scale, .right = stage->scale};
  Scope *work, *contents = level == &h->finest ? h->finest_slices : h->numbers;
  Matrix m = stage->a;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(stage->scope, &work));
  if (transpose) {
    PetscCall(MatrixTranspose(work, &stage->a, &m));
    PetscCall(MatrixUseHalo(level->scope, &level->halo[1], &m));
    PetscCall(HaloExtend(work, m.halo, stage->scale, &scaling.right));
  }
  if (level->end == END_DENSELY) PetscCall(InvertDensely(contents, &m, stage, &level->inverse[transpose]));
  else OperatorStore(level->scope, contents, &m, &scaling, h->method.precision, &level->a[transpose]);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* A level leaves its smoother more to do if it is much larger than the next, and the interpolation heeds few of its
   couplings. */
static int SmootherDegree(const Method *method, const Level *level)
{
  const Splitting *s = level->transfer ? &level->transfer->splitting : NULL;
  if (method->degree) return method->degree;
  if (level->transfer && level->transfer->is_given) return 2;
  return method->aggregate || (s && s->aggressive && 3 * s->strong_entries < (double)level->entries) ? 2 : 1;
}

/* The scale bounds the spectrum by 1. For scalar problems that is close; for systems it can be twice too much. */
PetscErrorCode BoundSpectrum(const Hierarchy *h, Level *level, Scope *work)
{
  level->radius = 1;
  return h->method.aggregate && !level->end ? EstimateRadius(work, level->layout, &level->a[0], &level->radius) : 0;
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
  if (h->placement->split.modelled && !level->end && !level->transfer)
    PetscCall(TimeLevel(stage->scope, level->layout, &level->a[0], level->entries, &stage->costs));
  PetscFunctionReturn(0);
}

static PetscErrorCode DropTransfer(Level *level)
{
  Scope *scope = level->transfer ? level->transfer->scope : NULL;
  level->transfer = NULL;
  return ScopeClose(&scope);
}

static PetscErrorCode CreateTransfer(Level *level)
{
  Scope *scope;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(level->scope, &scope));
  PetscCall(HOST_ARRAY(scope, 1, &level->transfer));
  *level->transfer = (Transfer){.scope = scope,
                                .splitting.scope = scope,
                                .aggregates.scope = scope,
                                .half_product.scope = scope,
                                .product.scope = scope,
                                .coarse.scope = scope};
  PetscFunctionReturn(0);
}

/* Leaves the level with no transfer if it cannot be coarsened. */
static PetscErrorCode Interpolate(Hierarchy *h, Level *level, const Stage *fine, Matrix *p, Stage *coarse)
{
  Outcome outcome;

  PetscFunctionBegin;
  if (h->given.taken < h->given.count) {
    PetscCall(CreateTransfer(level));
    PetscCall(InterpolateAsGiven(fine, h->placement, &h->given, p, coarse));
    level->transfer->is_given = true;
    level->transfer->coarse.layout = h->given.placement[h->given.taken - 1]->layout;
    PetscFunctionReturn(0);
  }
  do {
    if (level == &h->finest) h->kept = level->transfer ? KEPT_COARSENING : KEPT_NOTHING;
    if (!level->transfer) PetscCall(CreateTransfer(level));
    Transfer *t = level->transfer;
    if (h->method.aggregate) PetscCall(InterpolateByAggregates(fine, &t->aggregates, p, coarse, &outcome));
    else PetscCall(InterpolateClassically(fine, &t->splitting, p, &outcome));
    t->coarse.layout = h->method.aggregate ? t->aggregates.coarse : t->splitting.coarse;
    if (outcome != COARSENED) PetscCall(DropTransfer(level));
  } while (outcome == STALE);
  PetscFunctionReturn(0);
}

/* The Galerkin product r a p. */
static PetscErrorCode Project(Transfer *t, const Stage *fine, const Matrix *r, const Matrix *p, Stage *coarse)
{
  Team *team = t->scope->team;
  Field magnitude;
  Matrix half;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(fine->scope, &work));
  PetscCall(MatrixProduct(work, &fine->a, fine->longest, p, &t->half_product, &half));
  PetscCall(MatrixProduct(coarse->scope, r, INT_MAX, &half, &t->product, &coarse->a));
  PetscCall(HaloExtend(work, r->halo, fine->magnitude, &magnitude));
  coarse->magnitude = FieldCreate(coarse->scope, r->rows->count, sizeof(double));
  FOR_PARTS (team, part)
    RUN(team, part, CoarseMagnitude, r->part[part].rows, .restriction = r->part[part], .fine = magnitude.at[part],
        .coarse = coarse->magnitude.at[part]);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Coarsen(Hierarchy *h, Level *level, const Stage *fine, Stage *coarse)
{
  Scaling up = {.invert_left = true}, down = {.invert_right = true};
  Matrix p, r;

  PetscFunctionBegin;
  PetscCall(Interpolate(h, level, fine, &p, coarse));
  Transfer *t = level->transfer;
  if (!t) PetscFunctionReturn(0);
  PetscCall(MatrixUseHalo(t->scope, &t->interpolation_halo, &p));
  PetscCall(MatrixTranspose(fine->scope, &p, &r));
  PetscCall(MatrixUseHalo(t->scope, &t->restriction_halo, &r));
  PetscCall(Project(t, fine, &r, &p, coarse));
  PetscCall(InspectLevel(h, &t->coarse, coarse, NULL));
  if (h->failure) PetscFunctionReturn(0);

  up.left = fine->scale, down.left = coarse->scale;
  PetscCall(HaloExtend(fine->scope, p.halo, coarse->scale, &up.right));
  PetscCall(HaloExtend(fine->scope, r.halo, fine->scale, &down.right));
  OperatorStore(t->scope, h->numbers, &p, &up, h->method.precision, &t->interpolation);
  OperatorStore(t->scope, h->numbers, &r, &down, h->method.precision, &t->restriction);
  PetscFunctionReturn(0);
}

/* Strong couplings that run in lines, as along a flow, leave even an aggressive level's successor nearly as large. */
static Pace PaceOfLevel(const Method *method, int depth, const Level *above)
{
  if (method->aggressive_levels >= 0) return depth < method->aggressive_levels ? AGGRESSIVE : GENTLE;
  if (!above) return AGGRESSIVE_IF_IT_PAYS;
  const bool is_thick = 3 * Coarser(above)->entries > 2 * above->entries;
  return above->transfer->splitting.aggressive && is_thick ? AGGRESSIVE : GENTLE;
}

/* Memory peaks in the Galerkin product. So the level is stored after it, unless its coarsening needs it stored: for the
   spectrum, or to be timed. */
static PetscErrorCode BuildLevel(Hierarchy *h, Level *level, bool is_last, Stage *fine, Stage *coarse)
{
  const bool store_first = h->method.aggregate || h->placement->split.modelled;
  Stage coarsening;

  PetscFunctionBegin;
  if (h->coarse_solver.ksp) level->end = is_last || level->layout->size <= h->method.last_rows ? END_IN_PETSC : NO_END;
  else level->end = level->layout->size <= MOST_DENSE_ROWS ? END_DENSELY : NO_END;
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
  if (!store_first || stalled) PetscCall(StoreLevel(h, level, fine));
  level->degree = SmootherDegree(&h->method, level);
  PetscFunctionReturn(0);
}

PetscErrorCode BuildLevels(Hierarchy *h, Stage *fine)
{
  Level *level = &h->finest, *above = NULL;

  PetscFunctionBegin;
  for (int depth = 1; !h->failure; depth++) {
    Stage coarse = {.scope = NULL};
    fine->pace = PaceOfLevel(&h->method, depth - 1, above);
    fine->keeps_splitting = h->keeps_splittings;
    PetscCall(BuildLevel(h, level, depth == h->method.most_levels, fine, &coarse));
    PetscCall(ScopeClose(&fine->scope));
    *fine = coarse;
    if (!level->transfer) break;
    above = level, level = &level->transfer->coarse;
  }
  PetscFunctionReturn(0);
}
