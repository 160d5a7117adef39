/* A PETSc of the same release that differs in having CUDA is refused. The harness loads Yoke before any case, so this
   program prints its own verdict.
   devices: cpu */
#include <stdbool.h>
#include <yoke.h>

static bool differs;
static char message[1024];

/* It takes the place of PETSc's. */
PetscErrorCode PetscHasExternalPackage(const char package[], PetscBool *has)
{
  char listed[64];
  (void)snprintf(listed, sizeof listed, ":%s:", package);
  const bool is_listed = strstr(PETSC_HAVE_PACKAGES, listed) != NULL;
  *has = (PetscBool)(differs && strcmp(package, "cuda") == 0 ? !is_listed : is_listed);
  return 0;
}

static PetscErrorCode Keep(MPI_Comm comm, int line, const char function[], const char file[], PetscErrorCode error,
                           PetscErrorType type, const char text[], void *context)
{
  (void)comm;
  (void)line;
  (void)function;
  (void)file;
  (void)context;
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(message, sizeof message, "%s", text);
  return error;
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  differs = true;
  PetscCall(PetscPushErrorHandler(Keep, NULL));
  const PetscErrorCode error = YokeInitializePackage();
  PetscCall(PetscPopErrorHandler());
  const bool refused = error && strstr(message, " cuda, and this one is with");
  if (refused) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "pass RefusesAnotherConfiguration\n"));
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "FAIL RefusesAnotherConfiguration: the error was '%s'\n", message));
  differs = false;
  PetscCall(YokeInitializePackage());
  PetscCall(PetscFinalize());
  return refused ? 0 : 1;
}
