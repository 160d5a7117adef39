#include "solver.h"
#include "symmetry.h"
#include "ksp/balance/cpu_share.h"
#include "pc/advice.h"
#include "pc/contract.h"
#include "pc/mg/yokemg.h"
#include "residual_gap.h"

PetscErrorCode (*read_view_options)(KSP ksp, OptionItems PetscOptionsObject);

static const char *TypeOf(KSP ksp) { return ((PetscObject)ksp)->type_name; }

/* The PC's set-up comes next in any case, but it has to know the distribution. A matrix that PETSc is about to scale is
   left for the solve. */
static PetscErrorCode SetUp(KSP ksp)
{
  Solver *solver = ksp->data;

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(ksp->pc, ksp->errorifnotconverged));
  if (!KSPScalesMatrix(ksp)) PetscCall(BalancerSetUp(&solver->balancer, &solver->system));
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
  PetscCall(ExportVec(s->distribution, s->x.data, space ? space : s->built));
  if (solution) *solution = space ? space : s->built;
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildResidual(KSP ksp, Vec work, Vec space, Vec *residual)
{
  const System *system = &((const Solver *)ksp->data)->system;

  PetscFunctionBegin;
  *residual = space;
  if (system->solve) PetscCall(ExportVec(system->distribution, system->r.data, space));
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

typedef struct {
  Solver *solver;
  PetscErrorCode (*iterate)(Solver *);
} Job;

static bool StartsFromZero(const Solver *solver) { return solver->system.ksp->guess_zero && !solver->system.ksp->its; }

static PetscErrorCode LoadVectors(void *job)
{
  Solver *solver = ((Job *)job)->solver;
  return SystemLoadVectors(&solver->system, StartsFromZero(solver));
}

static PetscErrorCode Iterate(void *job)
{
  Solver *solver = ((Job *)job)->solver;

  PetscFunctionBegin;
  solver->why = solver->verdict.objection = NULL;
  solver->attempts++;
  PetscCall(((Job *)job)->iterate(solver));
  if (solver->system.ksp->reason < 0) PetscCall(AskForObjection(&solver->system, &solver->verdict));
  PetscFunctionReturn(0);
}

/* Places the rows anew, and uploads everything. */
static PetscErrorCode Rebuild(void *job)
{
  Solver *solver = ((Job *)job)->solver;
  System *s = &solver->system;

  PetscFunctionBegin;
  DeviceMatInvalidate(s->device_mat);
  PetscCall(PCYokeMGInvalidate(s->ksp->pc));
  PetscCall(PCYokeMGSetDistribution(s->ksp->pc, NULL));
  PetscCall(SystemUnload(s));
  PetscCall(DistributionHold(NULL, &s->distribution));
  PetscCall(Prepare(solver));
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadAndIterate(Job *job)
{
  Solver *solver = job->solver;
  bool persists = false;

  PetscFunctionBegin;
  if (!RecoveryIsOn(&solver->recovery)) {
    PetscCall(LoadVectors(job));
    PetscCall(Iterate(job));
    PetscFunctionReturn(0);
  }
  PetscCall(
      RecoverySolve(&solver->recovery, &solver->system, &(SolveSteps){LoadVectors, Iterate, Rebuild, job}, &persists));
  if (persists) SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN, FAULT_PERSISTS);
  if (persists) solver->verdict.objection = NULL;
  PetscFunctionReturn(0);
}

/* A breakdown is no error until Explain() has found its cause. */
static PetscErrorCode SolveOnParts(void *job)
{
  Solver *solver = ((Job *)job)->solver;
  System *s = &solver->system;
  KSP ksp = s->ksp;
  const PetscBool must_converge = ksp->errorifnotconverged;

  PetscFunctionBegin;
  PetscCall(PCYokeMGSolveDirichletRows(ksp->pc, ksp, ksp->vec_rhs, ksp->vec_sol, &ksp->guess_zero));
  solver->recovery = (Recovery){.protection = solver->recovery.protection, .checks_product = solver->is_cg};
  if (solver->is_cg && !solver->recovery.protection.redundancy) PetscCall(BalancerPredict(&solver->balancer, s));
  ksp->errorifnotconverged = PETSC_FALSE;
  ksp->its = 0;
  solver->solving = true;
  const PetscErrorCode error = LoadAndIterate(job);
  ksp->errorifnotconverged = must_converge;
  solver->solving = false;
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode Explain(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  const Faults *faults = &solver->recovery.faults;
  const char *advice = solver->verdict.objection;

  PetscFunctionBegin;
  if (!advice && solver->is_cg && faults->recovered == faults->detected && KSPNeedsAdvice(ksp)) {
    const bool is_on_parts = !SystemMultipliesInPetsc(s) && !s->petsc_preconditions && !s->team->detector;
    bool is_symmetric = false;
    if (is_on_parts) PetscCall(SystemIsSymmetric(s, &is_symmetric));
    PetscCall(AdviseOnFailure(ksp, PCIsYokeMG(ksp->pc), is_symmetric, ksp->vec_rhs, &advice));
  }
  PetscCall(PCYokeMGAskForGradient(ksp->pc, ksp, &advice));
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

/* While GPUs solve, the host has time to check the Mat. But then the solve may have to be done again, which the program
   must not see. */
static bool CanCheckMeanwhile(const System *s)
{
  return s->team->device_count > 1 && !s->petsc_preconditions && !KSPIsObserved(s->ksp) &&
         !s->device_mat->changes_silently;
}

PetscErrorCode SolverRunOnCurrentSystem(Solver *solver, PetscErrorCode (*work)(void *), void *context)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  const PetscBool guess_zero = ksp->guess_zero;
  const size_t history = (size_t)ksp->res_hist_len;

  PetscFunctionBegin;
  PetscCall(Prepare(solver));
  if (!SystemMultipliesInPetsc(s)) {
    const bool meanwhile = CanCheckMeanwhile(s);
    PetscCall(DeviceMatCheck(&s->device_mat, ksp->pc->mat, meanwhile ? work : NULL, context));
    solver->balancer.has_solved = meanwhile && !s->device_mat->is_outdated;
    if (solver->balancer.has_solved) PetscFunctionReturn(0);
    if (meanwhile) ksp->reason = KSP_CONVERGED_ITERATING;
    ksp->guess_zero = guess_zero;
    ksp->res_hist_len = history;
    if (s->device_mat->is_outdated) PetscCall(Prepare(solver));
  }
  PetscCall(work(context));
  solver->balancer.has_solved = true;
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
  PetscCall(SolverRunOnCurrentSystem(solver, SolveOnParts, job));
  /* After a failed PC, PETSc has filled the solution with infinities. */
  if (ksp->reason != KSP_DIVERGED_PC_FAILED || solver->verdict.objection)
    PetscCall(ExportVec(s->distribution, s->x.data, ksp->vec_sol));
  PetscCall(Explain(solver));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverSolve(Solver *solver, PetscErrorCode (*iterate)(Solver *))
{
  KSP ksp = solver->system.ksp;

  PetscFunctionBegin;
  PetscCall(PCYokeMGRevealZeroGuess(ksp->pc, ksp));
  const PetscBool guess_zero = ksp->guess_zero;
  const PetscErrorCode error = TryToSolve(&(Job){solver, iterate});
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
  if (StartsFromZero(solver)) PetscCall(VectorCopy(&s->r, &s->b));
  else PetscCall(SystemResidual(s, &s->r));
  /* A PC's set-up may have failed on some ranks only. The first reduction tells the others. */
  PetscCall(PCGetFailedReason(ksp->pc, &failure));
  if (ksp->reason == KSP_DIVERGED_PC_FAILED && failure) PetscCall(VectorSet(&s->r, INFINITY));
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
  WeightedNorms norms;

  PetscFunctionBegin;
  if (RecoveryIsOn(&solver->recovery)) PetscCall(RecoveryNoteIteration(&solver->recovery, s, norm));
  if (solver->recovery.detector.has_fault) s->ksp->reason = KSP_DIVERGED_BREAKDOWN;
  else WITHOUT_FAULT_CHECKS(s->team, TellPetsc(s->ksp, norm));
  PetscCall(ReviewVerdict(s, solver->is_cg, &solver->verdict));
  if (s->ksp->reason <= 0 || norm > 0 || s->ksp->ttol > 1e-150 || s->ksp->normtype == KSP_NORM_NONE)
    PetscFunctionReturn(0);
  PetscCall(VectorWeightedNorms(NULL, &s->r, NULL, &norms));
  if (norms.x_1 > s->ksp->ttol)
    SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN, "the residual is too small for its norm to be taken");
  PetscFunctionReturn(0);
}

PetscErrorCode SolverPromote(Solver *solver, bool *promoted)
{
  System *s = &solver->system;

  PetscFunctionBegin;
  *promoted = false;
  if (!SystemHasCycle(s) || s->hierarchy->options.precision == FP64) PetscFunctionReturn(0);
  PetscCall(RecoveryAudit(&solver->recovery, s));
  if (solver->recovery.detector.has_fault) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, PCYokeMGPromote(s->ksp->pc, &s->r, promoted));
  if (!*promoted) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, SystemBeginSolve(s));
  PetscCall(RecoveryProtect(&solver->recovery, s));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReviewRate(Solver *solver, double condition, bool *has_changed)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  double before = 0, after = 0;

  PetscFunctionBegin;
  PetscCall(PCYokeMGReviewRate(ksp->pc, condition, PetscClipInterval(ksp->ttol / ksp->rnorm, PETSC_MACHINE_EPSILON, 1),
                               has_changed));
  if (!*has_changed) PetscFunctionReturn(0);
  PetscCall(SystemNorm(s, &s->b, &before));
  PetscCall(RecoveryAudit(&solver->recovery, s));
  if (solver->recovery.detector.has_fault) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, PCYokeMGRaiseEffort(ksp->pc));
  WITHOUT_FAULT_CHECKS(s->team, SystemBeginSolve(s));
  PetscCall(RecoveryProtect(&solver->recovery, s));
  PetscCall(SystemNorm(s, &s->b, &after));
  if (!(before > 0 && after > 0) || before == after) PetscFunctionReturn(0);
  ksp->rnorm0 *= after / before;
  ksp->ttol = PetscMax(ksp->rtol * ksp->rnorm0, ksp->abstol);
  PetscFunctionReturn(0);
}

PetscErrorCode SolverGiveUp(Solver *solver)
{
  System *s = &solver->system;
  const DVec *weight;
  WeightedNorms norms;
  double rounding = 0;

  PetscFunctionBegin;
  PetscCall(EstimateRounding(s, true, &rounding));
  PetscCall(SystemInverseDiagonal(s, &s->p, &weight));
  PetscCall(VectorWeightedNorms(weight, &s->r, &s->b, &norms));
  if (!(norms.x <= fmin(rounding, 0.1 * norms.u)))
    SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN,
                  "the residual stagnates far above rounding. The preconditioner does not suit the matrix, or the "
                  "system has no solution");
  else if (KSPTestsNothing(s->ksp)) s->ksp->reason = KSP_CONVERGED_ITS;
  else
    SolverDiverge(solver, KSP_DIVERGED_BREAKDOWN,
                  "the residual stagnates: the tolerance is finer than rounding allows");
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeSetCPUShare(KSP ksp, PetscReal share)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCall(BalancerSetCPUShare(ksp, ksp->ops->setup == SetUp ? &((Solver *)ksp->data)->balancer : NULL, share));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeGetFaults(KSP ksp, PetscInt *injected, PetscInt *detected, PetscInt *recovered)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCheck(ksp->ops->setup == SetUp, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONG,
             "Only Yoke's own KSP types count faults");
  const Faults *faults = &((const Solver *)ksp->data)->recovery.faults;
  if (injected) *injected = faults->injected;
  if (detected) *detected = faults->detected;
  if (recovered) *recovered = faults->recovered;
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
  if (solver->batched_columns)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  columns solved in batches: %" PetscInt64_FMT "\n", solver->batched_columns));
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
