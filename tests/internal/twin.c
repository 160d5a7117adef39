/* Every kernel against the CPU's. Solvers run on a CPU executor with one thread, and each kernel also on its twin: the
   GPU, or a CPU with three threads.
   alone: gpu */
#include "twin.h"
#include "backend/gpu.h"
#include "mat/import/device_mat.h"
#include "mat/import/split.h"
#include "mat/sparse/rap.h"

enum { PARTS = 3 };

/* Two solves, with a new set-up between them. */
static PetscErrorCode SolveTwice(Mat A, const char options[])
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(ShowToTwins(A));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0.3 %s", options));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 60);
  PetscCall(MatScale(A, -3));
  PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 1));
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* With scaled unknowns and a zeroed row. */
static PetscErrorCode AwkwardMatrix(Mat *A)
{
  Vec unit;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}}, A));
  PetscCall(MatCreateVecs(*A, &unit, NULL));
  PetscCall(TestFillWithNoise(1, unit));
  PetscCall(VecShift(unit, 0.1));
  PetscCall(MatDiagonalScale(*A, unit, unit));
  PetscCall(MatZeroRows(*A, 1, (PetscInt[]){7}, 1, NULL, NULL));
  PetscCall(VecDestroy(&unit));
  PetscFunctionReturn(0);
}

/* One solve that need not end well, for the kernels that it runs. */
static PetscErrorCode RunSolver(Mat A, const char options[])
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(ShowToTwins(system.A));
  PetscCall(TestSolveOnce(&system, &outcome, "-pc_type yokemg -ksp_type yokeir -ksp_yokeir_cpu_share 0.3 %s", options));
  EXPECT(outcome.iterations > 0, "%s", outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* A few iterations on a batch. */
static PetscErrorCode SolveColumns(Mat A, const char options[])
{
  PetscInt rows;
  Mat b, x;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, rows, 5, rows, 5, NULL, &b));
  PetscCall(MatSetRandom(b, NULL));
  PetscCall(MatDuplicate(b, MAT_DO_NOT_COPY_VALUES, &x));
  PetscCall(ShowToTwins(A));
  PetscCall(
      TestSolver(A, A, &ksp, "-ksp_type yoke -pc_type yokemg -ksp_yoke_cpu_share 0.3 -ksp_rtol 1e-2 %s", options));
  PetscCall(KSPMatSolve(ksp, b, x));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&x));
  PetscCall(MatDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveInHalvesAndBatches(void)
{
  static const char *const options[] = {"", "-pc_yokemg_precision half"};
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {21, 19}, .wind = 1}, &A));
    PetscCall(SolveColumns(A, options[k]));
    PetscCall(TestElasticity(3, 4, &A, &coordinates));
    PetscCall(VecDestroy(&coordinates));
    PetscCall(SolveColumns(A, options[k]));
    PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}, .decades = 1}, &A));
    PetscCall(RunSolver(A, k ? "-pc_yokemg_precision half -ksp_type cg -ksp_max_it 1"
                             : "-pc_yokemg_precision half -ksp_max_it 1"));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveHardSystems(void)
{
  Vec units;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}, .anisotropy = 1e4}, &A));
  PetscCall(TestCoupleTwoFields(&A));
  PetscCall(SolveTwice(A, "-pc_yokemg_lag_tolerance 0"));
  PetscCall(TestDiffusion((TestGrid){.points = {20, 19}}, &A));
  PetscCall(TestDropSigns(A));
  PetscCall(SolveTwice(A, ""));
  PetscCall(TestDiffusion((TestGrid){.points = {20, 19}, .neumann = true}, &A));
  PetscCall(RunSolver(A, "-pc_yokemg_coarsening aggregation"));
  PetscCall(TestDiffusion((TestGrid){.points = {40, 39}, .contrast = 1e17, .islands = 5}, &A));
  PetscCall(MatZeroRowsColumns(A, 1, (PetscInt[]){3}, 0, NULL, NULL));
  PetscCall(RunSolver(A, "-ksp_max_it 2"));
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8}}, &A));
  PetscCall(RunSolver(A, "-ksp_rtol 1e-25"));
  PetscCall(TestElasticity(2, 6, &A, &units));
  PetscCall(TestGiveModes(A, units));
  PetscCall(VecStrideSet(units, 0, 1));
  PetscCall(VecStrideSet(units, 1, 1000));
  PetscCall(MatDiagonalScale(A, NULL, units));
  PetscCall(VecDestroy(&units));
  PetscCall(RunSolver(A, "-ksp_max_it 1"));
  PetscCall(TestDiffusion((TestGrid){.points = {16, 15}, .decades = 0.5, .eddy = 5}, &A));
  PetscCall(TestCoupleTwoFields(&A));
  PetscCall(RunSolver(A, "-pc_yokemg_effort medium -ksp_max_it 1"));
  PetscCall(TestDiffusion((TestGrid){.points = {12, 11}, .wind = 5}, &A));
  PetscCall(TestRandomUnits(A, 0, 3, &units));
  PetscCall(MatDiagonalScale(A, NULL, units));
  PetscCall(VecDestroy(&units));
  PetscCall(RunSolver(A, "-pc_yokemg_coarsening aggregation -ksp_max_it 1"));
  PetscFunctionReturn(0);
}

/* Positions for a scalar problem with rows of uneven length, edge elements, and the strongest methods on a plate. */
static PetscErrorCode SolveEngineeringSystems(void)
{
  TestSystem system;
  TestOutcome outcome;
  PetscReal *position;
  Vec coordinates;
  KSP ksp;
  Mat A, gradient;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestBrickDiffusion((TestBricks){.dimension = 2, .order = 2, .cells = 8, .aspect = 100}, &A, &position));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(ShowToTwins(A));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0.3 -pc_yokemg_effort medium"));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetCoordinates(pc, 2, 17 * 17, position));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(PetscFree(position));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestCurlCurl((TestEdges){3, 5, 1, 1}, &A, &gradient, &position));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(ShowToTwins(A));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0.3"));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCYokeMGSetDiscreteGradient(pc, gradient));
  PetscCall(PCSetCoordinates(pc, 3, 125, position));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(PetscFree(position));
  PetscCall(MatDestroy(&gradient));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSolid((TestBar){.dimension = 3, .width = 5, .layers = 3, .flatness = 4}, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(SolveTwice(A, "-pc_yokemg_effort high"));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(int parts)
{
  Vec coordinates;
  Team *team = NULL;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {25, 21, 19}, .decades = 1}, &A));
  PetscCall(MakeTwins(PetscObjectComm((PetscObject)A), parts, &team));
  PetscCall(SolveTwice(A, ""));
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_CHECKSUM));
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE}, &A));
  PetscCall(SolveTwice(A, ""));
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE}, &A));
  PetscCall(SolveTwice(A, "-ksp_type cg -pc_yokemg_aggressive_levels 0 -pc_yokemg_lag_tolerance 0"));
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}, .wind = 5}, &A));
  PetscCall(SolveTwice(A, "-ksp_type yokeir -ksp_yokeir_cpu_share 0.3 -pc_type jacobi"));
  if (parts == 1) { /* large enough to be renumbered */
    PetscCall(TestDiffusion((TestGrid){.points = {30, 28, 26}}, &A));
    PetscCall(TestShuffle(&A, NULL));
    PetscCall(SolveTwice(A, ""));
  }
  PetscCall(SolveInHalvesAndBatches());
  PetscCall(SolveHardSystems());
  PetscCall(SolveEngineeringSystems());
  PetscCall(AwkwardMatrix(&A));
  PetscCall(SolveTwice(A, ""));
  PetscCall(TestRandomMatrix(5, &A));
  PetscCall(SolveTwice(A, "-pc_yokemg_precision double -pc_yokemg_coarsening aggregation -pc_yokemg_lag_tolerance 0"));
  PetscCall(TestElasticity(3, 5, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(SolveTwice(A, ""));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestElasticity(2, 2, &A, &coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(SolveTwice(A, "-pc_type yokesmoother -pc_yokesmoother_type gauss_seidel"));
  PetscCall(TestDiffusion((TestGrid){.points = {9, 8, 7}}, &A));
  PetscCall(SolveTwice(A, "-pc_type yokesmoother -pc_yokesmoother_type chebyshev"));
  PetscCall(DropTwins(&team));
  PetscFunctionReturn(0);
}

/* Mostly rows of `usual` entries, and a few that outgrow one table after another. */
static PetscErrorCode UnevenMatrix(PetscInt usual, Mat *A)
{
  enum { ROWS = 9001, LONGEST = 2500 };

  PetscFunctionBeginUser;
  PetscCall(TestEmptyMatrix(ROWS, ROWS, LONGEST, A));
  for (PetscInt i = 0; i < ROWS; i++) {
    const PetscInt length = i % 3000 == 7 ? LONGEST : i % 500 == 3 ? 8 * usual : i % 11 ? usual : 0;
    for (PetscInt k = 0; k < length; k++) {
      const PetscInt reach = length == usual ? 4 * usual : ROWS,
                     j = (i + (PetscInt)(reach * TestNoise(1, i, k))) % ROWS;
      PetscCall(MatSetValue(*A, i, j, TestNoise(2, i, k) - 0.5, INSERT_VALUES));
    }
  }
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyUnevenRows(PetscInt usual, double cpu_share)
{
  RowDistribution *distribution = NULL;
  DeviceMat *device_mat = NULL;
  Team *team = NULL;
  CsrMatrix transposed, square, cube;
  Arena *arena;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UnevenMatrix(usual, &A));
  PetscCall(MakeTwins(PetscObjectComm((PetscObject)A), 2, &team));
  PetscCall(DistributionChoose(team, A, &(SplitOptions){.cpu_share = cpu_share}, &distribution));
  PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
  PetscCall(ArenaCreate(team, &arena));
  PetscCall(CsrTranspose(arena, &device_mat->matrix, &transposed));
  PetscCall(SpGEMM(arena, &device_mat->matrix, INT_MAX, &transposed, &(Pattern){.arena = arena}, &square));
  if (cpu_share == 0) /* so there are no ghosts */
    PetscCall(BatchedRAP(arena, &device_mat->matrix, &device_mat->matrix, &device_mat->matrix,
                         &(TriplePatterns){.arena = arena, .batches = 3}, &cube));
  const int n = square.part[0].nnz / SUMS;
  RUN(team, 0, StreamRead, n, .x = square.part[0].values, .n = n);
  RUN(team, 0, Flip, 1, .precision = FP64, .bit = (int)usual, .array = square.part[0].values, .at = n);
  PetscCall(ArenaClose(&arena));
  PetscCall(DeviceMatRelease(&device_mat));
  PetscCall(DistributionHold(NULL, &distribution));
  PetscCall(DropTwins(&team));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* Dense blocks, a few in each row of them and in some hundreds. Here and there one row of a block lacks it, or has it
   elsewhere. With `frayed`, a block may also lack a column. */
static PetscErrorCode BlockMatrix(bool frayed, Mat *A)
{
  enum { NODES = 450, BLOCK = 6 };

  PetscFunctionBeginUser;
  PetscCall(TestEmptyMatrix(NODES * BLOCK, NODES * BLOCK, NODES * BLOCK, A));
  PetscCall(MatSetBlockSize(*A, BLOCK));
  for (PetscInt i = 0; i < NODES * BLOCK; i++) {
    const PetscInt node = i / BLOCK, flaw = node % 29, blocks = node % 150 == 7 ? node + 90 : node % 40 == 9 ? 0 : 4;
    for (PetscInt k = flaw == 0 && i % BLOCK == 1; k < blocks; k++) {
      const PetscInt other = (node + 7 * k + (flaw == 1 && i % BLOCK == 5 && k == 2)) % NODES;
      for (PetscInt c = frayed && flaw == 2 && k < node % 4; c < BLOCK; c++)
        PetscCall(MatSetValue(*A, i, other * BLOCK + c, TestNoise(frayed, i, k * BLOCK + c) - 0.5, INSERT_VALUES));
    }
  }
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

/* Blocks of six are also made of blocks of two and of three. */
static PetscErrorCode MultiplyBlocks(void)
{
  RowDistribution *distribution = NULL;
  DeviceMat *device_mat[2] = {NULL};
  Team *team = NULL;
  Arena *arena;
  Mat A[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(BlockMatrix(k == 0, &A[k]));
  PetscCall(MakeTwins(PETSC_COMM_WORLD, 2, &team));
  PetscCall(DistributionChoose(team, A[0], &(SplitOptions){.cpu_share = 0.5}, &distribution));
  for (int k = 0; k < 2; k++) PetscCall(DeviceMatUpdate(distribution, A[k], &device_mat[k]));
  for (int shape = 0; shape < 4; shape++) {
    CsrMatrix a = device_mat[0]->matrix, b = device_mat[1]->matrix, c;
    Layout a_rows = *a.rows, b_rows = *b.rows;
    a_rows.block = 2 + shape / 2, b_rows.block = 2 + shape % 2;
    a.rows = &a_rows, b.rows = &b_rows;
    PetscCall(ArenaCreate(team, &arena));
    PetscCall(SpGEMM(arena, &a, shape ? INT_MAX : 1000, &b, &(Pattern){.arena = arena}, &c));
    PetscCall(ArenaClose(&arena));
  }
  for (int k = 0; k < 2; k++) PetscCall(DeviceMatRelease(&device_mat[k]));
  PetscCall(DistributionHold(NULL, &distribution));
  PetscCall(DropTwins(&team));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(0);
}

/* As a GPU runs them: without the CPU's short cuts. */
#define DEFINE_PLAIN(name, ...)                                                                                        \
  static void Plain##name(Executor *executor, int n, const void *arguments)                                            \
  {                                                                                                                    \
    (void)executor;                                                                                                    \
    for (int i = 0; i < n; i++) name(arguments, __VA_ARGS__);                                                          \
  }
#define DEFINE_PLAIN_COLUMNS(name)                                                                                     \
  static void Plain##name(Executor *executor, int n, const void *arguments)                                            \
  {                                                                                                                    \
    memset(executor->sums, 0, sizeof(double[BATCH][SUMS]));                                                            \
    for (int i = 0; i < n * BATCH; i++)                                                                                \
      name(arguments, i / BATCH, i % BATCH, executor->sums + (size_t)(i % BATCH) * SUMS);                              \
  }
#define USE_PLAIN(name) twin.other->kernel[KERNEL_##name] = Plain##name;
DEFINE_PLAIN(ScaleSlices, i)
DEFINE_PLAIN(MoveEntries, i, OneLane())
COLUMN_KERNELS(DEFINE_PLAIN_COLUMNS)

static PetscErrorCode EveryKernelAgrees(void)
{
  YokeDevice device;

  PetscFunctionBeginUser;
  if (!__has_builtin(__builtin_clear_padding)) SKIP("the compiler lacks __builtin_clear_padding");
  PetscCall(YokeGetDeviceInUse(PETSC_COMM_WORLD, &device, NULL, 0));
  char why[256] = "out of memory";
  twin.other =
      device == YOKE_DEVICE_GPU ? GpuExecutorOpen(&(GpuRequest){.threads = 2}, why, sizeof why) : CpuExecutorOpen(3);
  REQUIRE(twin.other, "no second executor: %s", why);
  if (!twin.other->is_gpu) {
    LANE_KERNELS(USE_PLAIN)
    COLUMN_KERNELS(USE_PLAIN)
  }
  PetscCall(PetscOptionsInsertString(NULL, "-yoke_device cpu -yoke_threads 1 -yoke_partition contiguous"));
  PetscCall(Solve(1));
  PetscCall(Solve(PARTS));
  for (PetscInt usual = 3; usual < 40; usual *= 2) PetscCall(MultiplyUnevenRows(usual, 0.5));
  PetscCall(MultiplyUnevenRows(3, 0));
  PetscCall(MultiplyBlocks());
  for (int k = 0; k < KERNEL_COUNT; k++) EXPECT(twin.runs[k] > 0, "%s never ran", names[k]);
  EXPECT(twin.products_by_nodes > 0, "no bands were anchored at nodes");
  twin.other->memory->close(twin.other);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(EveryKernelAgrees))
