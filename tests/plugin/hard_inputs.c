/* Inputs that break other multigrid solvers, and that must solve in about as many iterations as the plain problem.
   ranks: 1 3 */
#include "solves.h"

#define PLAIN .points = {14, 13, 12}, .decades = 1

enum { FACE = 14 * 13, MULTIGRID_PACE = 30 };

/* By each method. Refinement restarts its inner solver, which costs it cycles. */
static PetscErrorCode SystemSolves(const char what[], TestSystem *system, const char options[], PetscInt most)
{
  TestOutcome outcome;

  PetscFunctionBeginUser;
  for (int k = 0; k < TEST_METHODS; k++) {
    const PetscInt due = k == TEST_YOKEIR ? 2 * most : most;
    PetscCall(VecSet(system->x, 0));
    PetscCall(TestSolveOnce(system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_atol 0 %s", test_methods[k], options));
    EXPECT(outcome.reason > 0 && outcome.error <= 1e-7 && outcome.cycles <= due,
           "%s: %s and %d cycles; a right answer was due within %d", what, outcome.text, (int)outcome.cycles, (int)due);
  }
  PetscFunctionReturn(0);
}

/* Takes over A. */
static PetscErrorCode Solves(const char what[], Mat A, PetscScalar solution_scale, PetscInt most_iterations)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(VecScale(system.solution, solution_scale));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(SystemSolves(what, &system, "", most_iterations));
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

/* The known solutions are orthogonal to the null space, so the answers must be. */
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

/* Each unknown, or each equation, has a unit of its own. The answer is compared in the plain problem's. */
static PetscErrorCode IgnoresUnits(void)
{
  PetscInt plain;
  TestSystem system;
  TestOutcome outcome;
  Vec unit;

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (int k = 0; k < 4; k++) {
    const bool symmetric = k % 2;
    PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
    PetscCall(VecDuplicate(system.x, &unit));
    PetscCall(TestFillWithNoise(1, unit));
    PetscCall(VecShift(unit, -0.5));
    PetscCall(VecScale(unit, k < 2 ? 8 : 120));
    PetscCall(VecExp(unit));
    PetscCall(MatDiagonalScale(system.A, unit, symmetric ? unit : NULL));
    if (symmetric) PetscCall(VecPointwiseDivide(system.solution, system.solution, unit));
    PetscCall(TestSystemRefresh(&system));
    if (symmetric) PetscCall(SystemSolves("scaled unknowns", &system, "", plain + 4));
    else PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokeir -pc_type yokemg"));
    if (!symmetric)
      EXPECT(outcome.reason > 0 && outcome.error < 1e-7 && outcome.cycles <= 2 * plain, "%s", outcome.text);
    PetscCall(VecDestroy(&unit));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesWithPenalties(void)
{
  static const PetscScalar cases[][2] = {{1, 1e9}, {1, 1e30}, {-1, -1e9}, {-1, 1e30}}; /* A's sign, and the penalty */
  PetscInt plain;
  Mat A;
  char what[64];

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscCall(TestDiffusion((TestGrid){PLAIN}, &A));
    PetscCall(MatScale(A, cases[k][0]));
    PetscCall(TestPenalize(A, FACE, cases[k][1]));
    (void)snprintf(what, sizeof what, "A times %g, with a penalty of %g", cases[k][0], cases[k][1]);
    PetscCall(Solves(what, A, 1, plain + 4));
  }
  PetscFunctionReturn(0);
}

/* Yoke's own methods look past the norm. */
static PetscErrorCode WarnsOfANormThatPenaltiesBlind(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {20, 20}}, &system));
  for (int penalized = 0; penalized < 2; penalized++) {
    if (penalized) PetscCall(TestPenalize(system.A, 20, 1e9));
    for (int k = 0; k < 2 * TEST_METHODS; k++) {
      PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg %s", test_methods[k / 2],
                           k % 2 ? "-ksp_norm_type unpreconditioned" : ""));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_VIEW(ksp, "warning", penalized && k % 2 && k / 2 == TEST_PETSC_CG);
      PetscCall(KSPDestroy(&ksp));
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Whatever the size and the sign of the other rows, the program's boundary rows get a 1. */
static PetscErrorCode SolvesWithZeroedRows(void)
{
  static const PetscScalar scales[] = {1, -1, 1e9, 1e-6};
  PetscInt plain, rows[FACE];
  TestSystem system;
  char what[64];

  PetscFunctionBeginUser;
  PetscCall(CountPlain(&plain));
  for (PetscInt k = 0; k < FACE; k++) rows[k] = k;
  for (int k = 0; k < 6; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
    PetscCall(MatScale(system.A, scales[k % 4]));
    PetscCall(MatSetOption(system.A, MAT_KEEP_NONZERO_PATTERN, (PetscBool)(k % 3 == 0)));
    PetscCall((k < 4 ? MatZeroRows : MatZeroRowsColumns)(system.A, FACE, rows, 1, NULL, NULL));
    PetscCall(TestSystemRefresh(&system));
    (void)snprintf(what, sizeof what, "A times %g, with zeroed rows%s", scales[k % 4], k < 4 ? "" : " and columns");
    PetscCall(SystemSolves(what, &system, k == 1 ? "-ksp_initial_guess_nonzero" : "", plain + 4));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* A roller holds one component of its node. The KSP must be left with no guess, as it came. */
static PetscErrorCode SolvesWithZeroedRowsInsideBlocks(void)
{
  enum { ROLLERS = 40 };
  PetscInt rows[ROLLERS];
  TestSystem system;
  TestOutcome plain, outcome;
  PetscBool has_guess;
  Vec coordinates;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(2, 10, &A, &coordinates));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolveOnce(&system, &plain, TEST_YOKE));
  for (PetscInt k = 0; k < ROLLERS; k++) rows[k] = 20 * k;
  PetscCall(MatZeroRows(A, ROLLERS, rows, 1, NULL, NULL));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(SystemSolves("rollers", &system, "", plain.iterations + 4));
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type cg -pc_type yokemg"));
  PetscCall(VecSet(system.x, NAN));
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(KSPGetInitialGuessNonzero(ksp, &has_guess));
  EXPECT(outcome.reason > 0 && !has_guess, "%s, and was left with a guess: %d", outcome.text, (int)has_guess);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode NeedsNoIterationForAZeroResidual(void)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {20, 20}, .decades = 1}, &system));
  for (int k = 0; k < 2 * TEST_METHODS; k++) {
    const bool guesses = k < TEST_METHODS;
    if (!guesses) PetscCall(VecSet(system.solution, 0));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(VecCopy(system.solution, system.x));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_atol 0 -ksp_initial_guess_nonzero %d",
                            test_methods[k % TEST_METHODS], guesses));
    EXPECT_SOLVED(outcome, 0);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesOnTetrahedra(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestTetrahedra(6, 2, 0, &A));
  PetscCall(Solves("quadratic elements", A, 1, MULTIGRID_PACE));
  PetscCall(TestTetrahedra(12, 1, 6, &A));
  PetscCall(Solves("rough coefficients", A, 1, MULTIGRID_PACE));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesWithAnIdleRank(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){PLAIN, .idle_rank = true}, &A));
  PetscCall(Solves("a rank with no rows", A, 1, MULTIGRID_PACE));
  PetscFunctionReturn(0);
}

/* One unknown is tied to all the others, as a well is. The square of this matrix has 2.5 billion entries. */
static PetscErrorCode SolvesWithADenseRow(void)
{
  enum { ROWS = 50000 };
  PetscInt first, end, *length;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestEmptyMatrix(PETSC_DECIDE, ROWS, 0, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscMalloc1(2 * (size_t)(end - first), &length));
  for (PetscInt i = first; i < end; i++)
    length[i - first] = i ? 4 : end,
               length[end - first + i - first] = i ? PetscMin(4, ROWS - (end - first)) : ROWS - end;
  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, end - first, end - first, ROWS, ROWS, 0, length, 0, length + end - first, &A));
  PetscCall(PetscFree(length));
  for (PetscInt i = PetscMax(first, 1); i < end; i++) {
    PetscCall(MatSetValues(A, 2, (PetscInt[]){0, i}, 2, (PetscInt[]){0, i}, (double[]){1e-3, -1e-3, -1e-3, 2e-3},
                           ADD_VALUES));
    if (i > 1)
      PetscCall(
          MatSetValues(A, 2, (PetscInt[]){i - 1, i}, 2, (PetscInt[]){i - 1, i}, (double[]){1, -1, -1, 1}, ADD_VALUES));
  }
  PetscCall(TestAssemble(A));
  PetscCall(Solves("a dense row", A, 1, MULTIGRID_PACE));
  PetscFunctionReturn(0);
}

/* Of two fields that do not interact, so the outer solver has nothing to add. */
static PetscErrorCode SolvesABlockInFieldsplit(void)
{
  TestSystem system;
  TestOutcome outcome;
  Mat block[4] = {NULL}, nest, A;
  IS field[2];
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE}, &block[0]));
  PetscCall(TestDiffusion((TestGrid){.points = {30, 20}, .decades = 2}, &block[3]));
  PetscCall(MatCreateNest(PETSC_COMM_WORLD, 2, NULL, 2, NULL, block, &nest));
  PetscCall(MatNestGetISs(nest, field, NULL));
  PetscCall(MatConvert(nest, MATAIJ, MAT_INITIAL_MATRIX, &A));
  PetscCall(TestSystemCreate(A, &system));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(TestSolver(A, A, &ksp,
                         "-ksp_type fgmres -pc_type fieldsplit -fieldsplit_u_ksp_type %s -fieldsplit_u_pc_type yokemg "
                         "-fieldsplit_u_ksp_rtol 1e-11 -fieldsplit_v_pc_type redundant",
                         test_methods[k]));
    PetscCall(KSPGetPC(ksp, &pc));
    for (int f = 0; f < 2; f++) PetscCall(PCFieldSplitSetIS(pc, f ? "v" : "u", field[f]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 2);
    PetscCall(KSPDestroy(&ksp));
  }
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(&block[k]));
  PetscCall(MatDestroy(&nest));
  PetscCall(TestSystemDestroy(&system));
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

TEST_MAIN(CASE(SolvesSingularProblems), CASE(IgnoresSignAndScale), CASE(IgnoresUnits), CASE(SolvesWithPenalties),
          CASE(WarnsOfANormThatPenaltiesBlind), CASE(SolvesWithZeroedRows), CASE(SolvesWithZeroedRowsInsideBlocks),
          CASE(NeedsNoIterationForAZeroResidual), CASE(SolvesOnTetrahedra), CASE(SolvesWithAnIdleRank),
          CASE(SolvesWithADenseRow), CASE(SolvesABlockInFieldsplit), CASE(SolvesTheIdentity), CASE(UsesRigidBodyModes),
          CASE(TakesOtherFormats))
