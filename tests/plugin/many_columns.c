/* KSPMatSolve() and PCMatApply(), against one column at a time.
   ranks: 1 3 */
#include "solves.h"

enum { COLUMNS = 13 };

typedef struct {
  TestSystem system;
  Mat b, x;
} Block;

/* Takes over A. Each column is A times noise, in units of its own. */
static PetscErrorCode Begin(Mat A, Block *block)
{
  PetscInt rows;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &block->system));
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS, NULL, &block->b));
  for (int c = 0; c < COLUMNS; c++) {
    PetscCall(TestFillWithNoise(c, block->system.x));
    PetscCall(MatDenseGetColumnVec(block->b, c, &b));
    PetscCall(MatMult(A, block->system.x, b));
    PetscCall(VecScale(b, pow(1e6, c % 7 - 3)));
    PetscCall(MatDenseRestoreColumnVec(block->b, c, &b));
  }
  PetscCall(TestAssemble(block->b));
  PetscCall(MatDuplicate(block->b, MAT_DO_NOT_COPY_VALUES, &block->x));
  PetscFunctionReturn(0);
}

static PetscErrorCode End(Block *block)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&block->b));
  PetscCall(MatDestroy(&block->x));
  PetscCall(TestSystemDestroy(&block->system));
  PetscFunctionReturn(0);
}

/* Compares each column but one with what the KSP, or its PC alone, makes of it by itself. */
static PetscErrorCode ExpectSameColumns(KSP ksp, bool pc_alone, Block *block, int skipped, double tolerance)
{
  TestSystem *s = &block->system;
  PetscReal distance;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_FALSE));
  for (int c = 0; c < COLUMNS; c++) {
    if (c == skipped) continue;
    PetscCall(MatGetColumnVector(block->b, s->b, c));
    PetscCall(pc_alone ? PCApply(pc, s->b, s->solution) : KSPSolve(ksp, s->b, s->solution));
    PetscCall(MatGetColumnVector(block->x, s->x, c));
    PetscCall(TestDistance(s->x, s->solution, &distance));
    EXPECT(distance <= tolerance, "column %d is off by %g", c, distance);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectBatches(Block *block, const char options[], bool are_due)
{
  KSPConvergedReason reason;
  PetscInt together, alone;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(block->system.A, block->system.A, &ksp, "-pc_type yokemg %s", options));
  PetscCall(KSPMatSolve(ksp, block->b, block->x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &together));
  PetscCall(ExpectSameColumns(ksp, false, block, -1, 1e-6));
  PetscCall(KSPGetIterationNumber(ksp, &alone));
  EXPECT(reason > 0 && together <= 1.2 * alone + 2, "[%s] gave %s after %d iterations, and one column took %d", options,
         KSPConvergedReasons[reason], (int)together, (int)alone);
  EXPECT_VIEW(ksp, are_due ? "columns solved in batches: 13" : "columns solved in batches", are_due);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesByEveryMethodAndNorm(void)
{
  static const char *const options[] = {
      "-ksp_type yokecg", "-ksp_type yokecg -ksp_norm_type natural -pc_yokemg_precision half",
      "-ksp_type yokecg -ksp_norm_type unpreconditioned -ksp_yokecg_cpu_share 0.3 -pc_yokemg_cycle w",
      "-ksp_type yokecg -pc_type jacobi"};
  Block block;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}, .decades = 1, .idle_rank = true}, &A));
  PetscCall(MatZeroRows(A, 1, (PetscInt[]){7}, 1, NULL, NULL));
  PetscCall(Begin(A, &block));
  for (size_t k = 0; k < 3; k++) PetscCall(ExpectBatches(&block, options[k], true));
  PetscCall(ExpectBatches(&block, "-ksp_type yokecg -pc_yokemg_smoother gauss_seidel", false));
  PetscCall(End(&block));
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8}}, &A));
  PetscCall(Begin(A, &block));
  PetscCall(ExpectBatches(&block, options[3], true));
  PetscCall(End(&block));
  PetscCall(TestDiffusion((TestGrid){.points = {24, 22}, .eddy = 4}, &A));
  PetscCall(Begin(A, &block));
  PetscCall(ExpectBatches(&block, "-ksp_type yoke", true));
  PetscCall(ExpectBatches(&block, "-ksp_type yokegmres -ksp_gmres_restart 7 -pc_yokemg_effort medium", true));
  PetscCall(End(&block));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesAFreeSolid(void)
{
  MatNullSpace modes;
  Vec coordinates;
  Block block;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSolid((TestBar){.dimension = 2, .width = 12, .is_free = true}, &A, &coordinates));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
  PetscCall(MatSetNullSpace(A, modes));
  PetscCall(Begin(A, &block));
  PetscCall(ExpectBatches(&block, "-ksp_type yoke", true));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(End(&block));
  PetscFunctionReturn(0);
}

/* Column 0 is zero, 2 equals 1, and 3 has a NaN or no solution. */
static PetscErrorCode OddColumnsDoNoHarm(void)
{
  KSPConvergedReason reason;
  MatNullSpace constants;
  Block block;
  KSP ksp;
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {20, 19}, .neumann = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(Begin(A, &block));
  for (int k = 0; k < 4; k++) {
    PetscCall(MatGetColumnVector(block.b, block.system.b, 1));
    for (int c = 0; c <= 3; c++) {
      PetscCall(MatDenseGetColumnVec(block.b, c, &b));
      PetscCall(c == 1 || c == 2 ? VecCopy(block.system.b, b) : VecSet(b, c ? 1 : 0));
      if (c == 3 && k % 2) PetscCall(VecSetValue(b, 5, NAN, INSERT_VALUES));
      PetscCall(VecAssemblyBegin(b));
      PetscCall(VecAssemblyEnd(b));
      PetscCall(MatDenseRestoreColumnVec(block.b, c, &b));
    }
    PetscCall(TestSolver(A, A, &ksp, "-pc_type yokemg -ksp_type %s -ksp_norm_type unpreconditioned -ksp_max_it 70",
                         k < 2 ? "yokecg" : "yokegmres"));
    PetscCall(KSPMatSolve(ksp, block.b, block.x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    EXPECT(reason < 0, "case %d gave %s", k, KSPConvergedReasons[reason]);
    EXPECT_VIEW(ksp, "columns solved in batches: 12", true);
    PetscCall(ExpectSameColumns(ksp, false, &block, 3, 1e-6));
    PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    if (!k) EXPECT_ERROR(KSPMatSolve(ksp, block.b, block.x), "in every column");
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(End(&block));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesGuessesAndSeesSilentChanges(void)
{
  KSPConvergedReason reason;
  PetscInt iterations;
  Block block;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {20, 19}}, &A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(A));
  PetscCall(MatShift(A, 1));
  PetscCall(Begin(A, &block));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 2));
  PetscCall(KSPMatSolve(ksp, block.b, block.x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  EXPECT(reason == KSP_DIVERGED_ITS, "two iterations gave %s", KSPConvergedReasons[reason]);
  PetscCall(ExpectSameColumns(ksp, false, &block, -1, 1e-4));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 100));
  PetscCall(KSPMatSolve(ksp, block.b, block.x));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(KSPMatSolve(ksp, block.b, block.x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  EXPECT(iterations <= 1, "%d iterations from the solution", (int)iterations);
  PetscCall(MatRetrieveValues(A));
  PetscCall(KSPMatSolve(ksp, block.b, block.x));
  PetscCall(ExpectSameColumns(ksp, false, &block, -1, 1e-6));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(End(&block));
  PetscFunctionReturn(0);
}

static PetscErrorCode AppliesTheCycleToEachColumn(void)
{
  Vec coordinates;
  Block block;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(3, 5, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(Begin(A, &block));
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type preonly -pc_type yokemg -pc_yokemg_effort medium"));
  PetscCall(KSPGetPC(ksp, &pc));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatScale(A, 2));
    PetscCall(PCMatApply(pc, block.b, block.x));
    PetscCall(ExpectSameColumns(ksp, true, &block, -1, 1e-11));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(End(&block));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SolvesByEveryMethodAndNorm), CASE(SolvesAFreeSolid), CASE(OddColumnsDoNoHarm),
          CASE(TakesGuessesAndSeesSilentChanges), CASE(AppliesTheCycleToEachColumn))
