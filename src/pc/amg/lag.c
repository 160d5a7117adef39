/* With D the change of the finest level's scaled matrix since the others were made, each of those is off by R D P, for
   the R and P that lead to it. One probe estimates the size of all their rows, for about the cost of a cycle: noise
   from every level is interpolated to the finest, multiplied by D, and restricted back. A level's rows are scaled to a
   sum of about 1, so an entry of the result is a relative change. */
#include "lag.h"
#include "pc/amg/coarse/dense.h"
#include "setup.h"

static PetscErrorCode InterpolateNoise(const Level *level, Precision precision, int depth)
{
  const Transfer *t = level->transfer;

  PetscFunctionBegin;
  PetscCall(VectorRandomize(level->layout, precision, depth, NULL, &level->x));
  if (!t) PetscFunctionReturn(0);
  PetscCall(InterpolateNoise(&t->coarse, precision, depth + 1));
  PetscCall(
      SpMV(&t->interpolation, precision, (Term){&t->coarse.x, 1}, (Term){&level->x, 1}, NO_TERM, NO_TERM, &level->x));
  PetscFunctionReturn(0);
}

PetscErrorCode LagBegin(Hierarchy *h)
{
  const Level *finest = &h->finest;
  const Precision precision = h->method.precision;

  PetscFunctionBegin;
  PetscCall(InterpolateNoise(finest, precision, 0));
  if (!h->probed) {
    PetscCall(HOST_ARRAY(h->numbers, 1, &h->probed));
    *h->probed = PartArraysCreate(h->numbers, finest->layout->count, PrecisionBytes(precision));
    PetscCall(SpMV(&finest->a[0], precision, (Term){&finest->x, 1}, NO_TERM, NO_TERM, NO_TERM, h->probed));
  }
  PetscCall(ClearFinest(h));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsWithin(const Method *method, const Layout *layout, const PartArrays *x, bool *within)
{
  double count[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, CountBeyond, layout->count[p], .precision = method->precision, .x = x->at[p],
        .limit = method->lag);
  PetscCall(TeamSum(layout->team, count));
  *within = count[0] == 0;
  PetscFunctionReturn(0);
}

/* The last level of a nearly singular matrix can be far off in a direction in which its rows are not. Its inverse
   shows that. */
PetscErrorCode LagTry(Hierarchy *h, const LevelSetup *fine, bool *suits)
{
  const Precision precision = h->method.precision;
  const Level *level = &h->finest;

  PetscFunctionBegin;
  PetscCall(HaloExchange(fine->a.halo, level->x, PrecisionBytes(precision)));
  FOR_PARTS (fine->arena->team, p)
    RUN(fine->arena->team, p, ScaledDifference, fine->a.part[p].rows, .a = fine->a.part[p], .scale = fine->scale.at[p],
        .x = level->x.at[p], .before = h->probed->at[p], .y = level->b.at[p], .precision = precision);
  PetscCall(IsWithin(&h->method, level->layout, &level->b, suits));
  for (; *suits && level->transfer; level = Coarser(level)) {
    const Level *coarse = Coarser(level);
    PetscCall(
        SpMV(&level->transfer->restriction, precision, (Term){&level->b, 1}, NO_TERM, NO_TERM, NO_TERM, &coarse->b));
    PetscCall(IsWithin(&h->method, coarse->layout, &coarse->b, suits));
  }
  if (*suits && level->end) {
    PetscCall(SolveDensely(level, precision, false));
    PetscCall(IsWithin(&h->method, level->layout, &level->x, suits));
  }
  PetscFunctionReturn(0);
}
