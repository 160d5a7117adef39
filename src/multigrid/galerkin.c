#include "galerkin.h"

/* Batches save memory, and each costs a few waits, so a matrix has one for every so many entries. Across parts they
   would fetch more rows than the whole product does. A CPU has memory to spare, and is slowed by their wide rows. */
int CountBatches(const Matrix *r, const Matrix *a, const Matrix *p, int64_t entries)
{
  enum { BATCH_ENTRIES = 1 << 22 };
  if (a->rows->team->device_count == 1 || r->halo->ghosts || a->halo->ghosts || p->halo->ghosts) return 1;
  return (int)PetscClipInterval(entries / BATCH_ENTRIES, 1, MOST_BATCHES);
}

static PetscErrorCode FindMagnitudes(const Matrix *r, Stage *fine, Stage *coarse)
{
  Team *team = fine->scope->team;
  Field magnitude;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(fine->scope, &work));
  PetscCall(HaloExtend(work, r->halo, fine->magnitude, &magnitude));
  coarse->magnitude = FieldCreate(coarse->scope, r->rows->count, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, CoarseMagnitude, r->part[p].rows, .restriction = r->part[p], .fine = magnitude.at[p],
        .coarse = coarse->magnitude.at[p]);
  PetscCall(ScopeClose(&work));
  FieldRelease(fine->scope, &fine->magnitude);
  PetscFunctionReturn(0);
}

PetscErrorCode Project(Scope *kept, Galerkin *g, int batches, const Matrix *r, const Matrix *p, Stage *fine,
                       Stage *coarse)
{
  Matrix half;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(FindMagnitudes(r, fine, coarse));
  PetscCall(ScopeOpen(fine->scope, &work));
  g->half.scope = g->batched.scope = kept ? kept : work, g->whole.scope = kept ? kept : coarse->scope;
  g->batched.batches = batches;
  if (batches > 1) {
    PetscCall(MatrixTripleProduct(coarse->scope, r, &fine->a, p, &g->batched, &coarse->a));
  } else {
    PetscCall(MatrixProduct(work, &fine->a, fine->longest, p, &g->half, &half));
    PetscCall(MatrixProduct(coarse->scope, r, INT_MAX, &half, &g->whole, &coarse->a));
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
