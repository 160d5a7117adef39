/* yokeaij multiplies as AIJ does, and whatever takes AIJ takes it.
   ranks: 1 3 */
#include "solves.h"

static PetscErrorCode Moved(PetscLogDouble *bytes)
{
  PetscFunctionBeginUser;
  PetscCall(YokeGetUsage(NULL, NULL, bytes));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(YokeResetUsage());
  PetscFunctionReturn(0);
}

/* All four products, and whether Yoke made them. */
static PetscErrorCode CompareProducts(Mat A, Mat reference, bool on_parts)
{
  PetscLogDouble bytes;
  PetscReal distance;
  Vec side[2], found, due;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &side[0], &side[1]));
  for (int k = 0; k < 4; k++) {
    const int transpose = k % 2, add = k / 2;
    PetscCall(TestFillWithNoise(k, side[transpose]));
    PetscCall(VecDuplicate(side[!transpose], &found));
    PetscCall(VecDuplicate(side[!transpose], &due));
    PetscCall(Moved(&bytes));
    for (int ours = 0; ours < 2; ours++) {
      Vec y = ours ? found : due;
      PetscCall(TestFillWithNoise(9, y));
      if (add) PetscCall((transpose ? MatMultTransposeAdd : MatMultAdd)(ours ? A : reference, side[transpose], y, y));
      else PetscCall((transpose ? MatMultTranspose : MatMult)(ours ? A : reference, side[transpose], y));
    }
    PetscCall(Moved(&bytes));
    PetscCall(TestDistance(found, due, &distance));
    EXPECT(distance < 1e-12 && (bytes > 0) == on_parts, "product %d is %g off, and Yoke moved %g bytes", k, distance,
           bytes);
    PetscCall(VecDestroy(&found));
    PetscCall(VecDestroy(&due));
  }
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&side[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode FollowsEveryChange(void)
{
  Mat both[2], copy;

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 4; seed++) {
    PetscInt rows;
    if (seed) PetscCall(TestRandomMatrix(seed, &both[0]));
    else PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .wind = 3, .idle_rank = true}, &both[0]));
    PetscCall(MatGetSize(both[0], &rows, NULL));
    PetscCall(MatConvert(both[0], MATYOKEAIJ, MAT_INITIAL_MATRIX, &both[1]));
    for (int change = 0; change < 4; change++) {
      for (int k = 0; k < 2; k++) {
        PetscCall(MatSetOption(both[k], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
        if (change == 1) PetscCall(MatScale(both[k], -2));
        if (change == 2) PetscCall(TestSetEntry(both[k], 0, rows - 1, 7));
        if (change < 3) continue;
        PetscCall(MatTranspose(both[k], MAT_INITIAL_MATRIX, &copy));
        PetscCall(MatAXPY(both[k], 0.5, copy, DIFFERENT_NONZERO_PATTERN));
        PetscCall(MatDestroy(&copy));
        PetscCall(MatTranspose(both[k], MAT_INPLACE_MATRIX, &both[k]));
      }
      PetscCall(CompareProducts(both[1], both[0], true));
    }
    PetscCall(MatDuplicate(both[1], MAT_COPY_VALUES, &copy));
    PetscCall(MatDestroy(&both[1]));
    PetscCall(CompareProducts(copy, both[0], true));
    PetscCall(MatConvert(copy, MATAIJ, MAT_INPLACE_MATRIX, &copy));
    PetscCall(CompareProducts(copy, both[0], false));
    PetscCall(MatSetType(copy, MATYOKEAIJ));
    PetscCall(CompareProducts(copy, both[0], true));
    PetscCall(MatDestroy(&copy));
    PetscCall(MatDestroy(&both[0]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode LeavesRectanglesToPetsc(void)
{
  Mat both[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreate(PETSC_COMM_WORLD, &both[k]));
    PetscCall(MatSetSizes(both[k], PETSC_DECIDE, PETSC_DECIDE, 30, 11));
    PetscCall(MatSetType(both[k], k ? MATYOKEAIJ : MATAIJ));
    PetscCall(MatSetUp(both[k]));
    for (PetscInt i = 0; i < 30; i++) PetscCall(MatSetValue(both[k], i, i % 11, 1 + i, INSERT_VALUES));
    PetscCall(TestAssemble(both[k]));
  }
  PetscCall(CompareProducts(both[1], both[0], false));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&both[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsTakenForAIJ(void)
{
  static const char *const pcs[] = {"gamg",      "bjacobi", "asm -pc_asm_type basic -sub_pc_type icc",    "sor",
                                    "redundant", "yokemg",  PetscDefined(HAVE_HYPRE) ? "hypre" : "jacobi"};
  static const char *const types[] = {MATBAIJ, MATSBAIJ, MATDENSE};
  TestSystem system, ours;
  TestOutcome due, outcome;
  PetscBool equal;
  Mat other;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {10, 9, 8}, .decades = 1}, &system));
  PetscCall(MatSetOption(system.A, MAT_SYMMETRIC, PETSC_TRUE));
  ours = system;
  PetscCall(MatConvert(system.A, MATYOKEAIJ, MAT_INITIAL_MATRIX, &ours.A));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(pcs); k++) {
    PetscCall(TestSolveOnce(&system, &due, "-ksp_type cg -pc_type %s", pcs[k]));
    PetscCall(TestSolveOnce(&ours, &outcome, "-ksp_type cg -pc_type %s", pcs[k]));
    EXPECT_SOLVED(outcome, due.iterations + 1);
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(types); k++) {
    PetscCall(MatConvert(ours.A, types[k], MAT_INITIAL_MATRIX, &other));
    PetscCall(MatMultEqual(other, system.A, 2, &equal));
    EXPECT(equal, "the conversion to %s is another matrix", types[k]);
    PetscCall(MatDestroy(&other));
  }
  PetscCall(MatMatMult(ours.A, system.A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &other));
  PetscCall(MatMatMultEqual(system.A, system.A, other, 2, &equal));
  EXPECT(equal, "the product with AIJ is wrong");
  PetscCall(MatDestroy(&other));
  PetscCall(MatDestroy(&ours.A));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode Held(PetscLogDouble *bytes)
{
  PetscLogDouble on_gpus;

  PetscFunctionBeginUser;
  PetscCall(YokeResetUsage());
  PetscCall(YokeGetUsage(&on_gpus, bytes, NULL));
  *bytes += on_gpus;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

/* In whichever order they come, the Mat adds only its two vectors to what the solver holds, and under PETSc's cg the
   slices for its product. A second copy would add 24 doubles a row. */
static PetscErrorCode SharesItsCopyWithSolvers(void)
{
  static const char *const solvers[] = {TEST_YOKE, "-ksp_type yokeir -pc_type jacobi", "-ksp_type cg -pc_type yokemg",
                                        "-ksp_type cg -pc_type yokesmoother"};
  PetscLogDouble held[3];
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(solvers); k++) {
    for (int order = 0; order < 3; order++) {
      PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
      if (order) PetscCall(MatConvert(system.A, MATYOKEAIJ, MAT_INPLACE_MATRIX, &system.A));
      if (order == 1) PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolver(system.A, system.A, &ksp, "%s", solvers[k]));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 100);
      PetscCall(TestSystemRefresh(&system));
      PetscCall(Held(&held[order]));
      EXPECT(held[order] - held[0] <= 1320.0 * (k == 2 ? 16 : 4) * sizeof(double),
             "%s and %g bytes, where AIJ needs %g", outcome.text, held[order], held[0]);
      PetscCall(KSPDestroy(&ksp));
      PetscCall(TestSystemDestroy(&system));
    }
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(FollowsEveryChange), CASE(LeavesRectanglesToPetsc), CASE(IsTakenForAIJ), CASE(SharesItsCopyWithSolvers))
