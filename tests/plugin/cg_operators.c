/* yokecg takes the operators that KSPCG takes, and follows their changes.
   ranks: 1 3 */
#include "solves.h"

/* In double, the cycle is as exact as the others. */
static const char *const pcs[] = {"jacobi", "bjacobi", "yokemg -pc_yokemg_precision double"};
static const int pc_count = PETSC_STATIC_ARRAY_LENGTH(pcs);

#define EXPECT_SOLVED_ALIKE(pair, system)                                                                              \
  do {                                                                                                                 \
    EXPECT_AGREEMENT(pair, system, 100 * TEST_DOUBLE_MATCH);                                                           \
    EXPECT_SOLVED((pair)->outcome, 200);                                                                               \
  } while (0)

static PetscErrorCode SolveAlike(Mat A, Mat P, TestSystem *system)
{
  TestPair pair;

  PetscFunctionBeginUser;
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestPairCreate(A, P, &pair, "-pc_type %s", pcs[k]));
    EXPECT_SOLVED_ALIKE(&pair, system);
    PetscCall(TestPairDestroy(&pair));
  }
  PetscFunctionReturn(0);
}

/* Adds noise to the diagonal, which keeps the pattern. */
static PetscErrorCode ChangeValues(TestSystem *system, unsigned seed)
{
  PetscFunctionBeginUser;
  PetscCall(TestFillWithNoise(seed, system->x));
  PetscCall(MatDiagonalSet(system->A, system->x, ADD_VALUES));
  PetscCall(TestSystemRefresh(system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RemoveMean(MatNullSpace null_space, Vec v, void *context)
{
  PetscScalar sum;
  PetscInt size;

  PetscFunctionBeginUser;
  (void)null_space, (void)context;
  PetscCall(VecSum(v, &sum));
  PetscCall(VecGetSize(v, &size));
  PetscCall(VecShift(v, -sum / size));
  PetscFunctionReturn(0);
}

/* Takes over the null space. The known solution is orthogonal to it, so a right answer is too. */
static PetscErrorCode SolveSingular(Mat A, MatNullSpace null_space)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(MatSetNullSpace(A, null_space));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(SolveAlike(A, A, &system));

  /* With the transpose's null space, b need not lie in the range. */
  PetscCall(MatSetTransposeNullSpace(A, null_space));
  PetscCall(VecSet(system.x, 1));
  PetscCall(VecAXPY(system.b, 1, system.x));
  PetscCall(MatNullSpaceRemove(null_space, system.x));
  PetscCall(VecAXPY(system.b, -1, system.x));
  PetscCall(SolveAlike(A, A, &system));
  PetscCall(MatNullSpaceDestroy(&null_space));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RemovesTheConstant(void)
{
  Mat A;
  MatNullSpace null_space;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .neumann = true, .idle_rank = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &null_space));
  PetscCall(SolveSingular(A, null_space));
  PetscFunctionReturn(0);
}

static PetscErrorCode CallsARemovalFunction(void)
{
  Mat A;
  MatNullSpace null_space;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .neumann = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 0, NULL, &null_space));
  PetscCall(MatNullSpaceSetFunction(null_space, RemoveMean, NULL));
  PetscCall(SolveSingular(A, null_space));
  PetscFunctionReturn(0);
}

/* Two fields that do not touch, interlaced: each has its own constant. */
static PetscErrorCode RemovesNullVectors(void)
{
  Mat scalar, fields, A;
  MatNullSpace null_space;
  Vec vectors[2];

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}, .decades = 1, .neumann = true}, &scalar));
  PetscCall(MatCreateMAIJ(scalar, 2, &fields));
  PetscCall(MatConvert(fields, MATAIJ, MAT_INITIAL_MATRIX, &A));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateVecs(fields, &vectors[k], NULL));
    PetscCall(VecStrideSet(vectors[k], k, 1));
    PetscCall(VecNormalize(vectors[k], NULL));
  }
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 2, vectors, &null_space));
  PetscCall(SolveSingular(A, null_space));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&vectors[k]));
  PetscCall(MatDestroy(&fields));
  PetscCall(MatDestroy(&scalar));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(Mat shell, Vec x, Vec y)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &A));
  PetscCall(MatMult(A, x, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesAnAmatThatIsNotPmat(void)
{
  TestSystem system;
  Mat P, shell;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .seed = 1}, &P));
  PetscCall(MatAXPY(P, 3, system.A, SAME_NONZERO_PATTERN));
  PetscCall(SolveAlike(system.A, P, &system));
  PetscCall(MatGetLocalSize(P, &rows, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, system.A, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))Multiply));
  PetscCall(SolveAlike(shell, P, &system));
  PetscCall(MatDestroy(&shell));
  PetscCall(MatDestroy(&P));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* None of these changes is announced by KSPSetOperators. */
static PetscErrorCode FollowsNewValues(void)
{
  enum { BOTH, AMAT_ALONE, PC_REUSED, WAYS };
  TestSystem system;
  TestPair pair;
  Mat copy;

  PetscFunctionBeginUser;
  for (int k = 0; k < pc_count * WAYS; k++) {
    const int way = k % WAYS;

    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
    PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &copy));
    PetscCall(TestPairCreate(system.A, way == AMAT_ALONE ? copy : system.A, &pair,
                             "-pc_type %s -ksp_reuse_preconditioner %d", pcs[k / WAYS], way == PC_REUSED));
    for (unsigned round = 1; round <= 3; round++) {
      EXPECT_SOLVED_ALIKE(&pair, &system);
      PetscCall(ChangeValues(&system, round));
    }
    PetscCall(TestPairDestroy(&pair));
    PetscCall(MatDestroy(&copy));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* Each new matrix may have the address and the state of the last. The second has the same number of nonzeros too. */
static PetscErrorCode FollowsNewPatternsAndSizes(void)
{
  static const TestGrid grids[] = {{.points = {10, 11, 12}}, {.points = {13, 12, 11}}, {.points = {9, 8}}};
  TestSystem system;
  TestPair pair;

  PetscFunctionBeginUser;
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
    PetscCall(TestPairCreate(system.A, system.A, &pair, "-pc_type %s", pcs[k]));
    EXPECT_SOLVED_ALIKE(&pair, &system);
    PetscCall(TestSetEntry(system.A, 0, 1319, -1));
    PetscCall(TestSetEntry(system.A, 1319, 0, -1));
    PetscCall(TestSystemRefresh(&system));
    EXPECT_SOLVED_ALIKE(&pair, &system);
    for (int g = 0; g < 3; g++) {
      PetscCall(TestSystemDestroy(&system));
      for (int j = 0; j < 2 && g > 0; j++) PetscCall(KSPReset(pair.both[j]));
      PetscCall(TestSystemOnGrid(grids[g], &system));
      for (int j = 0; j < 2; j++) PetscCall(KSPSetOperators(pair.both[j], system.A, system.A));
      EXPECT_SOLVED_ALIKE(&pair, &system);
    }
    PetscCall(TestPairDestroy(&pair));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode FollowsANewPreconditioner(void)
{
  static const char *const changes[] = {"-pc_type jacobi", "-pc_type yokemg", "-pc_type sor",
                                        "-pc_type none",   "-pc_type yokemg", "-pc_type jacobi"};
  TestSystem system;
  TestPair pair;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestPairCreate(system.A, system.A, &pair, "-pc_yokemg_precision double"));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(changes); k++) {
    for (int j = 0; j < 2; j++) PetscCall(TestSetOptions(pair.both[j], changes[k]));
    EXPECT_SOLVED_ALIKE(&pair, &system);
  }
  PetscCall(TestPairDestroy(&pair));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Only an unsymmetric matrix tells A from its transpose. There flexible CG is not plain CG, but for the first step. */
static PetscErrorCode SolvesTheTranspose(void)
{
  TestSystem system;
  TestPair pair;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2 * pc_count; k++) {
    const bool symmetric = k % 2;

    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = symmetric ? 0 : 2}, &system));
    PetscCall(TestPairCreate(system.A, system.A, &pair, "-pc_type %s -ksp_max_it %d", pcs[k / 2], symmetric ? 200 : 1));
    for (int round = 0; round < 3; round++) {
      pair.transpose = round != 1;
      if (symmetric) EXPECT_SOLVED_ALIKE(&pair, &system);
      else EXPECT_AGREEMENT(&pair, &system, TEST_DOUBLE_MATCH);
    }
    PetscCall(TestPairDestroy(&pair));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SmoothsForGamg(void)
{
  static const char *const smoothers[] = {"cg", "yokecg"};
  TestSystem system;
  TestOutcome outcome[2];

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolveOnce(&system, &outcome[k],
                            "-ksp_type fgmres -pc_type gamg -mg_levels_ksp_type %s -mg_levels_pc_type jacobi",
                            smoothers[k]));
  }
  EXPECT_SOLVED(outcome[1], outcome[0].iterations);
  EXPECT(PetscAbsReal(outcome[1].error - outcome[0].error) <= 1e-2 * outcome[0].error, "%s, but %s", outcome[1].text,
         outcome[0].text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode LeavesItsInputsAlone(void)
{
  TestSystem system, copy;
  TestOutcome outcome;
  PetscBool same_matrix, same_b;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &copy));
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokecg -pc_type %s", pcs[k]));
    PetscCall(MatEqual(system.A, copy.A, &same_matrix));
    PetscCall(VecEqual(system.b, copy.b, &same_b));
    EXPECT(same_matrix && same_b, "%s, and changed %s", outcome.text, same_b ? "the matrix" : "b");
  }
  PetscCall(TestSystemDestroy(&copy));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(RemovesTheConstant), CASE(CallsARemovalFunction), CASE(RemovesNullVectors),
          CASE(TakesAnAmatThatIsNotPmat), CASE(FollowsNewValues), CASE(FollowsNewPatternsAndSizes),
          CASE(FollowsANewPreconditioner), CASE(SolvesTheTranspose), CASE(SmoothsForGamg), CASE(LeavesItsInputsAlone))
