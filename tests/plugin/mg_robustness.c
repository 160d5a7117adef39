/* Matrices that would defeat plain multigrid: in odd units, with advection, anisotropy, positive couplings or a long
   row. ranks: 1 3 */
#include "solves.h"

static PetscErrorCode SolveScaled(Mat plain, Vec left, Vec right, int most_cycles)
{
  static const char *const methods[] = {"yokeir", "gmres"};
  TestSystem system;
  TestOutcome outcome;
  MatNullSpace modes;
  PetscReal error;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(plain, MAT_COPY_VALUES, &A));
  PetscCall(MatGetNearNullSpace(plain, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(MatDiagonalScale(A, left, NULL));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(MatDiagonalScale(A, NULL, right));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", methods[k]));
    if (right) PetscCall(VecPointwiseMult(system.x, system.x, right));
    PetscCall(TestDistance(system.x, system.solution, &error));
    EXPECT(outcome.reason > 0 && outcome.cycles <= most_cycles && error < 1e-6,
           "%s; %d cycles, and %.1e in plain units", outcome.text, (int)outcome.cycles, error);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* On a grid of odd width this is a chequerboard. With two fields it is the second field. */
static PetscErrorCode Alternate(Mat A, double factor, Vec *units)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, units, NULL));
  PetscCall(VecGetOwnershipRange(*units, &first, &end));
  for (PetscInt row = first; row < end; row++) PetscCall(VecSetValue(*units, row, row % 2 ? factor : 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*units));
  PetscCall(VecAssemblyEnd(*units));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesRowsOrColumnsInOtherUnits(void)
{
  Vec units[3];
  Mat A;

  PetscFunctionBeginUser;
  for (int fields = 1; fields <= 2; fields++) {
    PetscCall(TestDiffusion((TestGrid){.points = {41, 40}, .decades = 1}, &A));
    if (fields == 2) PetscCall(TestCoupleTwoFields(&A));
    PetscCall(Alternate(A, 1000, &units[0]));
    PetscCall(Alternate(A, 5, &units[1]));
    PetscCall(TestRandomUnits(A, 1, 3, &units[2]));
    for (int k = 0; k < 3; k++) {
      PetscCall(SolveScaled(A, NULL, units[k], 40));
      PetscCall(SolveScaled(A, units[k], NULL, 40));
    }
    if (fields == 2) PetscCall(SolveScaled(A, units[1], units[0], 40));
    for (int k = 0; k < 3; k++) PetscCall(VecDestroy(&units[k]));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(0);
}

/* The modes are given in the units of the matrix that is solved. */
static PetscErrorCode ScalesGivenModesWithTheColumns(void)
{
  MatNullSpace plain, scaled;
  const Vec *mode;
  Vec coordinates, units, *vectors;
  PetscInt count;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(2, 12, &A, &coordinates));
  PetscCall(Alternate(A, 1000, &units));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &plain));
  PetscCall(MatNullSpaceGetVecs(plain, NULL, &count, &mode));
  PetscCall(VecDuplicateVecs(units, count, &vectors));
  for (PetscInt m = 0; m < count; m++) {
    PetscCall(VecPointwiseDivide(vectors[m], mode[m], units));
    for (PetscInt other = 0; other < m; other++) {
      PetscScalar dot;
      PetscCall(VecDot(vectors[m], vectors[other], &dot));
      PetscCall(VecAXPY(vectors[m], -dot, vectors[other]));
    }
    PetscCall(VecNormalize(vectors[m], NULL));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, count, vectors, &scaled));
  PetscCall(MatSetNearNullSpace(A, scaled));
  PetscCall(SolveScaled(A, NULL, units, 60));
  PetscCall(MatNullSpaceDestroy(&plain));
  PetscCall(MatNullSpaceDestroy(&scaled));
  PetscCall(VecDestroyVecs(count, &vectors));
  PetscCall(VecDestroy(&units));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* More smoothing must never cost iterations. */
static PetscErrorCode SmoothsAdvectionSafelyAtAnyDegree(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  for (int fields = 1; fields <= 2; fields++) {
    PetscInt most = 60;
    PetscCall(TestDiffusion((TestGrid){.points = {96, 32}, .wind = 1000}, &A));
    if (fields == 2) PetscCall(TestCoupleTwoFields(&A));
    PetscCall(TestSystemCreate(A, &system));
    for (int degree = 1; degree <= 4; degree *= 2) {
      PetscCall(TestSolver(A, A, &ksp, "-ksp_type gmres -pc_type yokemg -pc_yokemg_smoother_degree %d", degree));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, most);
      EXPECT_VIEW(ksp, "Chebyshev", false);
      most = outcome.iterations;
      PetscCall(KSPDestroy(&ksp));
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectLightLevels(Mat A, int most_iterations, double most_complexity, const char view[])
{
  TestSystem system;
  TestOutcome outcome;
  TestLevels levels;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-pc_yokemg_lag_tolerance 0"));
  for (int again = 0; again < 2; again++) { /* the second set-up keeps the coarsening */
    PetscCall(MatScale(A, -2));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, most_iterations);
    PetscCall(TestGetLevels(ksp, &levels));
    EXPECT(TestComplexity(&levels) <= most_complexity, "the operator complexity is %g", TestComplexity(&levels));
    EXPECT_VIEW(ksp, view, true);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsTheLevelsOfAnisotropicBlocksSparse(void)
{
  Mat A;

  PetscFunctionBeginUser;
  for (PetscInt edge = 10; edge <= 20; edge += 10) {
    PetscCall(TestDiffusion((TestGrid){.points = {edge, edge, edge}, .anisotropy = 1e4}, &A));
    PetscCall(TestCoupleTwoFields(&A));
    PetscCall(ExpectLightLevels(A, 25, 2, "filtered interpolation"));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode GoesOnAfterAStall(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {100, 100}}, &A));
  PetscCall(TestDropSigns(A));
  PetscCall(ExpectLightLevels(A, 20, 1.5, "stalled on level 0"));
  PetscCall(TestDiffusion((TestGrid){.points = {100, 100}}, &A));
  PetscCall(TestDropSigns(A));
  PetscCall(MatShift(A, 4));
  PetscCall(ExpectLightLevels(A, 15, 1, "smoothed only"));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesAGivenHierarchyWithALongRow(void)
{
  TestSystem system;
  TestOutcome outcome;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {40, 40}}, &A));
  PetscCall(TestAddLongRow(A, 1500));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-pc_yokemg_hierarchy gamg"));
  EXPECT_SOLVED(outcome, 20);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(TakesRowsOrColumnsInOtherUnits), CASE(ScalesGivenModesWithTheColumns),
          CASE(SmoothsAdvectionSafelyAtAnyDegree), CASE(KeepsTheLevelsOfAnisotropicBlocksSparse),
          CASE(GoesOnAfterAStall), CASE(TakesAGivenHierarchyWithALongRow))
