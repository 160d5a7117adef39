#include "products.h"
#include "parts/log.h"
#include "parts/split.h"

typedef struct {
  Products *products;
  Mat mat;
  bool transpose;
} Job;

static PetscErrorCode StoreTranspose(Products *p, Halo **halo)
{
  Matrix transposed;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(p->scope, &work));
  PetscCall(MatrixTranspose(work, &p->mirror->matrix, &transposed));
  PetscCall(MatrixUseHalo(p->scope, halo, &transposed));
  p->transposed.halo = NULL;
  OperatorStore(p->scope, p->scope, &transposed, NULL, DOUBLE, &p->transposed);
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
  if (!job->transpose) PetscCall(MirrorPrepareProduct(p->mirror));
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

PetscErrorCode ProductsMultiply(Products *p, Mat mat, bool transpose, Vec x, Vec y, Vec z)
{
  PetscFunctionBegin;
  PetscCall(Place(p, mat));
  PetscCall(PlacementTry(mat, &p->placement, Prepare, Undo, &(Job){p, mat, transpose}));
  p->mirror->is_resident = true;
  PetscCall(FieldFromVec(p->placement, x, p->x));
  if (y) PetscCall(FieldFromVec(p->placement, y, p->y));
  PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
  PetscCall(OperatorApply(transpose ? &p->transposed : &p->mirror->exact, DOUBLE, (Term){&p->x, 1},
                          y ? (Term){&p->y, 1} : NO_TERM, NO_TERM, NO_TERM, &p->y));
  TeamWait(p->team);
  PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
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
