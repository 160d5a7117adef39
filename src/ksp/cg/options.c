/* KSPYOKECG's options, and its calls in yoke.h. */
#include "model/calibration_file.h"
#include "ksp/balance/cpu_share.h"
#include "sys/options.h"
#include "data.h"
#include <string.h>

PetscErrorCode KSPYokeCGSetCPUShare(KSP ksp, PetscReal share)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  PetscCall(BalancerSetCPUShare(ksp, cg ? &cg->solver.balancer : NULL, share));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGSetModel(KSP ksp, KSPYokeCGModel model)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  PetscCheck((unsigned)model <= KSP_YOKECG_MODEL_CLASSIC, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The model must be barriers or classic");
  if (cg) cg->solver.balancer.asked.model = model == KSP_YOKECG_MODEL_CLASSIC ? MODEL_CLASSIC : MODEL_BARRIERS;
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckOutput(KSP ksp, const char path[])
{
  MPI_Comm comm = PetscObjectComm((PetscObject)ksp);
  char why[DESCRIPTION_SIZE] = "";
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  const bool good = rank || CalibrationCanWrite(path, why, sizeof why);
  PetscCall(ShareError(comm, good ? 0 : PETSC_ERR_FILE_OPEN, why));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetFile(KSP ksp, const char path[], bool is_output)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  if (!cg) PetscFunctionReturn(0);
  CalibrationFiles files = cg->solver.balancer.files;
  CHECK_RANGE(ksp, !path || (*path && strlen(path) < sizeof files.load),
              "A calibration's file needs a path, of fewer than %zu characters", sizeof files.load);
  if (path && is_output) PetscCall(CheckOutput(ksp, path));
  PetscCall(PetscStrncpy(is_output ? files.save : files.load, path ? path : "", sizeof files.load));
  PetscCall(BalancerSetFiles(&cg->solver.balancer, &files));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGSetCalibrationInput(KSP ksp, const char path[]) { return SetFile(ksp, path, false); }
PetscErrorCode KSPYokeCGSetCalibrationOutput(KSP ksp, const char path[]) { return SetFile(ksp, path, true); }

static PetscErrorCode ReadFiles(KSP ksp, OptionItems PetscOptionsObject, const CalibrationFiles *files)
{
  char path[PETSC_MAX_PATH_LEN + 1] = ""; /* so that one that is cut short is still too long */
  PetscBool given = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscOptionsString("-ksp_yokecg_load_calibration", "A file that takes the place of the model's timings",
                               "KSPYokeCGSetCalibrationInput", files->load, path, sizeof path, &given));
  if (given) PetscCall(KSPYokeCGSetCalibrationInput(ksp, path));
  PetscCall(PetscOptionsString("-ksp_yokecg_save_calibration", "A file for the timings, for later runs and yoke-plan",
                               "KSPYokeCGSetCalibrationOutput", files->save, path, sizeof path, &given));
  if (given) PetscCall(KSPYokeCGSetCalibrationOutput(ksp, path));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPSetFromOptions_YokeCG(KSP ksp, OptionItems PetscOptionsObject)
{
  static const char *const models[] = {"barriers", "classic"};
  Solver *solver = ksp->data;
  PetscInt model = solver->balancer.asked.model == MODEL_CLASSIC ? KSP_YOKECG_MODEL_CLASSIC : KSP_YOKECG_MODEL_BARRIERS;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's conjugate gradients");
  PetscCall(BalancerReadCPUShare(ksp, &solver->balancer, PetscOptionsObject, "-ksp_yokecg_cpu_share",
                                 "KSPYokeCGSetCPUShare"));
  PetscCall(PetscOptionsEList("-ksp_yokecg_model", "The cost model that chooses the shares", "KSPYokeCGSetModel",
                              models, 2, models[model], &model, NULL));
  PetscCall(ReadFiles(ksp, PetscOptionsObject, &solver->balancer.files));
  PetscCall(read_view_options(ksp, PetscOptionsObject));
  PetscOptionsHeadEnd();
  PetscCall(KSPYokeCGSetModel(ksp, (KSPYokeCGModel)model));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetSetUp(KSP ksp, KSP_YokeCG **cg)
{
  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, cg));
  PetscCheck(*cg && (*cg)->solver.system.layout, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONGSTATE,
             "The KSP must be a yokecg that has been set up");
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGGetSplit(KSP ksp, PetscReal *cpu_share, PetscInt64 *halo_bytes)
{
  double share[MAX_DEVICES];
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(GetSetUp(ksp, &cg));
  const System *s = &cg->solver.system;
  LayoutShares(s->layout, share);
  if (cpu_share) *cpu_share = share[s->team->device_count - 1];
  if (halo_bytes) *halo_bytes = s->device_mat ? s->device_mat->matrix.halo->ghosts * (int)sizeof(double) : 0;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGGetIterationTime(KSP ksp, PetscLogDouble *predicted, PetscLogDouble *measured)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(GetSetUp(ksp, &cg));
  if (predicted) *predicted = cg->solver.balancer.predicted;
  if (measured) *measured = cg->solver.balancer.measured;
  PetscFunctionReturn(0);
}
