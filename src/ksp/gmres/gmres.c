#include "gmres.h"

/* The Arnoldi basis V, the directions Z = M V, and the least-squares problem, which Givens rotations keep triangular.
 */
typedef struct {
  const DVec **v, **z;
  double *triangle, *cosine, *sine, *right;
  double *y, *added; /* the least-squares solution, and how much of each direction x has */
} Arnoldi;

static double *Column(const Arnoldi *q, int j) { return q->triangle + (size_t)j * (j + 1) / 2; }

/* Takes in column j of the Hessenberg matrix, whose last entry is `below`. Returns false if it makes that singular. */
static bool Rotate(const Arnoldi *q, int j, double below)
{
  double *h = Column(q, j);
  for (int i = 0; i < j; i++) {
    const double upper = q->cosine[i] * h[i] + q->sine[i] * h[i + 1];
    h[i + 1] = q->cosine[i] * h[i + 1] - q->sine[i] * h[i];
    h[i] = upper;
  }
  const double length = hypot(h[j], below);
  if (!isnormal(length)) return false;
  q->cosine[j] = h[j] / length;
  q->sine[j] = below / length;
  h[j] = length;
  q->right[j + 1] = -q->sine[j] * q->right[j];
  q->right[j] *= q->cosine[j];
  return true;
}

/* Makes v[j + 1] orthogonal to those before, by Gram-Schmidt: classical within a group of vectors, and modified from
   one group to the next. */
static PetscErrorCode GramSchmidt(const Arnoldi *q, int j, double *norm)
{
  Term found[SUMS] = {NO_TERM};
  double *h = Column(q, j), sum[SUMS] = {0};

  PetscFunctionBegin;
  for (int first = 0; first <= j + SUMS; first += SUMS) {
    const DVec *next[SUMS] = {NULL};
    for (int s = 0; s < SUMS && first + s <= j; s++) next[s] = q->v[first + s];
    PetscCall(VectorOrthogonalize(q->v[j + 1], found, next, sum));
    for (int s = 0; s < SUMS; s++) {
      if (next[s]) h[first + s] = sum[s];
      found[s] = next[s] ? (Term){next[s], -sum[s]} : NO_TERM;
    }
  }
  *norm = sqrt(sum[0]);
  PetscFunctionReturn(0);
}

static PetscErrorCode ArnoldiCreate(Arena *arena, int n, Arnoldi *q)
{
  PetscFunctionBegin;
  PetscCall(ArenaHostMemory(arena, (n + (size_t)1) * sizeof(DVec *), &q->v));
  PetscCall(ArenaHostMemory(arena, n * sizeof(DVec *), &q->z));
  PetscCall(HOST_ARRAY(arena, n * (n + 1) / 2, &q->triangle));
  PetscCall(HOST_ARRAY(arena, n, &q->cosine));
  PetscCall(HOST_ARRAY(arena, n, &q->sine));
  PetscCall(HOST_ARRAY(arena, n + 1, &q->right));
  PetscCall(HOST_ARRAY(arena, n, &q->y));
  PetscCall(HOST_ARRAY(arena, n, &q->added));
  PetscFunctionReturn(0);
}

/* x = x0 + Z y, where y solves the triangle of n columns. */
static PetscErrorCode Update(const Arnoldi *q, int n, const DVec *x)
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(q->y, q->right, n));
  for (int j = n - 1; j >= 0; j--) {
    const double *h = Column(q, j), y = q->y[j] / h[j];
    for (int i = 0; i < j; i++) q->y[i] -= y * h[i];
    if (y != q->added[j]) PetscCall(VectorAXPBY(x, (Term){x, 1}, (Term){q->z[j], y - q->added[j]}));
    q->added[j] = y;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode GMRESSolve(Krylov *k, int max_iterations, bool keeps_x_current, const Workspace *workspace, int first)
{
  double norm = sqrt(k->r_dot_r);
  int j = 0;
  Arena *work;
  Arnoldi q;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(workspace->arena, &work));
  PetscCall(ArnoldiCreate(work, max_iterations, &q));
  q.v[0] = k->r;
  q.right[0] = norm;
  while (!k->status && j < max_iterations) {
    PetscCall(WorkspaceGet(workspace, first + 2 * j, &q.z[j]));
    PetscCall(WorkspaceGet(workspace, first + 2 * j + 1, &q.v[j + 1]));
    PetscCall(VectorAXPBY(q.v[j], (Term){q.v[j], 1 / norm}, NO_TERM));
    PetscCall(LinOpApply(k->m, q.v[j], q.z[j], NULL));
    PetscCall(LinOpApply(k->a, q.z[j], q.v[j + 1], NULL));
    PetscCall(GramSchmidt(&q, j, &norm));
    if (!Rotate(&q, j, norm)) k->status = KRYLOV_BREAKDOWN;
    if (k->status) break;
    j++;
    k->iterations++;
    k->r_dot_r = q.right[j] * q.right[j];
    if (keeps_x_current) PetscCall(Update(&q, j, k->x));
    PetscCall(k->test(k));
  }
  PetscCall(Update(&q, j, k->x));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
