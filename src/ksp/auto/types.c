/* KSPYOKE, which chooses between conjugate gradients and GMRES, and KSPYOKEGMRES, for which the choice is made. */
#include "types.h"
#include "ksp/balance/cpu_share.h"
#include "ksp/batch/solve.h"
#include "ksp/cg/data.h"
#include "ksp/gmres/gmres.h"
#include "ksp/gmres/solve.h"
#include "ksp/symmetry.h"
#include "sys/options.h"

typedef struct {
  KSP_YokeCG cg; /* first, since it begins with the Solver */
  PetscInt restart;
  bool chooses;
  const char *choice;     /* of the last solve, with its reason */
  int64_t failed_version; /* of the DeviceMat on which CG has failed, or 0 */
} KSP_Yoke;

static PetscErrorCode Iterate(Solver *solver)
{
  System *s = &solver->system;
  KSP ksp = s->ksp;
  KSP_Yoke *data = ksp->data;
  const bool has_failed = s->device_mat && s->device_mat->version == data->failed_version;

  PetscFunctionBegin;
  solver->is_cg = data->chooses && !has_failed;
  if (solver->is_cg) PetscCall(SystemIsSymmetric(s, &solver->is_cg));
  data->choice = solver->is_cg ? "CG, as the system is symmetric" : "GMRES, as the system is not symmetric";
  if (solver->is_cg) PetscCall(IterateYokeCG(solver));
  const bool fails = solver->is_cg &&
                     (ksp->reason == KSP_DIVERGED_INDEFINITE_MAT || ksp->reason == KSP_DIVERGED_INDEFINITE_PC) &&
                     ksp->its < ksp->max_it && !solver->recovery.detector.has_fault;
  if (solver->is_cg && !fails) PetscFunctionReturn(0);
  if (fails || has_failed) data->choice = "GMRES, as the system has proved indefinite";
  if (fails && s->device_mat) data->failed_version = s->device_mat->version;
  solver->is_cg = false;
  solver->why = NULL;
  PetscCall(IterateGMRES(solver, (int)data->restart));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPSolve_Yoke(KSP ksp) { return SolverSolve(ksp->data, Iterate); }

static PetscErrorCode KSPMatSolve_Yoke(KSP ksp, Mat b, Mat x)
{
  const KSP_Yoke *data = ksp->data;
  const DeviceMat *a = data->cg.solver.system.device_mat;
  return SolverMatSolve(
      ksp->data, (Methods){data->chooses && !(a && a->version == data->failed_version), (int)data->restart}, b, x);
}

static PetscErrorCode KSPGMRESSetRestart_Yoke(KSP ksp, PetscInt restart)
{
  PetscFunctionBegin;
  CHECK_RANGE(ksp, restart >= 1 && restart <= MAX_RESTART, "The restart must be 1 to %d, not %" PetscInt_FMT,
              MAX_RESTART, restart);
  ((KSP_Yoke *)ksp->data)->restart = restart;
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPGMRESGetRestart_Yoke(KSP ksp, PetscInt *restart)
{
  *restart = ((const KSP_Yoke *)ksp->data)->restart;
  return 0;
}

static PetscErrorCode KSPSetFromOptions_Yoke(KSP ksp, OptionItems PetscOptionsObject)
{
  KSP_Yoke *data = ksp->data;
  PetscInt restart = data->restart;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's Krylov methods");
  PetscCall(PetscOptionsInt("-ksp_gmres_restart", "Iterations of GMRES between restarts", "KSPGMRESSetRestart", restart,
                            &restart, NULL));
  PetscCall(BalancerReadCPUShare(ksp, &data->cg.solver.balancer, PetscOptionsObject, "-ksp_yoke_cpu_share",
                                 "KSPYokeSetCPUShare"));
  PetscCall(read_view_options(ksp, PetscOptionsObject));
  PetscOptionsHeadEnd();
  PetscCall(KSPGMRESSetRestart_Yoke(ksp, restart));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPView_Yoke(KSP ksp, PetscViewer viewer)
{
  const KSP_Yoke *data = ksp->data;
  bool more = false;

  PetscFunctionBegin;
  PetscCall(SolverView(&data->cg.solver, viewer, &more));
  if (!more || !data->choice) PetscFunctionReturn(0);
  if (data->chooses) PetscCall(PetscViewerASCIIPrintf(viewer, "  method: %s\n", data->choice));
  if (!data->cg.solver.is_cg)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  restart: %" PetscInt_FMT "\n", data->restart));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPReset_Yoke(KSP ksp)
{
  KSP_Yoke *data = ksp->data;

  PetscFunctionBegin;
  PetscCall(SolverReset(&data->cg.solver));
  PetscCall(LanczosReset(&data->cg.lanczos));
  PetscFunctionReturn(0);
}

static PetscErrorCode KSPDestroy_Yoke(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(KSPReset_Yoke(ksp));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", NULL));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(KSP ksp, bool chooses)
{
  KSP_Yoke *data;

  PetscFunctionBegin;
  PetscCall(PetscNew(&data));
  data->restart = 30;
  data->chooses = chooses;
  SolverInstall(ksp, &data->cg.solver);
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_PRECONDITIONED, PC_LEFT, chooses ? 4 : 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 3));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->ops->solve = KSPSolve_Yoke;
  ksp->ops->matsolve = KSPMatSolve_Yoke;
  ksp->ops->setfromoptions = KSPSetFromOptions_Yoke;
  ksp->ops->view = KSPView_Yoke;
  ksp->ops->reset = KSPReset_Yoke;
  ksp->ops->destroy = KSPDestroy_Yoke;
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESSetRestart_C", KSPGMRESSetRestart_Yoke));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, "KSPGMRESGetRestart_C", KSPGMRESGetRestart_Yoke));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPCreate_Yoke(KSP ksp) { return Create(ksp, true); }

PetscErrorCode KSPCreate_YokeGMRES(KSP ksp) { return Create(ksp, false); }
