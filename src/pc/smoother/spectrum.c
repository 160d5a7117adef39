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
PetscErrorCode EstimateSpectrum(Arena *arena, const Layout *layout, const SellMatrix *a, const LinOp *w, bool in_range,
                                Spectrum *found)
{
  double diagonal[LANCZOS_STEPS], beside[LANCZOS_STEPS];
  int steps = 0, width[MAX_PARTS];
  DVec vector[3];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  FOR_PARTS (work->team, p) width[p] = PetscMax(a->halo->width[p], w && w->width ? w->width[p] : 0);
  for (int k = 0; k < (w ? 3 : 2); k++) vector[k] = VectorCreate(work, layout, width, a->part[0].precision);
  PetscCall(VectorRandomize(&vector[in_range], 0, NULL));
  if (in_range) PetscCall(SpMV(&vector[0], a, (Term){&vector[1], 1}, NO_TERM));
  for (; steps < LANCZOS_STEPS; steps++) {
    const DVec *v = &vector[steps % 2], *next = &vector[1 - steps % 2], *z = w ? &vector[2] : v;
    DotProducts dots = {.u = z};
    if (w) PetscCall(LinOpApply(w, v, z, NULL));
    PetscCall(VectorDots(v, &dots));
    const double norm = sqrt(dots.y_dot_u);
    if (!(norm > 1e-5)) break; /* an invariant subspace, to rounding */
    if (steps) beside[steps - 1] = norm;
    PetscCall(VectorAXPBY(v, (Term){v, 1 / norm}, NO_TERM));
    if (w) PetscCall(VectorAXPBY(z, (Term){z, 1 / norm}, NO_TERM));
    PetscCall(SpMVDot(next, a, z, steps ? (Term){next, -norm} : NO_TERM, &diagonal[steps]));
    PetscCall(VectorAXPBY(next, (Term){next, 1}, (Term){v, -diagonal[steps]}));
  }
  PetscCall(ArenaClose(&work));
  PetscCall(TridiagonalEigenvalues(steps, diagonal, beside));
  *found = steps ? (Spectrum){diagonal[0], diagonal[steps - 1]} : (Spectrum){0, 0};
  PetscFunctionReturn(0);
}
