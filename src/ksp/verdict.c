#include "verdict.h"
#include "residual_gap.h"
#include "pc/mg/yokemg.h"

static PetscErrorCode TakeNorms(System *s, Measure measure, double *r, double *b)
{
  const DVec *spare = s->ksp->normtype == KSP_NORM_UNPRECONDITIONED ? &s->z : &s->w, *weight = NULL;
  WeightedNorms norms;

  PetscFunctionBegin;
  if (measure == SCALED) PetscCall(SystemInverseDiagonal(s, spare, &weight));
  PetscCall(VectorWeightedNorms(weight, &s->r, &s->b, &norms));
  *r = norms.x;
  *b = norms.u;
  PetscFunctionReturn(0);
}

/* The preconditioned norm is about that of the error, and can leave a residual larger than b in stiff rows. The other
   norms hardly see the rest of the rows beside penalty rows. So the residual must have half the digits that were asked
   for, and under the other norms the scaled one must have all but two. */
double ResidualTolerance(KSP ksp, Measure measure)
{
  const double half_the_digits = sqrt(ksp->rtol), all_but_two = 100 * ksp->rtol;
  if (measure == PLAIN || ksp->normtype == KSP_NORM_PRECONDITIONED) return half_the_digits;
  return fmin(half_the_digits, all_but_two);
}

/* A recurrence's residual falls without end, but rounding bounds a true one. */
static PetscErrorCode FallsShort(System *s, bool has_recurrence, const Verdict *verdict, Measure measure,
                                 bool *falls_short)
{
  double r = 0, b = 0, rounding = 0;

  PetscFunctionBegin;
  PetscCall(TakeNorms(s, measure, &r, &b));
  const double allowed = ResidualTolerance(s->ksp, measure) * fmax(b, verdict->first_residual[measure]);
  if (r > allowed && !has_recurrence) PetscCall(EstimateRounding(s, measure == SCALED, &rounding));
  *falls_short = r > allowed + rounding;
  PetscFunctionReturn(0);
}

PetscErrorCode AskForObjection(System *s, Verdict *verdict)
{
  return s->hierarchy ? PCYokeMGJudgeSolve(s->ksp->pc, s->ksp, &s->r, &s->b, &verdict->objection) : 0;
}

PetscErrorCode ReviewVerdict(System *s, bool has_recurrence, Verdict *verdict)
{
  KSP ksp = s->ksp;
  const bool is_default_test = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;
  bool falls_short = false;
  double b = 0;

  PetscFunctionBegin;
  for (Measure m = PLAIN; m <= SCALED && !ksp->its; m++) {
    verdict->first_residual[m] = 0;
    if (is_default_test && !ksp->guess_zero) PetscCall(TakeNorms(s, m, &verdict->first_residual[m], &b));
  }
  if (ksp->reason > 0) PetscCall(AskForObjection(s, verdict));
  if (ksp->reason != KSP_CONVERGED_RTOL || !is_default_test) PetscFunctionReturn(0);
  if (ksp->normtype != KSP_NORM_UNPRECONDITIONED)
    PetscCall(FallsShort(s, has_recurrence, verdict, PLAIN, &falls_short));
  if (!falls_short) PetscCall(FallsShort(s, has_recurrence, verdict, SCALED, &falls_short));
  if (!falls_short) PetscFunctionReturn(0);
  PetscCall(PetscInfo(ksp, "The norm has met the tolerance, but the residual is still large; going on\n"));
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(0);
}
