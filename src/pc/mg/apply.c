/* PCApply(): a cycle on the program's vectors. */
#include "data.h"
#include "sys/faults/detector.h"
#include "sys/log.h"
#include "yokemg.h"

typedef struct {
  PC pc;
  bool transpose;
  Vec x;
  DotProducts dots;
} Application;

static PetscErrorCode CreateVectors(PC_YokeMG *mg)
{
  PetscFunctionBegin;
  PetscCall(ArenaCreate(mg->team, &mg->arena));
  mg->in = VectorCreate(mg->arena, mg->distribution->layout, NULL, FP64);
  mg->out = VectorCreate(mg->arena, mg->distribution->layout, NULL, FP64);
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
  ScaledOp cycle;

  PetscFunctionBegin;
  if (!mg->hierarchy.ready) PetscFunctionReturn(0);
  PetscCall(PCYokeMGCreateVectors(k->pc));
  PetscCall(PCYokeMGGetCycle(k->pc, FP64, k->transpose, &cycle));
  PetscCall(ImportVec(mg->distribution, k->x, mg->in.data));
  LoggedOp logged = {LinOpFromScaled(&cycle), events.cycle};
  const LinOp m = LinOpFromLogged(&logged);
  k->dots = (DotProducts){.u = &mg->in};
  PetscCall(LinOpApply(&m, &mg->in, &mg->out, &k->dots));
  PetscFunctionReturn(0);
}

static bool AuditStored(void *application, Audit audit)
{
  return PCYokeMGAudit(((Application *)application)->pc, audit);
}

static PetscErrorCode Rebuild(void *application)
{
  PC pc = ((const Application *)application)->pc;

  PetscFunctionBegin;
  PetscCall(PCYokeMGInvalidate(pc));
  PetscCall(PCSetUp(pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(PC pc, bool transpose, Vec x, Vec y)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  Application k = {.pc = pc, .transpose = transpose, .x = x};
  const CheckedTask task = {CycleOnInput, AuditStored, Rebuild, &k};
  bool sound = true, promoted = false;

  PetscFunctionBegin;
  if (transpose && !h->has_transpose) {
    h->has_transpose = true;
    PetscCall(pc->ops->setup(pc));
  }
  PetscCall(RunChecked(mg->team, &task, &sound));
  if (h->ready && sound && PCYokeMGStagnates(pc, k.dots.y_dot_u)) PetscCall(PCYokeMGPromote(pc, &mg->in, &promoted));
  if (promoted) PetscCall(RunChecked(mg->team, &task, &sound));
  if (h->ready && sound) PetscCall(ExportVec(mg->distribution, mg->out.data, y));
  else PetscCall(PCMarkFailure(pc, sound ? h->failure : PC_SUBPC_ERROR, y));
  PetscFunctionReturn(0);
}

PetscErrorCode PCApply_YokeMG(PC pc, Vec x, Vec y) { return Apply(pc, false, x, y); }

PetscErrorCode PCApplyTranspose_YokeMG(PC pc, Vec x, Vec y) { return Apply(pc, true, x, y); }
