#include "reference.h"

static PetscErrorCode AccurateResidual(Mat A, Vec b, Vec x, Vec r)
{
  const PetscScalar *whole_x;
  PetscScalar *entry;
  PetscInt first, end;
  VecScatter gather;
  Vec whole;

  PetscFunctionBeginUser;
  PetscCall(VecScatterCreateToAll(x, &gather, &whole));
  PetscCall(VecScatterBegin(gather, x, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(gather, x, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(VecCopy(b, r));
  PetscCall(VecGetArrayRead(whole, &whole_x));
  PetscCall(VecGetArray(r, &entry));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt *column;
    const PetscScalar *value;
    PetscInt length;
    long double sum = entry[row - first];
    PetscCall(MatGetRow(A, row, &length, &column, &value));
    for (PetscInt e = 0; e < length; e++) sum -= (long double)value[e] * whole_x[column[e]];
    PetscCall(MatRestoreRow(A, row, &length, &column, &value));
    entry[row - first] = (double)sum;
  }
  PetscCall(VecRestoreArray(r, &entry));
  PetscCall(VecRestoreArrayRead(whole, &whole_x));
  PetscCall(VecScatterDestroy(&gather));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSolveExactly(TestSystem *system)
{
  enum { REFINEMENTS = 8 };
  Vec r, correction;
  KSP lu;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &lu,
                       "-ksp_type preonly -pc_type redundant -redundant_pc_factor_zeropivot 0 "
                       "-redundant_pc_factor_mat_solver_type petsc -ksp_error_if_not_converged"));
  PetscCall(VecDuplicate(system->b, &r));
  PetscCall(VecDuplicate(system->b, &correction));
  PetscCall(VecSet(system->solution, 0));
  for (int k = 0; k < REFINEMENTS; k++) {
    PetscCall(AccurateResidual(system->A, system->b, system->solution, r));
    PetscCall(KSPSolve(lu, r, correction));
    PetscCall(VecAXPY(system->solution, 1, correction));
  }
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&correction));
  PetscCall(KSPDestroy(&lu));
  PetscFunctionReturn(0);
}

PetscErrorCode TestResidual(const TestSystem *system, PetscReal *residual)
{
  PetscReal size;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(system->b, &r));
  PetscCall(MatMult(system->A, system->x, r));
  PetscCall(VecAXPY(r, -1, system->b));
  PetscCall(VecNorm(r, NORM_2, residual));
  PetscCall(VecNorm(system->b, NORM_2, &size));
  *residual /= size;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(0);
}
