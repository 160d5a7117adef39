/* Inputs that cannot be solved as they are. Every rank must learn why, and the next good solve must work.
   ranks: 1 3 */
#include "solves.h"

#define SMALL .points = {9, 8, 7}, .decades = 1

static PetscErrorCode RefusesAShellPmat(void)
{
  Mat shell;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, 10, 10, PETSC_DETERMINE, PETSC_DETERMINE, NULL, &shell));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(TestSolver(shell, shell, &ksp, "-ksp_type %s -pc_type yokemg", test_methods[k]));
    EXPECT_ERROR(KSPSetUp(ksp), "shell");
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatDestroy(&shell));
  PetscFunctionReturn(0);
}

static PetscErrorCode FailsOnAZeroDiagonal(void)
{
  static const char *const types[] = {KSPYOKECG, KSPYOKEIR, KSPCG, KSPGMRES, KSPPREONLY};
  TestSystem system;
  TestOutcome outcome;
  bool heard = false;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {9, 8, 7}}, &system));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(types); k++) {
    PetscCall(TestSetEntry(system.A, 456, 456, 0));
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-5", types[k]));
    PetscCall(TestSolveAndListen(ksp, &system, &outcome, "row 456 has a zero on the diagonal", &heard));
    EXPECT(heard && outcome.reason == KSP_DIVERGED_PC_FAILED, "%s; the row was named: %d", outcome.text, heard);
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_REASON(outcome, KSP_DIVERGED_PC_FAILED);
    PetscCall(TestSetEntry(system.A, 456, 456, 6));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.reason > 0 && outcome.error < 1, "once the matrix was mended, %s", outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSetEntry(system.A, 456, 456, 0));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(
        TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_error_if_not_converged", types[k]));
    EXPECT_ERROR(KSPSolve(ksp, system.b, system.x), "fieldsplit");
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode PointsToRefinementForAnUnsymmetricMatrix(void)
{
  TestSystem system;
  TestOutcome outcome;
  int failures = 0;
  bool heard = false;
  KSP ksp;

  PetscFunctionBeginUser;
  for (int decade = -1; decade < 3; decade++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 20}, .wind = pow(10, decade)}, &system));
    for (int k = 0; k < TEST_METHODS; k++) {
      PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_max_it 40", test_methods[k]));
      PetscCall(TestSolveAndListen(ksp, &system, &outcome, "not symmetric. Use -ksp_type yoke", &heard));
      EXPECT(outcome.reason > 0 ? outcome.error < 1e-7 && !heard : heard && k != TEST_YOKEIR, "%s; advised: %d",
             outcome.text, heard);
      failures += outcome.reason < 0;
      PetscCall(KSPDestroy(&ksp));
    }
    PetscCall(TestSystemDestroy(&system));
  }
  EXPECT(failures, "no wind was too strong for CG");
  PetscFunctionReturn(0);
}

static PetscErrorCode TellsOfAnInconsistentSystem(void)
{
  MatNullSpace constants;
  TestSystem system;
  TestOutcome outcome;
  bool heard = false;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){SMALL, .neumann = true}, &system));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(system.A, constants));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(VecShift(system.b, 5));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(MatSetTransposeNullSpace(system.A, NULL));
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_max_it 40", test_methods[k]));
    PetscCall(TestSolveAndListen(ksp, &system, &outcome, "b has a part in the null space", &heard));
    EXPECT(outcome.reason < 0 && (heard || k == TEST_YOKEIR), "%s; advised: %d", outcome.text, heard);
    PetscCall(MatSetTransposeNullSpace(system.A, constants));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 30);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode Spoil(TestSystem *system, int where, PetscScalar value)
{
  PetscFunctionBeginUser;
  if (where < 2) {
    PetscCall(TestSetEntry(system->A, 500, 500 + where, value));
  } else {
    PetscCall(VecSetValue(system->b, 500, value, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(system->b));
    PetscCall(VecAssemblyEnd(system->b));
  }
  PetscFunctionReturn(0);
}

/* On the diagonal, off it, and in b; in every mode of redundancy, none of which may take it for a fault. */
static PetscErrorCode DivergesOnNanAndInfinity(void)
{
  TestSystem system;
  TestOutcome outcome;
  bool heard = false;
  KSP ksp;
  Mat good;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){SMALL}, &system));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &good));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg", test_methods[k]));
    for (int trial = 0; trial < 6; trial++) {
      PetscCall(YokeSetRedundancy((YokeRedundancy)((trial + 2 * k) % 5)));
      PetscCall(Spoil(&system, trial / 2, trial % 2 ? INFINITY : NAN));
      PetscCall(TestSolveAndListen(ksp, &system, &outcome, "a NaN or an infinity", &heard));
      EXPECT_REASON(outcome, trial < 4 ? KSP_DIVERGED_PC_FAILED : KSP_DIVERGED_NANORINF);
      EXPECT(heard == (trial < 4), "%s; the matrix was blamed: %d", outcome.text, heard);
      PetscCall(MatCopy(good, system.A, SAME_NONZERO_PATTERN));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 30);
    }
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(MatDestroy(&good));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesNoUnderflowForConvergence(void)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){SMALL}, &system));
  PetscCall(VecScale(system.solution, 1e-170));
  PetscCall(TestSystemRefresh(&system));
  for (int k = TEST_YOKECG; k <= TEST_YOKEIR; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_atol 0", test_methods[k]));
    EXPECT_REASON(outcome, KSP_DIVERGED_BREAKDOWN);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(RefusesAShellPmat), CASE(FailsOnAZeroDiagonal), CASE(PointsToRefinementForAnUnsymmetricMatrix),
          CASE(TellsOfAnInconsistentSystem), CASE(DivergesOnNanAndInfinity), CASE(TakesNoUnderflowForConvergence))
