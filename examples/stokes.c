static const char help[] =
    "Solves Stokes's equations on an n x n staggered grid, in a box with an open top. It is plain PETSc.\n"
    "fieldsplit takes the saddle point apart, and Yoke takes the velocity:\n"
    "  build/examples/stokes -n 200 -dll_append $PWD/build/libyoke.so -ksp_type fgmres -pc_type fieldsplit \\\n"
    "    -pc_fieldsplit_detect_saddle_point -pc_fieldsplit_schur_fact_type upper \\\n"
    "    -pc_fieldsplit_schur_precondition selfp -fieldsplit_0_ksp_type preonly \\\n"
    "    -fieldsplit_0_pc_type yokemg -fieldsplit_1_ksp_type preonly -fieldsplit_1_pc_type jacobi\n\n";

#include <petscksp.h>

/* A cell has the velocities on its right and upper faces, and a pressure. */
enum { U, V, P, FIELDS };

/* Gives -1, which MatSetValues() skips, outside the box and on its right wall. */
static PetscInt Unknown(PetscInt n, PetscInt x, PetscInt y, int field)
{
  return x < 0 || y < 0 || x >= n - (field == U) || y >= n ? -1 : FIELDS * (y * n + x) + field;
}

static PetscErrorCode SetRow(PetscInt n, PetscInt row, Mat A)
{
  const PetscInt x = row / FIELDS % n, y = row / FIELDS / n;
  const int f = (int)(row % FIELDS);
  const PetscInt momentum[] = {row,
                               Unknown(n, x - 1, y, f),
                               Unknown(n, x + 1, y, f),
                               Unknown(n, x, y - 1, f),
                               Unknown(n, x, y + 1, f),
                               Unknown(n, x, y, P),
                               Unknown(n, x + (f == U), y + (f == V), P)};
  const PetscInt mass[] = {row, Unknown(n, x, y, U), Unknown(n, x - 1, y, U), Unknown(n, x, y, V),
                           Unknown(n, x, y - 1, V)};
  const PetscScalar viscous[] = {y < n - 1 ? 4 : 3, -1, -1, -1, -1, -1, 1}, divergence[] = {0, -1, 1, -1, 1};

  PetscFunctionBeginUser;
  if (f == P) PetscCall(MatSetValues(A, 1, &row, 5, mass, divergence, INSERT_VALUES));
  else PetscCall(MatSetValues(A, 1, &row, Unknown(n, x, y, f) < 0 ? 1 : 7, momentum, viscous, INSERT_VALUES));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat A;
  Vec x, b;
  KSP ksp;
  PetscInt n = 100, first, end, iterations;
  PetscReal error;
  KSPConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  const PetscInt size = FIELDS * n * n;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, size, size, 7, NULL, 6, NULL, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < end; row++) PetscCall(SetRow(n, row, A));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));

  /* The exact solution is 1 everywhere. */
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(VecSet(x, 0));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp));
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
