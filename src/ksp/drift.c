#include "drift.h"
#include "sys/faults/detector.h"
#include <float.h>

/* The inverse diagonal, or NULL. It is put in p. */
static PetscErrorCode Weights(System *s, bool scaled, const PartArrays **weight)
{
  *weight = NULL;
  return scaled ? SystemInverseDiagonal(s, &s->p, weight) : 0;
}

/* Each step rounds A p by about eps |A| |x|. With random signs on x, a product has that size. A matrix of finite
   differences has only half the digits. */
PetscErrorCode EstimateRounding(System *s, bool scaled, double *rounding)
{
  const PartArrays *weight;
  PetscBool differences;
  double sum[SUMS], unused;
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)amat, MATMFFD, &differences));
  PetscCall(VectorRandomize(s->layout, FP64, 0, &s->x, &s->p));
  PetscCall(SystemMultiply(s, &s->p, &s->z, &unused));
  PetscCall(Weights(s, scaled, &weight));
  PetscCall(VectorScaledNorms(s->layout, weight, &s->z, NULL, sum));
  *rounding = 16 * sqrt(1.0 + s->ksp->its) * (differences ? sqrt(DBL_EPSILON) : DBL_EPSILON) * sqrt(sum[1]);
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(System *s, bool scaled, double *drift)
{
  const PartArrays *weight;
  double sum[SUMS], rounding = 0;

  PetscFunctionBegin;
  PetscCall(Weights(s, scaled, &weight));
  PetscCall(VectorScaledNorms(s->layout, weight, &s->r, &s->w, sum));
  const double recurrence = sqrt(sum[1]), difference = sqrt(sum[3]);
  if (!scaled && recurrence > 1.001 * s->ksp->rnorm) *drift = recurrence; /* the norm itself was wrong */
  if (difference <= recurrence) PetscFunctionReturn(0);

  PetscCall(VectorScaledNorms(s->layout, weight, &s->b, NULL, sum));
  const double b = sqrt(sum[1]), tolerance = PetscMax(recurrence, s->ksp->rtol * b);
  if (difference <= tolerance) PetscFunctionReturn(0);

  /* Rounding excuses no answer without a right digit, such as the huge x that an inconsistent system leads to. */
  PetscCall(EstimateRounding(s, scaled, &rounding));
  if (b > 0) rounding = PetscMin(rounding, 0.1 * b);
  if (!(difference <= tolerance + rounding)) *drift = isnan(difference) ? (double)INFINITY : difference;
  PetscFunctionReturn(0);
}

PetscErrorCode MeasureDrift(System *s, bool once, double *drift)
{
  PetscFunctionBegin;
  *drift = 0;
  DetectorSkipRedundancy(s->team, once);
  PetscCall(SystemAuditedResidual(s, &s->w));
  DetectorSkipRedundancy(s->team, false);
  PetscCall(Compare(s, true, drift));
  if (*drift == 0 && s->ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(Compare(s, false, drift));
  PetscFunctionReturn(0);
}
