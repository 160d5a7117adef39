#include "gmres.h"
#include "hessenberg.h"

_Static_assert(MAX_RESTART / SUMS + 2 < SUM_SLOTS, "one reduction must hold a column's sums");

/* The Arnoldi basis V, and the directions Z = M V. */
typedef struct {
  const DVec **v, **z;
  double *square;       /* of each basis vector's norm, which is nearly 1 */
  double *dot, *factor; /* room for a column */
  double *added;        /* how much of each direction x has */
  Hessenberg h;
} Arnoldi;

/* Makes v[j + 1] orthonormal to those before, by classical Gram-Schmidt with one reduction. Its norm comes from
   Pythagoras' theorem, and is measured in the next step's reduction. If too much cancels, a second pass follows. */
static PetscErrorCode GramSchmidt(const Arnoldi *q, int j, double *norm)
{
  const DVec *w = q->v[j + 1];
  const double trusted = w->precision == FP64 ? 1e-4 : 1e-2;
  double *h = HessenbergColumn(&q->h, j);
  bool is_done = false;

  PetscFunctionBegin;
  for (int pass = 0; !is_done; pass++) {
    PetscCall(VectorMultiDot(w, j + 1, q->v, q->dot));
    double left = q->dot[j + 1];
    q->square[j] = q->dot[j + 2];
    for (int i = 0; i <= j; i++) {
      q->factor[i] = -q->dot[i] / q->square[i];
      h[i] -= q->factor[i];
      left += q->factor[i] * q->dot[i];
    }
    is_done = pass || left > trusted * q->dot[j + 1];
    *norm = left < 0 ? 0 : sqrt(left);
    const double own = is_done && *norm > 0 ? 1 / *norm : 1;
    for (int i = 0; i <= j; i++) q->factor[i] *= own;
    PetscCall(VectorMultiAXPY(w, own, j + 1, q->v, q->factor));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ArnoldiCreate(Arena *arena, int n, double norm, Arnoldi *q)
{
  PetscFunctionBegin;
  PetscCall(ArenaHostMemory(arena, (n + (size_t)1) * sizeof(DVec *), &q->v));
  PetscCall(ArenaHostMemory(arena, n * sizeof(DVec *), &q->z));
  PetscCall(HOST_ARRAY(arena, n, &q->square));
  PetscCall(HOST_ARRAY(arena, n + 2, &q->dot));
  PetscCall(HOST_ARRAY(arena, n, &q->factor));
  PetscCall(HOST_ARRAY(arena, n, &q->added));
  PetscCall(HessenbergCreate(arena, n, norm, &q->h));
  PetscFunctionReturn(0);
}

/* x = x0 + Z y, for the first n directions. */
static PetscErrorCode Update(const Arnoldi *q, int n, const DVec *x)
{
  HessenbergSolve(&q->h, n);
  for (int j = 0; j < n; j++) {
    q->factor[j] = q->h.y[j] - q->added[j];
    q->added[j] = q->h.y[j];
  }
  return VectorMultiAXPY(x, 1, n, q->z, q->factor);
}

/* A basis vector whose norm is off shows that the basis has lost its orthogonality. The cycle then ends early. */
PetscErrorCode GMRESSolve(Krylov *k, int max_iterations, bool keeps_x_current, const Workspace *workspace, int first)
{
  double norm = sqrt(k->r_dot_r);
  int j = 0;
  Arena *work;
  Arnoldi q;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(workspace->arena, &work));
  PetscCall(ArnoldiCreate(work, max_iterations, norm, &q));
  q.v[0] = k->r;
  PetscCall(VectorAXPBY(k->r, (Term){k->r, 1 / norm}, NO_TERM));
  while (!k->status && j < max_iterations && norm > 0 && (!j || fabs(q.square[j - 1] - 1) < 0.1)) {
    PetscCall(WorkspaceGet(workspace, first + 2 * j, &q.z[j]));
    PetscCall(WorkspaceGet(workspace, first + 2 * j + 1, &q.v[j + 1]));
    PetscCall(LinOpApply(k->m, q.v[j], q.z[j], NULL));
    PetscCall(LinOpApply(k->a, q.z[j], q.v[j + 1], NULL));
    PetscCall(GramSchmidt(&q, j, &norm));
    if (!HessenbergRotate(&q.h, j, norm)) k->status = KRYLOV_BREAKDOWN;
    if (k->status) break;
    j++;
    k->iterations++;
    k->r_dot_r = q.h.right[j] * q.h.right[j];
    if (keeps_x_current) PetscCall(Update(&q, j, k->x));
    PetscCall(k->test(k));
  }
  if (!keeps_x_current) PetscCall(Update(&q, j, k->x));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
