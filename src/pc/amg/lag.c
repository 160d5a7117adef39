/* With D the change of the finest level's scaled matrix since the others were made, each of those is off by R D P, for
   the R and P that lead to it. One probe estimates the size of all their rows, for about the cost of a cycle: noise
   from every level is interpolated to the finest, multiplied by D, and restricted back. A level's rows are scaled to a
   sum of about 1, so an entry of the result is a relative change. */
#include "lag.h"
#include "setup.h"

static const DVec *X(const Level *level, Precision precision) { return &level->vectors[precision].work[0]; }
static const DVec *B(const Level *level, Precision precision) { return &level->vectors[precision].b; }

static PetscErrorCode InterpolateNoise(const Level *level, Precision precision, int depth)
{
  const DVec *x = X(level, precision);

  PetscFunctionBegin;
  PetscCall(VectorRandomize(x, depth, NULL));
  if (!level->transfer) PetscFunctionReturn(0);
  PetscCall(InterpolateNoise(Coarser(level), precision, depth + 1));
  PetscCall(SpMV(x, level->transfer->interpolation, (Term){X(Coarser(level), precision), 1}, (Term){x, 1}));
  PetscFunctionReturn(0);
}

PetscErrorCode LagProbe(Hierarchy *h)
{
  const Level *finest = &h->finest;
  const Precision precision = h->options.precision;

  PetscFunctionBegin;
  PetscCall(InterpolateNoise(finest, precision, 0));
  PetscCall(HOST_ARRAY(h->numbers, 1, &h->probed));
  *h->probed = VectorCreate(h->numbers, finest->layout, NULL, precision);
  PetscCall(SpMV(h->probed, finest->a, (Term){X(finest, precision), 1}, NO_TERM));
  PetscFunctionReturn(0);
}

PetscErrorCode LagBegin(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(h->probed ? InterpolateNoise(&h->finest, h->options.precision, 0) : LagProbe(h));
  PetscCall(ClearFinest(h));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsWithin(double limit, const DVec *x, bool *within)
{
  Team *team = x->layout->team;
  double count[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, CountBeyond, x->layout->count[p], .precision = x->precision, .x = x->at[p], .limit = limit);
  PetscCall(TeamSum(team, count));
  *within = count[0] == 0;
  PetscFunctionReturn(0);
}

/* The coarsest level of a nearly singular matrix can be far off in a direction in which its rows are not. Its inverse
   shows that. */
PetscErrorCode LagTry(Hierarchy *h, const LevelSetup *fine, bool *suits)
{
  Team *team = fine->arena->team;
  const Precision precision = h->options.precision;
  const Level *level = &h->finest;

  PetscFunctionBegin;
  PetscCall(VectorExchange(fine->a.halo, X(level, precision)));
  FOR_PARTS (team, p)
    RUN(team, p, ScaledDifference, fine->a.part[p].rows, .a = fine->a.part[p], .scale = fine->scale.at[p],
        .x = X(level, precision)->at[p], .before = h->probed->at[p], .y = B(level, precision)->at[p],
        .precision = precision);
  PetscCall(IsWithin(h->options.lag, B(level, precision), suits));
  for (; *suits && level->transfer; level = Coarser(level)) {
    const DVec *coarse_b = B(Coarser(level), precision);
    PetscCall(SpMV(coarse_b, level->transfer->restriction, (Term){B(level, precision), 1}, NO_TERM));
    PetscCall(IsWithin(h->options.lag, coarse_b, suits));
  }
  if (*suits && level->direct) {
    PetscCall(LinOpApply(level->solver, B(level, precision), X(level, precision), NULL));
    PetscCall(IsWithin(h->options.lag, X(level, precision), suits));
  }
  PetscFunctionReturn(0);
}
