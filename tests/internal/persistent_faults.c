/* Faults that the injection does not make: ones that persist, come late, or strike between solves or under another
   library's solver.
   ranks: 1 2 */
#include "ksp/solver.h"
#include "pc/mg/yokemg.h"
#include "solves.h"

#define GRID ((TestGrid){.points = {11, 10, 9}, .decades = 1})

/* The first rank's first executor spoils the calls of one kernel from `first` to `last`. */
static struct {
  GuardedKernel *guarded;
  long calls, first, last;
} broken;

static void RunBroken(Executor *executor, int n, const void *arguments, const Guard *guard)
{
  Guard spoiled = *guard;
  if (broken.calls >= broken.first && broken.calls <= broken.last) spoiled.fault = (Fault){n / 2, 0, -1};
  broken.calls += guard->mode != RUN_FIRST;
  broken.guarded(executor, n, arguments, &spoiled);
}

static PetscErrorCode SolveBroken(KSP ksp, TestSystem *system, KernelId kernel, long first, long last,
                                  TestOutcome *outcome)
{
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  GuardedKernel **entry = &team->executor[0]->guarded[kernel];
  broken.guarded = *entry, broken.calls = 0, broken.first = first, broken.last = last;
  if (!team->rank) *entry = RunBroken;
  PetscCall(TestSolve(ksp, system, outcome));
  *entry = broken.guarded;
  EXPECT(team->rank || broken.calls > first, "the kernel ran only %ld times", broken.calls);
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectFaults(KSP ksp, PetscInt detected_due, PetscInt recovered_due)
{
  PetscInt detected, recovered;

  PetscFunctionBeginUser;
  PetscCall(KSPYokeGetFaults(ksp, NULL, &detected, &recovered));
  EXPECT(detected == detected_due && recovered == recovered_due, "detected %d, recovered %d", (int)detected,
         (int)recovered);
  PetscFunctionReturn(0);
}

static PetscErrorCode APersistentFaultDiverges(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid(GRID, &system));
  for (int k = 0; k < 4 * TEST_METHODS; k++) {
    const int method = k % TEST_METHODS;
    PetscCall(YokeSetRedundancy((YokeRedundancy)(1 + k / TEST_METHODS)));
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg", test_methods[method]));
    PetscCall(SolveBroken(ksp, &system, KERNEL_ScaleOut, 2, LONG_MAX, &outcome));
    EXPECT_REASON(outcome, method == TEST_PETSC_CG ? KSP_DIVERGED_PC_FAILED : KSP_DIVERGED_BREAKDOWN);
    if (method != TEST_PETSC_CG) PetscCall(ExpectFaults(ksp, MAX_FAULTS, 0));
    if (method != TEST_PETSC_CG) EXPECT_VIEW(ksp, "a fault persists", true);
    PetscCall(SolveBroken(ksp, &system, KERNEL_ScaleOut, 2, 3, &outcome));
    EXPECT_SOLVED(outcome, 25);
    if (method != TEST_PETSC_CG) EXPECT_VIEW(ksp, "faults injected: 0, detected: ", true);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoteLeast(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  PetscInt *seen = context; /* the last iteration, and the one to which the count went back */
  (void)ksp, (void)norm;
  if (iteration < seen[0]) seen[1] = iteration;
  seen[0] = iteration;
  return 0;
}

static PetscErrorCode ALateFaultCostsOnlyTheLastStretch(void)
{
  PetscInt seen[2] = {0, -1}, logged;
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_TWICE));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {60, 50}, .decades = 1}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg -pc_type jacobi -ksp_error_if_not_converged"));
  PetscCall(KSPMonitorSet(ksp, NoteLeast, seen, NULL));
  PetscCall(SolveBroken(ksp, &system, KERNEL_CGUpdate, 150, 150, &outcome));
  EXPECT_SOLVED(outcome, 400);
  PetscCall(ExpectFaults(ksp, 1, 1));
  PetscCall(KSPGetResidualHistory(ksp, NULL, &logged));
  EXPECT(seen[1] == 128 && logged == outcome.iterations + 1, "it returned to iteration %d, and logged %d norms",
         (int)seen[1], (int)logged);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The lowest bit, which no residual would show. */
static void Damage(Team *team, void *array, int64_t at, Precision precision)
{
  if (!team->rank) RUN(team, 0, Flip, 1, .precision = precision, .array = array, .at = at);
}

static PetscErrorCode DamageBetweenSolvesIsMended(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_CHECKSUM));
  PetscCall(TestSystemOnGrid(GRID, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE));
  const System *s = &((const Solver *)ksp->data)->system;
  for (int k = 0; k < 3; k++) {
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(ExpectFaults(ksp, 0, 0));
    if (k == 0) Damage(s->team, s->device_mat->exact.part[0].value, 100, FP64);
    if (k == 1) Damage(s->team, s->device_mat->exact.part[0].index, 3, FP32);
    if (k == 2) Damage(s->team, s->hierarchy->finest.transfer->restriction[0].part[0].value, 5, FP32);
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 25);
    PetscCall(ExpectFaults(ksp, 1, 1));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The new values would let the coarse levels lag, and would go where the DeviceMat's slices say. */
static PetscErrorCode ANewSetUpKeepsNoDamage(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_TWICE));
  PetscCall(TestSystemOnGrid(GRID, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(VecCopy(system.x, system.solution));
  const System *s = &((const Solver *)ksp->data)->system;
  for (int k = 0; k < 4; k++) {
    if (k == 0) Damage(s->team, s->hierarchy->finest.transfer->restriction[0].part[0].value, 5, FP32);
    if (k == 1) Damage(s->team, s->device_mat->exact.part[0].index, 3, FP32);
    if (k == 2) Damage(s->team, s->device_mat->origins.present.at[0], 0, FP32);
    if (k == 3) Damage(s->team, s->device_mat->matrix.part[0].rowptr, 2, FP32);
    PetscCall(PetscObjectStateIncrease((PetscObject)system.A));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.reason > 0 && outcome.error == 0, "against the clean answer, %s", outcome.text);
  }
  EXPECT_VIEW(ksp, "set-ups: 5, of which 0 kept", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode PetscsSolversGetSoundResults(void)
{
  const Hierarchy *h;
  const DeviceMat *device_mat;
  TestSystem system;
  TestOutcome outcome;
  Team *team = NULL;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_INTERLEAVED));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(TestSystemOnGrid(GRID, &system));
  PetscCall(MatConvert(system.A, MATYOKEAIJ, MAT_INPLACE_MATRIX, &system.A));
  for (int k = 0; k < 3; k++) {
    static const char *const pcs[] = {"yokemg", "yokesmoother", "jacobi"};
    static const KernelId kernels[] = {KERNEL_DenseSolve, KERNEL_Relax, KERNEL_SellSpMV};
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type cg -pc_type %s", pcs[k]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(VecCopy(system.x, system.solution));
    PetscCall(PCYokeMGGetHierarchy(ksp->pc, &h));
    PetscCall(DeviceMatFind(team, system.A, &device_mat));
    Damage(team, h ? h->finest.a[0].part[0].value : device_mat->exact.part[0].value, 100, h ? FP32 : FP64);
    PetscCall(SolveBroken(ksp, &system, kernels[k], 3, 3, &outcome));
    EXPECT(outcome.reason > 0 && outcome.error == 0, "against the clean answer, %s", outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode DefaultsRunNoChecks(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(TestSystemOnGrid(GRID, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  const Solver *solver = ksp->data;
  EXPECT(!solver->system.device_mat->checksum.is_taken && !solver->system.hierarchy->checksum.is_taken &&
             !solver->recovery.checksum.is_taken && !solver->recovery.detector.team,
         "the solve had a checksum or a detector");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Told to take the next item, the second copy must differ. One that a compiler had merged with the first could not. */
static PetscErrorCode InterleavedCopiesAreApart(void)
{
  enum { N = 1000 };
  Team *team = NULL;
  Arena *arena;

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(ArenaCreate(team, &arena));
  Executor *executor = team->executor[0];
  const AXPBYArgs k = {FP64, ArenaAllocate(arena, 0, N, sizeof(double)), ArenaAllocate(arena, 0, N + 1, sizeof(double)),
                       .a = 3};
  RUN(team, 0, Randomize, N + 1, .precision = FP64, .y = (void *)k.u);
  for (int offset = 0; offset < 2; offset++) {
    const Guard guard = {.mode = RUN_INTERLEAVED, .zero = offset, .fault_flag = executor->fault_flag, .fault.item = -1};
    executor->guarded[KERNEL_AXPBY](executor, N, &k, &guard);
    TeamWait(team);
    EXPECT(*executor->fault_flag == offset, "with an offset of %d the alarm is %d", offset, *executor->fault_flag);
  }
  PetscCall(TeamCheck(team));
  PetscCall(ArenaClose(&arena));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(APersistentFaultDiverges), CASE(ALateFaultCostsOnlyTheLastStretch), CASE(DamageBetweenSolvesIsMended),
          CASE(ANewSetUpKeepsNoDamage), CASE(PetscsSolversGetSoundResults), CASE(DefaultsRunNoChecks),
          CASE(InterleavedCopiesAreApart))
