/* METIS leaves the program as it was, and libraries that have the names of those that Yoke uses do no harm.
   devices: cpu */
#define _POSIX_C_SOURCE 200809L
#include "accelerators.h"
#include "model/calibration_file.h"
#include "mock.h"
#include "solves.h"
#include <metis.h>
#include <signal.h>

MOCK(METIS_SetDefaultOptions);
MOCK(METIS_PartGraphRecursive);
MOCK(METIS_PartGraphKway);

static enum { OWN, OTHER_INDICES, OTHER_REALS } metis;
static int cuts;

int Mock_METIS_SetDefaultOptions(idx_t *options)
{
  const size_t other_size = sizeof(idx_t) == sizeof(int32_t) ? sizeof(int64_t) : sizeof(int32_t);
  if (metis != OTHER_INDICES) return Real_METIS_SetDefaultOptions(options);
  memset(options, UINT8_MAX, METIS_NOPTIONS * other_size);
  return METIS_OK;
}

/* A METIS with other reals finds that the shares do not add up. */
#define MOCK_CUT(name)                                                                                                 \
  int Mock_##name(idx_t *size, idx_t *constraints, idx_t *first, idx_t *adjacent, idx_t *weight, idx_t *volume,        \
                  idx_t *edge, idx_t *parts, real_t *share, real_t *tolerance, idx_t *options, idx_t *cut,             \
                  idx_t *part)                                                                                         \
  {                                                                                                                    \
    if (metis == OTHER_INDICES || *size > 2) cuts++;                                                                   \
    if (metis != OWN) return METIS_ERROR_INPUT;                                                                        \
    return Real_##name(size, constraints, first, adjacent, weight, volume, edge, parts, share, tolerance, options,     \
                       cut, part);                                                                                     \
  }

MOCK_CUT(METIS_PartGraphRecursive)
MOCK_CUT(METIS_PartGraphKway)

/* Both of the ways in which Yoke comes to call METIS. */
static PetscErrorCode SolveAndPartition(void)
{
  enum { PARTS = 4 };
  PetscInt sizes[PARTS], rows;
  MatPartitioning partitioning;
  TestOutcome outcome;
  TestSystem system;
  IS parts;

  PetscFunctionBeginUser;
  cuts = 0;
  PetscCall(UseAccelerators(1));
  PetscCall(YokeSetPartition(YOKE_PARTITION_METIS));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share 0.4"));
  EXPECT_SOLVED(outcome, 30);
  const int by_solve = cuts;
  PetscCall(MatPartitioningCreate(PETSC_COMM_WORLD, &partitioning));
  PetscCall(MatPartitioningSetType(partitioning, MATPARTITIONINGYOKE));
  PetscCall(MatPartitioningSetAdjacency(partitioning, system.A));
  PetscCall(MatPartitioningSetNParts(partitioning, PARTS));
  PetscCall(MatPartitioningApply(partitioning, &parts));
  PetscCall(ISPartitioningCount(parts, PARTS, sizes));
  PetscCall(VecGetSize(system.x, &rows));
  for (int p = 0; p < PARTS; p++)
    EXPECT(sizes[p] <= 1.1 * rows / PARTS, "part %d has %d of %d rows", p, (int)sizes[p], (int)rows);
  EXPECT(metis == OWN ? by_solve > 0 && cuts > by_solve : cuts == 0, "METIS %d was given %d graphs", (int)metis, cuts);
  PetscCall(ISDestroy(&parts));
  PetscCall(MatPartitioningDestroy(&partitioning));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode LeavesRandAlone(void)
{
  enum { SEED = 7, DRAWS = 3 };
  int due[DRAWS];

  PetscFunctionBeginUser;
  srand(SEED);
  for (int k = 0; k < DRAWS; k++) due[k] = rand();
  srand(SEED);
  for (int k = 0; k < DRAWS; k++) {
    PetscCall(SolveAndPartition());
    EXPECT(rand() == due[k], "draw %d is not the program's", k);
  }
  PetscFunctionReturn(0);
}

static void Ignore(int number, siginfo_t *information, void *context)
{
  (void)number;
  (void)information;
  (void)context;
}

static PetscErrorCode LeavesSignalHandlersAlone(void)
{
  static const int numbers[] = {SIGTERM, SIGABRT};
  const struct sigaction programs = {.sa_sigaction = Ignore, .sa_flags = SA_SIGINFO | SA_RESTART};

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(numbers); k++) {
    struct sigaction usual, before, after;
    REQUIRE(!sigaction(numbers[k], &programs, &usual) && !sigaction(numbers[k], NULL, &before), "sigaction failed");
    PetscCall(SolveAndPartition());
    REQUIRE(!sigaction(numbers[k], &usual, &after), "sigaction failed");
    EXPECT(after.sa_sigaction == Ignore && after.sa_flags == before.sa_flags, "signal %d has the flags %x, and had %x",
           numbers[k], (unsigned)after.sa_flags, (unsigned)before.sa_flags);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode DoesWithoutAMetisOfOtherTypes(void)
{
  PetscFunctionBeginUser;
  for (metis = OTHER_REALS; metis != OWN; metis--) PetscCall(SolveAndPartition());
  PetscFunctionReturn(0);
}

/* json-c's functions of these names come before Jansson's. */
static int calls_of_json_c;

PETSC_EXTERN void *json_object_get(void *object)
{
  calls_of_json_c++;
  return object;
}

PETSC_EXTERN void json_object_iter_next(void *iterator)
{
  (void)iterator;
  calls_of_json_c++;
}

static PetscErrorCode ReadsAndWritesBesideJsonC(void)
{
  static SavedCalibration saved;
  const char *root = getenv("ROOT");
  char path[PETSC_MAX_PATH_LEN], why[1024];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s/tests/files/calibration-v1.json", root ? root : "."));
  REQUIRE(CalibrationRead(path, &saved, why, sizeof why), "%s", why);
  REQUIRE(CalibrationWrite("copy.json", &saved, why, sizeof why), "%s", why);
  EXPECT(CalibrationRead("copy.json", &saved, why, sizeof why), "%s", why);
  EXPECT(calls_of_json_c == 0, "json-c was called %d times", calls_of_json_c);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(LeavesRandAlone), CASE(LeavesSignalHandlersAlone), CASE(DoesWithoutAMetisOfOtherTypes),
          CASE(ReadsAndWritesBesideJsonC))
