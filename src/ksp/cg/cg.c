/* Flexible preconditioned conjugate gradients. The direction takes Polak and Ribière's beta, which tolerates a
   preconditioner that rounding has made slightly unsymmetric and nonlinear. Tests and reasons are those of KSPCG. */
#include "steps.h"
#include "yokecg.h"
#include <float.h>

/* With no test the recurrence goes on falling until its products underflow. */
static bool HasVanished(const Recurrence *k)
{
  const double nearly_underflows = DBL_MIN / DBL_EPSILON / DBL_EPSILON;
  const double z_dot_r = fabs(k->z.z_dot_r);
  const bool tests_nothing = k->ksp->normtype == KSP_NORM_NONE || k->ksp->converged == KSPConvergedSkip;
  if (k->has_direction && tests_nothing && z_dot_r < nearly_underflows) return true;
  return z_dot_r == 0 && (k->ksp->normtype == KSP_NORM_UNPRECONDITIONED ? k->r_dot_r : k->z.z_dot_z) == 0;
}

/* One iteration. It sets ksp->reason if it cannot be done. */
static PetscErrorCode Step(Recurrence *k, Lanczos *lanczos)
{
  KSP ksp = k->ksp;
  System *s = k->s;
  const double last_p_dot_w = k->has_direction ? k->p_dot_w : 0;

  PetscFunctionBegin;
  PetscCall(RecurrencePrecondition(k));
  const double z_dot_r = k->z.z_dot_r, beta = k->has_direction ? -k->z.z_dot_w / k->p_dot_w : 0;
  KSPCheckDot(ksp, z_dot_r);
  ksp->its++;
  if (HasVanished(k)) ksp->reason = KSP_CONVERGED_ATOL;
  else if (z_dot_r == 0 || (k->has_direction && RecurrenceHasTurned(k, z_dot_r, k->last_z_dot_r)))
    SolverDiverge(k->solver, KSP_DIVERGED_INDEFINITE_PC, "the preconditioner is indefinite or unsymmetric");
  if (ksp->reason) PetscFunctionReturn(0);

  PetscCall(
      VectorCombine(s->layout, FP64, 0, (Term){&s->z, 1}, k->has_direction ? (Term){&s->p, beta} : NO_TERM, &s->p));
  PetscCall(RecurrenceMultiply(k, last_p_dot_w));
  KSPCheckDot(ksp, k->p_dot_w);
  if (k->p_dot_w == 0 || RecurrenceHasTurned(k, k->p_dot_w, last_p_dot_w)) {
    SolverDiverge(k->solver, KSP_DIVERGED_INDEFINITE_MAT, "the matrix is indefinite or unsymmetric");
    PetscFunctionReturn(0);
  }

  const double alpha = z_dot_r / k->p_dot_w;
  PetscCall(RecurrenceAdvance(k, alpha));
  if (ksp->calc_sings) PetscCall(LanczosAdd(lanczos, alpha, k->has_direction ? z_dot_r / k->last_z_dot_r : 0));
  k->last_z_dot_r = z_dot_r;
  k->has_direction = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(Recurrence *k)
{
  KSP ksp = k->ksp;
  const bool due = !ksp->its || ksp->its >= ksp->chknorm || ksp->normtype == KSP_NORM_NATURAL;
  const KSPNormType type = due ? ksp->normtype : KSP_NORM_NONE;
  double square = type == KSP_NORM_UNPRECONDITIONED ? k->r_dot_r : 0;

  PetscFunctionBegin;
  if (type == KSP_NORM_PRECONDITIONED || type == KSP_NORM_NATURAL) {
    PetscCall(RecurrencePrecondition(k));
    square = type == KSP_NORM_NATURAL ? fabs(k->z.z_dot_r) : k->z.z_dot_z;
  }
  const double begin = MPI_Wtime();
  PetscCall(SolverReport(k->solver, sqrt(square)));
  k->aside += MPI_Wtime() - begin;
  PetscFunctionReturn(0);
}

PetscErrorCode RunConjugateGradients(void *context)
{
  KSP_YokeCG *cg = context;
  KSP ksp = cg->solver.system.ksp;
  Recurrence k;

  PetscFunctionBegin;
  cg->lanczos.size = cg->restarts = 0;
  PetscCall(RecurrenceBegin(&cg->solver, &k));
  PetscCall(Report(&k));
  const double begin = MPI_Wtime() - k.aside;
  while (!ksp->reason && ksp->its < ksp->max_it) {
    PetscCall(Step(&k, &cg->lanczos));
    if (!ksp->reason) PetscCall(Report(&k));
    if (ksp->reason || ksp->its == ksp->max_it) PetscCall(RecurrenceConfirm(&k, &cg->restarts));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  if (!cg->solver.recovery.faults.detected && !cg->solver.recovery.detector.has_fault)
    PetscCall(BalancerNoteSolve(&cg->solver.balancer, k.s, MPI_Wtime() - k.aside - begin));
  PetscFunctionReturn(0);
}

PetscErrorCode RehearseIteration(void *system)
{
  System *s = system;
  double unused;

  PetscFunctionBegin;
  ProfileLabel(s->team, "preconditioner", -1);
  PetscCall(SystemPrecondition(s, &s->r, 1, &(Output){.z = &s->z, .r = &s->r, .w = &s->w}));
  ProfileLabel(s->team, "direction", -1);
  PetscCall(VectorCombine(s->layout, FP64, 0, (Term){&s->z, 1}, (Term){&s->p, 0.5}, &s->p));
  ProfileLabel(s->team, "product", -1);
  PetscCall(SystemMultiply(s, &s->p, &s->w, &unused));
  ProfileLabel(s->team, "update", -1);
  PetscCall(VectorAdvance(s->layout, 0, &s->p, &s->w, &s->x, &s->r, &unused));
  PetscFunctionReturn(0);
}
