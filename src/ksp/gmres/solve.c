/* Under the preconditioned norm GMRES works on M A, and under the others it is flexible, on A M. A verdict is never
   given on the norm of its least-squares problem, but on that of b - A x. */
#include "solve.h"
#include "gmres.h"
#include "pc/mg/yokemg.h"

/* So many restarts in a row that gain next to nothing end the solve. */
enum { MAX_IDLE = 3 };

typedef struct {
  Solver *solver;
  System *s;
  KSP ksp;
  bool is_left;
  bool keeps_current; /* x and r in every iteration, since something may look at them */
  bool is_reported;   /* the last iteration */
  int left;           /* iterations before the restart */
  double best;        /* the least norm that a restart has begun with */
  int idle;           /* restarts since then */
} State;

static PetscErrorCode ApplyBoth(void *system, const DVec *x, const DVec *y, DotProducts *dots)
{
  const System *s = system;

  PetscFunctionBegin;
  PetscCall(LinOpApply(&s->a, x, &s->w, NULL));
  PetscCall(LinOpApply(&s->m, &s->w, y, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode ReportResidual(State *state)
{
  double norm = 0;

  PetscFunctionBegin;
  PetscCall(SystemNorm(state->s, &state->s->r, &norm));
  PetscCall(SolverReport(state->solver, norm));
  state->is_reported = true;
  PetscFunctionReturn(0);
}

/* An estimate that is far below the true norm has met rounding, and calls for a restart. */
static PetscErrorCode Test(Krylov *k)
{
  State *state = k->context;
  KSP ksp = state->ksp;
  const double estimate = sqrt(k->r_dot_r);
  const bool is_last = ++ksp->its >= ksp->max_it || !--state->left || estimate == 0;

  PetscFunctionBegin;
  state->is_reported = false;
  if (state->keeps_current) {
    PetscCall(SystemResidual(state->s, &state->s->r));
    PetscCall(ReportResidual(state));
  } else if (!is_last && (ksp->normtype == KSP_NORM_NONE || estimate > ksp->ttol)) {
    PetscCall(SolverReport(state->solver, ksp->normtype == KSP_NORM_NONE ? 0 : estimate));
    state->is_reported = true;
  }
  if (ksp->reason || is_last || !state->is_reported || estimate < 0.1 * ksp->rnorm) k->status = KRYLOV_STOPPED;
  PetscFunctionReturn(0);
}

/* Starts from the system's r, and leaves that current. Gives the norm that it began with. */
static PetscErrorCode RunCycle(State *state, int restart, const Workspace *workspace, const LinOp *a, const LinOp *m,
                               double *norm)
{
  System *s = state->s;
  KSP ksp = state->ksp;
  Krylov k = {.a = a, .m = m, .x = &s->x, .test = Test, .context = state};

  PetscFunctionBegin;
  PetscCall(WorkspaceGet(workspace, 0, &k.r));
  PetscCall(state->is_left ? LinOpApply(&s->m, &s->r, k.r, NULL) : VectorCopy(k.r, &s->r));
  PetscCall(VectorNorm(k.r, norm));
  if (!isnormal(*norm)) PetscFunctionReturn(0);
  k.r_dot_r = *norm * *norm;
  state->left = restart;
  state->keeps_current = KSPIsObserved(ksp) || RecoveryIsOn(&state->solver->recovery) ||
                         (ksp->normtype != KSP_NORM_NONE && ksp->rnorm <= ksp->ttol);
  PetscCall(GMRESSolve(&k, restart, state->keeps_current, workspace, 1));
  if (!state->keeps_current) PetscCall(SystemResidual(s, &s->r));
  if (!state->is_reported) PetscCall(ReportResidual(state));
  PetscFunctionReturn(0);
}

/* Goes on until the solve ends, or until a restart at which the PC may build other levels. It then gives the condition
   number at which CG would have had the same rate. Left preconditioning is not flexible, so there a cycle gets vectors
   of doubles. */
static PetscErrorCode RunCycles(State *state, int restart, double *condition)
{
  System *s = state->s;
  KSP ksp = s->ksp;
  const LinOp both = {ApplyBoth, s, s->a.width}, identity = LinOpFromDiagonal(NULL);
  const LinOp *a = state->is_left ? &both : &s->a, *m = state->is_left ? &identity : &s->m;
  const bool reviews = SystemHasCycle(s) && PCYokeMGMayRaiseUnsymmetricEffort(ksp->pc) && !KSPTestsNothing(ksp);
  const bool is_first = !(*condition > 0);
  double norm = 0;
  Workspace workspace;
  Arena *arena;

  PetscFunctionBegin;
  *condition = 0;
  if (state->is_left && SystemHasCycle(s)) WITHOUT_FAULT_CHECKS(s->team, SystemUseCycle(s, FP64));
  PetscCall(ArenaOpen(s->solve, &arena));
  PetscCall(WorkspaceCreate(arena, s->layout, FP64, a, m, 1 + GMRESVectors(restart), &workspace));
  if (is_first) PetscCall(SolverFirstResidual(state->solver));
  if (is_first) PetscCall(ReportResidual(state));
  while (!ksp->reason && ksp->its < ksp->max_it && *condition == 0) {
    const double before = ksp->rnorm;
    const PetscInt first = ksp->its;
    PetscCall(RunCycle(state, restart, &workspace, a, m, &norm));
    state->idle = norm < 0.999 * state->best ? 0 : state->idle + 1;
    state->best = fmin(state->best, norm);
    if (ksp->reason || ksp->its >= ksp->max_it) break;
    if (norm == 0 && KSPTestsNothing(ksp)) ksp->reason = KSP_CONVERGED_ATOL;
    else if (!isfinite(norm)) ksp->reason = KSP_DIVERGED_NANORINF;
    else if (state->idle == MAX_IDLE) PetscCall(SolverGiveUp(state->solver));
    else if (reviews && ksp->its == first + restart)
      *condition = pow(2 * restart / fmax(log(before / ksp->rnorm), 0.01), 2);
  }
  PetscCall(ArenaClose(&arena));
  PetscFunctionReturn(0);
}

PetscErrorCode IterateGMRES(Solver *solver, int restart)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  State state = {
      .solver = solver, .s = s, .ksp = ksp, .is_left = ksp->normtype == KSP_NORM_PRECONDITIONED, .best = INFINITY};
  double condition = 0;

  PetscFunctionBegin;
  do {
    bool has_changed = false;
    PetscCall(RunCycles(&state, restart, &condition));
    if (condition > 0) PetscCall(SolverReviewRate(solver, condition, &has_changed));
    if (has_changed) state.best = INFINITY;
    if (has_changed) PetscCall(SystemResidual(s, &s->r));
  } while (condition > 0);
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(0);
}
