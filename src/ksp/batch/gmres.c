/* GMRES, as in ksp/gmres/: from the left under the preconditioned norm, and otherwise flexible and from the right. */
#include "ksp/gmres/hessenberg.h"
#include "lockstep.h"
#include "pc/amg/batch_cycle.h"

typedef struct {
  Lockstep *l;
  DVec *v, *z; /* from the left they are the same */
  Hessenberg h[BATCH];
  int length[BATCH]; /* the steps that each column has taken */
  ByColumn *factor;  /* for each vector */
} Arnoldi;

/* y += the first n batches times their factors. Gives y.y as the first sum, unless that is NULL. */
static PetscErrorCode AddMultiples(const DVec *y, int n, const DVec v[], const ByColumn factor[], ByColumn sum[SUMS])
{
  PetscFunctionBegin;
  for (int first = 0; first < n; first += SUMS - 1) {
    BatchTerm term[SUMS] = {{y, AllColumns(1)}};
    for (int s = 1; s < SUMS && first + s <= n; s++) term[s] = (BatchTerm){&v[first + s - 1], factor[first + s - 1]};
    PetscCall(BatchAdd(y, term, NULL, (const DVec *[SUMS]){y}, first + SUMS - 1 < n ? NULL : sum));
  }
  PetscFunctionReturn(0);
}

/* y = x / norm in the columns that go on, and 0 in the others. */
static PetscErrorCode Normalize(const Lockstep *l, const DVec *y, const DVec *x, ByColumn norm)
{
  for (int c = 0; c < BATCH; c++) norm.of[c] = l->state[c] == COLUMN_ITERATING && norm.of[c] > 0 ? 1 / norm.of[c] : 0;
  return BatchAdd(y, (BatchTerm[SUMS]){{x, norm}}, NULL, NULL, NULL);
}

/* Classical Gram-Schmidt on v[j + 1]. */
static PetscErrorCode Orthogonalize(Arnoldi *q, int j)
{
  Lockstep *l = q->l;
  const DVec *w = &q->v[j + 1];
  ByColumn sum[SUMS] = {0}, norm, residual = AllColumns(0);

  PetscFunctionBegin;
  for (int first = 0; first <= j; first += SUMS) {
    const DVec *other[SUMS] = {NULL};
    for (int s = 0; s < SUMS && first + s <= j; s++) other[s] = &q->v[first + s];
    PetscCall(BatchAdd(NULL, (BatchTerm[SUMS]){{w, AllColumns(-1)}}, NULL, other, sum));
    for (int s = 0; s < SUMS && first + s <= j; s++) q->factor[first + s] = sum[s];
  }
  PetscCall(AddMultiples(w, j + 1, q->v, q->factor, sum));
  for (int c = 0; c < BATCH; c++) {
    norm.of[c] = sqrt(sum[0].of[c]);
    if (l->state[c] != COLUMN_ITERATING) continue;
    for (int i = 0; i <= j; i++) HessenbergColumn(&q->h[c], j)[i] = -q->factor[i].of[c];
    if (HessenbergRotate(&q->h[c], j, norm.of[c])) q->length[c] = j + 1;
    else l->state[c] = COLUMN_FAILED;
    residual.of[c] = fabs(q->h[c].right[j + 1]);
  }
  LockstepReport(l, residual);
  PetscCall(Normalize(l, w, w, norm));
  PetscFunctionReturn(0);
}

static PetscErrorCode Extend(Arena *arena, Arnoldi *q, int j)
{
  Lockstep *l = q->l;
  const bool is_left = q->z == q->v;

  PetscFunctionBegin;
  q->v[j + 1] = LockstepBatch(l, arena);
  if (is_left) PetscCall(LockstepMultiply(l, &l->w, (Term){&q->v[j], 1}, NO_TERM));
  else q->z[j] = LockstepBatch(l, arena);
  if (l->hierarchy && !is_left) PetscCall(BatchCycleUnits(l->hierarchy, &q->v[j], &l->unit));
  PetscCall(LockstepPrecondition(l, is_left ? &l->w : &q->v[j], is_left ? &q->v[j + 1] : &q->z[j], NULL));
  if (!is_left) PetscCall(LockstepMultiply(l, &q->v[j + 1], (Term){&q->z[j], 1}, NO_TERM));
  PetscFunctionReturn(0);
}

PetscErrorCode LockstepGMRES(Lockstep *l, int restart)
{
  const bool is_left = l->system->ksp->normtype == KSP_NORM_PRECONDITIONED;
  Arnoldi q = {.l = l};
  Arena *work;
  int n = 0;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(l->arena, &work));
  PetscCall(HOST_ARRAY(work, restart + 1, &q.v));
  q.z = q.v;
  if (!is_left) PetscCall(HOST_ARRAY(work, restart, &q.z));
  PetscCall(HOST_ARRAY(work, restart, &q.factor));
  for (int c = 0; c < BATCH; c++) PetscCall(HessenbergCreate(work, restart, l->norm.of[c], &q.h[c]));
  q.v[0] = l->p;
  PetscCall(Normalize(l, &q.v[0], is_left ? &l->z : &l->r, l->norm));
  for (; n < restart && LockstepGoesOn(l); n++) {
    PetscCall(Extend(work, &q, n));
    PetscCall(Orthogonalize(&q, n));
  }
  for (int c = 0; c < BATCH; c++) {
    HessenbergSolve(&q.h[c], q.length[c]);
    for (int j = 0; j < n; j++) q.factor[j].of[c] = j < q.length[c] ? q.h[c].y[j] : 0;
  }
  PetscCall(AddMultiples(&l->x, n, q.z, q.factor, NULL));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
