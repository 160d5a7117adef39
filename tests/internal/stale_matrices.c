/* Changes to a Mat that PETSc's state does not show. Beside an accelerator the Mat is checked during the solve, and
   otherwise before it.
   ranks: 1 3 */
#include "accelerators.h"
#include "solves.h"

static const char *const solvers[] = {TEST_YOKE, "-ksp_type yokeir -pc_type yokemg", "-ksp_type yokecg -pc_type jacobi",
                                      "-ksp_type cg -pc_type jacobi"};
enum { YOKES_SOLVERS = 3, PETSCS_SOLVER = 3 };

/* `truth` is an ordinary matrix that gets the same change, and gives b. */
typedef struct {
  PetscErrorCode (*make)(Mat truth, Mat *A);
  PetscErrorCode (*change)(Mat truth, Mat A);
} Story;

static MatType format;

static PetscErrorCode Tell(Story story, int solver)
{
  TestSystem system;
  TestOutcome outcome;
  PetscInt norms;
  Mat truth, A;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {12, 11}, .decades = 1}, &truth));
  PetscCall(TestCoupleTwoFields(&truth));
  PetscCall(TestSystemCreate(truth, &system));
  PetscCall(story.make(truth, &A));
  PetscCall(TestSolver(A, A, &ksp, "%s", solvers[solver]));
  for (int changes = 0; changes < 3; changes++) {
    if (changes) PetscCall(story.change(truth, A));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(KSPGetResidualHistory(ksp, NULL, &norms));
    EXPECT(outcome.reason > 0 && outcome.error < 1e-7 && norms == outcome.iterations + 1,
           "%s after %d changes: %s, with %d norms", format, changes, outcome.text, (int)norms);
    EXPECT(solver > 1 || outcome.cycles <= 35, "%s after %d changes: %s", format, changes, outcome.text);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode TellEveryWay(Story story, MatType type)
{
  PetscFunctionBeginUser;
  format = type;
  for (int accelerators = 0; accelerators < 2; accelerators++) {
    if (accelerators) PetscCall(UseAccelerators(1));
    else SettingsSetStandIns(0);
    for (int solver = 0; solver < YOKES_SOLVERS; solver++) PetscCall(Tell(story, solver));
    if (!strcmp(type, MATYOKEAIJ)) PetscCall(Tell(story, PETSCS_SOLVER));
  }
  PetscFunctionReturn(0);
}

/* A yokeaij is made so that it is known to own its arrays. */
static PetscErrorCode Convert(Mat truth, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(truth, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatConvert(truth, format, MAT_INITIAL_MATRIX, A));
  PetscFunctionReturn(0);
}

static PetscErrorCode StoreAndScale(Mat truth, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(Convert(truth, A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(*A));
  PetscCall(MatScale(*A, 2));
  PetscCall(MatScale(truth, 2));
  PetscFunctionReturn(0);
}

static PetscErrorCode Retrieve(Mat truth, Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatRetrieveValues(A));
  PetscCall(MatCopy(A, truth, DIFFERENT_NONZERO_PATTERN));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoticesRetrievedValues(void)
{
  PetscFunctionBeginUser;
  PetscCall(TellEveryWay((Story){StoreAndScale, Retrieve}, MATAIJ));
  PetscCall(TellEveryWay((Story){StoreAndScale, Retrieve}, MATBAIJ));
  PetscCall(TellEveryWay((Story){StoreAndScale, Retrieve}, MATYOKEAIJ));
  PetscFunctionReturn(0);
}

static PetscErrorCode ShiftDiagonalBlock(Mat truth, Mat A)
{
  Mat block;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatShift(block, 1));
  PetscCall(MatShift(truth, 1));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoticesTheDiagonalBlockOfAnyFormat(void)
{
  static const MatType types[] = {MATAIJ, MATBAIJ, MATSBAIJ, MATDENSE, MATYOKEAIJ};

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(types); k++)
    PetscCall(TellEveryWay((Story){Convert, ShiftDiagonalBlock}, types[k]));
  PetscFunctionReturn(0);
}

enum { MAX_ENTRIES = 4096 };
static struct {
  PetscInt start[MAX_ENTRIES], column[MAX_ENTRIES];
  PetscScalar value[MAX_ENTRIES];
} lent;

static PetscErrorCode LendArrays(Mat truth, Mat *A)
{
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(truth, &rows, NULL));
  for (PetscInt i = 0; i < rows; i++) {
    const PetscInt *column;
    const PetscScalar *value;
    PetscInt length;
    PetscCall(MatGetRow(truth, i, &length, &column, &value));
    PetscCall(PetscArraycpy(lent.column + lent.start[i], column, length));
    PetscCall(PetscArraycpy(lent.value + lent.start[i], value, length));
    lent.start[i + 1] = lent.start[i] + length;
    PetscCall(MatRestoreRow(truth, i, &length, &column, &value));
  }
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, rows, rows, lent.start, lent.column, lent.value, A));
  PetscCall(MatSetType(*A, format));
  PetscFunctionReturn(0);
}

/* One entry is enough. */
static PetscErrorCode WriteToLentArray(Mat truth, Mat A)
{
  (void)A;
  lent.value[0] *= 1.001;
  return TestSetEntry(truth, 0, 0, lent.value[0]);
}

static PetscErrorCode WriteToOwnArray(Mat truth, Mat A)
{
  const bool is_symmetric = !strcmp(format, MATSBAIJ);
  PetscScalar *value;

  PetscFunctionBeginUser;
  PetscCall(is_symmetric ? MatSeqSBAIJGetArray(A, &value) : MatSeqBAIJGetArray(A, &value));
  value[0] *= 1.001;
  PetscCall(TestSetEntry(truth, 0, 0, value[0]));
  PetscCall(is_symmetric ? MatSeqSBAIJRestoreArray(A, &value) : MatSeqBAIJRestoreArray(A, &value));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoticesWritesToArrays(void)
{
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  if (ranks > 1) SKIP("these arrays are those of a sequential matrix");
  PetscCall(TellEveryWay((Story){LendArrays, WriteToLentArray}, MATSEQAIJ));
  PetscCall(TellEveryWay((Story){LendArrays, WriteToLentArray}, MATYOKEAIJ));
  PetscCall(TellEveryWay((Story){Convert, WriteToOwnArray}, MATBAIJ));
  PetscCall(TellEveryWay((Story){Convert, WriteToOwnArray}, MATSBAIJ));
  PetscFunctionReturn(0);
}

/* Each row is coupled to those at the distance, around a ring. */
static PetscErrorCode SetRing(Mat A, PetscInt distance)
{
  PetscInt first, end, size;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatGetSize(A, &size, NULL));
  const PetscInt count = 3 * (end - first);
  for (PetscInt e = 0; e < count; e++) {
    lent.start[e] = first + e / 3;
    lent.column[e] = (lent.start[e] + size + (e % 3 - 1) * distance) % size;
    lent.value[e] = e % 3 == 1 ? 2.1 : -1;
  }
  PetscCall(MatSetPreallocationCOO(A, count, lent.start, lent.column));
  PetscCall(MatSetValuesCOO(A, lent.value, INSERT_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoticesANewPatternWithAsManyEntries(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  for (int solver = 0; solver < YOKES_SOLVERS; solver++) {
    PetscCall(TestEmptyMatrix(PETSC_DECIDE, 900, 3, &A));
    PetscCall(SetRing(A, 1));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestSolver(A, A, &ksp, "%s", solvers[solver]));
    for (PetscInt distance = 1; distance < 8; distance += 2) {
      PetscCall(SetRing(A, distance));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 100);
    }
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscCall(PetscMemzero(&lent, sizeof lent));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetsNothingUpForAnUnchangedMatrix(void)
{
  static const MatType types[] = {MATAIJ, MATBAIJ, MATSBAIJ, MATDENSE, MATSELL, MATYOKEAIJ};
  TestSystem system;
  TestOutcome outcome;
  Mat truth, A;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestDiffusion((TestGrid){.points = {12, 11}}, &truth));
  PetscCall(TestSystemCreate(truth, &system));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(types); k++) {
    format = types[k];
    PetscCall(Convert(truth, &A));
    PetscCall(TestSolver(A, A, &ksp, TEST_YOKE));
    for (int again = 0; again < 3; again++) PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 20);
    EXPECT_VIEW(ksp, "set-ups: 1,", true);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(NoticesRetrievedValues), CASE(NoticesTheDiagonalBlockOfAnyFormat), CASE(NoticesWritesToArrays),
          CASE(NoticesANewPatternWithAsManyEntries), CASE(SetsNothingUpForAnUnchangedMatrix))
