/* PCApply(): a cycle on the program's vectors. */
#include "sys/faults/detector.h"
#include "data.h"

typedef struct {
  PC pc;
  bool transpose;
  Vec x;
  Output output;
} Application;

static PetscErrorCode CreateVectors(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(ArenaCreate(mg->team, &mg->arena));
  mg->in = PartArraysCreate(mg->arena, mg->distribution->layout->count, sizeof(double));
  mg->out = PartArraysCreate(mg->arena, mg->distribution->layout->count, sizeof(double));
  PetscCall(TeamCheck(mg->team));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGCreateVectors(PC pc)
{
  PC_YokeMG *mg = pc->data;
  const PetscErrorCode error = mg->arena ? 0 : CreateVectors(mg);
  if (error) pc->setupcalled = 0;
  return error;
}

/* PETSc's methods take the preconditioner to be linear, and GMRES, for one, would stop at float's accuracy and call
   that converged. So here the cycle's vectors are doubles. */
static PetscErrorCode CycleOnInput(void *context)
{
  Application *k = context;
  PC_YokeMG *mg = k->pc->data;

  PetscFunctionBegin;
  if (!mg->hierarchy.ready) PetscFunctionReturn(0);
  PetscCall(PCYokeMGCreateVectors(k->pc));
  PetscCall(PCYokeMGWiden(k->pc));
  PetscCall(ImportVec(mg->distribution, k->x, mg->in));
  k->output = (Output){.z = &mg->out, .r = &mg->in};
  PetscCall(HierarchyApply(&mg->hierarchy, FP64, k->transpose, &mg->in, 0, &k->output));
  PetscFunctionReturn(0);
}

static bool IsIntact(void *application)
{
  const PC_YokeMG *mg = ((const Application *)application)->pc->data;
  return !mg->hierarchy.ready || HierarchyIsIntact(&mg->hierarchy);
}

static PetscErrorCode Mend(void *application)
{
  PC pc = ((const Application *)application)->pc;

  PetscFunctionBegin;
  PetscCall(PCYokeMGDistrust(pc));
  PetscCall(PCSetUp(pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(PC pc, bool transpose, Vec x, Vec y)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  Application k = {.pc = pc, .transpose = transpose, .x = x};
  const CheckedTask task = {CycleOnInput, IsIntact, Mend, &k};
  bool sound = true, risen = false;

  PetscFunctionBegin;
  if (transpose && !h->has_transpose) {
    h->has_transpose = true;
    PetscCall(pc->ops->setup(pc));
  }
  PetscCall(RunChecked(mg->team, &task, &sound));
  if (h->ready && sound && PCYokeMGFalters(pc, k.output.z_dot_r))
    PetscCall(PCYokeMGRaisePrecision(pc, mg->distribution->layout, &mg->in, &risen));
  if (risen) PetscCall(RunChecked(mg->team, &task, &sound));
  if (h->ready && sound) PetscCall(ExportVec(mg->distribution, mg->out, y));
  else PetscCall(PCMarkFailure(pc, sound ? h->failure : PC_SUBPC_ERROR, y));
  PetscFunctionReturn(0);
}

PetscErrorCode PCApply_YokeMG(PC pc, Vec x, Vec y) { return Apply(pc, false, x, y); }

PetscErrorCode PCApplyTranspose_YokeMG(PC pc, Vec x, Vec y) { return Apply(pc, true, x, y); }
