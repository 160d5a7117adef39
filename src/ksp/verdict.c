#include "verdict.h"
#include "drift.h"
#include "pc/mg/yokemg.h"

/* The residual as it is, and with each row divided by its diagonal. */
typedef enum { PLAIN, SCALED } Measure;

static PetscErrorCode TakeNorms(System *s, Measure measure, double *r, double *b)
{
  const PartArrays *spare = s->ksp->normtype == KSP_NORM_UNPRECONDITIONED ? &s->z : &s->w, *weight = NULL;
  double sum[SUMS];

  PetscFunctionBegin;
  if (measure == SCALED) PetscCall(SystemInverseDiagonal(s, spare, &weight));
  PetscCall(VectorScaledNorms(s->layout, weight, &s->r, &s->b, sum));
  *r = sqrt(sum[1]);
  *b = sqrt(sum[2]);
  PetscFunctionReturn(0);
}

/* The preconditioned norm is about that of the error, and can leave a residual larger than b in stiff rows. The other
   norms hardly see the rest of the rows beside penalty rows. So the residual must have half the digits that were asked
   for, and under the other norms the scaled one must have all but two. */
static double Tolerance(KSP ksp, Measure measure)
{
  const double half_the_digits = sqrt(ksp->rtol), all_but_two = 100 * ksp->rtol;
  if (measure == PLAIN || ksp->normtype == KSP_NORM_PRECONDITIONED) return half_the_digits;
  return fmin(half_the_digits, all_but_two);
}

/* A recurrence's residual falls without end, but rounding bounds a true one. */
static PetscErrorCode FallsShort(Solver *solver, Measure measure, bool *falls_short)
{
  System *s = &solver->system;
  double r = 0, b = 0, rounding = 0;

  PetscFunctionBegin;
  PetscCall(TakeNorms(s, measure, &r, &b));
  const double allowed = Tolerance(s->ksp, measure) * fmax(b, solver->first_residual[measure]);
  if (r > allowed && !solver->wants_symmetry) PetscCall(EstimateRounding(s, measure == SCALED, &rounding));
  *falls_short = r > allowed + rounding;
  PetscFunctionReturn(0);
}

PetscErrorCode AskForObjection(Solver *solver)
{
  System *s = &solver->system;
  const char *objection = NULL;

  PetscFunctionBegin;
  if (!s->hierarchy || s->hierarchy->distribution != s->distribution) PetscFunctionReturn(0);
  PetscCall(PCYokeMGJudgeSolve(s->ksp->pc, s->ksp, &s->r, &s->b, &objection));
  if (!objection) PetscFunctionReturn(0);
  solver->why = objection;
  solver->has_objection = true;
  PetscFunctionReturn(0);
}

PetscErrorCode ReviewVerdict(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  const bool is_default_test = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;
  bool falls_short = false;
  double b = 0;

  PetscFunctionBegin;
  for (Measure m = PLAIN; m <= SCALED && !ksp->its; m++) {
    solver->first_residual[m] = 0;
    if (is_default_test && !ksp->guess_zero) PetscCall(TakeNorms(s, m, &solver->first_residual[m], &b));
  }
  if (ksp->reason > 0) PetscCall(AskForObjection(solver));
  if (ksp->reason != KSP_CONVERGED_RTOL || !is_default_test) PetscFunctionReturn(0);
  if (ksp->normtype != KSP_NORM_UNPRECONDITIONED) PetscCall(FallsShort(solver, PLAIN, &falls_short));
  if (!falls_short) PetscCall(FallsShort(solver, SCALED, &falls_short));
  if (!falls_short) PetscFunctionReturn(0);
  PetscCall(PetscInfo(ksp, "The norm has met the tolerance, but the residual is still large; going on\n"));
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(0);
}
