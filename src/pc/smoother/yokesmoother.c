/* PCYOKESMOOTHER: PETSc's contract for a preconditioner, its options and its calls, around a Smoother. */
#include "yokesmoother.h"
#include "pc/contract.h"
#include "smoother.h"
#include "mat/import/device_mat.h"
#include "sys/options.h"
#include "mat/import/placement.h"
#include "mat/import/split.h"
#include "sys/faults/detector.h"

static const char *const types[] = {"jacobi", "chebyshev", "gauss_seidel"};

typedef struct {
  PCYokeSmootherType type;
  PetscInt sweeps; /* or PETSC_DECIDE */
  PetscBool block;
  Team *team;
  RowDistribution *distribution;
  DeviceMat *device_mat;
  int64_t version; /* the DeviceMat's, at the set-up */
  bool has_transpose;
  Arena *arena;
  Smoother smoother;
  int rows_together;
  SellMatrix a[2];
  DVec b, work[SWEEP_VECTORS];
  Checksum checksum;
} PC_YokeSmoother;

static void CreateVectors(PC_YokeSmoother *data)
{
  const Layout *layout = data->distribution->layout;
  int width[MAX_PARTS] = {0};
  FOR_PARTS (data->team, p) width[p] = PetscMax(data->a[0].halo->width[p], data->a[data->has_transpose].halo->width[p]);
  data->b = VectorCreate(data->arena, layout, NULL, FP64);
  for (int k = 0; k < (data->smoother.type->relax ? SWEEP_VECTORS : 1); k++)
    data->work[k] = VectorCreate(data->arena, layout, width, FP64);
}

static PetscErrorCode SetUpSmoother(void *context)
{
  PC_YokeSmoother *data = context;
  const CsrMatrix *a = &data->device_mat->matrix;
  const bool is_chebyshev = data->type == PC_YOKESMOOTHER_CHEBYSHEV;
  const int usual_sweeps = is_chebyshev ? 2 : 1;
  CsrMatrix transposed;
  Halo *halo = NULL;
  Arena *work;

  PetscFunctionBegin;
  data->smoother = (Smoother){
      .type = SmootherTypeNamed(data->type == PC_YOKESMOOTHER_GAUSS_SEIDEL ? "gauss_seidel" : "block_jacobi"),
      .a = data->a,
      .degree = data->sweeps > 0 ? (int)data->sweeps : usual_sweeps,
      .uses_chebyshev = is_chebyshev,
      .damping = 1,
      .radius = 1};
  data->rows_together = data->block ? a->rows->block : 1;
  data->version = data->device_mat->version;
  data->checksum.is_taken = false;
  data->a[1].halo = NULL;
  PetscCall(DeviceMatRestoreCsr(data->device_mat));
  PetscCall(ArenaCreate(data->team, &data->arena));
  PetscCall(ArenaOpen(data->arena, &work));
  if (data->has_transpose) {
    PetscCall(CsrTranspose(work, a, &transposed));
    PetscCall(CsrUseHalo(data->arena, &halo, &transposed));
    SellStore(data->arena, data->arena, &transposed, NULL, FP64, &data->a[1]);
  }
  const SmootherSetup setup = {.arena = data->arena,
                               .a = a,
                               .transposed = data->has_transpose ? &transposed : NULL,
                               .block = data->rows_together};
  PetscCall(data->smoother.type->setup(&data->smoother, &setup));
  PetscCall(ArenaClose(&work));
  PetscCall(DeviceMatDropCsr(data->device_mat));
  data->a[0] = data->device_mat->exact;
  CreateVectors(data);
  PetscCall(TeamCheck(data->team));
  PetscFunctionReturn(0);
}

static PetscErrorCode Attempt(void *context)
{
  PC pc = context;
  PC_YokeSmoother *data = pc->data;

  PetscFunctionBegin;
  PetscCall(ArenaClose(&data->arena));
  PetscCall(DeviceMatUpdateAndUse(data->distribution, pc->pmat, &data->device_mat, SetUpSmoother, data));
  PetscFunctionReturn(0);
}

static PetscErrorCode Undo(void *pc)
{
  PC_YokeSmoother *data = ((PC)pc)->data;

  PetscFunctionBegin;
  PetscCall(ArenaClose(&data->arena));
  PetscCall(DeviceMatRelease(&data->device_mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode TryToSetUp(PC pc)
{
  PC_YokeSmoother *data = pc->data;
  bool fits = false;

  PetscFunctionBegin;
  PetscCall(PCCheckEntries(pc));
  PetscCall(TeamJoinFor(pc->pmat, false, NULL, NULL, &data->team));
  PetscCall(DistributionFits(data->distribution, data->team, pc->pmat, &fits));
  if (!fits) PetscCall(Undo(pc));
  if (!fits) PetscCall(DistributionChoose(data->team, pc->pmat, &(SplitOptions){.cpu_share = -1}, &data->distribution));
  PetscCall(DistributionTry(pc->pmat, &data->distribution, Attempt, Undo, pc));
  PetscFunctionReturn(0);
}

static PCFailedReason FailureOf(const Smoother *s)
{
  return s->not_finite > 0 ? PC_SETUP_ERROR : s->singular > 0 ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_NOERROR;
}

static PetscErrorCode PCSetUp_YokeSmoother(PC pc)
{
  PC_YokeSmoother *data = pc->data;
  const Smoother *s = &data->smoother;
  char message[256];

  PetscFunctionBegin;
  const PetscErrorCode error = TryToSetUp(pc);
  if (error) pc->setupcalled = 0;
  if (error) PetscCall(Undo(pc));
  PetscCall(error);
  PetscCall(PetscSNPrintf(message, sizeof message, "%.0f %s have %s", s->not_finite > 0 ? s->not_finite : s->singular,
                          data->rows_together > 1 ? "blocks of rows" : "rows",
                          s->not_finite > 0
                              ? "a NaN or an infinity"
                              : "a zero or singular diagonal. For a saddle point, use -pc_type fieldsplit"));
  PetscCall(PCReportSetUp(pc, FailureOf(s), message));
  PetscFunctionReturn(0);
}

/* So many applications to b, from x or from zero. */
typedef struct {
  PC pc;
  Vec b, x;
  bool transpose, from_zero;
  PetscInt iterations;
  PCFailedReason failure;
  Term result;
} Relaxing;

static PetscErrorCode Iterate(void *context)
{
  Relaxing *k = context;
  const PC_YokeSmoother *data = k->pc->data;
  const Sweep sweep = {.b = &data->b, .work = data->work, .transpose = k->transpose};

  PetscFunctionBegin;
  k->result = k->from_zero ? NO_TERM : (Term){&data->work[0], 1};
  PetscCall(ImportVec(data->distribution, k->b, data->b.data));
  if (!k->from_zero) PetscCall(ImportVec(data->distribution, k->x, data->work[0].data));
  for (PetscInt i = 0; i < k->iterations; i++)
    PetscCall(data->smoother.type->smooth(&data->smoother, &sweep, &k->result));
  PetscFunctionReturn(0);
}

static void ListArrays(const void *owner, Visitor *visitor)
{
  const PC_YokeSmoother *data = owner;
  data->smoother.type->arrays(&data->smoother, visitor);
  VisitSell(visitor, &data->a[1]);
}

static bool AuditStored(void *k, Audit audit)
{
  PC_YokeSmoother *data = ((Relaxing *)k)->pc->data;
  return DeviceMatAudit(data->device_mat, audit) && ChecksumAudit(data->team, ListArrays, data, &data->checksum, audit);
}

static PetscErrorCode Rebuild(void *k)
{
  PC pc = ((Relaxing *)k)->pc;
  DeviceMatInvalidate(((PC_YokeSmoother *)pc->data)->device_mat);
  return PCSetUp_YokeSmoother(pc);
}

/* Under -ksp_reuse_preconditioner another solver may have uploaded a new Pmat to the DeviceMat, which the weights then
   have to follow. */
static PetscErrorCode Apply(Relaxing *k)
{
  PC_YokeSmoother *data = k->pc->data;
  const bool lacks_transpose = k->transpose && !data->has_transpose;
  bool sound = true;

  PetscFunctionBegin;
  data->has_transpose |= k->transpose;
  if (lacks_transpose || !data->device_mat || data->version != data->device_mat->version)
    PetscCall(PCSetUp_YokeSmoother(k->pc));
  k->failure = FailureOf(&data->smoother);
  if (!k->failure) {
    PetscCall(RunChecked(data->team, &(CheckedTask){Iterate, AuditStored, Rebuild, k}, &sound));
    k->failure = sound ? FailureOf(&data->smoother) : PC_SUBPC_ERROR;
  }
  if (k->failure) PetscCall(PCMarkFailure(k->pc, k->failure, k->x));
  else if (k->iterations) PetscCall(ExportVec(data->distribution, k->result.vector->data, k->x));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCApply_YokeSmoother(PC pc, Vec b, Vec x)
{
  return Apply(&(Relaxing){.pc = pc, .b = b, .x = x, .from_zero = true, .iterations = 1});
}

static PetscErrorCode PCApplyTranspose_YokeSmoother(PC pc, Vec b, Vec x)
{
  return Apply(&(Relaxing){.pc = pc, .b = b, .x = x, .transpose = true, .from_zero = true, .iterations = 1});
}

static PetscErrorCode PCApplyRichardson_YokeSmoother(PC pc, Vec b, Vec x, Vec work, PetscReal rtol, PetscReal atol,
                                                     PetscReal dtol, PetscInt most, PetscBool from_zero,
                                                     PetscInt *iterations, PCRichardsonConvergedReason *reason)
{
  Relaxing k = {.pc = pc, .b = b, .x = x, .from_zero = from_zero, .iterations = most};

  PetscFunctionBegin;
  (void)work, (void)rtol, (void)atol, (void)dtol;
  PetscCall(Apply(&k));
  *iterations = most;
  /* KSPRICHARDSON takes this for its own reason. */
  *reason = (PCRichardsonConvergedReason)(k.failure ? KSP_DIVERGED_PC_FAILED : KSP_CONVERGED_ITS);
  PetscFunctionReturn(0);
}

/* KSPRICHARDSON leaves all its iterations to a PC that offers to do them. These use the copy of Pmat and test nothing,
   so the offer stands only for smoothing, and only while that copy is Amat's too. */
static PetscErrorCode PCPreSolve_YokeSmoother(PC pc, KSP ksp, Vec b, Vec x)
{
  const PC_YokeSmoother *data = pc->data;
  const bool smooths = ksp->normtype == KSP_NORM_NONE || ksp->converged == KSPConvergedSkip;
  PetscBool is_richardson;
  bool offers = false;

  PetscFunctionBegin;
  (void)b, (void)x;
  PetscCall(PCCallProgramsPreSolve(pc, ksp));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPRICHARDSON, &is_richardson));
  if (is_richardson && smooths && pc->mat == pc->pmat && data->device_mat)
    PetscCall(DeviceMatSeemsCurrent(data->device_mat, pc->mat, &offers));
  pc->ops->applyrichardson = offers ? PCApplyRichardson_YokeSmoother : NULL;
  PetscFunctionReturn(0);
}

/* A new value takes effect at the next solve, also on a PC that is already set up. */
#define SET_OPTION(pc, member, value)                                                                                  \
  do {                                                                                                                 \
    PetscValidHeaderSpecific(pc, PC_CLASSID, 1);                                                                       \
    PC_YokeSmoother *data_ = (pc)->ops->setup == PCSetUp_YokeSmoother ? (pc)->data : NULL;                             \
    if (data_ && data_->member != (value)) (pc)->setupcalled = 0;                                                      \
    if (data_) data_->member = (value);                                                                                \
  } while (0)

PetscErrorCode PCYokeSmootherSetType(PC pc, PCYokeSmootherType type)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)type <= PC_YOKESMOOTHER_GAUSS_SEIDEL,
              "The smoother must be jacobi, chebyshev or gauss_seidel");
  SET_OPTION(pc, type, type);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeSmootherSetSweeps(PC pc, PetscInt sweeps)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice((PetscReal)sweeps) || (sweeps >= 1 && sweeps <= 1000),
              "The number of sweeps must be 1 to 1000, not %" PetscInt_FMT, sweeps);
  SET_OPTION(pc, sweeps, sweeps);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeSmootherSetBlock(PC pc, PetscBool block)
{
  PetscFunctionBegin;
  SET_OPTION(pc, block, block);
  PetscFunctionReturn(0);
}

static PetscErrorCode PCSetFromOptions_YokeSmoother(PC pc, OptionItems PetscOptionsObject)
{
  const PC_YokeSmoother *data = pc->data;
  PetscInt type = data->type, sweeps = data->sweeps;
  PetscBool block = data->block;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's smoothers");
  PetscCall(PetscOptionsEList("-pc_yokesmoother_type",
                              "l1-Jacobi, Chebyshev on that, or symmetric multicolour Gauss-Seidel",
                              "PCYokeSmootherSetType", types, 3, types[type], &type, NULL));
  PetscCall(PetscOptionsInt("-pc_yokesmoother_sweeps", "Sweeps, or Chebyshev's degree; -1 lets Yoke choose",
                            "PCYokeSmootherSetSweeps", sweeps, &sweeps, NULL));
  PetscCall(PetscOptionsBool("-pc_yokesmoother_block", "Relax the rows of each of the matrix's blocks together",
                             "PCYokeSmootherSetBlock", block, &block, NULL));
  PetscOptionsHeadEnd();
  PetscCall(PCYokeSmootherSetType(pc, (PCYokeSmootherType)type));
  PetscCall(PCYokeSmootherSetSweeps(pc, sweeps));
  PetscCall(PCYokeSmootherSetBlock(pc, block));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCView_YokeSmoother(PC pc, PetscViewer viewer)
{
  const PC_YokeSmoother *data = pc->data;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !data->device_mat) PetscFunctionReturn(0);
  PetscCall(TeamView(data->team, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %s, sweeps: %d, rows relaxed together: %d\n", types[data->type],
                                   data->smoother.degree, data->rows_together));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCReset_YokeSmoother(PC pc)
{
  PC_YokeSmoother *data = pc->data;

  PetscFunctionBegin;
  PetscCall(Undo(pc));
  PetscCall(DistributionHold(NULL, &data->distribution));
  PetscCall(TeamRelease(&data->team));
  PetscFunctionReturn(0);
}

static PetscErrorCode PCDestroy_YokeSmoother(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_YokeSmoother(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(0);
}

PetscErrorCode PCCreate_YokeSmoother(PC pc)
{
  PC_YokeSmoother *data;

  PetscFunctionBegin;
  PetscCall(PetscNew(&data));
  data->sweeps = PETSC_DECIDE;
  data->block = PETSC_TRUE;
  pc->data = data;
  pc->ops->setup = PCSetUp_YokeSmoother;
  pc->ops->apply = PCApply_YokeSmoother;
  pc->ops->applytranspose = PCApplyTranspose_YokeSmoother;
  pc->ops->applyrichardson = PCApplyRichardson_YokeSmoother;
  pc->ops->presolve = PCPreSolve_YokeSmoother;
  pc->ops->setfromoptions = PCSetFromOptions_YokeSmoother;
  pc->ops->view = PCView_YokeSmoother;
  pc->ops->reset = PCReset_YokeSmoother;
  pc->ops->destroy = PCDestroy_YokeSmoother;
  PetscFunctionReturn(0);
}
