#include "steps.h"
#include "ksp/drift.h"
#include "view/live_view.h"
#include "pc/mg/yokemg.h"

enum { MAX_RESTARTS = 5, BETWEEN_CHECKS = 8 };

/* As r + A x stays b, so u.r + (A' u).x stays what it was when the recurrence began. A fault leaves a lasting gap, so
   it is enough to look now and then, and before any verdict. */
static PetscErrorCode CheckRecurrence(Recurrence *k, bool begins)
{
  const Sides last = k->sides, *now = &k->sides;
  System *s = k->s;

  PetscFunctionBegin;
  if (!k->checks || (!begins && !k->has_unchecked_steps)) PetscFunctionReturn(0);
  PetscCall(AdjointSides(s->layout, &s->adjoint, FP64, &s->x, (Term){&s->r, 1}, &k->sides));
  if (!begins && isfinite(last.size) &&
      IsUpset(now->out + now->in - (last.out + last.in), now->size + last.size, RECURRENCE_TOLERANCE))
    k->solver->recovery.detector.has_fault = true;
  k->has_unchecked_steps = false;
  PetscFunctionReturn(0);
}

PetscErrorCode RecurrenceBegin(Solver *solver, Recurrence *k)
{
  System *s = &solver->system;
  double sum[SUMS] = {0};

  PetscFunctionBegin;
  *k = (Recurrence){.solver = solver, .ksp = s->ksp, .s = s, .last_drift = INFINITY};
  k->checks = DetectorUsesAbft(s->team) && !SystemMultipliesInPetsc(s);
  if (k->checks) WITHOUT_FAULT_CHECKS(s->team, SystemFindAdjoint(s));
  k->checks &= s->adjoint.is_usable;
  /* The view's own reductions would swallow a fault flag that the cycle has raised. */
  solver->views_in_cycle = SystemHasCycle(s) && !solver->recovery.protection.redundancy;
  PetscCall(SolverFirstResidual(solver));
  PetscCall(CheckRecurrence(k, true));
  if (k->ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(s->layout, FP64, &s->r, NULL, NULL, sum));
  k->r_dot_r = sum[0];
  PetscFunctionReturn(0);
}

/* A symmetric preconditioner leaves z orthogonal to the last r. A cycle in float misses that by about 1e-6 of z.r.
   Where it keeps missing by far more, as at extreme contrasts, each iteration undoes some of the work of those before.
 */
static PetscErrorCode HeedSkew(Recurrence *k)
{
  enum { MAX_SKEWED = 12 };
  const double skew = fabs(1 + k->last_z_dot_r / k->p_dot_w * (k->z.z_dot_w / k->z.z_dot_r));
  System *s = k->s;

  PetscFunctionBegin;
  if (k->ksp->its == 1 && k->ksp->normtype != KSP_NORM_UNPRECONDITIONED)
    k->solver->recovery.is_first_sound = skew < 0.01;
  if (!SystemHasCycle(s) || s->hierarchy->method.precision == FP64 || s->hierarchy->method.shape == F_CYCLE ||
      s->widened_at || !(skew > 2e-3) || ++k->skewed < MAX_SKEWED)
    PetscFunctionReturn(0);
  PetscCall(PCYokeMGWiden(k->ksp->pc));
  s->widened_at = k->ksp->its, k->has_direction = false;
  PetscFunctionReturn(0);
}

PetscErrorCode RecurrencePrecondition(Recurrence *k)
{
  const double size = k->has_direction ? sqrt(fabs(k->last_z_dot_r)) : 0;
  System *s = k->s;
  bool risen = false;

  PetscFunctionBegin;
  if (k->has_z) PetscFunctionReturn(0);
  k->z = (Output){.z = &s->z, .r = &s->r, .w = k->has_direction ? &s->w : NULL};
  if (k->solver->views_in_cycle) k->z.meanwhile = LiveViewLook, k->z.context = k->solver;
  PetscCall(SystemPrecondition(s, &s->r, size, &k->z));
  if (SystemHasCycle(s) && PCYokeMGFalters(k->ksp->pc, k->z.z_dot_r)) {
    PetscCall(CheckRecurrence(k, false));
    PetscCall(SolverRaisePrecision(k->solver, &risen));
  }
  /* After a steep fall, the cycle's numbers may have underflowed. */
  if (risen || (SystemHasCycle(s) && sqrt(fabs(k->z.z_dot_r)) < 0x1p-60 * size))
    PetscCall(SystemPrecondition(s, &s->r, 0, &k->z));
  k->has_z = true;
  if (k->has_direction) PetscCall(HeedSkew(k));
  PetscFunctionReturn(0);
}

/* A cycle gives each row its diagonal's sign. So where those differ, as with a positive penalty on minus the Laplacian,
   the preconditioned matrix is definite although its factors are not. The natural norm is then none. */
bool RecurrenceHasTurned(const Recurrence *k, double now, double before)
{
  if (SystemHasCycle(k->s) && k->s->hierarchy->has_both_signs && k->ksp->normtype != KSP_NORM_NATURAL) return false;
  return (now < 0 && before > 0) || (now > 0 && before < 0);
}

/* A product that ends the solve leaves no recurrence to check, so it is done again. */
PetscErrorCode RecurrenceMultiply(Recurrence *k, double last_p_dot_w)
{
  System *s = k->s;
  double again = 0;

  PetscFunctionBegin;
  DetectorSkipRedundancy(s->team, k->checks);
  PetscCall(SystemMultiply(s, &s->p, &s->w, &k->p_dot_w));
  DetectorSkipRedundancy(s->team, false);
  if (!k->checks || (isnormal(k->p_dot_w) && !RecurrenceHasTurned(k, k->p_dot_w, last_p_dot_w))) PetscFunctionReturn(0);
  PetscCall(SystemMultiply(s, &s->p, &s->w, &again));
  k->solver->recovery.detector.has_fault |= isnormal(again) && !RecurrenceHasTurned(k, again, last_p_dot_w);
  PetscFunctionReturn(0);
}

PetscErrorCode RecurrenceAdvance(Recurrence *k, double alpha)
{
  System *s = k->s;

  PetscFunctionBegin;
  DetectorSkipRedundancy(s->team, k->checks);
  PetscCall(VectorAdvance(s->layout, alpha, &s->p, &s->w, &s->x, &s->r, &k->r_dot_r));
  DetectorSkipRedundancy(s->team, false);
  k->has_z = false, k->has_unchecked_steps = true;
  if (k->ksp->its % BETWEEN_CHECKS == 0) PetscCall(CheckRecurrence(k, false));
  PetscFunctionReturn(0);
}

/* Takes back a claim of convergence that b - A x does not bear out. The iteration then starts again from the true
   residual, for as long as that helps. Where the recurrence is checked, it is the residual's second copy. */
static PetscErrorCode Verify(Recurrence *k, int *restarts)
{
  const double begin = MPI_Wtime();
  double drift = 0, again = 0;

  PetscFunctionBegin;
  PetscCall(MeasureDrift(k->s, k->checks, &drift));
  if (k->checks && drift != 0) PetscCall(MeasureDrift(k->s, false, &again));
  if (k->checks && drift != 0) k->solver->recovery.detector.has_fault |= again != drift;
  k->aside += MPI_Wtime() - begin;
  if (drift == 0 || k->solver->recovery.detector.has_fault) PetscFunctionReturn(0);
  if (*restarts == MAX_RESTARTS || !(drift < k->last_drift / 2)) {
    SolverDiverge(k->solver, KSP_DIVERGED_BREAKDOWN, "the recurrence keeps drifting from b - Ax");
    PetscFunctionReturn(0);
  }
  PetscCall(PetscInfo(k->ksp, "The recurrence has drifted from b - Ax by %g; restarting\n", drift));
  PetscCall(VectorCombine(k->s->layout, FP64, 0, (Term){&k->s->w, 1}, NO_TERM, &k->s->r));
  k->ksp->reason = KSP_CONVERGED_ITERATING;
  k->has_direction = k->has_z = false;
  k->solver->recovery.is_first_sound = false;
  k->last_drift = drift;
  ++*restarts;
  PetscCall(CheckRecurrence(k, true));
  PetscFunctionReturn(0);
}

PetscErrorCode RecurrenceConfirm(Recurrence *k, int *restarts)
{
  PetscFunctionBegin;
  PetscCall(CheckRecurrence(k, false));
  if (k->ksp->reason > 0 && k->ksp->reason != KSP_CONVERGED_ITS) PetscCall(Verify(k, restarts));
  PetscFunctionReturn(0);
}
