/* What coarsening does differently for large matrices, and for wide stencils.
   alone: gpu */
#include "accelerators.h"
#include "solves.h"

/* On an accelerator its 10.5 million entries make two batches. The second set-up reuses their patterns. On a GPU its
   65,700 slices are enough for a warp to take two. */
static PetscErrorCode MultipliesALargeMatrixInBatches(void)
{
  TestOutcome outcome;
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {1460, 1440}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp,
                       TEST_YOKE "-ksp_yokecg_cpu_share 0 -pc_yokemg_lag_tolerance 0 -ksp_rtol 1e-3"));
  for (int round = 0; round < 2; round++) {
    PetscCall(MatScale(system.A, 1000));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.reason > 0 && outcome.iterations <= 10 && outcome.error < 0.02, "%s", outcome.text);
  }
  EXPECT_VIEW(ksp, "set-ups: 2, of which 1 kept", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Differences of the eighth order: 25 entries in a row, of which 6 are strong. */
static PetscErrorCode WideStencil(Mat *A)
{
  enum { WIDTH = 22, ROWS = WIDTH * WIDTH * WIDTH };
  static const double weight[] = {205.0 / 72, -8.0 / 5, 1.0 / 5, -8.0 / 315, 1.0 / 560};

  PetscFunctionBeginUser;
  PetscCall(TestEmptyMatrix(PETSC_DECIDE, ROWS, 25, A));
  for (PetscInt i = 0; i < ROWS; i++)
    for (PetscInt stride = 1; stride < ROWS; stride *= WIDTH)
      for (PetscInt k = -4, at = i / stride % WIDTH; k <= 4; k++)
        if (at + k >= 0 && at + k < WIDTH)
          PetscCall(MatSetValue(*A, i, i + k * stride, weight[PetscAbsInt(k)], ADD_VALUES));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsTheLevelsOfAWideStencilSmall(void)
{
  TestOutcome gentle, outcome;
  TestLevels levels;
  TestSystem system;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(WideStencil(&A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolveOnce(&system, &gentle, TEST_YOKE "-pc_yokemg_aggressive_levels 0"));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 1.3 * gentle.iterations);
  PetscCall(TestGetLevels(ksp, &levels));
  EXPECT(levels.count > 1 && levels.nonzeros[1] < levels.nonzeros[0], "%lld nonzeros come of %lld",
         (long long)levels.nonzeros[1], (long long)levels.nonzeros[0]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(MultipliesALargeMatrixInBatches), CASE(KeepsTheLevelsOfAWideStencilSmall))
