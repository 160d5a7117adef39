/* A program that keeps MPI alive may start and end PETSc several times, and load Yoke by -dll_append each time. The
   harness starts PETSc once, so this program prints its own verdicts.
   ranks: 1 3 */
#include "solves.h"

/* The library is linked too, so it stays loaded and its statics outlive PETSc. */
static PetscErrorCode Round(int argc, char **argv, const char name[], bool *failed)
{
  const char *build = getenv("BUILD");
  char library[PETSC_MAX_PATH_LEN];
  TestSystem system;
  TestOutcome outcome;
  PetscLogEvent event;
  PetscEventPerfInfo cycles = {0};

  (void)snprintf(library, sizeof library, "%s/libyoke.so", build ? build : "build");
  PetscCall(PetscOptionsSetValue(NULL, "-dll_append", library));
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(PetscLogEventGetId("YokeMGCycle", &event));
  if (event >= 0) PetscCall(PetscLogEventGetPerfInfo(0, event, &cycles));
  if (outcome.reason > 0 && outcome.error <= 1e-7 && cycles.count >= outcome.iterations) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "pass %s\n", name));
  } else {
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "FAIL %s: %s; %d cycles were logged\n", name, outcome.text, cycles.count));
    *failed = true;
  }
  return PetscFinalize();
}

int main(int argc, char **argv)
{
  static const char *const rounds[] = {"FirstRound", "SecondRound", "ThirdRound"};
  bool failed = false;

  if (MPI_Init(&argc, &argv)) return 1;
  for (int k = 0; k < 3; k++)
    if (Round(argc, argv, rounds[k], &failed)) return MPI_Abort(MPI_COMM_WORLD, 1);
  return MPI_Finalize() || failed;
}
