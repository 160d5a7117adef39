/* KSPYOKECG's solve: conjugate gradients with KSPCG's tests and reasons, and with guards against rounding. */
#include "cg.h"
#include "data.h"
#include "ksp/residual_gap.h"
#include "pc/mg/yokemg.h"
#include <float.h>

enum { MAX_RESTARTS = 5 };

typedef struct {
  CG cg;
  KSP_YokeCG *data;
  Solver *solver;
  System *s;
  KSP ksp;
  int skewed; /* iterations; see CheckOrthogonality() */
  double last_gap;
  double best_rate; /* the least factor by which the norm has fallen in an iteration */
  double aside;     /* seconds spent on other things than iterations */
} State;

/* A symmetric preconditioner leaves z orthogonal to the last r. A cycle in float misses that by about 1e-6 of z.r.
   Where it keeps missing by far more, as at extreme contrasts, each iteration undoes some of the work of those before.
   Then its vectors become doubles. */
static PetscErrorCode CheckOrthogonality(State *state)
{
  enum { MAX_SKEWED = 12 };
  const double skew = state->cg.rho_ratio != 0 ? fabs(1 - state->cg.beta / state->cg.rho_ratio) : 0, max_skew = 2e-3;
  System *s = state->s;

  PetscFunctionBegin;
  if (s->cycle.in->precision == FP64 || s->hierarchy->options.shape == F_CYCLE || !(skew > max_skew))
    PetscFunctionReturn(0);
  if (++state->skewed < MAX_SKEWED) PetscFunctionReturn(0);
  PetscCall(SystemUseCycle(s, FP64));
  state->data->promoted_at = state->ksp->its;
  state->cg.has_direction = state->cg.has_z = false;
  PetscFunctionReturn(0);
}

/* The system's preconditioner. If that is a cycle, its precision rises when float fails it. */
static PetscErrorCode Precondition(void *context, const DVec *r, const DVec *z, DotProducts *dots)
{
  State *state = context;
  System *s = state->s;
  bool promoted = false;

  PetscFunctionBegin;
  PetscCall(LinOpApply(&s->m, r, z, dots));
  if (SystemHasCycle(s) && PCYokeMGStagnates(state->ksp->pc, dots->y_dot_u))
    PetscCall(SolverPromote(state->solver, &promoted));
  if (promoted) PetscCall(LinOpApply(&s->m, r, z, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(State *state)
{
  KSP ksp = state->ksp;
  CG *cg = &state->cg;
  const bool due = !ksp->its || ksp->its >= ksp->chknorm || ksp->normtype == KSP_NORM_NATURAL;
  const KSPNormType type = due ? ksp->normtype : KSP_NORM_NONE;
  double square = type == KSP_NORM_UNPRECONDITIONED ? cg->k.r_dot_r : 0;

  PetscFunctionBegin;
  if (type == KSP_NORM_PRECONDITIONED || type == KSP_NORM_NATURAL) {
    PetscCall(CGPrecondition(cg));
    square = type == KSP_NORM_NATURAL ? fabs(cg->z_dots.y_dot_u) : cg->z_dots.y_dot_y;
  }
  const double begin = MPI_Wtime();
  PetscCall(SolverReport(state->solver, sqrt(square)));
  state->aside += MPI_Wtime() - begin;
  PetscFunctionReturn(0);
}

/* Lanczos's estimate of the condition number only grows, so it is looked at again and again, at longer intervals. The
   eigenvalues that a program has asked for must be those of one preconditioner. */
static PetscErrorCode ReviewRate(State *state)
{
  enum { INTERVAL = 8, LAST = 256 };
  Lanczos *lanczos = &state->data->lanczos;
  KSP ksp = state->ksp;
  double eigenvalue[LAST];
  bool has_changed = false;

  PetscFunctionBegin;
  if (ksp->calc_sings || KSPTestsNothing(ksp) || ksp->pc->mat != ksp->pc->pmat || !SystemHasCycle(state->s) ||
      !PCYokeMGMayRaiseEffort(ksp->pc))
    PetscFunctionReturn(0);
  PetscCall(LanczosAdd(lanczos, state->cg.alpha, state->cg.rho_ratio));
  if (lanczos->size > LAST || lanczos->size % (lanczos->size > 64 ? 4 * INTERVAL : INTERVAL)) PetscFunctionReturn(0);
  const double begin = MPI_Wtime();
  PetscCall(LanczosEigenvalues(lanczos, eigenvalue));
  PetscCall(SolverReviewRate(state->solver, eigenvalue[lanczos->size - 1] / eigenvalue[0], &has_changed));
  state->aside += MPI_Wtime() - begin;
  if (has_changed) state->cg.has_direction = state->cg.has_z = false;
  PetscFunctionReturn(0);
}

/* A cycle after the last iteration would be wasted, unless the norm needs it. */
static void PlanStep(State *state)
{
  const System *s = state->s;
  KSP ksp = state->ksp;
  const bool needs_z = ksp->normtype == KSP_NORM_PRECONDITIONED || ksp->normtype == KSP_NORM_NATURAL;
  const bool goes_on =
      ksp->its + 1 < ksp->max_it && !KSPIsObserved(ksp) &&
      (ksp->normtype == KSP_NORM_NONE || (state->best_rate < 1 && 0.7 * state->best_rate * ksp->rnorm > ksp->ttol));
  state->cg.scaled = SystemStepsOnDevice(s) ? &state->s->cycle : NULL;
  state->cg.looks_ahead = needs_z || goes_on;
  state->cg.scalars = s->scalars;
}

/* With no convergence test the recurrence would go on falling until its products underflow. */
static PetscErrorCode Test(Krylov *k)
{
  const double nearly_underflows = DBL_MIN / DBL_EPSILON / DBL_EPSILON;
  State *state = k->context;
  KSP ksp = state->ksp;

  PetscFunctionBegin;
  ksp->its++;
  if (ksp->calc_sings) PetscCall(LanczosAdd(&state->data->lanczos, state->cg.alpha, state->cg.rho_ratio));
  if (KSPTestsNothing(ksp)) state->cg.least_rho = nearly_underflows;
  if (SystemHasCycle(state->s)) PetscCall(CheckOrthogonality(state));
  const double before = ksp->rnorm;
  PetscCall(Report(state));
  state->best_rate = fmin(state->best_rate, ksp->rnorm / before);
  if (ksp->reason || ksp->its >= ksp->max_it) k->status = KRYLOV_STOPPED;
  else PetscCall(ReviewRate(state));
  PlanStep(state);
  PetscFunctionReturn(0);
}

/* For a step that could not be taken. KSPCG counts it. */
static PetscErrorCode ReportFailedStep(const State *state)
{
  const CG *cg = &state->cg;
  KSP ksp = state->ksp;
  const double square = ksp->normtype == KSP_NORM_UNPRECONDITIONED ? cg->k.r_dot_r : cg->z_dots.y_dot_y;

  PetscFunctionBegin;
  KSPCheckDot(ksp, cg->z_dots.y_dot_u);
  ksp->its++;
  if (cg->k.status == KRYLOV_NOT_FINITE) KSPCheckDot(ksp, (double)NAN);
  if (cg->k.status == KRYLOV_VANISHED && (cg->least_rho > 0 || square == 0)) ksp->reason = KSP_CONVERGED_ATOL;
  else if (cg->k.status == KRYLOV_INDEFINITE_MAT)
    SolverDiverge(state->solver, KSP_DIVERGED_INDEFINITE_MAT, "the matrix is indefinite or unsymmetric");
  else SolverDiverge(state->solver, KSP_DIVERGED_INDEFINITE_PC, "the preconditioner is indefinite or unsymmetric");
  PetscFunctionReturn(0);
}

/* Takes back a claim of convergence that b - A x does not bear out. The iteration then starts again from the true
   residual, for as long as that helps. */
static PetscErrorCode Verify(State *state)
{
  const double begin = MPI_Wtime();
  System *s = state->s;
  double gap = 0;

  PetscFunctionBegin;
  PetscCall(MeasureResidualGap(s, &gap));
  state->aside += MPI_Wtime() - begin;
  if (gap == 0) PetscFunctionReturn(0);
  if (state->data->restarts == MAX_RESTARTS || !(gap < state->last_gap / 2)) {
    SolverDiverge(state->solver, KSP_DIVERGED_BREAKDOWN, "the recurrence keeps drifting from b - Ax");
    PetscFunctionReturn(0);
  }
  PetscCall(PetscInfo(state->ksp, "The recurrence has drifted from b - Ax by %g; restarting\n", gap));
  PetscCall(VectorCopy(&s->r, &s->w));
  state->ksp->reason = KSP_CONVERGED_ITERATING;
  state->cg.has_direction = state->cg.has_z = false;
  state->cg.least_rho = 0;
  state->last_gap = gap;
  state->data->restarts++;
  PetscFunctionReturn(0);
}

/* A cycle gives each row its diagonal's sign. So where those differ, as with a positive penalty on minus the Laplacian,
   the preconditioned matrix is definite although its factors are not. The natural norm is then none. */
static bool AllowsBothSigns(const System *s)
{
  return SystemHasCycle(s) && s->hierarchy->has_both_signs && s->ksp->normtype != KSP_NORM_NATURAL;
}

PetscErrorCode IterateYokeCG(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  State state = {.data = ksp->data, .solver = solver, .s = s, .ksp = ksp, .last_gap = INFINITY, .best_rate = 1};
  const LinOp m = {Precondition, &state, NULL};
  DotProducts r_dots = {.needs_norm = true};
  CG *cg = &state.cg;

  PetscFunctionBegin;
  state.data->lanczos.size = state.data->promoted_at = state.data->restarts = 0;
  PetscCall(SolverFirstResidual(solver));
  if (ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(&s->r, &r_dots));
  *cg = (CG){
      .k = {.a = &s->a, .m = &m, .x = &s->x, .r = &s->r, .test = Test, .context = &state, .r_dot_r = r_dots.y_dot_y},
      .z = &s->z,
      .p = &s->p,
      .w = &s->w,
      .needs_z_norm = true,
      .allows_both_signs = AllowsBothSigns(s)};
  PetscCall(Report(&state));
  const double begin = MPI_Wtime() - state.aside;
  while (!ksp->reason && ksp->its < ksp->max_it) {
    cg->k.status = KRYLOV_ITERATING;
    PlanStep(&state);
    PetscCall(CGSolve(cg));
    if (cg->k.status != KRYLOV_STOPPED) PetscCall(ReportFailedStep(&state));
    if (ksp->reason > 0 && ksp->reason != KSP_CONVERGED_ITS) PetscCall(Verify(&state));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  if (!RecoveryHasSeenFaults(&solver->recovery))
    PetscCall(BalancerNoteSolve(&solver->balancer, s, MPI_Wtime() - state.aside - begin));
  PetscFunctionReturn(0);
}
