/* Ranks share an accelerator where MPI has no shared windows, and where they cannot share memory at all.
   ranks: 1 3 */
#define _POSIX_C_SOURCE 200809L
#include "accelerators.h"
#include "mock.h"
#include "sys/comm/staging.h"
#include "solves.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

MOCK(shm_open);
MOCK(posix_fallocate);

typedef enum { SOUND, ABSENT, FULL, HIDDEN_FROM_LAST, CONDITIONS } Condition;

static Condition condition;
static char last_name[PETSC_MAX_PATH_LEN];

int Mock_shm_open(const char *name, int flags, mode_t mode)
{
  (void)snprintf(last_name, sizeof last_name, "%s", name);
  errno = ENOENT;
  if (condition == ABSENT || (condition == HIDDEN_FROM_LAST && PetscGlobalRank == PetscGlobalSize - 1)) return -1;
  return Real_shm_open(name, flags, mode);
}

int Mock_posix_fallocate(int file, off_t offset, off_t bytes)
{
  return condition == FULL ? ENOSPC : Real_posix_fallocate(file, offset, bytes);
}

static PetscErrorCode SolveOnNewRing(TestSystem *system, int accelerators)
{
  TestOutcome outcome;
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(TeamsFinalize());
  PetscCall(TeamsInitialize());
  PetscCall(UseAccelerators(accelerators));
  PetscCall(TestSolveOnce(system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share 0.1"));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  EXPECT(team->total == team->ranks + accelerators, "%d ranks have %d parts", team->ranks, team->total);
  EXPECT(team->ring.is_shared == (condition == SOUND && team->ranks > 1), "under condition %d the ring is %sshared",
         (int)condition, team->ring.is_shared ? "" : "not ");
  EXPECT(!*last_name || Real_shm_open(last_name, O_RDONLY, 0) < 0, "%s is left behind", last_name);
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

static PetscErrorCode GivesTheSameBitsHoweverMemoryIsShared(void)
{
  TestSystem system;
  PetscBool same;
  Vec reference;

  PetscFunctionBeginUser;
  PetscCall(YokeSetThreads(1));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {20, 20, 18}}, &system));
  PetscCall(VecDuplicate(system.x, &reference));
  for (int accelerators = 1; accelerators <= 2; accelerators++)
    for (condition = SOUND; condition < (accelerators == 1 ? CONDITIONS : FULL); condition++) {
      PetscCall(SolveOnNewRing(&system, accelerators));
      if (condition == SOUND) PetscCall(VecCopy(system.x, reference));
      PetscCall(VecEqual(system.x, reference, &same));
      EXPECT(same, "condition %d changes the answer", (int)condition);
    }
  PetscCall(VecDestroy(&reference));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

typedef struct {
  double *item;
} Array;

static void FillSlot(const void *array, int segment, int64_t first, int64_t count, void *items)
{
  (void)segment;
  memcpy(items, ((const Array *)array)->item + first, count * sizeof(double));
}

static void EmptySlot(const void *array, int segment, int64_t first, int64_t count, void *items)
{
  (void)segment;
  memcpy(((const Array *)array)->item + first, items, count * sizeof(double));
}

/* The ranks' arrays fill several slots each, and end in different turns. The first rank holds the accelerator. */
static PetscErrorCode CarriesLongArraysThereAndBack(void)
{
  const int count = 300000 * (1 + (PetscGlobalRank + 1) % 3);
  int64_t total[MAX_PARTS] = {0};
  PartArrays arrays = {{NULL}};
  Array sent, received;
  Team *team = NULL;
  Arena *arena;

  PetscFunctionBeginUser;
  condition = ABSENT;
  PetscCall(TeamsFinalize());
  PetscCall(TeamsInitialize());
  PetscCall(YokeSetThreads(1));
  PetscCall(UseAccelerators(1));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(ArenaCreate(team, &arena));
  PetscCall(HOST_ARRAY(arena, count, &sent.item));
  PetscCall(HOST_ARRAY(arena, count, &received.item));
  TransferPlan plan = {2, {{.part = 0, .count = count}, {.part = team->first + team->count - 1}}};
  PetscCall(TransferPlanSetOffsets(team, &plan, total));
  FOR_PARTS (team, p) arrays.at[p] = ArenaAllocate(arena, p, total[p], sizeof(double));
  for (int i = 0; i < count; i++) sent.item[i] = (double)(plan.segment[0].offset + i);
  PetscCall(StagedCopy(team, TO_PARTS, &plan, sizeof(double), FillSlot, &sent, arrays));
  PetscCall(StagedCopy(team, FROM_PARTS, &plan, sizeof(double), EmptySlot, &received, arrays));
  int wrong = 0;
  for (int i = 0; i < count; i++)
    if (received.item[i] != sent.item[i]) wrong++;
  EXPECT(!wrong, "%d of %d items came back changed", wrong, count);
  EXPECT(count * sizeof(double) > 2 * team->ring.slot_bytes, "two slots hold them all");
  PetscCall(ArenaClose(&arena));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  static const TestCase cases[] = {CASE(GivesTheSameBitsHoweverMemoryIsShared), CASE(CarriesLongArraysThereAndBack)};
  if (setenv("OMPI_MCA_osc", "^sm", 1)) return 1;
  return TestMain(argc, argv, cases, PETSC_STATIC_ARRAY_LENGTH(cases));
}
