/* PCYOKEMG: PETSc's contract for a preconditioner, around the hierarchy. */
#include "interpolations.h"
#include "pc/amg/null_modes.h"
#include "sys/faults/protection.h"
#include "mat/import/split.h"
#include "data.h"

/* The rounding of a Galerkin product, relative to its terms: a safe bound, and a tight one. A mode below the second
   leaves no digit of an answer in double. */
#define SAFE_NOISE 1e-14
#define TIGHT_NOISE 1e-16

/* An interpolation in float is off by about 6e-8. Below the first level, that error has over a thousandth of a mode's
   energy. Below the second it leaves a residual as large as b, which only Yoke's own methods go on to reduce. */
#define FAINT_IN_ENERGY 1e-11
#define FAINT_IN_RESIDUAL 1e-8

static Method ChooseMethod(const MultigridOptions *options, int block, const Modes *modes)
{
  const int declared = (int)modes->count + (modes->has_constant ? 1 : 0);
  const bool is_system = block > 1 || declared;
  const bool aggregate = options->coarsening == PC_YOKEMG_COARSENING_AUTO
                             ? is_system
                             : options->coarsening == PC_YOKEMG_COARSENING_AGGREGATION;
  return (Method){.aggregate = aggregate,
                  .precision = options->precision == PC_YOKEMG_PRECISION_DOUBLE ? FP64 : FP32,
                  .threshold = options->threshold >= 0 ? options->threshold
                               : aggregate             ? 0.1
                                                       : 0.25,
                  .noise = SAFE_NOISE,
                  .lag = options->lag >= 0 ? options->lag : 0.08,
                  .degree = (int)PetscMax(options->degree, 0),
                  .most_levels = (int)options->most_levels,
                  .aggressive_levels = (int)options->aggressive_levels,
                  .last_rows = options->last_rows,
                  .shape = options->cycle == PC_YOKEMG_CYCLE_V   ? V_CYCLE
                           : options->cycle == PC_YOKEMG_CYCLE_W ? W_CYCLE
                                                                 : F_CYCLE,
                  .mode_count = !aggregate ? 0
                                : declared ? declared
                                           : block};
}

typedef struct {
  PC pc;
  Method method;
  Aids aids;
} Job;

static PetscErrorCode DropLevels(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&mg->arena));
  PetscCall(HierarchyReset(&mg->hierarchy));
  PetscCall(DeviceMatRelease(&mg->device_mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode Undo(void *job) { return DropLevels(((Job *)job)->pc->data); }

/* The adjoint of an unsymmetric cycle needs the levels' transposes. */
static PetscErrorCode SetUpHierarchy(void *context)
{
  const Job *job = context;
  PC_YokeMG *mg = job->pc->data;
  Hierarchy *h = &mg->hierarchy;
  Protection protection;

  PetscFunctionBegin;
  PetscCall(HierarchySetUp(h, mg->device_mat, &job->method, &job->aids, mg->options.reuse));
  PetscCall(ProtectionGet(mg->team->comm, &protection));
  if (!h->ready || protection.redundancy != YOKE_REDUNDANCY_CHECKSUM) PetscFunctionReturn(0);
  PetscCall(HierarchyFindAdjoints(h));
  if (h->adjoint.is_usable || h->has_transpose) PetscFunctionReturn(0);
  h->has_transpose = true;
  PetscCall(HierarchySetUp(h, mg->device_mat, &job->method, &job->aids, mg->options.reuse));
  if (h->ready) PetscCall(HierarchyFindAdjoints(h));
  PetscFunctionReturn(0);
}

static PetscErrorCode Attempt(void *job)
{
  PC pc = ((Job *)job)->pc;
  PC_YokeMG *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(HierarchyMakeRoom(&mg->hierarchy, mg->options.reuse));
  PetscCall(DeviceMatUpdateAndUse(mg->distribution, pc->pmat, &mg->device_mat, SetUpHierarchy, job));
  PetscFunctionReturn(0);
}

/* Some modes have so little energy that float cannot follow them, or that they look like rounding noise. Only the
   levels show that, and they are then built again. */
static PetscErrorCode Sharpen(PC_YokeMG *mg, Method *method, bool *has_changed)
{
  const Hierarchy *h = &mg->hierarchy;
  bool are_true = true;

  PetscFunctionBegin;
  *has_changed = false;
  if (!h->ready || h->kept == KEPT_COARSE_LEVELS) PetscFunctionReturn(0);
  if (method->noise > TIGHT_NOISE) PetscCall(NullModesAreTrue(h, &are_true));
  *has_changed = !are_true || (method->precision == FP32 && HierarchyHasFaintModes(h));
  if (!*has_changed) PetscFunctionReturn(0);
  if (!are_true) method->noise = TIGHT_NOISE;
  method->precision = FP64;
  mg->needs_double = true;
  PetscFunctionReturn(0);
}

/* On its own, the PC's time is that of the round trip to the host, which rows on the CPU would not shorten by much. */
static PetscErrorCode Build(PC pc, int block, MatNullSpace space)
{
  const SplitOptions alone = {.cpu_share = -1, .multigrid = true, .cpu_may_help = false};
  PC_YokeMG *mg = pc->data;
  Job job = {.pc = pc, .aids = {.giver = pc, .coarse_solver = mg->coarse_solver}};
  Modes *modes = &job.aids.modes;
  MatNullSpace null_space;
  bool fits = false;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->pmat, &null_space));
  job.aids.is_singular = null_space;
  if (space) PetscCall(MatNullSpaceGetVecs(space, &modes->has_constant, &modes->count, &modes->vectors));
  if (mg->options.hierarchy != PC_YOKEMG_HIERARCHY_ALGEBRAIC) job.aids.give = GiveInterpolations;
  job.method = ChooseMethod(&mg->options, block, modes);
  job.method.faint = mg->serves_yokes_ksp ? FAINT_IN_ENERGY : FAINT_IN_RESIDUAL;
  if (mg->needs_double) job.method.precision = FP64;
  PetscCall(TeamJoin(PetscObjectComm((PetscObject)pc), &mg->team));
  PetscCall(DistributionFits(mg->distribution, mg->team, pc->pmat, &fits));
  if (!fits) PetscCall(DropLevels(mg));
  if (!fits) PetscCall(DistributionChoose(mg->team, pc->pmat, &alone, &mg->distribution));
  for (bool must_build = true; must_build;) {
    PetscCall(DistributionTry(pc->pmat, &mg->distribution, Attempt, Undo, &job));
    PetscCall(Sharpen(mg, &job.method, &must_build));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TryToSetUp(PC pc)
{
  MatNullSpace space;
  int block;

  PetscFunctionBegin;
  PetscCall(PCCheckEntries(pc));
  PetscCall(MatNodeSize(pc->pmat, &block));
  PetscCall(FindModes(pc->pmat, &((PC_YokeMG *)pc->data)->coordinates, &space));
  const PetscErrorCode error = Build(pc, block, space);
  PetscCall(MatNullSpaceDestroy(&space));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode PCSetUp_YokeMG(PC pc)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;

  PetscFunctionBegin;
  PetscCall(ArenaClose(&mg->arena));
  const PetscErrorCode error = TryToSetUp(pc);
  if (error) { /* or PETSc would take the old hierarchy for the new matrix's */
    pc->setupcalled = 0;
    PetscCall(HierarchyReset(h));
  }
  PetscCall(error);
  mg->set_ups++;
  mg->kept_coarsening += h->kept >= KEPT_COARSENING, mg->kept_levels += h->kept == KEPT_COARSE_LEVELS;
  PetscCall(PCReportSetUp(pc, h->failure, h->message));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGNoticeChanges(PC pc, bool *is_outdated)
{
  const PC_YokeMG *mg = pc->data;
  bool is_current = false;

  PetscFunctionBegin;
  *is_outdated = false;
  if (pc->reusepreconditioner) PetscFunctionReturn(0);
  if (mg->device_mat && mg->hierarchy.version == mg->device_mat->version)
    PetscCall(DeviceMatSeemsCurrent(mg->device_mat, pc->pmat, &is_current));
  *is_outdated = !is_current;
  if (*is_outdated) pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGWiden(PC pc)
{
  const PetscErrorCode error = HierarchyWiden(&((PC_YokeMG *)pc->data)->hierarchy);
  if (error) pc->setupcalled = 0;
  return error;
}

PetscErrorCode PCYokeMGDistrust(PC pc)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (!mg) PetscFunctionReturn(0);
  DeviceMatInvalidate(mg->device_mat);
  PetscCall(DropLevels(mg));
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

static PetscErrorCode ViewWarnings(const PC_YokeMG *mg, PetscViewer viewer)
{
  const KSPNormType norm = mg->solve.norm;
  double span = 1;

  PetscFunctionBegin;
  if (mg->hierarchy.method.precision == FP64 && mg->options.precision == PC_YOKEMG_PRECISION_SINGLE)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  precision raised to double, as single is too coarse for this matrix\n"));
  if (!mg->serves_yokes_ksp && (norm == KSP_NORM_UNPRECONDITIONED || norm == KSP_NORM_NATURAL))
    PetscCall(HierarchySpanOfRows(&mg->hierarchy, &span));
  if (span > 1e6)
    PetscCall(
        PetscViewerASCIIPrintf(viewer,
                               "  warning: some rows are %.0e times as large as others, as penalty rows are. This "
                               "norm hides errors in the small ones; use -ksp_norm_type preconditioned\n",
                               span));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCView_YokeMG(PC pc, PetscViewer viewer)
{
  const PC_YokeMG *mg = pc->data;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !mg->team) PetscFunctionReturn(0);
  PetscCall(TeamView(mg->team, viewer));
  if (mg->hierarchy.ready) PetscCall(HierarchyView(&mg->hierarchy, viewer));
  if (mg->hierarchy.ready) PetscCall(ViewWarnings(mg, viewer));
  if (mg->hierarchy.failure) PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: %s\n", mg->hierarchy.message));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  set-ups: %d, of which %d kept the coarsening\n", mg->set_ups,
                                   mg->kept_coarsening));
  if (mg->kept_levels)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  set-ups that kept the coarse levels: %d\n", mg->kept_levels));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (mg->coarse_solver) PetscCall(KSPView(mg->coarse_solver, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCReset_YokeMG(PC pc)
{
  PC_YokeMG *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(DropLevels(mg));
  PetscCall(DistributionHold(NULL, &mg->distribution));
  PetscCall(TeamRelease(&mg->team));
  PetscCall(PetscFree(mg->coordinates.position));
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
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(0);
}

PetscErrorCode PCCreate_YokeMG(PC pc)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PetscNew(&mg));
  mg->options = (MultigridOptions){.threshold = PETSC_DECIDE,
                                   .lag = PETSC_DECIDE,
                                   .degree = PETSC_DECIDE,
                                   .aggressive_levels = PETSC_DECIDE,
                                   .most_levels = MAX_LEVELS,
                                   .last_rows = USUAL_LAST_ROWS,
                                   .reuse = PETSC_TRUE};
  pc->data = mg;
  pc->ops->setup = PCSetUp_YokeMG;
  pc->ops->apply = PCApply_YokeMG;
  pc->ops->applytranspose = PCApplyTranspose_YokeMG;
  pc->ops->presolve = PCPreSolve_YokeMG;
  pc->ops->postsolve = PCPostSolve_YokeMG;
  pc->ops->setfromoptions = PCSetFromOptions_YokeMG;
  pc->ops->view = PCView_YokeMG;
  pc->ops->reset = PCReset_YokeMG;
  pc->ops->destroy = PCDestroy_YokeMG;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", PCSetCoordinates_YokeMG));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetData(PC pc, PC_YokeMG **mg)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  *mg = pc->ops->setup == PCSetUp_YokeMG ? pc->data : NULL;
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
  PetscCall(DropLevels(mg));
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
