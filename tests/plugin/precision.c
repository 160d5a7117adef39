/* Cycles that falter in single precision rise to double, and say so; others stay as they are.
   ranks: 1 3 */
#include "reference.h"

/* A chain whose links conduct 1 or `contrast`, at random, under a uniform load. */
static PetscErrorCode Chain(PetscInt rows, double contrast, TestSystem *system)
{
  PetscInt first, end;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestEmptyMatrix(PETSC_DECIDE, rows, 3, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const double c = TestNoise(1, i, 0) < 0.25 ? contrast : 1;
    PetscCall(
        MatSetValues(A, 2, (PetscInt[]){i - 1, i}, 2, (PetscInt[]){i - 1, i}, (double[]){c, -c, -c, c}, ADD_VALUES));
  }
  PetscCall(TestAssemble(A));
  PetscCall(TestSystemCreate(A, system));
  PetscCall(VecSet(system->b, 1));
  PetscFunctionReturn(0);
}

/* It may cost little more than the same method with all in double, but for what a solve spends until it falters. */
static PetscErrorCode Solve(TestSystem *system, int method, const char options[], double error, const char view[],
                            bool rises)
{
  TestOutcome wide, outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolveExactly(system));
  PetscCall(TestSolveOnce(system, &wide, "-ksp_type %s -pc_type yokemg -pc_yokemg_precision double %s",
                          test_methods[method], options));
  PetscCall(TestSolver(system->A, system->A, &ksp, "-ksp_type %s -pc_type yokemg %s", test_methods[method], options));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT(outcome.reason > 0 && outcome.error < error, "%s", outcome.text);
  EXPECT(wide.reason > 0 && outcome.cycles <= 5 * wide.cycles / 4 + (strstr(view, "after") ? 80 : 5),
         "%s; %d cycles, and %d in double", outcome.text, (int)outcome.cycles, (int)wide.cycles);
  EXPECT_VIEW(ksp, view, rises);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode StaysInSingleWhereThatServes(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 40}, .decades = 4}, &system));
  for (int k = 0; k < TEST_METHODS; k++) PetscCall(Solve(&system, k, "", 1e-8, "precision raised", false));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Without their last ones, the levels do not show how faint the smooth errors are. */
static PetscErrorCode WidensItsVectorsAtAnExtremeContrast(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Chain(10000, 1e8, &system));
  PetscCall(Solve(&system, TEST_YOKECG, "-pc_yokemg_coarse_pc_type redundant", 1e-2, "precision raised after iteration",
                  true));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(Chain(10000, 1e5, &system));
  PetscCall(Solve(&system, TEST_YOKEIR, "-pc_yokemg_coarse_pc_type redundant -ksp_rtol 1e-4", 1e-3,
                  "precision raised after refinement", true));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode BuildsItsLevelsInDoubleForFaintModes(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Chain(10000, 1e5, &system));
  for (int k = 0; k < TEST_METHODS; k++)
    PetscCall(Solve(&system, k, "", k == TEST_YOKEIR ? 1e-7 : 1e-4, "precision raised to double", true));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* One level alone leaves CG on a chain with no progress for hundreds of iterations. */
static PetscErrorCode StoresItsLevelsInDoubleAfterAStall(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(Chain(600, 1, &system));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly -pc_type redundant"));
  PetscCall(VecCopy(system.x, system.solution));
  for (int k = TEST_YOKECG; k <= TEST_PETSC_CG; k += TEST_PETSC_CG) {
    PetscCall(TestSolver(system.A, system.A, &ksp,
                         "-ksp_type %s -pc_type yokemg -pc_yokemg_max_levels 1 -ksp_max_it 2000", test_methods[k]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 1200);
    EXPECT_VIEW(ksp, "precision raised to double", true);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The same iterations as in single precision, whether or not it takes halves. */
static PetscErrorCode CompareHalves(Mat A, const char options[], bool are_due)
{
  TestOutcome in_single, in_half;
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(
      TestSolveOnce(&system, &in_single, "-ksp_type yoke -pc_type yokemg -pc_yokemg_precision single %s", options));
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type yoke -pc_type yokemg -pc_yokemg_precision half %s", options));
  for (int solve = 0; solve < 2; solve++) {
    PetscCall(TestSolve(ksp, &system, &in_half));
    EXPECT(in_half.reason > 0 && in_half.cycles <= in_single.cycles + 1 &&
               in_half.error <= fmax(1e-7, 10 * in_single.error),
           "%s, against %s", in_half.text, in_single.text);
    EXPECT_VIEW(ksp, "  half  ", are_due);
    PetscCall(MatScale(A, 3));
    PetscCall(TestSystemRefresh(&system));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Islands of such a contrast bear halves only because the row sums are kept. A solid with such inclusions does not. */
static PetscErrorCode HalvesOnlyWhereTheRateHolds(void)
{
  static const char *const options[] = {"", "-ksp_yoke_cpu_share 0.3 -pc_yokemg_lag_tolerance 0",
                                        "-ksp_type cg -ksp_rtol 1e-8"};
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    PetscCall(
        TestDiffusion((TestGrid){.points = {60, 56}, .decades = 1, .contrast = k < 2 ? 1e7 : 1e4, .islands = 4}, &A));
    PetscCall(CompareHalves(A, options[k], true));
  }
  PetscCall(TestDiffusion((TestGrid){.points = {30, 28}, .eddy = 3}, &A));
  PetscCall(CompareHalves(A, "", true));
  for (int is_stiff = 0; is_stiff < 2; is_stiff++) {
    PetscCall(
        TestSolid((TestBar){.dimension = 2, .width = 12, .length = 12, .contrast = is_stiff * 1e7}, &A, &coordinates));
    PetscCall(TestGiveModes(A, coordinates));
    PetscCall(VecDestroy(&coordinates));
    PetscCall(CompareHalves(A, "", !is_stiff));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(HalvesOnlyWhereTheRateHolds), CASE(StaysInSingleWhereThatServes),
          CASE(WidensItsVectorsAtAnExtremeContrast), CASE(BuildsItsLevelsInDoubleForFaintModes),
          CASE(StoresItsLevelsInDoubleAfterAStall))
