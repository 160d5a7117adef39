#include "solver.h"
#include "pc/advice.h"
#include "pc/contract.h"
#include "pc/mg/yokemg.h"
#include "verdict.h"

static const char *TypeOf(KSP ksp) { return ((PetscObject)ksp)->type_name; }

/* The PC's set-up comes next in any case, but it has to know the distribution. A matrix that PETSc is about to scale is
   left for the solve. */
static PetscErrorCode SetUp(KSP ksp)
{
  Solver *solver = ksp->data;
  System *s = &solver->system;
  Protection protection;

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(ksp->pc, ksp->errorifnotconverged));
  if (KSPScalesMatrix(ksp)) PetscFunctionReturn(0);
  PetscCall(BalancerSetUp(&solver->balancer, s));
  PetscCall(ProtectionGet(s->team->comm, &protection));
  if (solver->wants_symmetry && protection.redundancy == YOKE_REDUNDANCY_CHECKSUM && !SystemMultipliesInPetsc(s))
    PetscCall(SystemFindAdjoint(s));
  PetscFunctionReturn(0);
}

/* During a solve the KSP's own vector keeps the last verified iterate. */
static PetscErrorCode BuildSolution(KSP ksp, Vec space, Vec *solution)
{
  Solver *solver = ksp->data;
  System *s = &solver->system;

  PetscFunctionBegin;
  if (!solver->solving) {
    PetscCall(KSPBuildSolutionDefault(ksp, space, solution));
    PetscFunctionReturn(0);
  }
  if (!space && !s->built) PetscCall(VecDuplicate(ksp->vec_sol, &s->built));
  PetscCall(ExportVec(s->distribution, s->x, space ? space : s->built));
  if (solution) *solution = space ? space : s->built;
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildResidual(KSP ksp, Vec work, Vec space, Vec *residual)
{
  const System *system = &((const Solver *)ksp->data)->system;

  PetscFunctionBegin;
  if (system->solve) PetscCall(ExportVec(system->distribution, system->r, *residual = space));
  else PetscCall(KSPBuildResidualDefault(ksp, work, space, residual));
  PetscFunctionReturn(0);
}

void SolverInstall(KSP ksp, Solver *solver)
{
  solver->system.ksp = ksp;
  solver->balancer.asked.cpu_share = PETSC_DECIDE;
  ksp->data = solver;
  ksp->setupnewmatrix = PETSC_TRUE;
  ksp->ops->setup = SetUp;
  ksp->ops->buildsolution = BuildSolution;
  ksp->ops->buildresidual = BuildResidual;
}

/* If the values changed with no KSPSetOperators(), PETSc has set nothing up again. */
static PetscErrorCode Prepare(Solver *solver)
{
  System *s = &solver->system;

  PetscFunctionBegin;
  PetscCall(BalancerSetUp(&solver->balancer, s));
  PetscCall(PCSetUp(s->ksp->pc));
  PetscCall(SystemBeginSolve(s));
  PetscFunctionReturn(0);
}

/* Places the rows anew, and uploads everything. */
static PetscErrorCode Mend(Solver *solver)
{
  System *s = &solver->system;

  PetscFunctionBegin;
  DeviceMatInvalidate(s->device_mat);
  PetscCall(PCYokeMGDistrust(s->ksp->pc));
  PetscCall(PCYokeMGSetDistribution(s->ksp->pc, NULL));
  PetscCall(SystemUnload(s));
  PetscCall(DistributionHold(NULL, &s->distribution));
  PetscCall(Prepare(solver));
  PetscFunctionReturn(0);
}

static bool StartsFromZero(const Solver *solver) { return solver->system.ksp->guess_zero && !solver->system.ksp->its; }

static PetscErrorCode Attempts(Solver *solver, PetscErrorCode (*iterate)(void *))
{
  System *s = &solver->system;
  Verdict verdict = ATTEMPT_TAINTED;

  PetscFunctionBegin;
  while (verdict != ATTEMPT_SOUND && verdict != ATTEMPT_LAST) {
    if (verdict == ATTEMPT_ON_DAMAGED_DATA) WITHOUT_FAULT_CHECKS(s->team, Mend(solver));
    WITHOUT_FAULT_CHECKS(s->team, SystemLoadVectors(s, StartsFromZero(solver)));
    solver->why = NULL, solver->attempts++;
    solver->has_objection = false;
    PetscCall(iterate(solver));
    if (s->ksp->reason < 0) PetscCall(AskForObjection(solver));
    PetscCall(RecoveryJudge(&solver->recovery, s, &verdict));
  }
  if (verdict == ATTEMPT_SOUND) PetscFunctionReturn(0);
  SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN, FAULT_PERSISTS);
  WITHOUT_FAULT_CHECKS(s->team, SystemLoadVectors(s, StartsFromZero(solver)));
  PetscFunctionReturn(0);
}

/* A breakdown may be the work of a fault, so none is an error before the audit. */
static PetscErrorCode Solve(Solver *solver, PetscErrorCode (*iterate)(void *))
{
  KSP ksp = solver->system.ksp;
  const PetscBool must_converge = ksp->errorifnotconverged;

  PetscFunctionBegin;
  RecoveryBegin(&solver->recovery, &solver->system);
  ksp->errorifnotconverged = PETSC_FALSE, ksp->its = 0, solver->solving = true;
  const PetscErrorCode error = Attempts(solver, iterate);
  ksp->errorifnotconverged = must_converge, solver->solving = false;
  RecoveryEnd(&solver->recovery);
  PetscCall(error);
  PetscCall(RecoveryCount(&solver->recovery));
  PetscFunctionReturn(0);
}

static PetscErrorCode Explain(Solver *solver)
{
  KSP ksp = solver->system.ksp;
  const Faults *faults = &solver->recovery.faults;
  const char *advice = solver->has_objection ? solver->why : NULL;

  PetscFunctionBegin;
  if (!advice && solver->wants_symmetry && faults->recovered == faults->detected)
    PetscCall(AdviseOnFailure(ksp, ksp->vec_rhs, &advice));
  if (advice) solver->why = advice;
  if (ksp->reason == KSP_DIVERGED_NANORINF && !solver->why)
    solver->why = "there is a NaN or an infinity in the matrix, in b or in the guess, or a norm overflows";
  if (!solver->why) PetscFunctionReturn(0);
  PetscCheck(!ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED, "%s diverged: %s",
             TypeOf(ksp), solver->why);
  PetscCall(PetscInfo(ksp, "%s diverged: %s\n", TypeOf(ksp), solver->why));
  PetscCall(GiveAdvice(ksp, advice, &solver->advice));
  PetscFunctionReturn(0);
}

typedef struct {
  Solver *solver;
  PetscErrorCode (*iterate)(void *), (*rehearse)(void *);
} Job;

static PetscErrorCode SolveOnParts(void *context)
{
  const Job *job = context;
  Solver *solver = job->solver;
  System *s = &solver->system;

  PetscFunctionBegin;
  PetscCall(PCYokeMGSolveBoundary(s->ksp->pc, s->ksp));
  if (job->rehearse && !solver->recovery.protection.redundancy)
    PetscCall(BalancerPredict(&solver->balancer, s, job->rehearse));
  PetscCall(Solve(solver, job->iterate));
  PetscFunctionReturn(0);
}

/* While GPUs solve, the host has time to check the Mat. But then the solve may have to be done again, which the program
   must not see. */
static bool CanCheckMeanwhile(const System *s)
{
  KSP ksp = s->ksp;
  const bool is_observed = ksp->numbermonitors || ksp->converged != KSPConvergedDefault;
  return s->team->device_count > 1 && !s->petsc_preconditions && !is_observed && !s->device_mat->changes_silently;
}

/* A Mat can change with no new state, so each solve compares it with the copy. */
static PetscErrorCode SolveCurrentSystem(Job *job)
{
  System *s = &job->solver->system;
  KSP ksp = s->ksp;
  const PetscBool guess_zero = ksp->guess_zero;
  const size_t history = (size_t)ksp->res_hist_len;

  PetscFunctionBegin;
  PetscCall(Prepare(job->solver));
  if (!SystemMultipliesInPetsc(s)) {
    const bool meanwhile = CanCheckMeanwhile(s);
    PetscCall(DeviceMatCheck(&s->device_mat, ksp->pc->mat, meanwhile ? SolveOnParts : NULL, job));
    if (meanwhile && !s->device_mat->is_outdated) PetscFunctionReturn(0);
    if (meanwhile) ksp->reason = KSP_CONVERGED_ITERATING;
    ksp->guess_zero = guess_zero;
    ksp->res_hist_len = history;
    if (s->device_mat->is_outdated) PetscCall(Prepare(job->solver));
  }
  PetscCall(SolveOnParts(job));
  PetscFunctionReturn(0);
}

static PetscErrorCode TryToSolve(Job *job)
{
  Solver *solver = job->solver;
  System *s = &solver->system;
  KSP ksp = s->ksp;
  MPI_Comm comm = PetscObjectComm((PetscObject)ksp);
  PetscBool scales;

  PetscFunctionBegin;
  PetscCall(PCHasScaling(ksp->pc, &scales));
  PetscCheck(!scales, comm, PETSC_ERR_SUP, "%s does not support PCSetDiagonalScale()", TypeOf(ksp));
  PetscCall(ProtectionGet(comm, &solver->recovery.protection));
  PetscCheck(!solver->recovery.protection.redundancy || !*solver->balancer.files.save, comm, PETSC_ERR_SUP,
             "A calibration cannot be saved under -yoke_redundancy");
  PetscCall(SolveCurrentSystem(job));
  /* After a failed PC, PETSc has filled the solution with infinities. */
  if (ksp->reason != KSP_DIVERGED_PC_FAILED || solver->has_objection)
    PetscCall(ExportVec(s->distribution, s->x, ksp->vec_sol));
  PetscCall(Explain(solver));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverSolve(Solver *solver, PetscErrorCode (*iterate)(void *), PetscErrorCode (*rehearse)(void *))
{
  KSP ksp = solver->system.ksp;

  PetscFunctionBegin;
  PetscCall(PCYokeMGRevealZeroGuess(ksp->pc, ksp));
  const PetscBool guess_zero = ksp->guess_zero;
  const PetscErrorCode error = TryToSolve(&(Job){solver, iterate, rehearse});
  ksp->guess_zero = guess_zero;
  if (error) PetscCall(KSPAbandonSolve(ksp));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode SolverFirstResidual(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  PCFailedReason failure;

  PetscFunctionBegin;
  if (StartsFromZero(solver)) PetscCall(VectorCombine(s->layout, FP64, 0, (Term){&s->b, 1}, NO_TERM, &s->r));
  else PetscCall(SystemResidual(s, &s->r));
  /* A PC's set-up may have failed on some ranks only. The first reduction tells the others. */
  PetscCall(PCGetFailedReason(ksp->pc, &failure));
  if (ksp->reason == KSP_DIVERGED_PC_FAILED && failure)
    PetscCall(VectorCombine(s->layout, FP64, INFINITY, NO_TERM, NO_TERM, &s->r));
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(0);
}

static PetscErrorCode TellPetsc(KSP ksp, double norm)
{
  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(ksp->converged(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReport(Solver *solver, double norm)
{
  System *s = &solver->system;
  double norms[SUMS];

  PetscFunctionBegin;
  PetscCall(RecoveryNoteIteration(&solver->recovery, s, norm));
  if (solver->recovery.detector.has_fault) s->ksp->reason = KSP_DIVERGED_BREAKDOWN;
  else WITHOUT_FAULT_CHECKS(s->team, TellPetsc(s->ksp, norm));
  PetscCall(ReviewVerdict(solver));
  if (s->ksp->reason <= 0 || norm > 0 || s->ksp->ttol > 1e-150 || s->ksp->normtype == KSP_NORM_NONE)
    PetscFunctionReturn(0);
  PetscCall(VectorScaledNorms(s->layout, NULL, &s->r, NULL, norms));
  if (norms[0] > s->ksp->ttol)
    SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN, "the residual is too small for its norm to be taken");
  PetscFunctionReturn(0);
}

PetscErrorCode SolverRaisePrecision(Solver *solver, bool *risen)
{
  System *s = &solver->system;

  PetscFunctionBegin;
  *risen = false;
  if (!SystemHasCycle(s) || s->hierarchy->method.precision == FP64) PetscFunctionReturn(0);
  PetscCall(RecoveryAudit(s));
  if (solver->recovery.detector.has_fault) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, PCYokeMGRaisePrecision(s->ksp->pc, s->layout, &s->r, risen));
  if (*risen) WITHOUT_FAULT_CHECKS(s->team, SystemBeginSolve(s));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeGetFaults(KSP ksp, PetscInt *injected, PetscInt *detected, PetscInt *recovered)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCheck(ksp->ops->setup == SetUp, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONG,
             "Only " KSPYOKECG " and " KSPYOKEIR " count faults");
  const Faults *faults = &((const Solver *)ksp->data)->recovery.faults;
  if (injected) *injected = faults->injected;
  if (detected) *detected = faults->detected;
  if (recovered) *recovered = faults->recovered;
  PetscFunctionReturn(0);
}

#define SHARE_RANGE "-ksp_%s_cpu_share takes auto or a fraction from 0 to 1, not "

PetscErrorCode SolverSetCPUShare(KSP ksp, Solver *solver, PetscReal share)
{
  PetscFunctionBegin;
  if (!solver) PetscFunctionReturn(0);
  PetscCheck(share == PETSC_DECIDE || (share >= 0 && share <= 1), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%g", TypeOf(ksp), share);
  solver->balancer.asked.cpu_share = share;
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReadCPUShare(Solver *solver, OptionItems PetscOptionsObject, const char option[],
                                  const char call[])
{
  KSP ksp = solver->system.ksp;
  PetscBool given = PETSC_FALSE, is_auto;
  char text[64] = "auto", *rest;

  PetscFunctionBegin;
  if (solver->balancer.asked.cpu_share >= 0)
    PetscCall(PetscSNPrintf(text, sizeof text, "%g", solver->balancer.asked.cpu_share));
  PetscCall(PetscOptionsString(option, "The fraction of the rows that the CPU takes beside GPUs, or auto", call, text,
                               text, sizeof text, &given));
  if (!given) PetscFunctionReturn(0);
  const double share = strtod(text, &rest);
  PetscCall(PetscStrcasecmp(text, "auto", &is_auto));
  PetscCheck(is_auto || (rest != text && !*rest && share >= 0), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%s", TypeOf(ksp), text);
  PetscCall(SolverSetCPUShare(ksp, solver, is_auto ? PETSC_DECIDE : share));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverView(const Solver *solver, PetscViewer viewer, bool *more)
{
  const System *s = &solver->system;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  *more = ascii && s->solve;
  if (ascii && s->team) PetscCall(TeamView(s->team, viewer));
  if (!*more) PetscFunctionReturn(0);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  product: %s; preconditioner: %s\n",
                                   SystemMultipliesInPetsc(s) ? "through PETSc" : "on the device",
                                   s->petsc_preconditions ? "through PETSc" : "on the device"));
  PetscCall(BalancerView(&solver->balancer, s, viewer));
  PetscCall(RecoveryView(&solver->recovery, viewer));
  if (solver->why) PetscCall(PetscViewerASCIIPrintf(viewer, "  diverged: %s\n", solver->why));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReset(Solver *solver)
{
  PetscFunctionBegin;
  PetscCall(BalancerReset(&solver->balancer));
  PetscCall(SystemReset(&solver->system));
  PetscFunctionReturn(0);
}
