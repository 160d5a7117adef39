/* Ranks share an accelerator where MPI has no shared windows, and where they cannot share memory at all.
   ranks: 1 3 */
#define _POSIX_C_SOURCE 200809L
#include "accelerators.h"
#include "mock.h"
#include "parts/team.h"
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

/* Each rank's part of the matrix takes it several turns. */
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
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 50, 48}}, &system));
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

int main(int argc, char **argv)
{
  static const TestCase cases[] = {CASE(GivesTheSameBitsHoweverMemoryIsShared)};
  if (setenv("OMPI_MCA_osc", "^sm", 1)) return 1;
  return TestMain(argc, argv, cases, PETSC_STATIC_ARRAY_LENGTH(cases));
}
