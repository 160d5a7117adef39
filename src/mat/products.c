#include "products.h"
#include "sys/log.h"
#include "mat/import/placement.h"
#include "mat/import/split.h"
#include "sys/faults/detector.h"

typedef struct {
  Products *products;
  Mat mat;
  bool transpose;
  Vec x, y;
} Job;

static void SellArrays(const void *a, Visitor *visitor) { VisitSell(visitor, a); }

static PetscErrorCode StoreTranspose(Products *p, Halo **halo)
{
  CsrMatrix transposed;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(DeviceMatRestoreCsr(p->device_mat));
  PetscCall(ArenaOpen(p->arena, &work));
  PetscCall(CsrTranspose(work, &p->device_mat->matrix, &transposed));
  PetscCall(CsrUseHalo(p->arena, halo, &transposed));
  p->transposed.halo = NULL;
  SellStore(p->arena, p->arena, &transposed, NULL, FP64, &p->transposed);
  p->checksum.is_taken = false;
  PetscCall(ArenaClose(&work));
  PetscCall(DeviceMatDropCsr(p->device_mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode Prepare(void *context)
{
  const Job *job = context;
  Products *p = job->products;
  int width[MAX_PARTS] = {0};
  Halo *halo = NULL;

  PetscFunctionBegin;
  PetscCall(DeviceMatUpdate(p->distribution, job->mat, &p->device_mat));
  if (p->may_have_lent_arrays) {
    PetscCall(DeviceMatCheck(&p->device_mat, job->mat, NULL, NULL));
    PetscCall(DeviceMatUpdate(p->distribution, job->mat, &p->device_mat));
  }
  if (!job->transpose) PetscCall(DeviceMatDropCsr(p->device_mat));
  if (p->version == p->device_mat->version && (p->has_transposed || !job->transpose)) PetscFunctionReturn(0);
  p->version = 0;
  PetscCall(ArenaClose(&p->arena));
  PetscCall(ArenaCreate(p->team, &p->arena));
  if (job->transpose) PetscCall(StoreTranspose(p, &halo));
  FOR_PARTS (p->team, q) width[q] = PetscMax(p->device_mat->matrix.halo->width[q], halo ? halo->width[q] : 0);
  p->x = VectorCreate(p->arena, p->distribution->layout, width, FP64);
  p->y = VectorCreate(p->arena, p->distribution->layout, NULL, FP64);
  PetscCall(TeamCheck(p->team));
  p->version = p->device_mat->version;
  p->has_transposed = job->transpose;
  PetscFunctionReturn(0);
}

static PetscErrorCode Unload(Products *p)
{
  PetscFunctionBegin;
  p->version = 0;
  PetscCall(ArenaClose(&p->arena));
  PetscCall(DeviceMatRelease(&p->device_mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode Undo(void *job) { return Unload(((Job *)job)->products); }

/* Any distribution serves a product. So the Mat follows the solver that uploaded it last. */
static PetscErrorCode Place(Products *p, Mat mat)
{
  const DeviceMat *newest = NULL;
  bool fits = false;

  PetscFunctionBegin;
  PetscCall(TeamJoinFor(mat, false, NULL, NULL, &p->team));
  PetscCall(DeviceMatFind(p->team, mat, &newest));
  if (newest && newest != p->device_mat) {
    PetscCall(Unload(p));
    PetscCall(DistributionHold(newest->distribution, &p->distribution));
  }
  PetscCall(DistributionFits(p->distribution, p->team, mat, &fits));
  if (!fits) PetscCall(Unload(p));
  if (!fits) PetscCall(DistributionChoose(p->team, mat, &(SplitOptions){.cpu_share = -1}, &p->distribution));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeReady(Job *job)
{
  Products *p = job->products;

  PetscFunctionBegin;
  PetscCall(Place(p, job->mat));
  PetscCall(DistributionTry(job->mat, &p->distribution, Prepare, Undo, job));
  p->device_mat->is_resident = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(void *context)
{
  const Job *job = context;
  Products *p = job->products;

  PetscFunctionBegin;
  PetscCall(ImportVec(p->distribution, job->x, p->x.data));
  if (job->y) PetscCall(ImportVec(p->distribution, job->y, p->y.data));
  PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
  PetscCall(SpMV(&p->y, job->transpose ? &p->transposed : &p->device_mat->exact, (Term){&p->x, 1},
                 job->y ? (Term){&p->y, 1} : NO_TERM));
  TeamWait(p->team);
  PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

static bool AuditStored(void *context, Audit audit)
{
  const Job *job = context;
  Products *p = job->products;
  return DeviceMatAudit(p->device_mat, audit) &&
         (!job->transpose || ChecksumAudit(p->team, SellArrays, &p->transposed, &p->checksum, audit));
}

static PetscErrorCode Rebuild(void *job)
{
  DeviceMatInvalidate(((Job *)job)->products->device_mat);
  return MakeReady(job);
}

PetscErrorCode ProductsMultiply(Products *p, Mat mat, bool transpose, Vec x, Vec y, Vec z)
{
  Job job = {p, mat, transpose, x, y};
  bool sound = true;

  PetscFunctionBegin;
  PetscCall(MakeReady(&job));
  PetscCall(RunChecked(p->team, &(CheckedTask){Multiply, AuditStored, Rebuild, &job}, &sound));
  PetscCheck(sound, p->team->comm, PETSC_ERR_GPU, "Yoke: " FAULT_PERSISTS);
  PetscCall(ExportVec(p->distribution, p->y.data, z));
  PetscFunctionReturn(0);
}

PetscErrorCode ProductsReset(Products *p)
{
  PetscFunctionBegin;
  PetscCall(Unload(p));
  PetscCall(DistributionHold(NULL, &p->distribution));
  PetscCall(TeamRelease(&p->team));
  PetscFunctionReturn(0);
}
