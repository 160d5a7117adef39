#include "advice.h"
#include "vec/noise.h"
#include "sys/petsc_releases.h"

/* Gives 0 for the rows with nothing but a diagonal, and 1 for the others. */
static PetscErrorCode MarkCoupledRows(Mat a, Vec work[2], Vec mask)
{
  const PetscScalar *x, *product;
  PetscScalar *entry;
  PetscBool has_diagonal;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(VecSet(mask, 1));
  PetscCall(MatHasOperation(a, MATOP_GET_DIAGONAL, &has_diagonal));
  if (!has_diagonal) PetscFunctionReturn(0);
  PetscCall(MatGetDiagonal(a, mask));
  PetscCall(VecSetNoise(work[0], 2));
  PetscCall(MatMult(a, work[0], work[1]));
  PetscCall(VecGetLocalSize(mask, &rows));
  PetscCall(VecGetArrayRead(work[0], &x));
  PetscCall(VecGetArrayRead(work[1], &product));
  PetscCall(VecGetArray(mask, &entry));
  for (PetscInt i = 0; i < rows; i++) entry[i] = product[i] == entry[i] * x[i] ? 0 : 1;
  PetscCall(VecRestoreArray(mask, &entry));
  PetscCall(VecRestoreArrayRead(work[1], &product));
  PetscCall(VecRestoreArrayRead(work[0], &x));
  PetscFunctionReturn(0);
}

/* By products with two random vectors. The margin allows for a matrix of finite differences. The columns that
   MatZeroRows() leaves do no harm under yokemg, and do not count there. */
static PetscErrorCode IsUnsymmetric(Mat a, bool solves_boundary, Vec work[3], bool *unsymmetric)
{
  PetscScalar dot[2];
  PetscReal size;

  PetscFunctionBegin;
  PetscCall(solves_boundary ? MarkCoupledRows(a, work, work[2]) : VecSet(work[2], 1));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecSetNoise(work[k], k));
    PetscCall(VecPointwiseMult(work[k], work[k], work[2]));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMult(a, work[k], work[2]));
    PetscCall(VecDot(work[2], work[1 - k], &dot[k]));
  }
  PetscCall(VecNorm(work[2], NORM_2, &size));
  *unsymmetric = fabs(dot[0] - dot[1]) > 1e-6 * size;
  PetscFunctionReturn(0);
}

static PetscErrorCode IsInconsistent(KSP ksp, MatNullSpace space, Vec b, Vec work, bool *inconsistent)
{
  PetscReal size, outside;

  PetscFunctionBegin;
  PetscCall(VecCopy(b, work));
  PetscCall(MatNullSpaceRemove(space, work));
  PetscCall(VecAXPY(work, -1, b));
  PetscCall(VecNorm(work, NORM_2, &outside));
  PetscCall(VecNorm(b, NORM_2, &size));
  *inconsistent = outside > ksp->rtol * size;
  PetscFunctionReturn(0);
}

bool KSPNeedsAdvice(KSP ksp)
{
  enum { FEW = 30 };
  return ksp->reason < 0 && ksp->reason != KSP_DIVERGED_PC_FAILED && ksp->its &&
         (ksp->reason != KSP_DIVERGED_ITS || ksp->its >= FEW);
}

PetscErrorCode AdviseOnFailure(KSP ksp, bool solves_boundary, bool is_symmetric, Vec b, const char **advice)
{
  bool unsymmetric = false, inconsistent = false;
  MatNullSpace space;
  Vec *work;
  Mat a;

  PetscFunctionBegin;
  *advice = NULL;
  if (!KSPNeedsAdvice(ksp)) PetscFunctionReturn(0);
  PetscCall(KSPGetOperators(ksp, &a, NULL));
  PetscCall(MatGetNullSpace(a, &space));
  if (is_symmetric && !space) PetscFunctionReturn(0);
  PetscCall(VecDuplicateVecs(b, 3, &work));
  if (!is_symmetric) PetscCall(IsUnsymmetric(a, solves_boundary, work, &unsymmetric));
  if (space) PetscCall(IsInconsistent(ksp, space, b, work[0], &inconsistent));
  PetscCall(VecDestroyVecs(3, &work));
  if (unsymmetric) *advice = "the matrix is not symmetric. Use -ksp_type yoke";
  else if (inconsistent) *advice = "b has a part in the null space. Remove it, or call MatSetTransposeNullSpace()";
  PetscFunctionReturn(0);
}

PetscErrorCode GiveAdvice(KSP ksp, const char *advice, const char **last)
{
  PetscFunctionBegin;
  if (!advice || advice == *last) PetscFunctionReturn(0);
  *last = advice;
  PetscCall(PetscFPrintf(PetscObjectComm((PetscObject)ksp), PETSC_STDERR, "%s diverged: %s\n",
                         ((PetscObject)ksp)->type_name, advice));
  PetscFunctionReturn(0);
}
