/* KSPYOKECG: PETSc's contract for a Krylov method, around the iteration in solve.c. */
#include "yokecg.h"
#include "data.h"
#include "ksp/batch/solve.h"

static PetscErrorCode KSPSolve_YokeCG(KSP ksp) { return SolverSolve(ksp->data, IterateYokeCG); }

static PetscErrorCode KSPMatSolve_YokeCG(KSP ksp, Mat b, Mat x)
{
  return SolverMatSolve(ksp->data, (Methods){true, 0}, b, x);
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
  *smallest = values[0];
  *largest = values[lanczos->size - 1];
  PetscCall(PetscFree(values));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPView_YokeCG(KSP ksp, PetscViewer viewer)
{
  const KSP_YokeCG *cg = ksp->data;
  bool more = false;

  PetscFunctionBegin;
  PetscCall(SolverView(&cg->solver, viewer, &more));
  if (more && cg->restarts)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  restarts after a drift from b - Ax: %d\n", cg->restarts));
  if (more && cg->promoted_at)
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  precision raised after iteration %" PetscInt_FMT ": the cycle's vectors are doubles\n",
        cg->promoted_at));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPReset_YokeCG(KSP ksp)
{
  KSP_YokeCG *cg = ksp->data;

  PetscFunctionBegin;
  PetscCall(SolverReset(&cg->solver));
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
  SolverInstall(ksp, &cg->solver);
  cg->solver.is_cg = true;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->ops->solve = KSPSolve_YokeCG;
  ksp->ops->matsolve = KSPMatSolve_YokeCG;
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
