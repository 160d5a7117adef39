/* Whole solves with rows on accelerators and on the CPU. With several ranks, some share an accelerator. */
/* ranks: 1 5 */
#include "accelerators.h"
#include "sys/team.h"
#include "solves.h"

static PetscErrorCode ExpectLikeOnePart(Mat A)
{
  static const char *const shares[] = {"0", "0.3", "1", "auto"};
  TestOutcome one, several;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(UseAccelerators(1));
  PetscCall(TestSolveOnce(&system, &one, TEST_YOKE "-ksp_yokecg_cpu_share 0"));
  for (int k = 0; k < 8; k++) {
    PetscCall(UseAccelerators(1 + k % 3));
    PetscCall(YokeSetPartition(k < 4 ? YOKE_PARTITION_METIS : YOKE_PARTITION_AUTO));
    PetscCall(TestSolveOnce(&system, &several, TEST_YOKE "-ksp_yokecg_cpu_share %s", shares[k % 4]));
    EXPECT_SOLVED(several, PetscMax(one.iterations + 2, 1.2 * one.iterations));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode MorePartsTakeNoMoreIterations(void)
{
  MatNullSpace space;
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {24, 23, 22}, .decades = 2, .neumann = true, .idle_rank = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &space));
  PetscCall(MatSetNullSpace(A, space));
  PetscCall(MatNullSpaceDestroy(&space));
  PetscCall(ExpectLikeOnePart(A));
  PetscCall(TestElasticity(3, 6, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(ExpectLikeOnePart(A));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

/* An accelerator lays a system's slices out in a way of its own. */
static PetscErrorCode SystemsRaiseNoFalseAlarm(void)
{
  TestOutcome outcome;
  TestSystem system;
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestElasticity(2, 12, &A, &coordinates));
  PetscCall(TestSystemCreate(A, &system));
  for (int mode = YOKE_REDUNDANCY_CHECKSUM; mode >= YOKE_REDUNDANCY_NONE; mode--) {
    PetscInt detected;
    KSP ksp;
    PetscCall(YokeSetRedundancy((YokeRedundancy)mode));
    PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0"));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 60);
    PetscCall(KSPYokeGetFaults(ksp, NULL, &detected, NULL));
    EXPECT(!detected, "mode %d found %d faults", mode, (int)detected);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode FixedShareGivesTheSameBits(void)
{
  static const YokeHiding hidings[] = {YOKE_HIDING_NEVER, YOKE_HIDING_ALWAYS, YOKE_HIDING_AUTO};
  TestOutcome outcome;
  TestSystem system;
  PetscBool same;
  Vec first;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(2));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {30, 29, 28}, .decades = 1}, &system));
  PetscCall(VecDuplicate(system.x, &first));
  for (int k = 0; k < 3; k++) {
    PetscCall(YokeSetHiding(hidings[k]));
    PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share 0.2 %s",
                            k == 2 ? "-ksp_view :/dev/null" : ""));
    EXPECT_SOLVED(outcome, 25);
    if (!k) PetscCall(VecCopy(system.x, first));
    PetscCall(VecEqual(system.x, first, &same));
    EXPECT(same, "run %d differs from the first", k);
  }
  PetscCall(VecDestroy(&first));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode AskForGpuAwareMPI(Team **team)
{
  PetscFunctionBeginUser;
  PetscCall(YokeSetGPUAwareMPI(PETSC_TRUE));
  const PetscErrorCode error = TeamJoin(PETSC_COMM_WORLD, team);
  PetscCall(YokeSetGPUAwareMPI(PETSC_FALSE));
  PetscCall(error);
  PetscFunctionReturn(0);
}

/* An accelerator that has a neighbour on its own rank stays with pinned memory. */
static PetscErrorCode GpuAwareMPIGivesTheSameBits(void)
{
  TestOutcome outcome;
  TestSystem system;
  Settings settings;
  Team *team = NULL;
  PetscBool same;
  Vec plain;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(2));
  PetscCall(SettingsGet(PETSC_COMM_WORLD, &settings));
  if (settings.device == YOKE_DEVICE_GPU && MpiLacksCuda()) {
    EXPECT_ERROR(AskForGpuAwareMPI(&team), "needs an MPI that supports CUDA");
    SKIP("this MPI cannot read a GPU's memory");
  }
  PetscCall(AskForGpuAwareMPI(&team));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {60, 59, 28}, .decades = 1}, &system));
  PetscCall(VecDuplicate(system.x, &plain));
  for (int k = 0; k < 4; k++) {
    PetscCall(YokeSetGPUAwareMPI((PetscBool)(k % 2)));
    PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share %s", k < 2 ? "0.2" : "0"));
    EXPECT_SOLVED(outcome, 25);
    if (k % 2 == 0) PetscCall(VecCopy(system.x, plain));
    PetscCall(VecEqual(system.x, plain, &same));
    EXPECT(same, "run %d differs from the one with plain MPI", k);
  }
  PetscCall(YokeSetGPUAwareMPI(PETSC_FALSE));
  FOR_PARTS (team, p)
    EXPECT((team->on_device[p].out.bytes > 0) == (team->ranks > 1 && p < team->devices.accelerators),
           "part %d has %zu bytes for MPI on its device", p, team->on_device[p].out.bytes);
  PetscCall(TeamRelease(&team));
  PetscCall(VecDestroy(&plain));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RanksShareTheAccelerators(void)
{
  PetscInt64 halo;
  PetscReal share;
  TestOutcome outcome;
  TestSystem system;
  Team *team = NULL;
  KSP ksp;

  PetscFunctionBeginUser;
  for (int accelerators = 2; accelerators > 0; accelerators--) {
    PetscCall(TeamRelease(&team));
    PetscCall(UseAccelerators(accelerators));
    PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
    EXPECT(team->total == team->ranks + accelerators, "%d ranks and %d accelerators make %d parts", team->ranks,
           accelerators, team->total);
  }
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {70, 70, 60}}, &system)); /* several turns of the ring */
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0"));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 25);
  PetscCall(KSPYokeCGGetSplit(ksp, &share, &halo));
  EXPECT(share == 0 && halo == 0, "one part has a halo of %lld bytes, and the CPU a share of %g", (long long)halo,
         share);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode HaloBytes(TestSystem *system, YokePartition partition, PetscInt64 *bytes)
{
  TestOutcome outcome;
  PetscReal share;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetPartition(partition));
  PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0.3"));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, 25);
  PetscCall(KSPYokeCGGetSplit(ksp, &share, bytes));
  EXPECT(fabs(share - 0.3) < 0.01, "the CPU's share is %g", share);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode MetisCutsARandomNumbering(void)
{
  PetscInt64 contiguous = 0, metis = 0, chosen = 0;
  PetscMPIInt ranks;
  TestSystem system;
  Mat shuffled;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 40, 40}}, &system));
  PetscCall(HaloBytes(&system, YOKE_PARTITION_CONTIGUOUS, &contiguous));
  PetscCall(HaloBytes(&system, YOKE_PARTITION_AUTO, &chosen));
  EXPECT(chosen == contiguous, "a grid's own order was not kept");

  PetscCall(TestDiffusion((TestGrid){.points = {40, 40, 40}}, &shuffled));
  PetscCall(TestShuffle(&shuffled, NULL));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSystemCreate(shuffled, &system));
  PetscCall(HaloBytes(&system, YOKE_PARTITION_CONTIGUOUS, &contiguous));
  PetscCall(HaloBytes(&system, YOKE_PARTITION_METIS, &metis));
  PetscCall(HaloBytes(&system, YOKE_PARTITION_AUTO, &chosen));
  EXPECT((ranks == 1 ? 10 : 3) * metis <= contiguous, "METIS leaves %lld bytes of %lld", (long long)metis,
         (long long)contiguous);
  EXPECT(chosen == metis, "METIS was not chosen");
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The accelerator's own tally, under a cap. */
typedef struct {
  Tally tally, *usual;
  Team *team;
} Meter;

static PetscErrorCode MeterBegin(int64_t cap, Meter *meter)
{
  PetscFunctionBeginUser;
  *meter = (Meter){.team = NULL};
  PetscCall(YokeSetGPUMemory(cap));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &meter->team));
  meter->usual = meter->team->executor[0]->tally;
  if (meter->team->devices.accelerators) meter->team->executor[0]->tally = &meter->tally;
  PetscFunctionReturn(0);
}

static PetscErrorCode MeterEnd(Meter *meter, int64_t *peak)
{
  PetscFunctionBeginUser;
  meter->team->executor[0]->tally = meter->usual;
  PetscCall(TeamRelease(&meter->team));
  PetscCallMPI(MPI_Allreduce(&meter->tally.peak, peak, 1, MPI_INT64_T, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveUnderCap(TestSystem *system, int64_t cap, const char options[], int64_t *peak)
{
  TestOutcome outcome;
  Meter meter;

  PetscFunctionBeginUser;
  PetscCall(MeterBegin(cap, &meter));
  PetscCall(TestSolveOnce(system, &outcome, TEST_YOKE "%s", options));
  EXPECT_SOLVED(outcome, 300);
  PetscCall(MeterEnd(&meter, peak));
  PetscFunctionReturn(0);
}

static PetscErrorCode StaysUnderAMemoryCap(void)
{
  static const char *const solvers[] = {"", "-ksp_type cg", "-pc_type jacobi",
                                        "-pc_yokemg_precision double -pc_yokemg_threshold 0.01"};
  int64_t needed = 0, peak = 0;
  TestOutcome outcome;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24, 40}}, &system));
  PetscCall(SolveUnderCap(&system, 0, "-ksp_yokecg_cpu_share 0 -pc_type jacobi", &needed));
  for (int k = 0; k < 4; k++) {
    PetscCall(SolveUnderCap(&system, needed / 2, solvers[k], &peak));
    EXPECT(peak > needed / 8 && peak <= needed / 2, "%s: %lld bytes under a cap of %lld", solvers[k], (long long)peak,
           (long long)needed / 2);
  }
  PetscCall(YokeSetGPUMemory(needed / 2));
  EXPECT_ERROR(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share 0"), "-yoke_gpu_memory");
  PetscCall(SolveUnderCap(&system, 4096, "", &peak));
  PetscCall(YokeSetGPUMemory(0));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Each shift is too large for the levels to lag, and leaves the same couplings strong. */
static PetscErrorCode SolveShiftedUnderCap(int64_t cap, const char options[], bool keeps, int64_t *peak)
{
  TestOutcome outcome;
  TestSystem system;
  Meter meter;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MeterBegin(cap, &meter));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24, 40}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0 %s", options));
  for (int k = 0; k < 3; k++) {
    PetscCall(MatShift(system.A, 0.05));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 30);
  }
  EXPECT_VIEW(ksp, "of which 0 kept the coarsening", !keeps);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(MeterEnd(&meter, peak));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsTheCoarseningOnlyWithMemoryToSpare(void)
{
  int64_t needed = 0, ample = 0, peak = 0;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(SolveShiftedUnderCap(0, "-pc_yokemg_reuse_coarsening 0", false, &needed));
  PetscCall(SolveShiftedUnderCap(0, "", true, &ample));
  EXPECT(needed < ample, "keeping the coarsening costs no memory");
  PetscCall(SolveShiftedUnderCap((needed + ample) / 2, "", false, &peak));
  PetscCall(SolveShiftedUnderCap((needed + ample) / 2, "-pc_yokemg_lag_tolerance 0", false, &peak));
  PetscCall(SolveShiftedUnderCap(4 * needed, "", true, &peak));
  PetscCall(YokeSetGPUMemory(0));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(MorePartsTakeNoMoreIterations), CASE(SystemsRaiseNoFalseAlarm), CASE(FixedShareGivesTheSameBits),
          CASE(GpuAwareMPIGivesTheSameBits), CASE(RanksShareTheAccelerators), CASE(MetisCutsARandomNumbering),
          CASE(StaysUnderAMemoryCap), CASE(KeepsTheCoarseningOnlyWithMemoryToSpare))
