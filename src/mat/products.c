#include "products.h"
#include "parts/log.h"
#include "parts/split.h"
#include "parts/watch.h"

typedef struct {
  Products *products;
  Mat mat;
  bool transpose;
  Vec x, y;
} Job;

static void TourTranspose(const void *op, Visitor *visitor) { VisitOperator(visitor, op); }

static PetscErrorCode StoreTranspose(Products *p, Halo **halo)
{
  Matrix transposed;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(MirrorUnpack(p->mirror));
  PetscCall(ScopeOpen(p->scope, &work));
  PetscCall(MatrixTranspose(work, &p->mirror->matrix, &transposed));
  PetscCall(MatrixUseHalo(p->scope, halo, &transposed));
  p->transposed.halo = NULL;
  OperatorStore(p->scope, p->scope, &transposed, NULL, DOUBLE, &p->transposed);
  p->transposed_seal = SealOf(p->team, TourTranspose, &p->transposed);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

static PetscErrorCode Prepare(void *context)
{
  const Job *job = context;
  Products *p = job->products;
  int width[MOST_PARTS] = {0};
  Halo *halo = NULL;

  PetscFunctionBegin;
  PetscCall(MirrorUpdate(p->placement, job->mat, &p->mirror));
  if (p->may_have_lent_arrays) {
    PetscCall(MirrorCheck(&p->mirror, job->mat, NULL, NULL));
    PetscCall(MirrorUpdate(p->placement, job->mat, &p->mirror));
  }
  if (!job->transpose) PetscCall(MirrorPack(p->mirror));
  if (p->version == p->mirror->version && (p->has_transposed || !job->transpose)) PetscFunctionReturn(0);
  p->version = 0;
  PetscCall(ScopeClose(&p->scope));
  PetscCall(ScopeCreate(p->team, &p->scope));
  if (job->transpose) PetscCall(StoreTranspose(p, &halo));
  FOR_PARTS (p->team, q) width[q] = PetscMax(p->mirror->matrix.halo->width[q], halo ? halo->width[q] : 0);
  p->x = FieldCreate(p->scope, width, sizeof(double));
  p->y = FieldCreate(p->scope, p->placement->layout->count, sizeof(double));
  PetscCall(TeamCheck(p->team));
  p->version = p->mirror->version, p->has_transposed = job->transpose;
  PetscFunctionReturn(0);
}

static PetscErrorCode Unload(Products *p)
{
  PetscFunctionBegin;
  p->version = 0;
  PetscCall(ScopeClose(&p->scope));
  PetscCall(MirrorRelease(&p->mirror));
  PetscFunctionReturn(0);
}

static PetscErrorCode Undo(void *job) { return Unload(((Job *)job)->products); }

/* Any placement serves a product. So the Mat follows the solver that uploaded it last. */
static PetscErrorCode Place(Products *p, Mat mat)
{
  const Mirror *newest = NULL;
  bool fits = false;

  PetscFunctionBegin;
  PetscCall(TeamJoin(PetscObjectComm((PetscObject)mat), &p->team));
  PetscCall(MirrorFind(p->team, mat, &newest));
  if (newest && newest != p->mirror) {
    PetscCall(Unload(p));
    PetscCall(PlacementHold(newest->placement, &p->placement));
  }
  PetscCall(PlacementFits(p->placement, p->team, mat, &fits));
  if (!fits) PetscCall(Unload(p));
  if (!fits) PetscCall(PlacementChoose(p->team, mat, &(Wish){.cpu_share = -1}, &p->placement));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeReady(Job *job)
{
  Products *p = job->products;

  PetscFunctionBegin;
  PetscCall(Place(p, job->mat));
  PetscCall(PlacementTry(job->mat, &p->placement, Prepare, Undo, job));
  p->mirror->is_resident = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(void *context)
{
  const Job *job = context;
  Products *p = job->products;

  PetscFunctionBegin;
  PetscCall(FieldFromVec(p->placement, job->x, p->x));
  if (job->y) PetscCall(FieldFromVec(p->placement, job->y, p->y));
  PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
  PetscCall(OperatorApply(job->transpose ? &p->transposed : &p->mirror->exact, DOUBLE, (Term){&p->x, 1},
                          job->y ? (Term){&p->y, 1} : NO_TERM, NO_TERM, NO_TERM, &p->y));
  TeamWait(p->team);
  PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

static bool IsIntact(void *context)
{
  const Job *job = context;
  const Products *p = job->products;
  if (!job->transpose) return MirrorProductIsIntact(p->mirror, false);
  return MirrorMatrixIsIntact(p->mirror) && SealHolds(p->team, TourTranspose, &p->transposed, &p->transposed_seal);
}

static PetscErrorCode Mend(void *job)
{
  MirrorDistrust(((Job *)job)->products->mirror);
  return MakeReady(job);
}

PetscErrorCode ProductsMultiply(Products *p, Mat mat, bool transpose, Vec x, Vec y, Vec z)
{
  Job job = {p, mat, transpose, x, y};
  bool sound = true;

  PetscFunctionBegin;
  PetscCall(MakeReady(&job));
  PetscCall(WatchErrand(p->team, &(Errand){Multiply, IsIntact, Mend, &job}, &sound));
  PetscCheck(sound, p->team->comm, PETSC_ERR_GPU, "Yoke: " FAULT_PERSISTS);
  PetscCall(FieldToVec(p->placement, p->y, z));
  PetscFunctionReturn(0);
}

PetscErrorCode ProductsReset(Products *p)
{
  PetscFunctionBegin;
  PetscCall(Unload(p));
  PetscCall(PlacementHold(NULL, &p->placement));
  PetscCall(TeamRelease(&p->team));
  PetscFunctionReturn(0);
}
