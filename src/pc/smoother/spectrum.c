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

PetscErrorCode EstimateRadius(Arena *arena, const Layout *layout, const SellMatrix *a, double *radius)
{
  enum { STEPS = 10 };
  const double margin = 1.1; /* Lanczos comes from below */
  const Precision precision = a->part[0].precision;
  double diagonal[STEPS], beside[STEPS], sum[SUMS];
  int steps = 0;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PartArrays v = PartArraysCreate(work, a->halo->width, PrecisionBytes(precision)),
             previous = PartArraysCreate(work, a->halo->width, PrecisionBytes(precision));
  PetscCall(VectorRandomize(layout, precision, 0, NULL, &v));
  for (; steps < STEPS; steps++) {
    PetscCall(VectorDots(layout, precision, &v, NULL, NULL, sum));
    const double norm = sqrt(sum[0]);
    if (!(norm > 1e-5)) break; /* an invariant subspace, to rounding */
    if (steps) beside[steps - 1] = norm;
    PetscCall(VectorCombine(layout, precision, 0, (Term){&v, 1 / norm}, NO_TERM, &v));
    PetscCall(SpMVDot(a, &v, steps ? (Term){&previous, -norm} : NO_TERM, &previous, &diagonal[steps]));
    PetscCall(VectorCombine(layout, precision, 0, (Term){&previous, 1}, (Term){&v, -diagonal[steps]}, &previous));
    const PartArrays next = previous;
    previous = v, v = next;
  }
  PetscCall(ArenaClose(&work));
  PetscCall(TridiagonalEigenvalues(steps, diagonal, beside));
  *radius = steps && diagonal[steps - 1] > 0 ? PetscMin(1, margin * diagonal[steps - 1]) : 1;
  PetscFunctionReturn(0);
}
