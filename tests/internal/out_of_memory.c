/* Each allocation of a set-up and solve fails in turn, on the first rank's accelerator, pinned ones too. Either the
   rows move to the CPU or all ranks get the error. The system must be as it was, the same solver must then work, and
   nothing may leak.
   ranks: 1 3
   alone: gpu */
#include "accelerators.h"
#include "sys/team.h"
#include "solves.h"
#include <petsc/private/petscimpl.h>

static MemoryTable plain, failing;
static long until_failure, live, pinned_failures;
static bool may_retreat; /* to the CPU, instead of failing */

static bool Fails(Executor *executor)
{
  if (until_failure-- == 0) ExecutorFail(executor, FAILURE_MEMORY, "the test", "out of memory");
  return executor->failure;
}

static void *Allocate(Executor *executor, size_t bytes)
{
  void *memory = Fails(executor) ? NULL : plain.allocate(executor, bytes);
  live += memory != NULL;
  return memory;
}

static void Release(Executor *executor, void *memory)
{
  live -= memory != NULL;
  plain.release(executor, memory);
}

static void *AllocateShared(Executor *executor, size_t bytes)
{
  pinned_failures += until_failure == 0;
  return Fails(executor) ? NULL : plain.allocate_shared(executor, bytes);
}

/* Set-up, solve, and the same again with new values. */
static PetscErrorCode SolveTwice(KSP ksp, TestSystem *system, TestOutcome *outcome)
{
  PetscFunctionBeginUser;
  PetscCall(TestSolve(ksp, system, outcome));
  PetscCall(PetscObjectStateIncrease((PetscObject)system->A));
  PetscCall(TestSolve(ksp, system, outcome));
  PetscFunctionReturn(0);
}

/* PCApply() locks its input, and an error skips the unlocking. Under PETSc's CG that input is one of CG's own vectors,
   so CG needs new ones, which a change of type brings. The PC stays as the failure left it. */
static PetscErrorCode RenewPetscsCG(KSP ksp)
{
  PetscBool is_cg;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCG, &is_cg));
  if (is_cg) {
    PetscCall(KSPSetType(ksp, KSPRICHARDSON));
    PetscCall(KSPSetType(ksp, KSPCG));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode FailOnce(TestSystem *system, long allocation, const char options[], bool *failed)
{
  PetscMPIInt rank;
  TestOutcome outcome = {.iterations = 0};
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0.25 -ksp_rtol 1e-2 %s", options));
  const long live_before = live;
  until_failure = rank == 0 ? allocation : -1;
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode error = SolveTwice(ksp, system, &outcome);
  PetscCall(PetscPopErrorHandler());
  int reached = until_failure < 0;
  until_failure = -1;
  PetscCallMPI(MPI_Bcast(&reached, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  EXPECT(error == (reached ? PETSC_ERR_MEM : 0) || (may_retreat && !error && outcome.reason > 0),
         "allocation %ld: error %d", allocation, (int)error);
  if (error) PetscCall(RenewPetscsCG(ksp));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT(outcome.reason > 0 && outcome.error < 0.1, "allocation %ld: %s", allocation, outcome.text);
  PetscCall(KSPDestroy(&ksp));
  EXPECT(live == live_before, "allocation %ld: %ld blocks leaked", allocation, live - live_before);
  *failed = reached;
  PetscFunctionReturn(0);
}

/* Several ranks take every fifth allocation, and each case begins at another. */
static PetscErrorCode FailInTurn(const char options[], bool retreats)
{
  static int cases;
  TestSystem system;
  Team *team = NULL;
  PetscBool same[2];
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {11, 10}, .decades = 1}, &system));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &A));
  PetscCall(VecDuplicate(system.b, &b));
  PetscCall(VecCopy(system.b, b));
  PetscCall(UseAccelerators(1));
  PetscCall(TeamJoin(PetscObjectComm((PetscObject)system.A), &team));
  const MemoryTable *original = team->executor[0]->memory;
  failing = plain = *original;
  failing.allocate = Allocate, failing.release = Release, failing.allocate_shared = AllocateShared;
  team->executor[0]->memory = &failing;
  may_retreat = retreats, pinned_failures = 0;
  const int step = team->ranks > 1 ? 5 : 1;
  long allocation = cases++ % step;
  for (bool failed = true; failed; allocation += step) {
    CommBuffersRelease(team->executor[0], &team->pinned[0]); /* a team keeps them from one solver to the next */
    PetscCall(FailOnce(&system, allocation, options, &failed));
  }
  EXPECT(allocation > 30 && (pinned_failures || retreats || step > 1), "%ld allocations were seen, %ld pinned",
         allocation, pinned_failures);
  team->executor[0]->memory = original;
  PetscCall(MatEqual(A, system.A, &same[0]));
  PetscCall(VecEqual(b, system.b, &same[1]));
  EXPECT(same[0] && same[1], "the %s was changed", same[0] ? "right-hand side" : "matrix");
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode UnderClassicalCoarsening(void) { return FailInTurn("", false); }

static PetscErrorCode UnderAggregation(void)
{
  return FailInTurn("-pc_yokemg_coarsening aggregation -pc_yokemg_lag_tolerance 0", false);
}

static PetscErrorCode UnderPetscsCG(void) { return FailInTurn("-ksp_type cg -pc_yokemg_lag_tolerance 0", true); }

static PetscErrorCode UnderTheModelsShare(void) { return FailInTurn("-ksp_yokecg_cpu_share auto", true); }

static PetscErrorCode UnderRefinementRunTwice(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_redundancy", "twice"));
  PetscCall(FailInTurn("-ksp_type yokeir -ksp_yokeir_cpu_share 0.25 -ksp_yokeir_inner_type gmres", false));
  PetscFunctionReturn(0);
}

static PetscErrorCode UnderChecksums(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_redundancy", "checksum"));
  PetscCall(FailInTurn("", false));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(UnderClassicalCoarsening), CASE(UnderAggregation), CASE(UnderPetscsCG), CASE(UnderTheModelsShare),
          CASE(UnderRefinementRunTwice), CASE(UnderChecksums))
