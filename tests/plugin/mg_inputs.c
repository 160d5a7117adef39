/* Inputs that break other multigrid solvers. Most must solve in about as many iterations as the plain problem.
   ranks: 1 3 */
#include "solves.h"

#define PLAIN .points = {16, 15, 14}, .decades = 1

enum { FACE = 16 * 15, MULTIGRID_PACE = 30 };

/* Takes over A. Tries yokecg and KSPCG, which reach the cycle by different ways. */
static PetscErrorCode Solves(const char what[], Mat A, PetscScalar solution_scale, PetscInt most_iterations)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(VecScale(system.solution, solution_scale));
  PetscCall(TestSystemRefresh(&system));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_atol 0", k ? KSPCG : KSPYOKECG));
    EXPECT(outcome.reason > 0 && outcome.error <= 1e-7 && outcome.iterations <= most_iterations,
           "%s: %s; a right answer was due within %d", what, outcome.text, (int)most_iterations);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode CountPlain(PetscInt *iterations)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE));
  EXPECT_SOLVED(outcome, MULTIGRID_PACE);
  *iterations = outcome.iterations;
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesSingularProblems(void)
{
  static const TestGrid grids[] = {
      {.points = {1000}, .neumann = true}, {.points = {5}, .neumann = true}, {PLAIN, .neumann = true}};
  static const char *const names[] = {"1D", "five rows", "3D"};
  Mat A;
  MatNullSpace constants;

  PetscFunctionBeginUser;
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  for (int k = 0; k < 3; k++) {
    PetscCall(TestDiffusion(grids[k], &A));
    PetscCall(MatSetNullSpace(A, constants));
    PetscCall(Solves(names[k], A, 1, MULTIGRID_PACE));
  }
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscFunctionReturn(0);
}

static PetscErrorCode IgnoresSignAndScale(void)
{
  static const PetscScalar scales[][2] = {{-1, 1},   {1e40, 1},  {1e-40, 1},    {-1e40, 1e40},
                                          {1, 1e40}, {1, 1e-40}, {1e-40, 1e-40}}; /* of A, and of the solution */
  PetscInt plain;
  Mat A;
  char what[64];

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(scales); k++) {
    PetscCall(TestDiffusion((TestGrid){PLAIN}, &A));
    PetscCall(MatScale(A, scales[k][0]));
    (void)snprintf(what, sizeof what, "A times %g, x times %g", scales[k][0], scales[k][1]);
    PetscCall(Solves(what, A, scales[k][1], plain + 1));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesWithImposedBoundaryValues(void)
{
  PetscInt plain, rows[FACE];
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestDiffusion((TestGrid){PLAIN}, &A));
    PetscCall(TestPenalize(A, FACE, k ? 1e30 : 1e9));
    PetscCall(Solves(k ? "a penalty of 1e30" : "a penalty of 1e9", A, 1, plain + 4));
  }
  for (PetscInt k = 0; k < FACE; k++) rows[k] = k;
  PetscCall(TestDiffusion((TestGrid){PLAIN}, &A));
  PetscCall(MatZeroRowsColumns(A, FACE, rows, 1, NULL, NULL));
  PetscCall(Solves("zeroed rows and columns", A, 1, plain + 4));
  PetscFunctionReturn(0);
}

/* The matrix is unsymmetric. Plain CG is only sound on it while the residual in those rows is zero, which the cycle
   must not disturb. yokecg takes any boundary values. */
static PetscErrorCode SolvesWithZeroedRows(void)
{
  PetscInt plain, rows[FACE];
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (PetscInt k = 0; k < FACE; k++) rows[k] = k;
  for (int keep = 0; keep < 2; keep++) {
    PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
    PetscCall(MatSetOption(system.A, MAT_KEEP_NONZERO_PATTERN, (PetscBool)keep));
    PetscCall(MatZeroRows(system.A, FACE, rows, 1, NULL, NULL));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE));
    EXPECT_SOLVED(outcome, 3 * plain / 2 + 1);
    PetscCall(VecSetValues(system.solution, FACE, rows, (PetscScalar[FACE]){0}, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(system.solution));
    PetscCall(VecAssemblyEnd(system.solution));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type cg -pc_type yokemg"));
    EXPECT_SOLVED(outcome, plain + 4);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* A dense level of 100,000 rows would take 40 GB. */
static PetscErrorCode SolvesTheIdentity(void)
{
  static const PetscInt sizes[] = {100000, 2, 1, 0};
  PetscLogDouble gpu, cpu;
  Mat A;
  char what[64];

  PetscFunctionBeginUser;
  PetscCall(YokeResetUsage());
  for (int k = 0; k < 4; k++) {
    PetscCall(TestEmptyMatrix(PETSC_DECIDE, sizes[k], 1, &A));
    PetscCall(TestPenalize(A, sizes[k], 1));
    (void)snprintf(what, sizeof what, "%d rows", (int)sizes[k]);
    PetscCall(Solves(what, A, 1, 3));
  }
  PetscCall(YokeGetUsage(&gpu, &cpu, NULL));
  EXPECT(gpu + cpu < 2e8, "the peak was %g bytes", gpu + cpu);
  PetscFunctionReturn(0);
}

/* Bending is what the rotations are for: without them a slender bar takes many more iterations. */
static PetscErrorCode UsesRigidBodyModes(void)
{
  enum { NOTHING, MODES, COORDINATES, WAYS };

  PetscFunctionBeginUser;
  for (PetscInt dimension = 2; dimension <= 3; dimension++) {
    TestOutcome outcome[WAYS];

    for (int way = 0; way < WAYS; way++) {
      TestSystem system;
      Mat A;
      Vec coordinates;
      MatNullSpace modes;
      KSP ksp;
      PC pc;
      PetscScalar *position;
      PetscInt rows;

      PetscCall(TestElasticity(dimension, dimension == 2 ? 22 : 7, &A, &coordinates));
      PetscCall(TestSystemCreate(A, &system));
      PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
      if (way == MODES) PetscCall(MatSetNearNullSpace(A, modes));
      PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_rtol 1e-11"));
      PetscCall(KSPGetPC(ksp, &pc));
      PetscCall(VecGetLocalSize(coordinates, &rows));
      PetscCall(VecGetArray(coordinates, &position));
      if (way == COORDINATES) PetscCall(PCSetCoordinates(pc, dimension, rows / dimension, position));
      PetscCall(VecRestoreArray(coordinates, &position));
      PetscCall(VecSet(coordinates, NAN)); /* the solver must have its own copy */
      PetscCall(TestSolve(ksp, &system, &outcome[way]));
      PetscCall(KSPDestroy(&ksp));
      PetscCall(MatNullSpaceDestroy(&modes));
      PetscCall(VecDestroy(&coordinates));
      PetscCall(TestSystemDestroy(&system));
    }
    EXPECT_SOLVED(outcome[NOTHING], 120);
    EXPECT_SOLVED(outcome[MODES], PetscMin(45, 3 * outcome[NOTHING].iterations / 4));
    EXPECT_SOLVED(outcome[COORDINATES], outcome[MODES].iterations + 2);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesOtherFormats(void)
{
  static const MatType types[] = {MATBAIJ, MATSBAIJ, MATDENSE};
  TestSystem system;
  TestOutcome plain;
  Mat A, converted, copy;
  Vec coordinates;
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(2, 10, &A, &coordinates));
  PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolveOnce(&system, &plain, TEST_YOKE));
  for (int k = 0; k < 3; k++) {
    PetscCall(MatConvert(A, types[k], MAT_INITIAL_MATRIX, &converted));
    PetscCall(MatDuplicate(converted, MAT_COPY_VALUES, &copy));
    PetscCall(PetscObjectReference((PetscObject)converted));
    PetscCall(Solves(types[k], converted, 1, 3 * plain.iterations / 2));
    PetscCall(MatEqual(converted, copy, &same));
    EXPECT(same, "the %s matrix was changed", types[k]);
    PetscCall(MatDestroy(&converted));
    PetscCall(MatDestroy(&copy));
  }
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesAShellPmat(void)
{
  Mat shell;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, 10, 10, PETSC_DETERMINE, PETSC_DETERMINE, NULL, &shell));
  PetscCall(TestSolver(shell, shell, &ksp, TEST_YOKE));
  EXPECT_ERROR(KSPSetUp(ksp), "shell");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&shell));
  PetscFunctionReturn(0);
}

static PetscErrorCode FailsOnAZeroDiagonal(void)
{
  static const char *const types[] = {KSPYOKECG, KSPCG, KSPGMRES, KSPPREONLY};
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {12, 11, 10}}, &system));
  for (int k = 0; k < 4; k++) {
    PetscCall(TestSetEntry(system.A, 1234, 1234, 0));
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-5", types[k]));
    for (int again = 0; again < 2; again++) {
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_REASON(outcome, KSP_DIVERGED_PC_FAILED);
    }
    PetscCall(TestSetEntry(system.A, 1234, 1234, 6));
    /* KSPCG and KSPGMRES read the last solve's reason as a failure of this set-up, which costs them one solve. */
    if (strcmp(types[k], KSPYOKECG) != 0) PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.reason > 0 && outcome.error < 1, "once the matrix was mended, %s", outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSetEntry(system.A, 1234, 1234, 0));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-ksp_error_if_not_converged"));
    EXPECT_ERROR(KSPSolve(ksp, system.b, system.x), k ? "fieldsplit" : "1234");
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Each matrix is scaled to D A D, whose natural norm is that of A, and the answers are compared unscaled. */
static PetscErrorCode MatchesADirectSolveOnRandomMatrices(void)
{
  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 24; seed++) {
    TestSystem system;
    TestOutcome outcome;
    Mat A;
    Vec scale;
    PetscReal error;

    PetscCall(TestRandomMatrix(seed, &A));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestFillWithNoise(seed, system.b));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly -pc_type redundant"));
    PetscCall(VecCopy(system.x, system.solution));
    PetscCall(VecDuplicate(system.x, &scale));
    PetscCall(TestFillWithNoise(seed + 100, scale));
    PetscCall(VecScale(scale, 3.0 * (seed % 4)));
    PetscCall(VecExp(scale));
    PetscCall(MatDiagonalScale(A, scale, scale));
    PetscCall(VecPointwiseMult(system.b, system.b, scale));
    PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_norm_type natural -pc_yokemg_coarsening %s",
                            seed / 4 % 2 ? "aggregation" : "auto"));
    PetscCall(VecPointwiseMult(system.x, system.x, scale));
    PetscCall(TestDistance(system.x, system.solution, &error));
    EXPECT(outcome.reason > 0 && error <= 1e-7, "seed %u gave %s after %d iterations, error %.1e", seed,
           KSPConvergedReasons[outcome.reason], (int)outcome.iterations, error);
    PetscCall(VecDestroy(&scale));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SolvesSingularProblems), CASE(IgnoresSignAndScale), CASE(SolvesWithImposedBoundaryValues),
          CASE(SolvesWithZeroedRows), CASE(SolvesTheIdentity), CASE(UsesRigidBodyModes), CASE(TakesOtherFormats),
          CASE(MatchesADirectSolveOnRandomMatrices), CASE(FailsOnAZeroDiagonal), CASE(RefusesAShellPmat))
