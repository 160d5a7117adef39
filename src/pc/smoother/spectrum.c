#include "spectrum.h"
#include <petscblaslapack.h>

PetscErrorCode TridiagonalEigenvalues(PetscInt n, double diagonal[], double beside[])
{
  PetscBLASInt size, one = 1, info;
  double unused;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(n, &size));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKsteqr", LAPACKREALsteqr_("N", &size, diagonal, beside, &unused, &one, &unused, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK found no eigenvalues for the Lanczos matrix");
  PetscFunctionReturn(0);
}

/* The vectors v are orthonormal in the inner product of W, and z = W v. */
PetscErrorCode EstimateRadius(Arena *arena, const Layout *layout, const SellMatrix *a, const Smoother *smoother,
                              double *radius)
{
  enum { STEPS = 10 };
  const double margin = 1.1; /* Lanczos comes from below */
  const bool has_weights = smoother && smoother->type->relax;
  double diagonal[STEPS], beside[STEPS];
  int steps = 0;
  DVec vector[3];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  for (int k = 0; k < (has_weights ? 3 : 2); k++)
    vector[k] = VectorCreate(work, layout, a->halo->width, a->part[0].precision);
  PetscCall(VectorRandomize(&vector[0], 0, NULL));
  for (; steps < STEPS; steps++) {
    const DVec *v = &vector[steps % 2], *next = &vector[1 - steps % 2], *z = has_weights ? &vector[2] : v;
    DotProducts dots = {.u = z};
    if (has_weights) PetscCall(smoother->type->relax(smoother, false, z, (Term){v, 1}, NO_TERM, NO_TERM));
    PetscCall(VectorDots(v, &dots));
    const double norm = sqrt(dots.y_dot_u);
    if (!(norm > 1e-5)) break; /* an invariant subspace, to rounding */
    if (steps) beside[steps - 1] = norm;
    PetscCall(VectorAXPBY(v, (Term){v, 1 / norm}, NO_TERM));
    if (has_weights) PetscCall(VectorAXPBY(z, (Term){z, 1 / norm}, NO_TERM));
    PetscCall(SpMVDot(next, a, z, steps ? (Term){next, -norm} : NO_TERM, &diagonal[steps]));
    PetscCall(VectorAXPBY(next, (Term){next, 1}, (Term){v, -diagonal[steps]}));
  }
  PetscCall(ArenaClose(&work));
  PetscCall(TridiagonalEigenvalues(steps, diagonal, beside));
  *radius = steps && diagonal[steps - 1] > 0 ? PetscMin(1, margin * diagonal[steps - 1]) : 1;
  PetscFunctionReturn(0);
}
