/* Flexible preconditioned conjugate gradients. The direction takes Polak and Ribière's beta, which tolerates a
   preconditioner that rounding has made slightly unsymmetric and nonlinear. Tests and reasons are those of KSPCG. */
#include "drift.h"
#include "yokecg.h"

enum { MOST_RESTARTS = 5 };

typedef struct {
  KSP ksp;
  System *s;
  bool has_direction, has_z; /* whether p and w are of this recurrence, and whether z belongs to r */
  double r_dot_r, p_dot_w, last_z_dot_r, last_drift;
  double aside; /* seconds spent on other things than iterations */
  Output z;
} State;

static PetscErrorCode Precondition(State *k)
{
  PetscFunctionBegin;
  if (k->has_z) PetscFunctionReturn(0);
  k->z = (Output){.z = &k->s->z, .r = &k->s->r, .w = k->has_direction ? &k->s->w : NULL};
  PetscCall(SystemPrecondition(k->s, k->has_direction ? sqrt(fabs(k->last_z_dot_r)) : 0, &k->z));
  k->has_z = true;
  PetscFunctionReturn(0);
}

static bool SignsDiffer(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

/* One iteration. It sets ksp->reason if it cannot be done. */
static PetscErrorCode Step(State *k, Lanczos *lanczos)
{
  KSP ksp = k->ksp;
  System *s = k->s;
  const double last_p_dot_w = k->has_direction ? k->p_dot_w : 0;

  PetscFunctionBegin;
  PetscCall(Precondition(k));
  const double z_dot_r = k->z.z_dot_r, beta = k->has_direction ? -k->z.z_dot_w / k->p_dot_w : 0;
  KSPCheckDot(ksp, z_dot_r);
  ksp->its++;
  if (z_dot_r == 0) ksp->reason = KSP_CONVERGED_ATOL;
  else if (k->has_direction && SignsDiffer(z_dot_r, k->last_z_dot_r))
    PetscCall(SolverDiverge(ksp, KSP_DIVERGED_INDEFINITE_PC, "the preconditioner is indefinite or unsymmetric"));
  if (ksp->reason) PetscFunctionReturn(0);

  PetscCall(
      VectorCombine(s->layout, DOUBLE, 0, (Term){&s->z, 1}, k->has_direction ? (Term){&s->p, beta} : NO_TERM, &s->p));
  PetscCall(SystemMultiply(s, &s->p, &s->w, &k->p_dot_w));
  KSPCheckDot(ksp, k->p_dot_w);
  if (k->p_dot_w == 0 || SignsDiffer(k->p_dot_w, last_p_dot_w)) {
    PetscCall(SolverDiverge(ksp, KSP_DIVERGED_INDEFINITE_MAT, "the matrix is indefinite or unsymmetric"));
    PetscFunctionReturn(0);
  }

  const double alpha = z_dot_r / k->p_dot_w;
  PetscCall(VectorAdvance(s->layout, alpha, &s->p, &s->w, &s->x, &s->r, &k->r_dot_r));
  if (ksp->calc_sings) PetscCall(LanczosAdd(lanczos, alpha, k->has_direction ? z_dot_r / k->last_z_dot_r : 0));
  k->last_z_dot_r = z_dot_r;
  k->has_direction = true, k->has_z = false;
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(State *k)
{
  KSP ksp = k->ksp;
  const bool due = !ksp->its || ksp->its >= ksp->chknorm || ksp->normtype == KSP_NORM_NATURAL;
  const KSPNormType type = due ? ksp->normtype : KSP_NORM_NONE;
  double square = type == KSP_NORM_UNPRECONDITIONED ? k->r_dot_r : 0;

  PetscFunctionBegin;
  if (type == KSP_NORM_PRECONDITIONED || type == KSP_NORM_NATURAL) {
    PetscCall(Precondition(k));
    square = type == KSP_NORM_NATURAL ? fabs(k->z.z_dot_r) : k->z.z_dot_z;
  }
  const double begin = MPI_Wtime();
  PetscCall(SolverReport(ksp, sqrt(square)));
  k->aside += MPI_Wtime() - begin;
  PetscFunctionReturn(0);
}

/* Takes back a claim of convergence that b - A x does not bear out. The iteration then starts again from the true
   residual, for as long as that helps. */
static PetscErrorCode Verify(State *k, int *restarts)
{
  const double begin = MPI_Wtime();
  double drift;

  PetscFunctionBegin;
  PetscCall(MeasureDrift(k->s, &drift));
  k->aside += MPI_Wtime() - begin;
  if (drift == 0) PetscFunctionReturn(0);
  if (*restarts == MOST_RESTARTS || !(drift < k->last_drift / 2)) {
    PetscCall(SolverDiverge(k->ksp, KSP_DIVERGED_BREAKDOWN, "the recurrence keeps drifting from b - Ax"));
    PetscFunctionReturn(0);
  }
  PetscCall(PetscInfo(k->ksp, "The recurrence has drifted from b - Ax by %g; restarting\n", drift));
  PetscCall(VectorCombine(k->s->layout, DOUBLE, 0, (Term){&k->s->w, 1}, NO_TERM, &k->s->r));
  k->ksp->reason = KSP_CONVERGED_ITERATING;
  k->has_direction = k->has_z = false;
  k->last_drift = drift;
  ++*restarts;
  PetscFunctionReturn(0);
}

PetscErrorCode RunConjugateGradients(void *context)
{
  KSP_YokeCG *cg = context;
  KSP ksp = cg->solver.system.ksp;
  State k = {.ksp = ksp, .s = &cg->solver.system, .last_drift = INFINITY};
  double sum[SUMS] = {0};

  PetscFunctionBegin;
  cg->lanczos.size = cg->restarts = 0;
  PetscCall(SolverFirstResidual(&cg->solver));
  if (ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(k.s->layout, DOUBLE, &k.s->r, NULL, NULL, sum));
  k.r_dot_r = sum[0];
  PetscCall(Report(&k));
  const double begin = MPI_Wtime() - k.aside;
  while (!ksp->reason && ksp->its < ksp->max_it) {
    PetscCall(Step(&k, &cg->lanczos));
    if (!ksp->reason) PetscCall(Report(&k));
    if (ksp->reason > 0 && ksp->reason != KSP_CONVERGED_ITS) PetscCall(Verify(&k, &cg->restarts));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  PetscCall(BalancerNoteSolve(&cg->solver.balancer, k.s, MPI_Wtime() - k.aside - begin));
  PetscFunctionReturn(0);
}

PetscErrorCode RehearseIteration(void *system)
{
  System *s = system;
  double unused;

  PetscFunctionBegin;
  RecordName(s->team, "preconditioner", -1);
  PetscCall(SystemPrecondition(s, 1, &(Output){.z = &s->z, .r = &s->r, .w = &s->w}));
  RecordName(s->team, "direction", -1);
  PetscCall(VectorCombine(s->layout, DOUBLE, 0, (Term){&s->z, 1}, (Term){&s->p, 0.5}, &s->p));
  RecordName(s->team, "product", -1);
  PetscCall(SystemMultiply(s, &s->p, &s->w, &unused));
  RecordName(s->team, "update", -1);
  PetscCall(VectorAdvance(s->layout, 0, &s->p, &s->w, &s->x, &s->r, &unused));
  PetscFunctionReturn(0);
}
