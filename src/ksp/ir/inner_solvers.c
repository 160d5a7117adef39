/* Iterative refinement's inner solvers. Their vectors have the inner system's precision, and their scalars are doubles.
 */
#include "inner.h"
#include "sys/faults/detector.h"

/* y = u + v */
static PetscErrorCode Add(const Inner *inner, Term u, Term v, const PartArrays *y)
{
  return VectorCombine(inner->layout, inner->precision, 0, u, v, y);
}

static PetscErrorCode Norm(const Inner *inner, const PartArrays *x, double *norm)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorDots(inner->layout, inner->precision, x, NULL, NULL, sum));
  *norm = sqrt(sum[0]);
  PetscFunctionReturn(0);
}

static PetscErrorCode Begin(const Inner *inner, InnerSolve *solve, double *norm)
{
  PetscFunctionBegin;
  PetscCall(Add(inner, NO_TERM, NO_TERM, InnerVector(inner, 1)));
  PetscCall(Norm(inner, InnerVector(inner, 0), norm));
  solve->iterations = 0, solve->reduction = *norm == 0 ? 0 : 1, solve->broke_down = false;
  PetscFunctionReturn(0);
}

static bool GoesOn(const Inner *inner, InnerSolve *solve)
{
  const double runaway = 1e6;
  if (solve->iterations) DetectorNextIteration(inner->layout->team);
  solve->broke_down |= !(solve->reduction < runaway);
  return !solve->broke_down && solve->reduction > solve->tolerance && solve->iterations < solve->most_iterations;
}

/* x += alpha p and r -= alpha w. */
static PetscErrorCode Step(const Inner *inner, double alpha, const PartArrays *p, const PartArrays *w,
                           double first_norm, InnerSolve *solve)
{
  const PartArrays *r = InnerVector(inner, 0), *x = InnerVector(inner, 1);
  double norm = 0;

  PetscFunctionBegin;
  PetscCall(Add(inner, (Term){x, 1}, (Term){p, alpha}, x));
  PetscCall(Add(inner, (Term){r, 1}, (Term){w, -alpha}, r));
  PetscCall(Norm(inner, r, &norm));
  solve->reduction = norm / first_norm, solve->iterations++;
  PetscFunctionReturn(0);
}

PetscErrorCode InnerCycles(const Inner *inner, InnerSolve *solve)
{
  const PartArrays *r = InnerVector(inner, 0), *z = InnerVector(inner, 2), *w = InnerVector(inner, 3);
  double norm = 0, unused;

  PetscFunctionBegin;
  PetscCall(Begin(inner, solve, &norm));
  while (GoesOn(inner, solve)) {
    PetscCall(InnerPrecondition(inner, r, z));
    PetscCall(InnerMultiply(inner, z, w, &unused));
    PetscCall(Step(inner, 1, z, w, norm, solve));
  }
  PetscFunctionReturn(0);
}

/* Flexible, as cg.c is. */
PetscErrorCode InnerConjugateGradients(const Inner *inner, InnerSolve *solve)
{
  const PartArrays *r = InnerVector(inner, 0), *z = InnerVector(inner, 2), *w = InnerVector(inner, 3),
                   *p = InnerVector(inner, 4);
  double norm = 0, p_dot_w = 0, z_dot[SUMS];

  PetscFunctionBegin;
  PetscCall(Begin(inner, solve, &norm));
  while (GoesOn(inner, solve)) {
    const double last = p_dot_w;
    PetscCall(InnerPrecondition(inner, r, z));
    PetscCall(VectorDots(inner->layout, inner->precision, z, r, solve->iterations ? w : NULL, z_dot));
    PetscCall(Add(inner, (Term){z, 1}, solve->iterations ? (Term){p, -z_dot[2] / last} : NO_TERM, p));
    PetscCall(InnerMultiply(inner, p, w, &p_dot_w));
    solve->broke_down = !isnormal(p_dot_w) || (solve->iterations && (p_dot_w < 0) != (last < 0));
    if (!solve->broke_down) PetscCall(Step(inner, z_dot[1] / p_dot_w, p, w, norm, solve));
  }
  PetscFunctionReturn(0);
}

/* The least-squares problem of GMRES, kept triangular by Givens rotations. Column j is at triangle + j (j + 1) / 2. */
typedef struct {
  double *triangle, *cosine, *sine, *right;
} LeastSquares;

static double *Column(const LeastSquares *q, int j) { return q->triangle + (size_t)j * (j + 1) / 2; }

/* Takes in column j of the Hessenberg matrix, whose last entry is `below`. Returns false if it makes that singular. */
static bool Rotate(const LeastSquares *q, int j, double below)
{
  double *h = Column(q, j);
  for (int i = 0; i < j; i++) {
    const double upper = q->cosine[i] * h[i] + q->sine[i] * h[i + 1];
    h[i + 1] = q->cosine[i] * h[i + 1] - q->sine[i] * h[i], h[i] = upper;
  }
  const double length = hypot(h[j], below);
  if (!isnormal(length)) return false;
  q->cosine[j] = h[j] / length, q->sine[j] = below / length, h[j] = length;
  q->right[j + 1] = -q->sine[j] * q->right[j], q->right[j] *= q->cosine[j];
  return true;
}

static const PartArrays *Basis(const Inner *inner, int j) { return InnerVector(inner, 2 * j); }

static const PartArrays *Search(const Inner *inner, int j) { return InnerVector(inner, 2 * j + 3); }

/* Makes direction j and basis vector j + 1, by Gram-Schmidt: classical within a group of vectors, and modified from one
   group to the next. */
static PetscErrorCode Extend(const Inner *inner, int j, double h[], double *norm)
{
  const PartArrays *w = Basis(inner, j + 1);
  Term found[SUMS] = {NO_TERM};
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(Add(inner, (Term){Basis(inner, j), 1 / *norm}, NO_TERM, Basis(inner, j)));
  PetscCall(InnerPrecondition(inner, Basis(inner, j), Search(inner, j)));
  PetscCall(InnerMultiply(inner, Search(inner, j), w, &sum[0]));
  for (int first = 0; first <= j + SUMS; first += SUMS) {
    const PartArrays *next[SUMS] = {NULL};
    for (int s = 0; s < SUMS && first + s <= j; s++) next[s] = Basis(inner, first + s);
    PetscCall(VectorOrthogonalize(inner->layout, inner->precision, w, found, next, sum));
    for (int s = 0; s < SUMS; s++) found[s] = next[s] ? (Term){next[s], -(h[first + s] = sum[s])} : NO_TERM;
  }
  *norm = sqrt(sum[0]);
  PetscFunctionReturn(0);
}

/* Flexible and right-preconditioned. It does not restart: the next refinement does that, from the true residual. */
PetscErrorCode InnerGMRES(const Inner *inner, InnerSolve *solve)
{
  const int most = solve->most_iterations = PetscMin(solve->most_iterations, MAX_RESTART);
  const PartArrays *x = InnerVector(inner, 1);
  double norm = 0;
  LeastSquares q;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(inner->arena, &work));
  PetscCall(HOST_ARRAY(work, most * (most + 1) / 2, &q.triangle));
  PetscCall(HOST_ARRAY(work, most, &q.cosine));
  PetscCall(HOST_ARRAY(work, most, &q.sine));
  PetscCall(HOST_ARRAY(work, most + 1, &q.right));
  PetscCall(Begin(inner, solve, &norm));
  const double first_norm = q.right[0] = norm;
  while (GoesOn(inner, solve)) {
    const int j = solve->iterations;
    PetscCall(Extend(inner, j, Column(&q, j), &norm));
    solve->broke_down = !Rotate(&q, j, norm);
    if (!solve->broke_down) solve->reduction = fabs(q.right[j + 1]) / first_norm, solve->iterations++;
  }
  for (int j = solve->iterations - 1; j >= 0; j--) {
    const double *h = Column(&q, j), y = q.right[j] / h[j];
    for (int i = 0; i < j; i++) q.right[i] -= y * h[i];
    PetscCall(Add(inner, (Term){x, 1}, (Term){Search(inner, j), y}, x));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
