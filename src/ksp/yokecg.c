/* KSPYOKECG: PETSc's contract for a Krylov method, around the iteration in cg.c. */
#include "yokecg.h"

/* The PC's set-up comes next in any case, but it has to know the placement. A matrix that PETSc is about to scale is
   left for the solve. */
static PetscErrorCode KSPSetUp_YokeCG(KSP ksp)
{
  KSP_YokeCG *cg = ksp->data;

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(ksp->pc, ksp->errorifnotconverged));
  if (!KSPScalesMatrix(ksp)) PetscCall(BalancerSetUp(&cg->balancer, &cg->system));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPSolve_YokeCG(KSP ksp)
{
  KSP_YokeCG *cg = ksp->data;
  PetscBool scales;

  PetscFunctionBegin;
  PetscCall(PCHasScaling(ksp->pc, &scales));
  PetscCheck(!scales, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP, "yokecg does not support PCSetDiagonalScale()");
  /* If the values changed with no KSPSetOperators(), PETSc has set nothing up again. */
  PetscCall(BalancerSetUp(&cg->balancer, &cg->system));
  PetscCall(PCSetUp(ksp->pc));
  PetscCall(SystemBeginSolve(&cg->system));
  PetscCall(BalancerPredict(&cg->balancer, &cg->system, RehearseIteration));
  PetscCall(SystemLoadVectors(&cg->system));
  cg->solving = true;
  const PetscErrorCode error = RunConjugateGradients(cg);
  cg->solving = false;
  PetscCall(error);
  /* After a failed PC, PETSc has filled the solution with infinities. */
  if (ksp->reason != KSP_DIVERGED_PC_FAILED) PetscCall(FieldToVec(cg->system.placement, cg->system.x, ksp->vec_sol));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPBuildSolution_YokeCG(KSP ksp, Vec space, Vec *solution)
{
  const KSP_YokeCG *cg = ksp->data;

  PetscFunctionBegin;
  if (cg->solving) PetscCall(FieldToVec(cg->system.placement, cg->system.x, ksp->vec_sol));
  PetscCall(KSPBuildSolutionDefault(ksp, space, solution));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPBuildResidual_YokeCG(KSP ksp, Vec work, Vec space, Vec *residual)
{
  const System *system = &((const KSP_YokeCG *)ksp->data)->system;

  PetscFunctionBegin;
  if (system->solve) PetscCall(FieldToVec(system->placement, system->r, *residual = space));
  else PetscCall(KSPBuildResidualDefault(ksp, work, space, residual));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPComputeEigenvalues_YokeCG(KSP ksp, PetscInt room, PetscReal real[], PetscReal imaginary[],
                                                   PetscInt *count)
{
  const Lanczos *lanczos = &((const KSP_YokeCG *)ksp->data)->lanczos;

  PetscFunctionBegin;
  PetscCheck(room >= lanczos->size, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_SIZ,
             "There are %" PetscInt_FMT " eigenvalues, and room for %" PetscInt_FMT, lanczos->size, room);
  PetscCall(LanczosEigenvalues(lanczos, real));
  PetscCall(PetscArrayzero(imaginary, lanczos->size));
  *count = lanczos->size;
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPComputeExtremeSingularValues_YokeCG(KSP ksp, PetscReal *largest, PetscReal *smallest)
{
  const Lanczos *lanczos = &((const KSP_YokeCG *)ksp->data)->lanczos;
  double *values;

  PetscFunctionBegin;
  *largest = *smallest = 1;
  if (!lanczos->size) PetscFunctionReturn(0);
  PetscCall(PetscMalloc1(lanczos->size, &values));
  PetscCall(LanczosEigenvalues(lanczos, values));
  *smallest = values[0], *largest = values[lanczos->size - 1];
  PetscCall(PetscFree(values));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPView_YokeCG(KSP ksp, PetscViewer viewer)
{
  const KSP_YokeCG *cg = ksp->data;
  const System *s = &cg->system;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !s->team) PetscFunctionReturn(0);
  PetscCall(TeamView(s->team, viewer));
  if (!s->solve) PetscFunctionReturn(0);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  product: %s; preconditioner: %s\n",
                                   SystemMultipliesInPetsc(s) ? "through PETSc" : "on the device",
                                   s->petsc_preconditions ? "through PETSc" : "on the device"));
  PetscCall(BalancerView(&cg->balancer, s, viewer));
  if (cg->restarts)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  restarts after a drift from b - Ax: %d\n", cg->restarts));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPReset_YokeCG(KSP ksp)
{
  KSP_YokeCG *cg = ksp->data;

  PetscFunctionBegin;
  PetscCall(BalancerReset(&cg->balancer));
  PetscCall(SystemReset(&cg->system));
  PetscCall(LanczosReset(&cg->lanczos));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPDestroy_YokeCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_YokeCG(ksp));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPCreate_YokeCG(KSP ksp)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&cg));
  cg->system.ksp = ksp;
  cg->balancer.asked.cpu_share = PETSC_DECIDE;
  ksp->data = cg;
  ksp->setupnewmatrix = PETSC_TRUE;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->ops->setup = KSPSetUp_YokeCG;
  ksp->ops->solve = KSPSolve_YokeCG;
  ksp->ops->buildsolution = KSPBuildSolution_YokeCG;
  ksp->ops->buildresidual = KSPBuildResidual_YokeCG;
  ksp->ops->computeeigenvalues = KSPComputeEigenvalues_YokeCG;
  ksp->ops->computeextremesingularvalues = KSPComputeExtremeSingularValues_YokeCG;
  ksp->ops->setfromoptions = KSPSetFromOptions_YokeCG;
  ksp->ops->view = KSPView_YokeCG;
  ksp->ops->reset = KSPReset_YokeCG;
  ksp->ops->destroy = KSPDestroy_YokeCG;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGGetData(KSP ksp, KSP_YokeCG **cg)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  *cg = ksp->ops->solve == KSPSolve_YokeCG ? ksp->data : NULL;
  PetscFunctionReturn(0);
}
