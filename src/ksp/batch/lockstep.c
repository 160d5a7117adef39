#include "lockstep.h"
#include "pc/amg/batch_cycle.h"
#include "sys/log.h"

DVec LockstepBatch(const Lockstep *l, Arena *arena)
{
  return BatchCreate(arena, l->system->layout, l->system->device_mat->exact.halo->width, FP64);
}

PetscErrorCode LockstepMultiply(const Lockstep *l, const DVec *y, Term x, Term u)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
  PetscCall(SpMV(y, &l->system->device_mat->exact, x, u));
  PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

/* Takes the part along q, or with NULL along the constant, out of z. It overwrites `spare`. */
static PetscErrorCode ProjectOut(const DVec *q, const DVec *z, const DVec *spare)
{
  BatchDots share = {.u = NULL};

  PetscFunctionBegin;
  PetscCall(
      BatchWeigh(z->layout, NULL, q, false, (BatchTerm){z, AllColumns(q ? -1 : -1 / (double)z->layout->size)}, &share));
  if (q) PetscCall(BatchWeigh(z->layout, spare, q, false, (BatchTerm){NULL, share.sum}, NULL));
  PetscCall(BatchAdd(z, (BatchTerm[SUMS]){{z, AllColumns(1)}, {q ? spare : NULL, AllColumns(1)}}, q ? NULL : &share.sum,
                     NULL, NULL));
  PetscFunctionReturn(0);
}

PetscErrorCode LockstepPrecondition(const Lockstep *l, const DVec *r, const DVec *z, BatchDots *dots)
{
  const System *s = l->system;
  const ProjectedOp *space = s->null_space.inner ? &s->null_space : NULL;
  BatchDots *at_once = space ? NULL : dots;

  PetscFunctionBegin;
  if (l->hierarchy) PetscCall(BatchCycle(l->hierarchy, l->precision, l->unit, r, z, at_once));
  else
    PetscCall(
        BatchWeigh(s->layout, z, s->jacobi.layout ? &s->jacobi : NULL, false, (BatchTerm){r, AllColumns(1)}, at_once));
  if (!space) PetscFunctionReturn(0);
  if (space->has_constant) PetscCall(ProjectOut(NULL, z, NULL));
  for (int k = 0; k < space->basis.columns; k++) {
    const DVec q = VectorColumn(&space->basis, k);
    PetscCall(ProjectOut(&q, z, &l->spare));
  }
  if (dots) PetscCall(BatchWeigh(s->layout, NULL, NULL, false, (BatchTerm){z, AllColumns(1)}, dots));
  PetscFunctionReturn(0);
}

/* Only an ordinary solve can find out why a column stagnates, or raise the precision. Under Jacobi's method a long
   stagnation is usual. */
void LockstepReport(Lockstep *l, ByColumn norm)
{
  enum { PATIENCE = 50 };
  l->its++;
  for (int c = 0; c < BATCH; c++) {
    if (l->state[c] != COLUMN_ITERATING) continue;
    l->norm.of[c] = norm.of[c];
    l->its_of[c]++;
    if (norm.of[c] < l->best.of[c] / 2) l->best.of[c] = norm.of[c], l->best_at[c] = l->its;
    if (norm.of[c] <= l->tolerance.of[c]) l->state[c] = COLUMN_CLAIMS;
    else if (!(norm.of[c] < 1e5 * l->best.of[c]) || (l->hierarchy && l->its > l->best_at[c] + PATIENCE))
      l->state[c] = COLUMN_FAILED;
  }
}

int LockstepCount(const Lockstep *l, ColumnState state)
{
  int count = 0;
  for (int c = 0; c < BATCH; c++) count += l->state[c] == state;
  return count;
}
