/* PCYOKEMG: PETSc's contract for a preconditioner, around the hierarchy. */
#include "yokemg.h"
#include "data.h"
#include "pc/amg/cycle.h"

PetscErrorCode PCYokeMGDropLevels(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&mg->arena));
  PetscCall(HierarchyReset(&mg->hierarchy));
  PetscCall(GivenReset(&mg->given));
  PetscCall(AmsReset(&mg->ams));
  PetscCall(DeviceMatRelease(&mg->device_mat));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGLeaveTeam(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(PCYokeMGDropLevels(mg));
  PetscCall(DistributionHold(NULL, &mg->distribution));
  PetscCall(TeamRelease(&mg->team));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGNoticeChanges(PC pc, bool *is_outdated)
{
  const PC_YokeMG *mg = pc->data;
  bool is_current = false;

  PetscFunctionBegin;
  *is_outdated = false;
  if (pc->reusepreconditioner) PetscFunctionReturn(0);
  if (mg->device_mat && mg->version == mg->device_mat->version)
    PetscCall(DeviceMatSeemsCurrent(mg->device_mat, pc->pmat, &is_current));
  *is_outdated = !is_current;
  if (*is_outdated) pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetCycle(PC pc, Precision precision, bool transpose, ScaledOp *cycle)
{
  PC_YokeMG *mg = pc->data;
  const LinOp plain = LinOpFromCycle(&mg->hierarchy, transpose);
  const PetscErrorCode error = HierarchyCreateVectors(&mg->hierarchy, precision);
  if (error) pc->setupcalled = 0;
  *cycle =
      ScaledCycle(&mg->hierarchy, transpose ? plain : LinOpFromAbft(&mg->checked_cycle, plain), precision, transpose);
  return error;
}

bool PCYokeMGGetFinestMatrix(PC pc, int64_t version, Precision precision, LinOp *a)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  if (mg->version != version || h->finest.direct || h->finest.a->has_halves || h->drops_dirichlet_columns ||
      h->options.precision != precision)
    return false;
  *a = LinOpFromAbft(&mg->checked_product, LinOpFromSell(h->finest.a));
  return true;
}

bool PCYokeMGAudit(PC pc, Audit audit)
{
  PC_YokeMG *mg = PCIsYokeMG(pc) ? pc->data : NULL;
  return !mg || !mg->hierarchy.ready ||
         ChecksumAudit(mg->team, HierarchyArrays, &mg->hierarchy, &mg->hierarchy.checksum, audit);
}

PetscErrorCode PCYokeMGInvalidate(PC pc)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (!mg) PetscFunctionReturn(0);
  DeviceMatInvalidate(mg->device_mat);
  PetscCall(PCYokeMGDropLevels(mg));
  pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode PCSetCoordinates_YokeMG(PC pc, PetscInt dimension, PetscInt points, PetscReal position[])
{
  Coordinates *c = &((PC_YokeMG *)pc->data)->coordinates;

  PetscFunctionBegin;
  PetscCall(PetscFree(c->position));
  *c = (Coordinates){.dimension = dimension, .points = position ? points : 0};
  PetscCall(PetscMalloc1((size_t)dimension * c->points, &c->position));
  if (position) PetscCall(PetscArraycpy(c->position, position, (size_t)dimension * c->points));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCReset_YokeMG(PC pc)
{
  PC_YokeMG *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(PCYokeMGLeaveTeam(mg));
  PetscCall(PetscFree(mg->coordinates.position));
  PetscCall(EffortReset(&mg->effort));
  PetscCall(PCYokeMGForgetEdges(mg));
  if (mg->coarse_solver) PetscCall(KSPReset(mg->coarse_solver));
  *mg = (PC_YokeMG){.options = mg->options, .coarse_solver = mg->coarse_solver};
  PetscFunctionReturn(0);
}

static PetscErrorCode PCDestroy_YokeMG(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_YokeMG(pc));
  PetscCall(KSPDestroy(&((PC_YokeMG *)pc->data)->coarse_solver));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
  PetscCall(PCYokeMGComposeEdgeCalls(pc, false));
  PetscCall(PCYokeMGComposeHypreCalls(pc, false));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(0);
}

PetscErrorCode PCCreate_YokeMG(PC pc)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mg));
  mg->options = (MultigridOptions){.threshold = PETSC_DECIDE,
                                   .precision = PC_YOKEMG_PRECISION_AUTO,
                                   .lag = PETSC_DECIDE,
                                   .degree = PETSC_DECIDE,
                                   .aggressive_levels = PETSC_DECIDE,
                                   .energy_steps = PETSC_DECIDE,
                                   .dense_rows = PETSC_DECIDE,
                                   .found_modes = PETSC_DECIDE,
                                   .max_levels = MAX_LEVELS,
                                   .coarse_rows = USUAL_COARSE_ROWS,
                                   .reuse = PETSC_TRUE,
                                   .reuse_interpolation = PETSC_TRUE};
  pc->data = mg;
  pc->ops->setup = PCSetUp_YokeMG;
  pc->ops->apply = PCApply_YokeMG;
  pc->ops->matapply = PCMatApply_YokeMG;
  pc->ops->applytranspose = PCApplyTranspose_YokeMG;
  pc->ops->presolve = PCPreSolve_YokeMG;
  pc->ops->postsolve = PCPostSolve_YokeMG;
  pc->ops->setfromoptions = PCSetFromOptions_YokeMG;
  pc->ops->view = PCView_YokeMG;
  pc->ops->reset = PCReset_YokeMG;
  pc->ops->destroy = PCDestroy_YokeMG;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", PCSetCoordinates_YokeMG));
  PetscCall(PCYokeMGComposeEdgeCalls(pc, true));
  PetscFunctionReturn(0);
}

bool PCIsYokeMG(PC pc) { return pc && pc->ops->setup == PCSetUp_YokeMG; }

PetscErrorCode PCYokeMGGetData(PC pc, PC_YokeMG **mg)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  *mg = PCIsYokeMG(pc) ? pc->data : NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetHierarchy(PC pc, const Hierarchy **hierarchy)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  *hierarchy = mg && mg->hierarchy.ready ? &mg->hierarchy : NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetDistribution(PC pc, RowDistribution *distribution)
{
  PC_YokeMG *mg;
  bool equal = false;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) mg->serves_yokes_ksp = distribution != NULL;
  if (!mg || mg->distribution == distribution) PetscFunctionReturn(0);
  if (distribution && mg->distribution && mg->team == distribution->team)
    PetscCall(DistributionsEqual(distribution, mg->distribution, &equal));
  if (equal) {
    mg->distribution->split = distribution->split;
    PetscFunctionReturn(0);
  }
  PetscCall(PCYokeMGDropLevels(mg));
  PetscCall(DistributionHold(distribution, &mg->distribution));
  if (distribution) PetscCall(TeamHold(distribution->team, &mg->team));
  pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetDistribution(PC pc, RowDistribution **distribution)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  *distribution = mg ? mg->distribution : NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetLevelLog(PC pc, LevelLog *log)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) mg->level_log = log;
  PetscFunctionReturn(0);
}
