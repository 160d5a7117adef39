/* PCSetUp(): from the Mat, what the program has attached to it and the options, to a hierarchy. */
#include "data.h"
#include "interpolations.h"
#include "mat/import/placement.h"
#include "mat/import/split.h"
#include "pc/amg/cycle.h"
#include "pc/amg/half.h"
#include "pc/amg/null_modes.h"
#include "sys/faults/protection.h"

/* The rounding of a Galerkin product, relative to its terms: a safe bound, and a tight one. A mode below the second
   leaves no digit of an answer in double. */
#define SAFE_NOISE 1e-14
#define TIGHT_NOISE 1e-16

/* An interpolation in float is off by about 6e-8. Below the first level, that error has over a thousandth of a mode's
   energy. Below the second it leaves a residual as large as b, which only Yoke's own methods go on to reduce. */
#define FAINT_IN_ENERGY 1e-11
#define FAINT_IN_RESIDUAL 1e-8

/* Of the terms of an algorithm-based check. A hundred roundings in float stay well below it. */
#define ABFT_TOLERANCE 2e-5

typedef struct {
  PC pc;
  AmgOptions options;
  MatNullSpace modes; /* the program's, or the constants in functions that are not in nodes; may be NULL */
  bool is_system;
} Job;

static const SmootherType *ChooseSmoother(const MultigridOptions *o, bool is_strong)
{
  return o->smoother ? o->smoother : SmootherTypeNamed(is_strong ? "fsai" : "jacobi");
}

/* Modes are a sign of a solid, or of functions that are not in nodes. Both need aggregation. */
static AdvectionPolicy ChooseAdvection(const Job *job, bool is_low)
{
  const PC_YokeMG *mg = job->pc->data;
  const MultigridOptions *o = &mg->options;
  if (mg->ams.gradient || o->hierarchy != PC_YOKEMG_HIERARCHY_ALGEBRAIC) return NEVER_ADVECTIVE;
  if (o->coarsening == PC_YOKEMG_COARSENING_ADVECTIVE) return ALWAYS_ADVECTIVE;
  if (o->coarsening != PC_YOKEMG_COARSENING_AUTO || job->modes) return NEVER_ADVECTIVE;
  return is_low ? ADVECTIVE_IF_NEEDED : ADVECTIVE_IF_UNSYMMETRIC;
}

/* Jacobi's steps are cheaper than SPAI's, but fail where diffusion is gone. Only Yoke's GMRES notices if that is so in
   a part of the domain. */
static double ChooseMostSkew(const PC_YokeMG *mg)
{
  if (mg->options.smoother) return INFINITY;
  return mg->serves_yokes_ksp || mg->options.effort == PC_YOKEMG_EFFORT_LOW ? 0.9 : 0;
}

static AmgOptions ChooseOptions(const Job *job)
{
  static const CycleShape shapes[] = {
      [PC_YOKEMG_CYCLE_V] = V_CYCLE, [PC_YOKEMG_CYCLE_W] = W_CYCLE, [PC_YOKEMG_CYCLE_F] = F_CYCLE};
  const PC_YokeMG *mg = job->pc->data;
  const MultigridOptions *o = &mg->options;
  const PCYokeMGEffort effort = PCYokeMGPresentEffort(job->pc);
  const bool is_high = effort == PC_YOKEMG_EFFORT_HIGH, is_low = effort == PC_YOKEMG_EFFORT_LOW;
  const bool aggregates = o->coarsening == PC_YOKEMG_COARSENING_AUTO
                              ? job->is_system || mg->effort.found_count
                              : o->coarsening == PC_YOKEMG_COARSENING_AGGREGATION;
  const bool is_own = o->hierarchy == PC_YOKEMG_HIERARCHY_ALGEBRAIC;
  const CoarsenerType *coarsener = aggregates ? &aggregation_coarsener : &classical_coarsener;
  const int aggressive_levels = aggregates ? (is_high ? 1 : -1) : (is_low ? -1 : 0);
  return (AmgOptions){.coarsener = coarsener,
                      .advection = ChooseAdvection(job, is_low),
                      .most_skew = ChooseMostSkew(mg),
                      .smoother = ChooseSmoother(o, !is_low),
                      .coarse_smoother = ChooseSmoother(o, !is_low || (aggregates && is_own)),
                      .may_smooth_nodes = !o->smoother,
                      .precision = mg->needs_double || o->precision == PC_YOKEMG_PRECISION_DOUBLE ? FP64 : FP32,
                      .threshold = o->threshold >= 0 ? o->threshold : coarsener->threshold,
                      .may_raise_threshold = (o->threshold < 0),
                      .energy_steps = (int)(o->energy_steps > 0 ? o->energy_steps
                                            : is_high           ? MANY_ENERGY_STEPS
                                                                : 0),
                      .rounding = {SAFE_NOISE, mg->serves_yokes_ksp ? FAINT_IN_ENERGY : FAINT_IN_RESIDUAL},
                      .lag = o->lag >= 0 ? o->lag : 0.08,
                      .reuses_interpolation = o->reuse_interpolation,
                      .degree = (int)PetscMax(o->degree, 0),
                      .max_levels = (int)o->max_levels,
                      .aggressive_levels = o->aggressive_levels >= 0 ? (int)o->aggressive_levels : aggressive_levels,
                      .coarse_rows = o->coarse_rows,
                      .dense_rows = o->dense_rows,
                      .dense_work = !is_own       ? 0
                                    : !aggregates ? 4
                                    : is_high     ? 400
                                                  : 40,
                      .shape = shapes[o->cycle]};
}

/* The known modes, or with none a constant in each component; and then those that were found. */
static PetscErrorCode UploadModes(PC_YokeMG *mg, MatNullSpace space, DVec *modes)
{
  const Layout *layout = mg->distribution->layout;
  const int known = mg->effort.known_count, found = PetscMin(mg->effort.found_count, MAX_BLOCK - known);
  const Vec *vectors = NULL;
  PetscInt count = 0;

  PetscFunctionBegin;
  if (!space && !found) PetscFunctionReturn(0);
  if (space) PetscCall(MatNullSpaceGetVecs(space, NULL, &count, &vectors));
  *modes = VectorCreateColumns(mg->arena, layout, NULL, FP64, known + found);
  if (!space) SetComponentModes(modes);
  for (int m = space ? 0 : known; m < modes->columns; m++) {
    const DVec mode = VectorColumn(modes, m);
    if (m >= known) PetscCall(ImportVec(mg->distribution, mg->effort.found[m - known], mode.data));
    else if (vectors && m < count) PetscCall(ImportVec(mg->distribution, vectors[m], mode.data));
    else PetscCall(VectorSet(&mode, 1));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CountKnownModes(const Job *job)
{
  PC_YokeMG *mg = job->pc->data;
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = job->is_system || mg->effort.found_count ? mg->distribution->layout->block : 1;

  PetscFunctionBegin;
  if (job->modes) PetscCall(MatNullSpaceGetVecs(job->modes, &has_constant, &count, NULL));
  mg->effort.known_count = has_constant ? (int)count + 1 : (int)count;
  PetscFunctionReturn(0);
}

static PetscErrorCode DropCsr(void *pc, const SellMatrix **exact)
{
  DeviceMat *device_mat = ((PC_YokeMG *)((PC)pc)->data)->device_mat;
  *exact = &device_mat->exact;
  return DeviceMatDropCsr(device_mat);
}

/* Whoever makes the interpolations may multiply with the Mat, which would drop its CSR form. */
static PetscErrorCode Prescribe(void *pc, Coarsener *coarsener)
{
  PC_YokeMG *mg = ((PC)pc)->data;

  PetscFunctionBegin;
  PetscCall(GivenReset(&mg->given));
  *coarsener = (Coarsener){.type = &given_coarsener, .data = &mg->given};
  mg->given.finest = mg->distribution;
  mg->device_mat->keeps_csr = true;
  const PetscErrorCode error = FindInterpolations(pc, &mg->given.count, mg->given.interpolation);
  mg->device_mat->keeps_csr = false;
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode ListDirichletRows(PC_YokeMG *mg, Arena *work)
{
  Hierarchy *h = &mg->hierarchy;
  DirichletRows *list = &mg->dirichlet;
  double *inverse;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, mg->distribution->rows, &inverse));
  PetscCall(ExportArray(mg->distribution, h->dirichlet.data, false, inverse));
  PartArraysFree(h->scales, &h->dirichlet.data);
  for (int i = 0; i < mg->distribution->rows; i++)
    if (inverse[i] != 0) count++;
  PetscCall(HOST_ARRAY(h->scales, count, &list->row));
  PetscCall(HOST_ARRAY(h->scales, count, &list->inverse));
  list->count = 0;
  for (int i = 0; i < mg->distribution->rows; i++) {
    if (inverse[i] == 0) continue;
    list->row[list->count] = i;
    list->inverse[list->count++] = inverse[i];
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode NameFailedRow(PC_YokeMG *mg)
{
  Hierarchy *h = &mg->hierarchy;
  char predicate[sizeof h->message];
  int64_t row = 0;

  PetscFunctionBegin;
  PetscCall(FindLeastEntry(mg, &h->failed_rows, &row));
  PetscCall(PetscStrncpy(predicate, h->message, sizeof predicate));
  PetscCall(PetscSNPrintf(h->message, sizeof h->message, "row %" PetscInt64_FMT " %s", row, predicate));
  PetscFunctionReturn(0);
}

/* The options hold for the spaces' hierarchies. */
static void UseAuxiliarySpaces(PC_YokeMG *mg, AmgInputs *inputs, AmgOptions *options)
{
  mg->ams.rows = mg->distribution;
  mg->ams.options = *options;
  mg->ams.precision = mg->serves_yokes_ksp ? FP32 : FP64;
  for (int k = 0; k < MAX_SPACES; k++) mg->ams.space[k].hierarchy.has_transpose = mg->hierarchy.has_transpose;
  UseAms(&mg->ams, inputs, options);
}

static PetscErrorCode BuildHierarchy(const Job *job)
{
  PC pc = job->pc;
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  const Split *split = &mg->distribution->split;
  AmgOptions options = job->options;
  MatNullSpace null_space;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->pmat, &null_space));
  PetscCall(DeviceMatRestoreCsr(mg->device_mat));
  AmgInputs inputs = {.a = mg->device_mat->matrix,
                      .pattern = mg->device_mat->pattern,
                      .drop_csr = DropCsr,
                      .prescribe = mg->options.hierarchy == PC_YOKEMG_HIERARCHY_ALGEBRAIC ? NULL : Prescribe,
                      .context = pc,
                      .coarse_solver = mg->coarse_solver,
                      .is_singular = null_space != NULL,
                      .is_timed = split->modelled,
                      .model = split->options.model,
                      .log = mg->level_log};
  PetscCall(ArenaCreate(mg->team, &mg->arena));
  if (job->options.coarsener->uses_modes) PetscCall(UploadModes(mg, job->modes, &inputs.modes));
  if (mg->ams.gradient) UseAuxiliarySpaces(mg, &inputs, &options);
  else PetscCall(UploadPositions(mg->arena, pc->pmat, &mg->coordinates, mg->distribution, &inputs.positions));
  mg->version = mg->device_mat->version;
  mg->checked_cycle.is_usable = mg->checked_product.is_usable = false;
  PetscCall(HierarchySetUp(h, &inputs, &options, mg->options.reuse && !mg->ams.gradient));
  if (h->failed_rows.layout) PetscCall(NameFailedRow(mg));
  if (h->ready && h->dirichlet.layout) PetscCall(ListDirichletRows(mg, mg->arena));
  PetscCall(ArenaClose(&mg->arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpChecks(PC_YokeMG *mg)
{
  Hierarchy *h = &mg->hierarchy;
  const Precision precision = h->options.precision;
  const int t = h->has_transpose;
  const LinOp cycle[] = {LinOpFromCycle(h, false), LinOpFromCycle(h, t)};

  PetscFunctionBegin;
  PetscCall(
      AbftSetUp(h->scales, &cycle[0], &cycle[1], h->finest.layout, precision, ABFT_TOLERANCE, &mg->checked_cycle));
  if (h->finest.direct) PetscFunctionReturn(0);
  const LinOp a[] = {LinOpFromSell(&h->finest.a[0]), LinOpFromSell(&h->finest.a[t])};
  PetscCall(AbftSetUp(h->scales, &a[0], &a[1], h->finest.layout, precision, ABFT_TOLERANCE, &mg->checked_product));
  PetscFunctionReturn(0);
}

/* The check of an unsymmetric cycle needs the levels' transposes. */
static PetscErrorCode BuildWithChecks(void *context)
{
  const Job *job = context;
  PC_YokeMG *mg = job->pc->data;
  Hierarchy *h = &mg->hierarchy;
  Protection protection;

  PetscFunctionBegin;
  PetscCall(BuildHierarchy(job));
  PetscCall(ProtectionGet(mg->team->comm, &protection));
  if (!h->ready || protection.redundancy != YOKE_REDUNDANCY_CHECKSUM) PetscFunctionReturn(0);
  PetscCall(SetUpChecks(mg));
  if (mg->checked_cycle.is_usable || h->has_transpose) PetscFunctionReturn(0);
  h->has_transpose = true;
  PetscCall(BuildWithChecks(context));
  PetscFunctionReturn(0);
}

static PetscErrorCode Attempt(void *job)
{
  PC pc = ((Job *)job)->pc;
  PC_YokeMG *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(HierarchyMakeRoom(&mg->hierarchy, mg->options.reuse));
  PetscCall(DeviceMatUpdateAndUse(mg->distribution, pc->pmat, &mg->device_mat, BuildWithChecks, job));
  PetscFunctionReturn(0);
}

static PetscErrorCode Undo(void *job) { return PCYokeMGDropLevels(((Job *)job)->pc->data); }

/* Some modes have so little energy that float cannot follow them, or that they look like rounding noise. Only the
   levels show that, and they are then built again. */
static PetscErrorCode Sharpen(PC_YokeMG *mg, AmgOptions *options, bool *has_changed)
{
  const Hierarchy *h = &mg->hierarchy;
  bool are_true = true;

  PetscFunctionBegin;
  *has_changed = false;
  if (!h->ready || h->kept == KEPT_COARSE_LEVELS) PetscFunctionReturn(0);
  if (options->rounding.noise > TIGHT_NOISE) PetscCall(NullModesAreTrue(h, &are_true));
  *has_changed = !are_true || (options->precision == FP32 && HierarchyHasFaintModes(h));
  if (!*has_changed) PetscFunctionReturn(0);
  if (!are_true) options->rounding.noise = TIGHT_NOISE;
  options->precision = FP64;
  mg->needs_double = true;
  PetscFunctionReturn(0);
}

/* Under PETSc's methods the transfers take most of the time. The checks of -yoke_redundancy checksum have been made for
   the levels as they are. */
static PetscErrorCode Halve(PC_YokeMG *mg)
{
  const bool is_forced = mg->options.precision == PC_YOKEMG_PRECISION_HALF;
  const bool is_wanted = is_forced || (mg->options.precision == PC_YOKEMG_PRECISION_AUTO && mg->serves_yokes_ksp);
  const bool is_checked = mg->checked_cycle.is_usable || mg->checked_product.is_usable;
  return is_wanted && !is_checked && !PCYokeMGMayLackModes(mg) ? HierarchyHalve(&mg->hierarchy, is_forced) : 0;
}

static PetscErrorCode LeaveTeam(void *mg) { return PCYokeMGLeaveTeam(mg); }

/* On its own, the PC's time is that of the round trip to the host, which rows on the CPU would not shorten by much. */
static PetscErrorCode Build(Job *job)
{
  const SplitOptions alone = {.cpu_share = -1, .multigrid = true, .cpu_may_help = false};
  PC pc = job->pc;
  PC_YokeMG *mg = pc->data;
  bool fits = false, has_found = false;
  int block;

  PetscFunctionBegin;
  PetscCall(PCCheckEntries(pc));
  PetscCall(MatNodeSize(pc->pmat, &block));
  PetscCall(TeamJoinFor(pc->pmat, true, mg->serves_yokes_ksp ? NULL : LeaveTeam, mg, &mg->team));
  PetscCall(DistributionFits(mg->distribution, mg->team, pc->pmat, &fits));
  if (!fits) PetscCall(PCYokeMGDropLevels(mg));
  if (!fits) PetscCall(DistributionChoose(mg->team, pc->pmat, &alone, &mg->distribution));
  if (mg->ams.gradient || mg->ams.curl) {
    mg->functions = (Functions){.count = 0};
    PetscCall(PCYokeMGPrepareEdges(pc));
  } else {
    PetscCall(MatFindFunctions(pc->pmat, &mg->functions));
    PetscCall(FindModes(pc->pmat, &mg->coordinates, mg->functions, mg->distribution->layout->block, &job->modes));
    job->is_system = job->modes || mg->functions.count > 1 || (block > 1 && mg->functions.count != 1);
  }
  /* An effort that a solve has raised finds its modes with the last hierarchy, and a forced one with the first. */
  if (mg->effort.raised_to == PC_YOKEMG_EFFORT_HIGH) PetscCall(PCYokeMGFindModes(pc, &has_found));
  do {
    PetscCall(CountKnownModes(job));
    job->options = ChooseOptions(job);
    for (bool must_build = true; must_build;) {
      PetscCall(DistributionTry(pc->pmat, &mg->distribution, Attempt, Undo, job));
      PetscCall(Sharpen(mg, &job->options, &must_build));
    }
    PetscCall(PCYokeMGFindModes(pc, &has_found));
  } while (has_found);
  PetscCall(Halve(mg));
  PetscFunctionReturn(0);
}

PetscErrorCode PCSetUp_YokeMG(PC pc)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  Job job = {.pc = pc};

  PetscFunctionBegin;
  PetscCall(ArenaClose(&mg->arena));
  const PetscErrorCode error = Build(&job);
  PetscCall(MatNullSpaceDestroy(&job.modes));
  if (error) { /* or PETSc would take the old hierarchy for the new matrix's */
    pc->setupcalled = 0;
    PetscCall(HierarchyReset(h));
  }
  PetscCall(error);
  mg->set_ups++;
  if (h->kept >= KEPT_COARSENING) mg->kept_coarsening++;
  if (h->kept == KEPT_INTERPOLATION) mg->kept_interpolation++;
  if (h->kept == KEPT_COARSE_LEVELS) mg->kept_levels++;
  PetscCall(PCReportSetUp(pc, h->failure, h->message));
  PetscFunctionReturn(0);
}
