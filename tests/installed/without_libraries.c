/* Makes the calls that need libpng or Jansson. Each rank prints the error that it gets from each. */
#include <yoke.h>

static void Report(const char call[], PetscErrorCode error)
{
  char *message = NULL;
  if (error) (void)PetscErrorMessage(error, NULL, &message);
  printf("%s on rank %d: %s\n", call, PetscGlobalRank, message ? message : "no error");
  (void)fflush(stdout);
}

int main(int argc, char **argv)
{
  YokeFilm film;
  KSP ksp;
  Mat A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(YokeInitializePackage());
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, 4, 4, PETSC_DECIDE, PETSC_DECIDE, 1, NULL, 0, NULL, &A));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatShift(A, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPYOKECG));
  PetscCall(KSPYokeCGSetCalibrationInput(ksp, "saved.json"));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  Report("YokeFilmCreate", YokeFilmCreate(PETSC_COMM_WORLD, "film.png", &film));
  Report("KSPMonitorYokeViewSetPath", KSPMonitorYokeViewSetPath(ksp, "view.png"));
  Report("KSPSetUp", KSPSetUp(ksp));
  PetscCall(PetscPopErrorHandler());
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
