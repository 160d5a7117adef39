#include "solver.h"

static const char *TypeOf(KSP ksp) { return ((PetscObject)ksp)->type_name; }

/* The PC's set-up comes next in any case, but it has to know the placement. A matrix that PETSc is about to scale is
   left for the solve. */
static PetscErrorCode SetUp(KSP ksp)
{
  Solver *solver = ksp->data;

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(ksp->pc, ksp->errorifnotconverged));
  if (!KSPScalesMatrix(ksp)) PetscCall(BalancerSetUp(&solver->balancer, &solver->system));
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildSolution(KSP ksp, Vec space, Vec *solution)
{
  const Solver *solver = ksp->data;

  PetscFunctionBegin;
  if (solver->solving) PetscCall(FieldToVec(solver->system.placement, solver->system.x, ksp->vec_sol));
  PetscCall(KSPBuildSolutionDefault(ksp, space, solution));
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildResidual(KSP ksp, Vec work, Vec space, Vec *residual)
{
  const System *system = &((const Solver *)ksp->data)->system;

  PetscFunctionBegin;
  if (system->solve) PetscCall(FieldToVec(system->placement, system->r, *residual = space));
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

PetscErrorCode SolverSolve(Solver *solver, PetscErrorCode (*iterate)(void *), PetscErrorCode (*rehearse)(void *))
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  PetscBool scales;

  PetscFunctionBegin;
  PetscCall(PCHasScaling(ksp->pc, &scales));
  PetscCheck(!scales, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP, "%s does not support PCSetDiagonalScale()",
             TypeOf(ksp));
  /* If the values changed with no KSPSetOperators(), PETSc has set nothing up again. */
  PetscCall(BalancerSetUp(&solver->balancer, s));
  PetscCall(PCSetUp(ksp->pc));
  PetscCall(SystemBeginSolve(s));
  if (rehearse) PetscCall(BalancerPredict(&solver->balancer, s, rehearse));
  PetscCall(SystemLoadVectors(s));
  solver->solving = true;
  const PetscErrorCode error = iterate(solver);
  solver->solving = false;
  PetscCall(error);
  /* After a failed PC, PETSc has filled the solution with infinities. */
  if (ksp->reason != KSP_DIVERGED_PC_FAILED) PetscCall(FieldToVec(s->placement, s->x, ksp->vec_sol));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverFirstResidual(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  PCFailedReason failure;

  PetscFunctionBegin;
  if (ksp->guess_zero) PetscCall(VectorCombine(s->layout, DOUBLE, 0, (Term){&s->b, 1}, NO_TERM, &s->r));
  else PetscCall(SystemResidual(s, &s->r));
  /* A PC's set-up may have failed on some ranks only. The first reduction tells the others. */
  PetscCall(PCGetFailedReason(ksp->pc, &failure));
  if (ksp->reason == KSP_DIVERGED_PC_FAILED && failure)
    PetscCall(VectorCombine(s->layout, DOUBLE, INFINITY, NO_TERM, NO_TERM, &s->r));
  ksp->reason = KSP_CONVERGED_ITERATING;
  ksp->its = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReport(KSP ksp, double norm)
{
  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(ksp->converged(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverDiverge(KSP ksp, KSPConvergedReason reason, const char why[])
{
  PetscFunctionBegin;
  PetscCheck(!ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED, "%s diverged: %s",
             TypeOf(ksp), why);
  PetscCall(PetscInfo(ksp, "%s diverged: %s\n", TypeOf(ksp), why));
  ksp->reason = reason;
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
  PetscFunctionReturn(0);
}

PetscErrorCode SolverReset(Solver *solver)
{
  PetscFunctionBegin;
  PetscCall(BalancerReset(&solver->balancer));
  PetscCall(SystemReset(&solver->system));
  PetscFunctionReturn(0);
}
