/* KSPYOKECG's options, and its calls in yoke.h. */
#include "yokecg.h"

#define SHARE_RANGE "-ksp_yokecg_cpu_share takes auto or a fraction from 0 to 1, not "

PetscErrorCode KSPYokeCGSetCPUShare(KSP ksp, PetscReal share)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  PetscCheck(share == PETSC_DECIDE || (share >= 0 && share <= 1), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%g", share);
  if (cg) cg->balancer.asked.cpu_share = share;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGSetModel(KSP ksp, KSPYokeCGModel model)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  PetscCheck((unsigned)model <= KSP_YOKECG_MODEL_CLASSIC, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The model must be barriers or classic");
  if (cg) cg->balancer.asked.model = model == KSP_YOKECG_MODEL_CLASSIC ? MODEL_CLASSIC : MODEL_BARRIERS;
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadShare(KSP ksp, const char text[])
{
  PetscBool is_auto;
  char *rest;
  const double share = strtod(text, &rest);

  PetscFunctionBegin;
  PetscCall(PetscStrcasecmp(text, "auto", &is_auto));
  PetscCheck(is_auto || (rest != text && !*rest && share >= 0), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%s", text);
  PetscCall(KSPYokeCGSetCPUShare(ksp, is_auto ? PETSC_DECIDE : share));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPSetFromOptions_YokeCG(KSP ksp, OptionItems PetscOptionsObject)
{
  static const char *const models[] = {"barriers", "classic"};
  const Wish *asked = &((KSP_YokeCG *)ksp->data)->balancer.asked;
  PetscInt model = asked->model == MODEL_CLASSIC ? KSP_YOKECG_MODEL_CLASSIC : KSP_YOKECG_MODEL_BARRIERS;
  PetscBool given = PETSC_FALSE;
  char share[64] = "auto";

  PetscFunctionBegin;
  if (asked->cpu_share >= 0) PetscCall(PetscSNPrintf(share, sizeof share, "%g", asked->cpu_share));
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's conjugate gradients");
  PetscCall(PetscOptionsString("-ksp_yokecg_cpu_share",
                               "The fraction of the rows that the CPU takes beside GPUs, or auto",
                               "KSPYokeCGSetCPUShare", share, share, sizeof share, &given));
  PetscCall(PetscOptionsEList("-ksp_yokecg_model", "The cost model that chooses the shares", "KSPYokeCGSetModel",
                              models, 2, models[model], &model, NULL));
  PetscOptionsHeadEnd();
  if (given) PetscCall(ReadShare(ksp, share));
  PetscCall(KSPYokeCGSetModel(ksp, (KSPYokeCGModel)model));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetSetUp(KSP ksp, KSP_YokeCG **cg)
{
  PetscFunctionBegin;
  PetscCall(KSPYokeCGGetData(ksp, cg));
  PetscCheck(*cg && (*cg)->system.layout, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONGSTATE,
             "The KSP must be a yokecg that has been set up");
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGGetSplit(KSP ksp, PetscReal *cpu_share, PetscInt64 *halo_bytes)
{
  double share[MOST_DEVICES];
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(GetSetUp(ksp, &cg));
  const System *s = &cg->system;
  LayoutShares(s->layout, share);
  if (cpu_share) *cpu_share = share[s->team->device_count - 1];
  if (halo_bytes) *halo_bytes = s->mirror ? s->mirror->matrix.halo->ghosts * DOUBLE : 0;
  PetscFunctionReturn(0);
}

PetscErrorCode KSPYokeCGGetIterationTime(KSP ksp, PetscLogDouble *predicted, PetscLogDouble *measured)
{
  KSP_YokeCG *cg;

  PetscFunctionBegin;
  PetscCall(GetSetUp(ksp, &cg));
  if (predicted) *predicted = cg->balancer.predicted;
  if (measured) *measured = cg->balancer.measured;
  PetscFunctionReturn(0);
}
