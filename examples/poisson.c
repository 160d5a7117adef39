static const char help[] = "Solves Poisson's equation on an n x n grid. It is plain PETSc: Yoke arrives by options.\n"
                           "  build/examples/poisson -n 500 -dll_append $PWD/build/libyoke.so \\\n"
                           "    -ksp_type yokecg -pc_type yokemg -ksp_monitor -ksp_view\n\n";

#include <petscksp.h>

/* The five-point Laplacian. Each rank fills its own rows. */
static PetscErrorCode CreateLaplacian(PetscInt n, Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n * n, n * n, 5, NULL, 4, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++) {
    const PetscInt x = row % n, y = row / n;
    if (x > 0) PetscCall(MatSetValue(*A, row, row - 1, -1, INSERT_VALUES));
    if (x < n - 1) PetscCall(MatSetValue(*A, row, row + 1, -1, INSERT_VALUES));
    if (y > 0) PetscCall(MatSetValue(*A, row, row - n, -1, INSERT_VALUES));
    if (y < n - 1) PetscCall(MatSetValue(*A, row, row + n, -1, INSERT_VALUES));
    PetscCall(MatSetValue(*A, row, row, 4, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat A;
  Vec x, b;
  KSP ksp;
  PetscInt n = 200, iterations;
  PetscReal error;
  KSPConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(CreateLaplacian(n, &A));

  /* The exact solution is 1 everywhere. */
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecSet(x, 0));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp)); /* -ksp_type yokecg -pc_type yokemg take effect here */
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s after %" PetscInt_FMT " iterations, largest error %.1e\n",
                        KSPConvergedReasons[reason], iterations, (double)error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return reason < 0;
}
