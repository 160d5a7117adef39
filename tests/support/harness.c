#include "harness.h"
#include <stdarg.h>
#include <yoke.h>

enum { MESSAGE_SIZE = 1024 };

/* What this rank has seen of the current case. */
typedef struct {
  long long checks, failures;
  char first_failure[MESSAGE_SIZE], skip_reason[MESSAGE_SIZE], caught[MESSAGE_SIZE];
} Record;

static Record record;

void TestHeld(void) { record.checks++; }

void TestFailed(const char file[], int line, const char format[], ...)
{
  va_list arguments;

  record.checks++;
  if (record.failures++) return;
  const int used = snprintf(record.first_failure, MESSAGE_SIZE / 2, "%.400s:%d: ", file, line);
  va_start(arguments, format);
  (void)vsnprintf(record.first_failure + used, MESSAGE_SIZE / 2, format, arguments);
  va_end(arguments);
}

void TestSkipped(const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(record.skip_reason, MESSAGE_SIZE, format, arguments);
  va_end(arguments);
}

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char function[], const char file[],
                                  PetscErrorCode error, PetscErrorType type, const char message[], void *context)
{
  (void)comm, (void)line, (void)function, (void)file, (void)context;
  if (type == PETSC_ERROR_INITIAL && message) (void)snprintf(record.caught, MESSAGE_SIZE, "%s", message);
  return error;
}

PetscErrorCode TestCatchErrors(void)
{
  record.caught[0] = '\0';
  return PetscPushErrorHandler(KeepMessage, NULL);
}

PetscErrorCode TestCheckError(const char file[], int line, PetscErrorCode error, const char text[])
{
  if (!error) TestFailed(file, line, "no error, where \"%s\" was due", text);
  else if (!strstr(record.caught, text)) TestFailed(file, line, "the error \"%s\" lacks \"%s\"", record.caught, text);
  else TestHeld();
  return PetscPopErrorHandler();
}

/* Prints one line for all ranks; a failure is told in the words of the first rank that had one. */
static PetscErrorCode PrintVerdict(const char name[], PetscBool *failed)
{
  MPI_Comm comm = PETSC_COMM_WORLD;
  PetscMPIInt rank, size;
  long long totals[2] = {record.checks, record.failures};

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscMPIInt witness = record.failures ? rank : size;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &witness, 1, MPI_INT, MPI_MIN, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_LONG_LONG, MPI_SUM, comm));
  if (witness < size) {
    PetscCallMPI(MPI_Bcast(record.first_failure, MESSAGE_SIZE, MPI_CHAR, witness, comm));
    PetscCall(PetscPrintf(comm, "FAIL %s: %s (on rank %d; %lld of %lld checks failed)\n", name, record.first_failure,
                          witness, totals[1], totals[0]));
    *failed = PETSC_TRUE;
  } else if (record.skip_reason[0]) {
    PetscCall(PetscPrintf(comm, "skip %s: %s\n", name, record.skip_reason));
  } else if (!totals[0]) {
    PetscCall(PetscPrintf(comm, "FAIL %s: it checked nothing\n", name));
    *failed = PETSC_TRUE;
  } else {
    PetscCall(PetscPrintf(comm, "pass %s\n", name));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RunCase(const TestCase *test, const char command_line[], PetscBool *failed)
{
  PetscOptions options;
  PetscMPIInt size;

  PetscFunctionBeginUser;
  record = (Record){0};
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, command_line));
  PetscCall(PetscOptionsPush(options));
  const PetscErrorCode error = test->run();
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&options));

  /* The other ranks may be waiting for this one anywhere, so only a lone rank can go on after an error. */
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  if (error && size > 1) {
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "FAIL %s: PETSc error %d\n", test->name, (int)error));
    PetscCallMPI(MPI_Abort(PETSC_COMM_WORLD, 1));
  }
  if (error) TestFailed(__FILE__, __LINE__, "PETSc error %d", (int)error);
  PetscCall(PrintVerdict(test->name, failed));
  PetscFunctionReturn(0);
}

int TestMain(int argc, char **argv, const TestCase cases[], size_t count)
{
  char only[128] = "", *command_line;
  PetscBool failed = PETSC_FALSE;
  size_t ran = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "A test of Yoke. -case NAME runs one case alone.\n"));
  PetscCall(YokeInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-case", only, sizeof only, NULL));
  PetscCall(PetscOptionsGetAll(NULL, &command_line));
  for (size_t k = 0; k < count; k++) {
    if (only[0] && strcmp(only, cases[k].name) != 0) continue;
    PetscCall(RunCase(&cases[k], command_line, &failed));
    ran++;
  }
  if (!ran) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "FAIL %s: no case has this name\n", only));
  PetscCall(PetscFree(command_line));
  PetscCall(PetscFinalize());
  return failed || !ran;
}
