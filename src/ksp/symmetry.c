#include "symmetry.h"

/* Compares u.(Op v) with v.(Op u), for noise u and v of the given sizes. The margin allows for a matrix of finite
   differences. */
static PetscErrorCode IsSymmetric(System *s, const LinOp *op, const DVec *size, bool *is_symmetric)
{
  DotProducts dots[2];
  WeightedNorms norms;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    dots[k] = (DotProducts){.u = &s->r};
    PetscCall(VectorRandomize(&s->p, k, size));
    PetscCall(VectorRandomize(&s->r, 1 - k, size));
    PetscCall(LinOpApply(op, &s->p, &s->w, &dots[k]));
  }
  PetscCall(VectorWeightedNorms(size, &s->w, NULL, &norms));
  *is_symmetric = fabs(dots[0].y_dot_u - dots[1].y_dot_u) <= 1e-6 * norms.x;
  PetscFunctionReturn(0);
}

/* A hierarchy has looked at its own matrix. Otherwise the noise is scaled by the diagonal, so that no rows hide others.
 */
PetscErrorCode SystemIsSymmetric(System *s, bool *is_symmetric)
{
  const Hierarchy *h = SystemHasCycle(s) ? s->hierarchy : NULL;
  const DVec *size;

  PetscFunctionBegin;
  *is_symmetric = !h || !(h->is_unsymmetric || HasTwoScales(h));
  if (!*is_symmetric || (h && s->ksp->pc->mat == s->ksp->pc->pmat)) PetscFunctionReturn(0);
  DVec inverse = VectorCreate(s->solve, s->layout, NULL, FP64);
  PetscCall(SystemInverseDiagonal(s, &s->z, &size));
  FOR_PARTS (s->team, p)
    if (size)
      RUN(s->team, p, SquareRoots, s->layout->count[p], .x = size->at[p], .root = size->at[p],
          .inverse = inverse.at[p]);
  PetscCall(IsSymmetric(s, &s->a, size, is_symmetric));
  if (*is_symmetric && s->petsc_preconditions) PetscCall(IsSymmetric(s, &s->m, size ? &inverse : NULL, is_symmetric));
  VectorFree(s->solve, &inverse);
  PetscFunctionReturn(0);
}
