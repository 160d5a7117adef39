/* The balancer on unequal parts, in simulated time. Each kernel costs a latency and a rate for its bytes. Accelerators
   work through their queues beside the CPU, as GPUs do, and this program's MPI_Wtime() is the simulation's clock. */
/* devices: cpu */
#include "model/forecast.h"
#include "model/calibration_file.h"
#include "sys/team.h"
#include "solves.h"

/* `product` makes the sparse product slower than the device's plain rate would have it. */
typedef struct {
  double seconds_per_byte, product;
} Speed;

static struct {
  Team *team;
  Executor plain;
  MemoryTable memory;
  Speed speed[MAX_PARTS];
  double now, busy_until[MAX_PARTS], mark[MAX_PARTS];
  long products[MAX_PARTS], timed_kernels;
} world;

double MPI_Wtime(void) { return world.now; }

static int PartOf(const Executor *executor)
{
  int p = 0;
  while (world.team->executor[p] != executor) p++;
  return p;
}

static void Run(KernelId id, Executor *executor, int n, const void *arguments)
{
  const int p = PartOf(executor);
  const Sell *m = id == KERNEL_SellSpMV ? &((const SellSpMVArgs *)arguments)->m : NULL;
  const double bytes = m ? world.speed[p].product * SLICE * m->steps * (PrecisionBytes(m->precision) + 4) : 32.0 * n;
  world.busy_until[p] = fmax(world.busy_until[p], world.now) + 3e-6 + bytes * world.speed[p].seconds_per_byte;
  if (p == world.team->count - 1) world.now = world.busy_until[p];
  world.products[p] += m != NULL;
  world.timed_kernels += world.team->profiler || id == KERNEL_StreamRead;
  world.plain.kernel[id](executor, n, arguments);
}

static void Wait(Executor *executor) { world.now = fmax(world.now, world.busy_until[PartOf(executor)]); }
static void SetMark(Executor *executor) { world.mark[PartOf(executor)] = world.busy_until[PartOf(executor)]; }
static void WaitForMark(Executor *executor) { world.now = fmax(world.now, world.mark[PartOf(executor)]); }

static void FollowMark(Executor *executor, Executor *other)
{
  world.busy_until[PartOf(executor)] = fmax(world.busy_until[PartOf(executor)], world.mark[PartOf(other)]);
}

#define DEFINE_SIMULATED(name)                                                                                         \
  static void Simulated##name(Executor *executor, int n, const void *arguments)                                        \
  {                                                                                                                    \
    Run(KERNEL_##name, executor, n, arguments);                                                                        \
  }
ALL_KERNELS(DEFINE_SIMULATED)

/* The last speed is the CPU's. Solvers made from now on run in this world. */
static PetscErrorCode Simulate(int parts, const Speed speed[], TestSystem *system)
{
#define SIMULATED_NAME(name) Simulated##name,
  static Kernel *const kernels[] = {ALL_KERNELS(SIMULATED_NAME)};

  PetscFunctionBeginUser;
  PetscCall(TeamsFinalize());
  PetscCall(TeamsInitialize());
  memset(&world, 0, sizeof world);
  SettingsSetStandIns(parts - 1);
  Team *team = NULL;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  world.team = team, world.plain = *team->executor[0], world.memory = *world.plain.memory;
  world.memory.wait = Wait, world.memory.mark = SetMark, world.memory.wait_for_mark = WaitForMark;
  world.memory.follow = FollowMark;
  FOR_PARTS (team, p) {
    world.speed[p] = speed[p];
    team->executor[p]->memory = &world.memory;
    memcpy(team->executor[p]->kernel, kernels, sizeof kernels);
  }
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {12, 12, 200}}, system));
  PetscFunctionReturn(0);
}

typedef struct {
  PetscReal share;
  PetscLogDouble predicted, measured;
} Timing;

static PetscErrorCode Time(KSP ksp, TestSystem *system, Timing *timing)
{
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, 200);
  PetscCall(KSPYokeCGGetSplit(ksp, &timing->share, NULL));
  PetscCall(KSPYokeCGGetIterationTime(ksp, &timing->predicted, &timing->measured));
  PetscFunctionReturn(0);
}

/* Under auto it solves until the rows are split, if they ever are. */
static PetscErrorCode TimeSettled(TestSystem *system, const char pc[], const char share[], Timing *timing)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp,
                       "-ksp_type yokecg -pc_type %s -ksp_yokecg_cpu_share %s -ksp_view :/dev/null", pc, share));
  PetscCall(Time(ksp, system, timing));
  for (int solve = 0; solve < 30 && !strncmp(share, "auto", 4) && timing->share == 0; solve++)
    PetscCall(Time(ksp, system, timing));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* The seconds of a set-up and so many solves. */
static PetscErrorCode TimeRun(TestSystem *system, const char share[], int solves, double *seconds)
{
  const double begin = world.now;
  Timing timing;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, "-ksp_type yokecg -pc_type yokemg -ksp_yokecg_cpu_share %s", share));
  while (solves--) PetscCall(Time(ksp, system, &timing));
  PetscCall(KSPDestroy(&ksp));
  *seconds = world.now - begin;
  PetscFunctionReturn(0);
}

static PetscErrorCode SplitsOnlyOnceThatIsRepaid(void)
{
  double alone, automatic;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {2e-9, 1}}, &system));
  PetscCall(TimeRun(&system, "auto", 1, &automatic)); /* measures the plain rates */
  for (int solves = 1; solves <= 60; solves *= 60) {
    PetscCall(TimeRun(&system, "0", solves, &alone));
    PetscCall(TimeRun(&system, "auto", solves, &automatic));
    EXPECT(automatic < (solves > 1 ? 0.98 : 1.05) * alone, "%d solves take %g s, and %g s with no split", solves,
           automatic, alone);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode Sweep(int parts, const Speed speed[])
{
  static const char *const pcs[] = {"jacobi", "yokemg"}, *const shares[] = {"0",    "0.1", "0.15", "0.2",
                                                                            "0.25", "0.5", "1",    "auto"};
  TestSystem system;
  Timing timing = {.share = 0};

  PetscFunctionBeginUser;
  PetscCall(Simulate(parts, speed, &system));
  for (int pc = 0; pc < 2; pc++) {
    double best = INFINITY;
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(shares); k++) {
      PetscCall(TimeSettled(&system, pcs[pc], shares[k], &timing));
      EXPECT(fabs(timing.predicted / timing.measured - 1) < 0.05, "%s at %s: predicted %g, measured %g", pcs[pc],
             shares[k], timing.predicted, timing.measured);
      best = fmin(best, timing.measured);
    }
    EXPECT(timing.share > 0 && timing.measured <= 1.03 * best, "%s: auto takes %g at %g, and the best %g", pcs[pc],
           timing.measured, timing.share, best);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode PredictsAndFindsTheBestShare(void) { return Sweep(2, (Speed[]){{1e-9, 1}, {3e-9, 1.6}}); }

static PetscErrorCode AlsoBesideUnequalAccelerators(void)
{
  return Sweep(4, (Speed[]){{2e-9, 1}, {5e-9, 1.5}, {3e-9, 0.8}, {4e-9, 2}});
}

static PetscErrorCode ClassicModelChoosesWorse(void)
{
  Timing barriers = {.share = 0}, classic = {.share = 0};
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {1e-9, 8}}, &system));
  PetscCall(TimeSettled(&system, "jacobi", "auto", &barriers));
  PetscCall(TimeSettled(&system, "jacobi", "auto -ksp_yokecg_model classic", &classic));
  EXPECT(classic.measured > 1.05 * barriers.measured, "classic takes %g, and barriers %g", classic.measured,
         barriers.measured);
  EXPECT(classic.predicted < 0.9 * classic.measured, "classic predicts %g of %g", classic.predicted, classic.measured);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SlowCpuIsNeverTried(void)
{
  Timing timing = {.share = 1};
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {60e-9, 1}}, &system));
  PetscCall(TimeSettled(&system, "yokemg", "auto", &timing));
  EXPECT(timing.share == 0 && world.products[1] == 0, "the CPU has %g, and did %ld products", timing.share,
         world.products[1]);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Its plain rate is a twelfth of the accelerator's, which pays under Jacobi. */
static PetscErrorCode SmallGainIsNotWorthASlowSetUp(void)
{
  Timing simple = {.share = 0}, multigrid = {.share = 1};
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {12e-9, 1}}, &system));
  PetscCall(TimeSettled(&system, "jacobi", "auto", &simple));
  PetscCall(TimeSettled(&system, "yokemg", "auto", &multigrid));
  EXPECT(simple.share > 0.05 && multigrid.share == 0, "the shares are %g and %g", simple.share, multigrid.share);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Other work takes most of the accelerator, then more of it, and then leaves it for the CPU. */
static PetscErrorCode RebalancesAfterADrift(const char pc[])
{
  static const double slowdown[] = {1, 20, 60, 1}, least[] = {0, 0.15, 0.35, 0}, most[] = {0, 0.3, 0.55, 0.02};
  Timing timing = {.share = 0};
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {60e-9, 1}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg -pc_type %s", pc));
  for (int k = 0; k < 4; k++) {
    const double before = timing.share;
    world.speed[0].seconds_per_byte = 1e-9 * slowdown[k];
    world.speed[1].seconds_per_byte = k < 3 ? 60e-9 : 200e-9;
    PetscCall(Time(ksp, &system, &timing));
    EXPECT(timing.share == before, "%s, step %d: the share moved to %g before any drift was seen", pc, k, timing.share);
    PetscCall(Time(ksp, &system, &timing));
    for (int solve = 0; solve < 30 && timing.share == 0 && least[k] > 0; solve++)
      PetscCall(Time(ksp, &system, &timing));
    EXPECT(timing.share >= least[k] && timing.share <= most[k], "%s, step %d: the share is %g", pc, k, timing.share);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RebalancesUnderJacobi(void) { return RebalancesAfterADrift("jacobi"); }
static PetscErrorCode RebalancesUnderMultigrid(void) { return RebalancesAfterADrift("yokemg"); }

#define SAVE " -ksp_yokecg_save_calibration saved.json"

/* The second world is as a new process would find it, with no rates measured. */
static PetscErrorCode LoadedCalibrationReplacesAllTimings(void)
{
  static const char *const pcs[] = {"jacobi", "yokemg"};
  static const Speed speed[] = {{1e-9, 1}, {3e-9, 1.6}};
  Timing first = {.share = 0}, later = {.share = 0};
  TestSystem system;

  PetscFunctionBeginUser;
  for (int pc = 0; pc < 2; pc++) {
    PetscCall(Simulate(2, speed, &system));
    PetscCall(TimeSettled(&system, pcs[pc], "auto" SAVE, &first));
    EXPECT(world.timed_kernels > 0 && first.share > 0, "%s: the first run was not calibrated", pcs[pc]);
    PetscCall(TestSystemDestroy(&system));
    PetscCall(Simulate(2, speed, &system));
    PetscCall(TimeSettled(&system, pcs[pc], "auto -ksp_yokecg_load_calibration saved.json", &later));
    EXPECT(world.timed_kernels == 0, "%s: %ld kernels were timed", pcs[pc], world.timed_kernels);
    EXPECT(later.share == first.share && fabs(later.measured / first.measured - 1) < 1e-3,
           "%s: %g s at %g, after %g s at %g", pcs[pc], later.measured, later.share, first.measured, first.share);
    PetscCall(TestSystemDestroy(&system));
  }
  EXPECT(!remove("saved.json"), "there is no file");
  PetscFunctionReturn(0);
}

static PetscErrorCode ForecastsOtherSharesAndSizes(void)
{
  static const char *const pcs[] = {"jacobi", "yokemg"};
  static const struct {
    const char *option;
    double share;
    PetscInt width;
  } others[] = {{"0", 0, 12}, {"0.6", 0.6, 12}, {"0", 0, 8}, {"0.5", 0.5, 16}};
  static SavedCalibration saved[2];
  Timing timing = {.share = 0};
  TestSystem system;
  char why[256];

  PetscFunctionBeginUser;
  PetscCall(Simulate(2, (Speed[]){{1e-9, 1}, {3e-9, 1.6}}, &system));
  for (int pc = 0; pc < 2; pc++) {
    PetscCall(TimeSettled(&system, pcs[pc], "0.2" SAVE, &timing));
    REQUIRE(CalibrationRead("saved.json", &saved[pc], why, sizeof why) && !remove("saved.json"), "%s", why);
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(others); k++) {
    PetscCall(TestSystemDestroy(&system));
    PetscCall(TestSystemOnGrid((TestGrid){.points = {others[k].width, others[k].width, 200}}, &system));
    for (int pc = 0; pc < 2; pc++) {
      Cluster cluster = ClusterFromCalibration(&saved[pc]);
      Forecast forecast = {.seconds = 0};
      cluster.cpu_share = others[k].share, cluster.rows = 200.0 * (double)(others[k].width * others[k].width);
      PetscCall(TimeSettled(&system, pcs[pc], others[k].option, &timing));
      EXPECT(ForecastCompute(&saved[pc], &cluster, &forecast) && fabs(forecast.seconds / timing.measured - 1) < 0.1,
             "%s at %s on %g rows: forecast %g, measured %g", pcs[pc], others[k].option, cluster.rows, forecast.seconds,
             timing.measured);
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The calibration's own cluster is timed as it is, so its counts show only on a larger one. */
static PetscErrorCode CountedMessagesShapeAForecast(void)
{
  static SavedCalibration saved;
  Forecast counted = {.seconds = 0}, heavier = {.seconds = 0};
  Timing timing = {.share = 0};
  TestSystem system;
  char why[256];

  PetscFunctionBeginUser;
  PetscCall(Simulate(3, (Speed[]){{1e-9, 1}, {1e-9, 1}, {1e-9, 1}}, &system));
  PetscCall(TimeSettled(&system, "jacobi", "0" SAVE, &timing));
  REQUIRE(CalibrationRead("saved.json", &saved, why, sizeof why) && !remove("saved.json"), "%s", why);
  EXPECT(saved.level[0].messages == 1 && saved.level[0].halo == 12 * 12, "%g messages of %g entries",
         saved.level[0].messages, saved.level[0].halo);
  Cluster cluster = ClusterFromCalibration(&saved);
  cluster.nodes = 256, cluster.gpus = 1024, cluster.cpu_share = 0;
  EXPECT(ForecastCompute(&saved, &cluster, &counted), "there is no forecast");
  saved.level[0].messages *= 10;
  EXPECT(ForecastCompute(&saved, &cluster, &heavier) && heavier.communication > counted.communication,
         "more messages take %g s, after %g", heavier.communication, counted.communication);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(CountedMessagesShapeAForecast), CASE(PredictsAndFindsTheBestShare), CASE(AlsoBesideUnequalAccelerators),
          CASE(ClassicModelChoosesWorse), CASE(SplitsOnlyOnceThatIsRepaid), CASE(SlowCpuIsNeverTried),
          CASE(SmallGainIsNotWorthASlowSetUp), CASE(RebalancesUnderJacobi), CASE(RebalancesUnderMultigrid),
          CASE(LoadedCalibrationReplacesAllTimings), CASE(ForecastsOtherSharesAndSizes))
