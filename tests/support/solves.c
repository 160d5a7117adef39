#include "solves.h"
#include <stdarg.h>

enum { OPTIONS_SIZE = 384, HISTORY_SIZE = 2048 };

const char *const test_methods[] = {KSPYOKECG, KSPYOKEIR, KSPCG};

/* Prints the caller's variable arguments into an array. */
#define FORMAT(text, format)                                                                                           \
  do {                                                                                                                 \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    const int length = vsnprintf(text, sizeof(text), format, arguments);                                               \
    va_end(arguments);                                                                                                 \
    PetscCheck(length < (int)sizeof(text), PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "Too long: %s", text);                  \
  } while (0)

PetscErrorCode TestSystemRefresh(TestSystem *system)
{
  MatNullSpace null_space;

  PetscFunctionBeginUser;
  PetscCall(MatGetNullSpace(system->A, &null_space));
  if (null_space) PetscCall(MatNullSpaceRemove(null_space, system->solution));
  PetscCall(MatMult(system->A, system->solution, system->b));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSystemCreate(Mat A, TestSystem *system)
{
  PetscFunctionBeginUser;
  system->A = A;
  PetscCall(MatCreateVecs(A, &system->solution, &system->b));
  PetscCall(VecDuplicate(system->solution, &system->x));
  PetscCall(TestFillWithNoise(0, system->solution));
  PetscCall(VecShift(system->solution, 1));
  PetscCall(TestSystemRefresh(system));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSystemOnGrid(TestGrid grid, TestSystem *system)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion(grid, &A));
  PetscCall(TestSystemCreate(A, system));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSystemDestroy(TestSystem *system)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&system->A));
  PetscCall(VecDestroy(&system->solution));
  PetscCall(VecDestroy(&system->b));
  PetscCall(VecDestroy(&system->x));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSetOptions(KSP ksp, const char options[])
{
  const char *prefix;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOptionsPrefix(ksp, &prefix));
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPSetFromOptions(ksp));
  PetscFunctionReturn(0);
}

/* The prefix is a hash of the options, since PETSc's database is too small for a new one each time. */
PetscErrorCode TestSolver(Mat A, Mat P, KSP *ksp, const char options[], ...)
{
  char text[OPTIONS_SIZE], prefix[16];
  unsigned hash = 2166136261U;

  PetscFunctionBeginUser;
  FORMAT(text, options);
  for (const char *c = text; *c; c++) hash = (hash ^ (unsigned char)*c) * 16777619U;
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "s%08x_", hash));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(PetscObjectSetName((PetscObject)*ksp, text));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, P));
  PetscCall(KSPSetTolerances(*ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 500));
  PetscCall(KSPSetResidualHistory(*ksp, NULL, HISTORY_SIZE, PETSC_TRUE));
  PetscCall(TestSetOptions(*ksp, text));
  PetscFunctionReturn(0);
}

PetscErrorCode TestDistance(Vec v, Vec reference, PetscReal *distance)
{
  Vec difference;
  PetscReal size, sum;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(v, &difference));
  PetscCall(VecWAXPY(difference, -1, reference, v));
  PetscCall(VecNorm(difference, NORM_INFINITY, distance));
  PetscCall(VecNorm(difference, NORM_1, &sum)); /* MPI's maximum may drop a NaN */
  PetscCall(VecNorm(reference, NORM_INFINITY, &size));
  PetscCall(VecDestroy(&difference));
  if (size > 0) *distance /= size;
  if (PetscIsInfOrNanReal(sum)) *distance = INFINITY;
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(KSP ksp, bool transpose, TestSystem *system, TestOutcome *outcome)
{
  const char *options;
  PetscBool refines;

  PetscFunctionBeginUser;
  PetscCall((transpose ? KSPSolveTranspose : KSPSolve)(ksp, system->b, system->x));
  PetscCall(KSPGetConvergedReason(ksp, &outcome->reason));
  PetscCall(KSPGetIterationNumber(ksp, &outcome->iterations));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPYOKEIR, &refines));
  outcome->cycles = outcome->iterations;
  if (refines) PetscCall(KSPYokeIRGetInnerSolve(ksp, NULL, NULL, &outcome->cycles));
  PetscCall(TestDistance(system->x, system->solution, &outcome->error));
  PetscCall(PetscObjectGetName((PetscObject)ksp, &options));
  (void)snprintf(outcome->text, sizeof outcome->text, "[%s] gave %s after %d iterations, error %.1e", options,
                 KSPConvergedReasons[outcome->reason], (int)outcome->iterations, outcome->error);
  PetscCall(PetscInfo(ksp, "%s\n", outcome->text));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSolve(KSP ksp, TestSystem *system, TestOutcome *outcome)
{
  return Solve(ksp, false, system, outcome);
}

PetscErrorCode TestSolveOnce(TestSystem *system, TestOutcome *outcome, const char options[], ...)
{
  char text[OPTIONS_SIZE];
  KSP ksp;

  PetscFunctionBeginUser;
  FORMAT(text, options);
  PetscCall(TestSolver(system->A, system->A, &ksp, "%s", text));
  PetscCall(TestSolve(ksp, system, outcome));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* Closes the file. Only the first rank has written to its own. */
static PetscErrorCode Search(FILE *file, const char text[], bool *found)
{
  char line[1024];

  PetscFunctionBeginUser;
  rewind(file);
  for (*found = false; fgets(line, sizeof line, file);) *found |= strstr(line, text) != NULL;
  PetscCheck(!fclose(file), PETSC_COMM_SELF, PETSC_ERR_SYS, "fclose failed");
  PetscCallMPI(MPI_Bcast(found, 1, MPI_C_BOOL, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

PetscErrorCode TestViewHas(KSP ksp, const char text[], bool *has)
{
  FILE *file = tmpfile();
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "tmpfile failed");
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(KSPView(ksp, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(Search(file, text, has));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSolveAndListen(KSP ksp, TestSystem *system, TestOutcome *outcome, const char text[], bool *heard)
{
  FILE *file = tmpfile(), *usual = PETSC_STDERR;

  PetscFunctionBeginUser;
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "tmpfile failed");
  PETSC_STDERR = file;
  const PetscErrorCode error = TestSolve(ksp, system, outcome);
  PETSC_STDERR = usual;
  PetscCall(Search(file, text, heard));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode TestPairCreate(Mat A, Mat P, TestPair *pair, const char options[], ...)
{
  char text[OPTIONS_SIZE];

  PetscFunctionBeginUser;
  FORMAT(text, options);
  pair->transpose = false;
  PetscCall(TestSolver(A, P, &pair->both[0], "-ksp_type cg %s", text));
  PetscCall(TestSolver(A, P, &pair->both[1], "-ksp_type yokecg %s", text));
  PetscFunctionReturn(0);
}

PetscErrorCode TestPairDestroy(TestPair *pair)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(KSPDestroy(&pair->both[k]));
  PetscFunctionReturn(0);
}

/* The first entry at which the histories differ by more than the tolerance and the first norm's rounding, or -1. */
static PetscInt FirstDifference(PetscInt length, const PetscReal found[], const PetscReal due[], PetscReal tolerance)
{
  for (PetscInt k = 0; k < length; k++)
    if (!(PetscAbsReal(found[k] - due[k]) <= tolerance * due[k] + 1e-13 * due[0])) return k;
  return -1;
}

PetscErrorCode TestCompare(const char file[], int line, TestPair *pair, TestSystem *system, PetscReal tolerance)
{
  TestSystem copy = *system;
  TestOutcome due, *found = &pair->outcome;
  const PetscReal *history[2];
  PetscInt length[2];
  PetscReal distance, last[2];

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(system->x, &copy.x));
  PetscCall(VecCopy(system->x, copy.x));
  PetscCall(Solve(pair->both[0], pair->transpose, &copy, &due));
  PetscCall(Solve(pair->both[1], pair->transpose, system, found));
  PetscCall(TestDistance(system->x, copy.x, &distance));
  PetscCall(VecDestroy(&copy.x));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPGetResidualHistory(pair->both[k], &history[k], &length[k]));
    PetscCall(KSPGetResidualNorm(pair->both[k], &last[k]));
  }

  const PetscInt at = FirstDifference(PetscMin(length[0], length[1]), history[1], history[0], tolerance);
  if (at >= 0) {
    TestFailed(file, line, "%s; norm %d is %.9e, and KSPCG's %.9e", found->text, (int)at, history[1][at],
               history[0][at]);
  } else if (found->reason != due.reason || found->iterations != due.iterations) {
    TestFailed(file, line, "%s; KSPCG gave %s after %d", found->text, KSPConvergedReasons[due.reason],
               (int)due.iterations);
  } else if (length[1] != length[0]) {
    TestFailed(file, line, "%s; %d norms were logged, and %d by KSPCG", found->text, (int)length[1], (int)length[0]);
  } else if (length[0] && last[0] == history[0][length[0] - 1] && last[1] != history[1][length[1] - 1]) {
    TestFailed(file, line, "%s; the residual norm %.9e is not the last one logged", found->text, last[1]);
  } else if (!(distance <= tolerance * due.error + 1e-11)) {
    TestFailed(file, line, "%s; the answer is %.1e from KSPCG's", found->text, distance);
  } else {
    TestHeld();
  }
  PetscFunctionReturn(0);
}

PetscErrorCode TestGetLevels(KSP ksp, TestLevels *levels)
{
  PC pc;
  PetscInt count;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCYokeMGGetLevels(pc, &count));
  PetscCheck(count <= TEST_MAX_LEVELS, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "There are %d levels", (int)count);
  *levels = (TestLevels){.count = count};
  for (PetscInt k = 0; k < count; k++) PetscCall(PCYokeMGGetLevelSize(pc, k, &levels->rows[k], &levels->nonzeros[k]));
  PetscFunctionReturn(0);
}

double TestComplexity(const TestLevels *levels)
{
  double all = 0;
  for (int k = 0; k < levels->count; k++) all += (double)levels->nonzeros[k];
  return all / (double)levels->nonzeros[0];
}
