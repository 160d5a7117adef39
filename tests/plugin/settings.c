/* Each call in yoke.h has an effect, the same as its option's, and refuses bad values.
   ranks: 1 3 */
#include "solves.h"

#define PLAIN .points = {16, 15, 14}, .decades = 1

enum { NAME_SIZE = 256 };

static PetscErrorCode SetCoarsening(PC pc) { return PCYokeMGSetCoarsening(pc, PC_YOKEMG_COARSENING_AGGREGATION); }
static PetscErrorCode SetPrecision(PC pc) { return PCYokeMGSetPrecision(pc, PC_YOKEMG_PRECISION_DOUBLE); }
static PetscErrorCode SetThreshold(PC pc) { return PCYokeMGSetThreshold(pc, 0.8); }
static PetscErrorCode SetAggression(PC pc) { return PCYokeMGSetAggressiveLevels(pc, 0); }
static PetscErrorCode SetDegree(PC pc) { return PCYokeMGSetSmootherDegree(pc, 5); }
static PetscErrorCode SetMaxLevels(PC pc) { return PCYokeMGSetMaxLevels(pc, 1); }
static PetscErrorCode SetNoReuse(PC pc) { return PCYokeMGSetReuseCoarsening(pc, PETSC_FALSE); }
static PetscErrorCode SetNoLag(PC pc) { return PCYokeMGSetLagTolerance(pc, 0); }
static PetscErrorCode SetEffort(PC pc) { return PCYokeMGSetEffort(pc, PC_YOKEMG_EFFORT_MEDIUM); }
static PetscErrorCode SetDenseRows(PC pc) { return PCYokeMGSetDenseRows(pc, 600); }
static PetscErrorCode SetFindModes(PC pc) { return PCYokeMGSetFindModes(pc, 1); }

static const struct {
  const char *option;
  PetscErrorCode (*call)(PC);
} settings[] = {
    {"-pc_yokemg_coarsening aggregation", SetCoarsening},
    {"-pc_yokemg_precision double", SetPrecision},
    {"-pc_yokemg_threshold 0.8", SetThreshold},
    {"-pc_yokemg_smoother_degree 5", SetDegree},
    {"-pc_yokemg_aggressive_levels 0", SetAggression},
    {"-pc_yokemg_max_levels 1", SetMaxLevels},
    {"-pc_yokemg_reuse_coarsening 0", SetNoReuse},
    {"-pc_yokemg_lag_tolerance 0", SetNoLag},
    {"-pc_yokemg_effort medium", SetEffort},
    {"-pc_yokemg_dense_rows 600", SetDenseRows},
    {"-pc_yokemg_find_modes 1", SetFindModes},
};
static const int setting_count = PETSC_STATIC_ARRAY_LENGTH(settings);

/* One cycle on the system, by a solver that was first set up on values close enough for it to keep its coarse levels.
 */
static PetscErrorCode Cycle(TestSystem *system, const char option[], PetscErrorCode (*call)(PC), Vec result)
{
  Mat A;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){PLAIN, .seed = 1}, &A));
  PetscCall(MatAXPY(A, 100, system->A, SAME_NONZERO_PATTERN));
  PetscCall(TestSolver(A, A, &ksp, "-ksp_type preonly -pc_type yokemg %s", option));
  PetscCall(KSPGetPC(ksp, &pc));
  if (call) PetscCall(call(pc));
  PetscCall(KSPSetUp(ksp));
  PetscCall(MatCopy(system->A, A, SAME_NONZERO_PATTERN));
  PetscCall(KSPSolve(ksp, system->b, result));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode CallsAndOptionsChangeTheCycleAlike(void)
{
  TestSystem system;
  TestOutcome outcome;
  Vec *results; /* by default, by option, by call */
  PetscReal effect, difference;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
  PetscCall(VecDuplicateVecs(system.x, 3, &results));
  PetscCall(Cycle(&system, "", NULL, results[0]));
  for (int k = 0; k < setting_count; k++) {
    PetscCall(Cycle(&system, settings[k].option, NULL, results[1]));
    PetscCall(Cycle(&system, "", settings[k].call, results[2]));
    PetscCall(TestDistance(results[1], results[0], &effect));
    PetscCall(TestDistance(results[2], results[1], &difference));
    EXPECT(effect > 0, "%s did nothing", settings[k].option);
    EXPECT(difference == 0, "%s and its call differ by %.1e", settings[k].option, difference);
    PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "%s", settings[k].option));
    EXPECT_SOLVED(outcome, 100);
  }

  /* Without reuse, the second set-up is a fresh one. For a scalar problem, auto is classical. */
  PetscCall(Cycle(&system, "", SetNoReuse, system.solution));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly -pc_type yokemg -pc_yokemg_coarsening classical"));
  EXPECT(outcome.error == 0, "against a second set-up without reuse, %s", outcome.text);
  PetscCall(VecDestroyVecs(3, &results));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SettingsActInTheRightDirection(void)
{
  enum { LIGHT, HEAVY, DOUBLE, SHALLOW, RUNS };
  static const char *const options[RUNS] = {"-pc_yokemg_smoother_degree 1", "-pc_yokemg_smoother_degree 4",
                                            "-pc_yokemg_smoother_degree 4 -pc_yokemg_precision double",
                                            "-pc_yokemg_max_levels 2"};
  TestSystem system;
  TestOutcome outcome[RUNS];
  TestLevels levels[RUNS];
  PetscLogDouble moved[RUNS];
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {100, 90}}, &system));
  for (int k = 0; k < RUNS; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "%s", options[k]));
    PetscCall(KSPSetUp(ksp));
    PetscCall(YokeResetUsage());
    PetscCall(TestSolve(ksp, &system, &outcome[k]));
    EXPECT_SOLVED(outcome[k], k == SHALLOW ? 300 : 40);
    PetscCall(YokeGetUsage(NULL, NULL, &moved[k]));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &moved[k], 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
    PetscCall(TestGetLevels(ksp, &levels[k]));
    PetscCall(KSPDestroy(&ksp));
  }
  EXPECT(outcome[HEAVY].iterations < outcome[LIGHT].iterations, "%s, but %s", outcome[HEAVY].text, outcome[LIGHT].text);
  EXPECT(moved[DOUBLE] > 1.2 * moved[HEAVY], "double moved %g bytes, and single %g", moved[DOUBLE], moved[HEAVY]);
  EXPECT(levels[LIGHT].count > 2 && levels[SHALLOW].count == 2, "%d levels were cut to %d", (int)levels[LIGHT].count,
         (int)levels[SHALLOW].count);
  EXPECT(levels[LIGHT].rows[0] == 9000 && levels[LIGHT].nonzeros[0] == 5 * 9000 - 2 * (100 + 90),
         "level 0 has %d rows and %d nonzeros", (int)levels[LIGHT].rows[0], (int)levels[LIGHT].nonzeros[0]);
  for (int k = 1; k < levels[LIGHT].count; k++)
    EXPECT(levels[LIGHT].rows[k] < levels[LIGHT].rows[k - 1], "level %d is no smaller than the one above", k);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SettersIgnoreOtherTypes(void)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCYOKEMG));
  PetscCall(PCSetType(pc, PCNONE));
  for (int k = 0; k < setting_count; k++) EXPECT(!settings[k].call(pc), "the call for %s failed", settings[k].option);
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesBadValues(void)
{
  static const char *const bad[][2] = {
      {"-pc_yokemg_coarsening bogus", "aggregation"}, {"-pc_yokemg_precision bogus", "double"},
      {"-pc_yokemg_threshold 1.5", "hreshold"},       {"-pc_yokemg_smoother_degree 0", "degree"},
      {"-pc_yokemg_max_levels 0", "level"},           {"-pc_yokemg_aggressive_levels -7", "aggressive"},
      {"-pc_yokemg_reuse_coarsening bogus", "bogus"}, {"-pc_yokemg_lag_tolerance 2", "0 to 1"},
      {"-pc_yokemg_effort bogus", "medium"},          {"-pc_yokemg_energy_steps 0", "energy steps"},
      {"-pc_yokemg_dense_rows 9000", "8192"},         {"-pc_yokemg_find_modes 12", "0 to 11"},
  };
  Mat A;
  KSP ksp;
  PC pc;
  PetscInt levels;
  PetscInt64 rows, nonzeros;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE}, &A));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(bad); k++) {
    PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_max_it %d", (int)k + 1)); /* a prefix of its own */
    EXPECT_ERROR(TestSetOptions(ksp, bad[k][0]), bad[k][1]);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE));
  PetscCall(KSPGetPC(ksp, &pc));
  EXPECT_ERROR(PCYokeMGSetCoarsening(pc, (PCYokeMGCoarsening)7), "oarsening");
  EXPECT_ERROR(PCYokeMGSetPrecision(pc, (PCYokeMGPrecision)7), "recision");
  EXPECT_ERROR(PCYokeMGSetThreshold(pc, 1.5), "hreshold");
  EXPECT_ERROR(PCYokeMGSetThreshold(pc, NAN), "hreshold");
  EXPECT_ERROR(PCYokeMGSetSmootherDegree(pc, 0), "degree");
  EXPECT_ERROR(PCYokeMGSetMaxLevels(pc, 0), "level");
  PetscCall(KSPSetUp(ksp));
  PetscCall(PCYokeMGGetLevels(pc, &levels));
  EXPECT_ERROR(PCYokeMGGetLevelSize(pc, levels, &rows, &nonzeros), "evel");
  EXPECT_ERROR(PCYokeMGGetLevelSize(pc, -1, &rows, &nonzeros), "evel");
  EXPECT_ERROR(YokeSetDevice((YokeDevice)7), "evice");
  EXPECT_ERROR(YokeSetThreads(-7), "hread");
  EXPECT_ERROR(YokeSetGPUs(1, (PetscInt[]){-7}), "-yoke_gpus");
  EXPECT_ERROR(YokeSetRedundancy((YokeRedundancy)7), "paired or checksum");
  EXPECT_ERROR(YokeSetFaultInjection(-7, YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_ANY), "from 0 up");
  EXPECT_ERROR(YokeSetFaultInjection(1, (YokeFaultTarget)7, YOKE_FAULT_BIT_ANY), "output or stored");
  EXPECT_ERROR(YokeSetFaultInjection(1, YOKE_FAULT_TARGET_ANY, (YokeFaultBit)7), "any or exponent");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* Asks which device is in use, and checks that a solve puts its memory there. */
static PetscErrorCode SolveOnDeviceInUse(YokeDevice *device, char name[NAME_SIZE])
{
  TestSystem system;
  TestOutcome outcome;
  PetscLogDouble peaks[2];

  PetscFunctionBeginUser;
  PetscCall(YokeGetDeviceInUse(PETSC_COMM_WORLD, device, name, NAME_SIZE));
  PetscCall(YokeResetUsage());
  PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(YokeGetUsage(&peaks[0], &peaks[1], NULL));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, peaks, 2, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  EXPECT(*device == YOKE_DEVICE_GPU ? peaks[0] > 1e5 : peaks[0] == 0 && peaks[1] > 1e5,
         "on '%s' the peaks were %g bytes on the GPU and %g on the CPU", name, peaks[0], peaks[1]);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The runner names the device by its option. */
static PetscErrorCode ChoosesTheDevice(void)
{
  YokeDevice given, device;
  char name[NAME_SIZE];
  PetscBool has_option;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-yoke_device", &has_option));
  PetscCall(SolveOnDeviceInUse(&given, name));
  if (has_option) {
    PetscCall(YokeSetDevice(given == YOKE_DEVICE_GPU ? YOKE_DEVICE_CPU : YOKE_DEVICE_GPU));
    PetscCall(SolveOnDeviceInUse(&device, name));
    EXPECT(device == given, "the call overrode the option, and gave '%s'", name);
    PetscCall(PetscOptionsClearValue(NULL, "-yoke_device"));
  }
  PetscCall(YokeSetDevice(YOKE_DEVICE_CPU));
  PetscCall(SolveOnDeviceInUse(&device, name));
  EXPECT(device == YOKE_DEVICE_CPU && !strstr(name, "no GPU"), "the CPU was asked for, and '%s' came", name);

  /* No machine has this GPU. */
  PetscCall(YokeSetDevice(YOKE_DEVICE_GPU));
  PetscCall(PetscOptionsClearValue(NULL, "-yoke_gpus"));
  PetscCall(YokeSetGPUs(1, (PetscInt[]){999}));
  EXPECT_ERROR(YokeGetDeviceInUse(PETSC_COMM_WORLD, &device, name, NAME_SIZE), "GPU");
  if (given == YOKE_DEVICE_GPU) {
    PetscCall(PetscOptionsSetValue(NULL, "-yoke_gpus", "0"));
    PetscCall(SolveOnDeviceInUse(&device, name));
    EXPECT(device == YOKE_DEVICE_GPU, "GPU 0 was asked for, and '%s' came", name);
  }
  PetscCall(YokeSetGPUs(0, NULL));
  PetscCall(YokeSetDevice(YOKE_DEVICE_AUTO));
  PetscFunctionReturn(0);
}

static PetscErrorCode ChoosesTheThreads(void)
{
  YokeDevice device;
  char name[NAME_SIZE];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_device", "cpu"));
  PetscCall(YokeSetThreads(3));
  PetscCall(SolveOnDeviceInUse(&device, name));
  EXPECT(strstr(name, "3 threads"), "the call asked for 3 threads, and '%s' came", name);
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_threads", "5"));
  PetscCall(SolveOnDeviceInUse(&device, name));
  EXPECT(strstr(name, "5 threads"), "the option asked for 5 threads, and '%s' came", name);
  PetscCall(YokeSetThreads(PETSC_DECIDE));
  PetscFunctionReturn(0);
}

/* How often a solve logs the sliced product as an event. */
static PetscErrorCode CountEvents(const char stage_name[], int *count)
{
  PetscEventPerfInfo info;
  PetscLogStage stage;
  PetscLogEvent event;
  YokeDevice device;
  char name[NAME_SIZE];

  PetscFunctionBeginUser;
  PetscCall(PetscLogStageRegister(stage_name, &stage));
  PetscCall(PetscLogStagePush(stage));
  PetscCall(SolveOnDeviceInUse(&device, name));
  PetscCall(PetscLogStagePop());
  PetscCall(PetscLogEventGetId("ySellSpMV", &event));
  PetscCall(PetscLogEventGetPerfInfo(stage, event, &info));
  PetscCallMPI(MPI_Allreduce(&info.count, count, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

static PetscErrorCode LogsKernelsOnRequest(void)
{
  int on = 0, off = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(YokeSetKernelLogging(PETSC_TRUE));
  PetscCall(CountEvents("on", &on));
  PetscCall(YokeSetKernelLogging(PETSC_FALSE));
  PetscCall(CountEvents("off", &off));
  EXPECT(on > 10 && off == 0, "there were %d events with kernel logging, and %d without", on, off);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(CallsAndOptionsChangeTheCycleAlike), CASE(SettingsActInTheRightDirection), CASE(SettersIgnoreOtherTypes),
          CASE(ChoosesTheDevice), CASE(ChoosesTheThreads), CASE(LogsKernelsOnRequest), CASE(RefusesBadValues))
