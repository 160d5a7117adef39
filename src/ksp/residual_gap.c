#include "residual_gap.h"
#include <float.h>

/* The inverse diagonal, or NULL. It is put in p. */
static PetscErrorCode Weights(System *s, bool scaled, const DVec **weight)
{
  *weight = NULL;
  return scaled ? SystemInverseDiagonal(s, &s->p, weight) : 0;
}

/* Each step rounds A p by about eps |A| |x|. With random signs on x, a product has that size. A matrix of finite
   differences has only half the digits. */
PetscErrorCode EstimateRounding(System *s, bool scaled, double *rounding)
{
  const DVec *weight;
  PetscBool differences;
  WeightedNorms norms;
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)amat, MATMFFD, &differences));
  PetscCall(VectorRandomize(&s->p, 0, &s->x));
  PetscCall(LinOpApply(&s->a, &s->p, &s->z, NULL));
  PetscCall(Weights(s, scaled, &weight));
  PetscCall(VectorWeightedNorms(weight, &s->z, NULL, &norms));
  *rounding = 16 * sqrt(1.0 + s->ksp->its) * (differences ? sqrt(DBL_EPSILON) : DBL_EPSILON) * norms.x;
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(System *s, bool scaled, double *gap)
{
  const DVec *weight;
  WeightedNorms norms;
  double rounding = 0;

  PetscFunctionBegin;
  PetscCall(Weights(s, scaled, &weight));
  PetscCall(VectorWeightedNorms(weight, &s->r, &s->w, &norms));
  const double recurrence = norms.x, difference = norms.difference;
  if (!scaled && recurrence > 1.001 * s->ksp->rnorm) *gap = recurrence; /* the norm itself was wrong */
  if (difference <= recurrence) PetscFunctionReturn(0);

  PetscCall(VectorWeightedNorms(weight, &s->b, NULL, &norms));
  const double b = norms.x, tolerance = PetscMax(recurrence, s->ksp->rtol * b);
  if (difference <= tolerance) PetscFunctionReturn(0);

  /* Rounding excuses no answer without a right digit, such as the huge x that an inconsistent system leads to. */
  PetscCall(EstimateRounding(s, scaled, &rounding));
  if (b > 0) rounding = PetscMin(rounding, 0.1 * b);
  if (!(difference <= tolerance + rounding)) *gap = isnan(difference) ? (double)INFINITY : difference;
  PetscFunctionReturn(0);
}

PetscErrorCode MeasureResidualGap(System *s, double *gap)
{
  PetscFunctionBegin;
  *gap = 0;
  PetscCall(SystemResidual(s, &s->w));
  PetscCall(Compare(s, true, gap));
  if (*gap == 0 && s->ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(Compare(s, false, gap));
  PetscFunctionReturn(0);
}
