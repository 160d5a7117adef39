/* A solver says converged only if it has solved the system, and otherwise names the cause.
   ranks: 1 3 */
#include "reference.h"

static const char *const methods[] = {"yokecg", "yokeir", "cg", "gmres"};
enum { METHODS = PETSC_STATIC_ARRAY_LENGTH(methods), YOKES_METHODS = 2 };

#define ANY_DIVERGED_REASON KSP_CONVERGED_ITERATING
#define DEFAULTS "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-5"

static PetscErrorCode LoadedGrid(TestGrid grid, TestSystem *system)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid(grid, system));
  PetscCall(VecSet(system->b, 1));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectFailure(TestSystem *system, const char method[], KSPConvergedReason due, const char cause[])
{
  TestOutcome outcome;
  bool heard;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, DEFAULTS, method));
  PetscCall(TestSolveAndListen(ksp, system, &outcome, cause, &heard));
  if (due == ANY_DIVERGED_REASON) EXPECT(outcome.reason < 0, "%s", outcome.text);
  else EXPECT_REASON(outcome, due);
  EXPECT(heard, "%s; nothing said \"%s\"", outcome.text, cause);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* Rounding in the products leaves an error of about 1e-15 times the contrast, but for yokeir's. */
static PetscErrorCode SolvesStiffIslands(void)
{
  static const struct {
    double contrast, error;
    int islands;
  } cases[] = {{1e11, 1e-3, 0}, {1e12, 1e-2, 0}, {1e11, 1e-3, 6}, {1e12, 1e-2, 6}};
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(cases); c++) {
    PetscCall(LoadedGrid((TestGrid){.points = {64, 64}, .contrast = cases[c].contrast, .islands = cases[c].islands},
                         &system));
    PetscCall(TestSolveExactly(&system));
    for (int k = 0; k < 2 * METHODS; k++) {
      PetscCall(TestSolveOnce(&system, &outcome, DEFAULTS " -pc_yokemg_coarsening %s", methods[k / 2],
                              k % 2 ? "aggregation" : "auto"));
      EXPECT(outcome.reason > 0 && outcome.error <= (k / 2 == TEST_YOKEIR ? 1e-4 : cases[c].error), "contrast %g: %s",
             cases[c].contrast, outcome.text);
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode LeavesASmallResidualInAnIsland(void)
{
  TestSystem system;
  TestOutcome outcome;
  PetscReal residual;

  PetscFunctionBeginUser;
  PetscCall(LoadedGrid((TestGrid){.points = {64, 64}, .contrast = 1e8}, &system));
  for (int k = 0; k < METHODS; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, DEFAULTS, methods[k]));
    PetscCall(TestResidual(&system, &residual));
    EXPECT(outcome.reason > 0 && residual < (k < YOKES_METHODS ? 4e-3 : 0.1), "%s; the residual is %g", outcome.text,
           residual);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesAnIslandThatDoubleCannotHold(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(LoadedGrid((TestGrid){.points = {64, 64}, .contrast = 1e17}, &system));
  for (int k = 0; k < METHODS; k++)
    PetscCall(ExpectFailure(&system, methods[k], KSP_DIVERGED_BREAKDOWN, "singular to working precision"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetLoad(Vec b, PetscInt row, PetscScalar value)
{
  PetscFunctionBeginUser;
  PetscCall(VecSetValue(b, row, value, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(b));
  PetscCall(VecAssemblyEnd(b));
  PetscFunctionReturn(0);
}

/* The load is far below those of the penalty rows. */
static PetscErrorCode NamesAnEmptyRowThatHasALoad(void)
{
  enum { ROW = 307 };
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  for (int penalized = 0; penalized < 2; penalized++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24}}, &system));
    if (penalized) PetscCall(TestPenalize(system.A, 24, 1e30));
    PetscCall(MatZeroRowsColumns(system.A, 1, (PetscInt[]){ROW}, 0, NULL, NULL));
    PetscCall(SetLoad(system.solution, ROW, 0));
    PetscCall(TestSystemRefresh(&system));
    for (int k = 0; k < METHODS; k++) {
      PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", methods[k]));
      EXPECT_SOLVED(outcome, 20);
    }
    PetscCall(SetLoad(system.b, ROW, 1));
    for (int k = 0; k < METHODS; k++) PetscCall(ExpectFailure(&system, methods[k], KSP_DIVERGED_PC_FAILED, "row 307 "));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokecg -pc_type yokesmoother"));
    EXPECT(outcome.reason < 0, "%s", outcome.text);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* The grid's last rows become a chain of their own, which nothing holds. */
static PetscErrorCode CutAdrift(Mat A, PetscInt length, double conductance)
{
  PetscInt size, first, end, *rows;
  const double c = conductance;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscMalloc1(length, &rows));
  for (PetscInt k = 0; k < length; k++) rows[k] = size - 1 - k;
  PetscCall(MatZeroRowsColumns(A, length, rows, 0, NULL, NULL));
  for (PetscInt k = 0; end == size && first < end && k < length - 1; k++)
    PetscCall(MatSetValues(A, 2, rows + k, 2, rows + k, (double[]){c, -c, -c, c}, ADD_VALUES));
  PetscCall(TestAssemble(A));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(0);
}

/* A short chain shrinks to one void row on a level above the last. */
static PetscErrorCode FindsALoadOnAFloatingPart(void)
{
  static const double conductances[] = {1, 1e9};
  TestSystem system;
  TestOutcome outcome;
  PetscReal residual;

  PetscFunctionBeginUser;
  for (int c = 0; c < 2; c++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {70, 70}}, &system));
    PetscCall(CutAdrift(system.A, 4, conductances[c]));
    PetscCall(VecSet(system.b, 1));
    for (int k = 0; k < METHODS; k++)
      PetscCall(ExpectFailure(&system, methods[k], ANY_DIVERGED_REASON, "floating part"));
    PetscCall(SetLoad(system.b, 70 * 70 - 1, -3));
    for (int k = 0; k < METHODS; k++) {
      PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", methods[k]));
      PetscCall(TestResidual(&system, &residual));
      EXPECT(outcome.reason > 0 && residual < 1e-5, "%s; the residual is %g", outcome.text, residual);
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSolvedInSingle(Mat A)
{
  TestSystem system;
  TestOutcome outcome;
  PetscReal residual;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  for (int k = 0; k < METHODS; k++) {
    PetscCall(TestSolver(A, A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-8", methods[k]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(TestResidual(&system, &residual));
    EXPECT(outcome.reason > 0 && residual < 1e-6, "%s; the residual is %g", outcome.text, residual);
    EXPECT_VIEW(ksp, "precision raised to double", false);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesOnTheRangeOfAnUntoldNullSpace(void)
{
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {50, 40}, .decades = 2, .neumann = true}, &A));
  PetscCall(ExpectSolvedInSingle(A));
  PetscCall(TestDiffusion((TestGrid){.points = {7, 6}, .neumann = true}, &A));
  PetscCall(ExpectSolvedInSingle(A));
  PetscCall(TestSolid((TestBar){.dimension = 3, .width = 5, .is_free = true}, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(ExpectSolvedInSingle(A));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

static PetscErrorCode LooksPastANormThatPenaltiesBlind(void)
{
  static const char *const solvers[] = {"yokecg -ksp_norm_type unpreconditioned", "yokecg -ksp_norm_type natural",
                                        "yokeir -ksp_norm_type unpreconditioned"};
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {30, 30}}, &system));
  PetscCall(TestPenalize(system.A, 30, 1e30));
  PetscCall(TestSystemRefresh(&system));
  for (int k = 0; k < 6; k++) {
    PetscCall(
        TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type %s", solvers[k / 2], k % 2 ? "jacobi" : "yokemg"));
    EXPECT(outcome.reason > 0 && outcome.error < 1e-6, "%s", outcome.text);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode EndsWellWhenNothingIsTested(void)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24}}, &system));
  PetscCall(
      TestSolveOnce(&system, &outcome, "-ksp_type yokeir -pc_type yokemg -ksp_convergence_test skip -ksp_max_it 60"));
  EXPECT_SOLVED(outcome, 60);
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_norm_type none -ksp_max_it 400"));
  EXPECT_SOLVED(outcome, 400);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The second system has no solution, and nothing but the residual tells of that. */
static PetscErrorCode BlamesRoundingOnlyWhereItIsToBlame(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  for (int singular = 0; singular < 2; singular++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {12, 12}, .decades = 1, .neumann = singular}, &system));
    PetscCall(VecShift(system.b, 1));
    PetscCall(
        TestSolver(system.A, system.A, &ksp, "-ksp_type yokeir -pc_type jacobi -ksp_rtol 1e-25 -ksp_divtol 1e30"));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_REASON(outcome, KSP_DIVERGED_BREAKDOWN);
    EXPECT_VIEW(ksp, "finer than rounding allows", !singular);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode DoesNotBlameTheColumnsOfZeroedRows(void)
{
  TestSystem system;
  TestOutcome outcome;
  bool heard;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24}}, &system));
  PetscCall(MatShift(system.A, -1));
  PetscCall(MatZeroRows(system.A, 3, (PetscInt[]){0, 1, 2}, 1, NULL, NULL));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE));
  PetscCall(TestSolveAndListen(ksp, &system, &outcome, "not symmetric", &heard));
  EXPECT(outcome.reason < 0 && outcome.iterations > 0 && !heard, "%s, for an indefinite matrix", outcome.text);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SolvesStiffIslands), CASE(LeavesASmallResidualInAnIsland), CASE(RefusesAnIslandThatDoubleCannotHold),
          CASE(NamesAnEmptyRowThatHasALoad), CASE(FindsALoadOnAFloatingPart), CASE(SolvesOnTheRangeOfAnUntoldNullSpace),
          CASE(LooksPastANormThatPenaltiesBlind), CASE(EndsWellWhenNothingIsTested),
          CASE(BlamesRoundingOnlyWhereItIsToBlame), CASE(DoesNotBlameTheColumnsOfZeroedRows))
