/* Matrices on several parts to a rank, and on parts that several ranks share, against PETSc's own arithmetic. */
/* ranks: 1 3 */
#include "accelerators.h"
#include "mat/import/device_mat.h"
#include "mat/import/split.h"
#include "mat/sparse/rap.h"
#include "vec/vector.h"
#include "solves.h"

static RowDistribution *distribution;

/* Chooses `distribution` for A, and gives an arena on its team. */
static PetscErrorCode Place(Mat A, double cpu_share, Arena **arena)
{
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(ArenaCreate(team, arena));
  PetscCall(DistributionChoose(team, A, &(SplitOptions){.cpu_share = cpu_share}, &distribution));
  PetscFunctionReturn(0);
}

static PetscErrorCode Unplace(Mat *A, DeviceMat **device_mat, Arena **arena)
{
  Team *team = distribution->team;

  PetscFunctionBeginUser;
  PetscCall(ArenaClose(arena));
  PetscCall(DeviceMatRelease(device_mat));
  PetscCall(DistributionHold(NULL, &distribution));
  PetscCall(TeamRelease(&team));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(0);
}

static void ListCsr(const void *m, Visitor *visitor) { VisitCsr(visitor, m); }

/* y = m x */
static PetscErrorCode Apply(Arena *arena, CsrMatrix m, Precision precision, Vec x, Vec y)
{
  SellMatrix op = {.halo = NULL};
  Halo *halo = NULL;

  PetscFunctionBeginUser;
  PetscCall(CsrUseHalo(arena, &halo, &m));
  SellStore(arena, arena, &m, NULL, precision, &op);
  const DVec wide = VectorCreate(arena, m.rows, NULL, FP64), ones = VectorCreate(arena, m.rows, NULL, FP64);
  const DVec in = VectorCreate(arena, m.rows, halo->width, precision),
             out = VectorCreate(arena, m.rows, NULL, precision);
  PetscCall(ImportVec(distribution, x, wide.data));
  PetscCall(VectorSet(&ones, 1));
  PetscCall(VectorScaleIn(&in, &ones, (Term){&wide, 1}));
  PetscCall(SpMV(&out, &op, (Term){&in, 1}, NO_TERM));
  PetscCall(VectorScaleOut(&wide, NULL, false, (Term){&out, 1}, NULL));
  PetscCall(ExportVec(distribution, wide.data, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSame(Arena *arena, const CsrMatrix *m, Mat due, const char what[], unsigned seed)
{
  int64_t entries;
  PetscReal distance;
  MatInfo info;
  Vec x, y, reference;

  PetscFunctionBeginUser;
  PetscCall(CsrCountNonzeros(m, &entries));
  PetscCall(MatGetInfo(due, MAT_GLOBAL_SUM, &info));
  EXPECT(entries == (int64_t)info.nz_used, "seed %u: %s has %lld entries, not %g", seed, what, (long long)entries,
         info.nz_used);
  PetscCall(MatCreateVecs(due, &x, &y));
  PetscCall(VecDuplicate(y, &reference));
  PetscCall(TestFillWithNoise(seed, x));
  PetscCall(MatMult(due, x, reference));
  for (Precision precision = FP32; precision <= FP64; precision++) {
    PetscCall(Apply(arena, *m, precision, x, y));
    PetscCall(TestDistance(y, reference, &distance));
    EXPECT(distance <= (precision == FP32 ? 1e-4 : 1e-12), "seed %u: %s is off by %g", seed, what, distance);
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&reference));
  PetscFunctionReturn(0);
}

/* A random matrix less a third of its entries, so that not even its pattern is symmetric. */
static PetscErrorCode UnsymmetricMatrix(unsigned seed, Mat *A)
{
  PetscInt first, end, size;
  Mat full;

  PetscFunctionBeginUser;
  PetscCall(TestRandomMatrix(seed, &full));
  PetscCall(MatGetOwnershipRange(full, &first, &end));
  PetscCall(MatGetSize(full, &size, NULL));
  PetscCall(TestEmptyMatrix(end - first, size, size, A));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt *column;
    PetscInt length;
    PetscCall(MatGetRow(full, i, &length, &column, NULL));
    for (PetscInt e = 0; e < length; e++) {
      const double noise = TestNoise(seed, i, column[e] + size);
      if (noise < 0.67) PetscCall(MatSetValue(*A, i, column[e], noise - 0.3, INSERT_VALUES));
    }
    PetscCall(MatRestoreRow(full, i, &length, &column, NULL));
  }
  PetscCall(TestAssemble(*A));
  PetscCall(MatDestroy(&full));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckAlgebra(unsigned seed)
{
  DeviceMat *device_mat = NULL;
  CsrMatrix transposed, product;
  Mat A, due_transposed, due_product;
  Arena *arena;

  PetscFunctionBeginUser;
  PetscCall(UnsymmetricMatrix(seed, &A));
  PetscCall(Place(A, seed % 3 * 0.3, &arena));
  Pattern pattern = {.arena = arena};
  for (int round = 0; round < 2; round++) { /* the second has new values and the first's patterns */
    PetscCall(MatScale(A, -1.5));
    PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &due_transposed));
    PetscCall(MatMatMult(A, due_transposed, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &due_product));
    PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
    PetscCall(CsrTranspose(arena, &device_mat->matrix, &transposed));
    PetscCall(SpGEMM(arena, &device_mat->matrix, INT_MAX, &transposed, &pattern, &product));
    PetscCall(ExpectSame(arena, &device_mat->matrix, A, "the mirror", seed));
    PetscCall(ExpectSame(arena, &transposed, due_transposed, "the transpose", seed));
    PetscCall(ExpectSame(arena, &product, due_product, "the product", seed));
    PetscCall(MatDestroy(&due_transposed));
    PetscCall(MatDestroy(&due_product));
  }
  PetscCall(Unplace(&A, &device_mat, &arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode ProductsAndTransposesArePetscs(void)
{
  PetscFunctionBeginUser;
  for (unsigned seed = 1; seed <= 16; seed++) {
    PetscCall(UseAccelerators(1 + (int)seed % 4));
    PetscCall(YokeSetPartition(seed > 8 ? YOKE_PARTITION_METIS : YOKE_PARTITION_CONTIGUOUS));
    PetscCall(CheckAlgebra(seed));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckTripleProduct(unsigned seed)
{
  DeviceMat *device_mat = NULL;
  CsrMatrix transposed, triple;
  Mat A, due_transposed, due;
  Arena *arena;

  PetscFunctionBeginUser;
  PetscCall(UnsymmetricMatrix(seed, &A));
  PetscCall(Place(A, seed > 8 ? 0.3 : 0, &arena));
  TriplePatterns patterns = {.arena = arena, .batches = 1 + (int)seed % MAX_BATCHES};
  for (int round = 0; round < 2; round++) {
    Halo *halo = NULL;
    PetscCall(MatScale(A, -1.5));
    PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &due_transposed));
    PetscCall(MatMatMatMult(A, A, due_transposed, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &due));
    PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
    PetscCall(CsrTranspose(arena, &device_mat->matrix, &transposed));
    PetscCall(CsrUseHalo(arena, &halo, &transposed));
    PetscCall(BatchedRAP(arena, &device_mat->matrix, &device_mat->matrix, &transposed, &patterns, &triple));
    PetscCall(ExpectSame(arena, &triple, due, "the triple product", seed));
    PetscCall(MatDestroy(&due_transposed));
    PetscCall(MatDestroy(&due));
  }
  PetscCall(Unplace(&A, &device_mat, &arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode BatchesMakeTheWholeProduct(void)
{
  PetscFunctionBeginUser;
  for (unsigned seed = 1; seed <= 12; seed++) {
    PetscCall(UseAccelerators(1 + (int)seed % 3));
    PetscCall(CheckTripleProduct(seed));
  }
  PetscFunctionReturn(0);
}

/* A lone rank's parts hash their ranges, which begin anywhere within a block. Halos between accelerators need no host.
 */
static PetscErrorCode RangesHashAsTheMatDoes(void)
{
  DeviceMat *device_mat = NULL;
  Arena *arena;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(YokeSetPartition(YOKE_PARTITION_CONTIGUOUS));
  for (int k = 0; k < 8; k++) {
    PetscCall(UseAccelerators(1 + k % 4));
    PetscCall(TestDiffusion((TestGrid){.points = {7 + 9 * k, 11 + k}, .decades = 1}, &A));
    PetscCall(Place(A, k < 4 ? 0 : 0.3, &arena));
    for (int round = 0; round < 2; round++) {
      PetscCall(MatScale(A, 3));
      PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
      EXPECT(device_mat->has_fingerprint == DistributionIsInRanges(distribution), "%d: the host hashed the Mat", k);
      PetscCall(DeviceMatCheck(&device_mat, A, NULL, NULL));
      EXPECT(!device_mat->is_outdated, "%d: the parts' hash differs from the host's", k);
    }
    if (arena->team->ranks == 1) EXPECT(device_mat->matrix.halo->is_queued == (k < 4), "%d: the wrong exchange", k);
    PetscCall(Unplace(&A, &device_mat, &arena));
  }
  PetscFunctionReturn(0);
}

/* A five-point stencil with `block` unknowns at each point, which are all coupled or all apart. */
static PetscErrorCode SystemOnStencil(PetscInt block, bool coupled, Mat *A)
{
  enum { WIDTH = 37, NODES = WIDTH * 150 };
  static const PetscInt steps[] = {-WIDTH, -1, 0, 1, WIDTH};
  PetscInt rows = PETSC_DECIDE, all = NODES * block, first, end;

  PetscFunctionBeginUser;
  PetscCall(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block, &rows, &all));
  PetscCall(TestEmptyMatrix(rows, all, 5 * block, A));
  PetscCall(MatSetBlockSize(*A, block));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt k = 0; k < 5 * block; k++) {
      const PetscInt j = (i / block + steps[k / block]) * block + k % block;
      if (j >= 0 && j < all && (coupled || j % block == i % block))
        PetscCall(MatSetValue(*A, i, j, TestNoise(1, i, k) - 0.3, INSERT_VALUES));
    }
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

/* Values, stored zeros among them, and the order of the columns must all come back, before and after new values. */
static PetscErrorCode CheckPacking(Mat A, double cpu_share, unsigned seed)
{
  DeviceMat *device_mat = NULL;
  PetscInt first, end;
  Arena *arena;
  Vec factor;

  PetscFunctionBeginUser;
  PetscCall(Place(A, cpu_share, &arena));
  PetscCall(MatCreateVecs(A, &factor, NULL));
  PetscCall(VecGetOwnershipRange(factor, &first, &end));
  for (unsigned round = 0; round < 3; round++) {
    PetscCall(TestFillWithNoise(seed + round, factor));
    for (PetscInt i = first + (PetscInt)round; i < end; i += 7) PetscCall(VecSetValue(factor, i, 0, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(factor));
    PetscCall(VecAssemblyEnd(factor));
    PetscCall(MatDiagonalScale(A, NULL, factor));
    const int64_t pattern = device_mat ? device_mat->pattern : 0;
    PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
    EXPECT(!round || device_mat->pattern == pattern, "seed %u: the pattern was uploaded again", seed);
    Checksum uploaded = {.is_taken = false};
    ChecksumAudit(arena->team, ListCsr, &device_mat->matrix, &uploaded, AUDIT_TAKE);
    PetscCall(DeviceMatDropCsr(device_mat));
    FOR_PARTS (arena->team, p)
      EXPECT(!device_mat->matrix.part[p].colidx && !device_mat->matrix.part[p].values, "seed %u: both forms are held",
             seed);
    if (round == 1) continue;
    PetscCall(DeviceMatRestoreCsr(device_mat));
    EXPECT(ChecksumAudit(arena->team, ListCsr, &device_mat->matrix, &uploaded, AUDIT_COMPARE),
           "seed %u: other bits came back than were uploaded", seed);
    PetscCall(ExpectSame(arena, &device_mat->matrix, A, "the restored CSR form", seed));
    if (seed % 2) PetscCall(DeviceMatDropCsr(device_mat));
  }
  PetscCall(VecDestroy(&factor));
  PetscCall(Unplace(&A, &device_mat, &arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode SlicesGiveTheirMatrixBack(void)
{
  Mat A;

  PetscFunctionBeginUser;
  for (unsigned seed = 1; seed <= 12; seed++) {
    PetscCall(UseAccelerators(1 + (int)seed / 5));
    PetscCall(YokeSetPartition(seed % 4 == 3 ? YOKE_PARTITION_METIS : YOKE_PARTITION_CONTIGUOUS));
    PetscCall(seed % 3 ? UnsymmetricMatrix(seed, &A) : SystemOnStencil((PetscInt)seed / 3, seed > 6, &A));
    PetscCall(CheckPacking(A, seed % 5 * 0.15, seed));
  }
  PetscFunctionReturn(0);
}

/* Each slice has one row that reaches far ahead: just as far as an offset can, one less, or one more. */
static PetscErrorCode OffsetsReachAsFarAsTheyCan(void)
{
  enum { ROWS = 100000, REACHING = 300 };
  SellMatrix op = {.halo = NULL};
  PetscInt first, end;
  DeviceMat *device_mat = NULL;
  int base[REACHING];
  Arena *arena;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestEmptyMatrix(PETSC_DECIDE, ROWS, 3, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscInt slice = i / SLICE, start = slice * SLICE;
    PetscCall(MatSetValue(A, i, start, 1 + TestNoise(1, i, 0), INSERT_VALUES));
    PetscCall(MatSetValue(A, i, start + (PetscInt)(SLICE * TestNoise(2, i, 0)), -1, INSERT_VALUES));
    if (i % SLICE == 9 && slice < REACHING)
      PetscCall(MatSetValue(A, i, start + UINT16_MAX - 1 + slice % 3, 5, INSERT_VALUES));
  }
  PetscCall(TestAssemble(A));
  PetscCall(Place(A, 0, &arena));
  PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
  PetscCall(ExpectSame(arena, &device_mat->matrix, A, "a matrix with far columns", 1));
  SellStore(arena, arena, &device_mat->matrix, NULL, FP32, &op);
  if (op.part[0].rows == ROWS) Download(arena->team, 0, base, op.part[0].base, sizeof base);
  for (int s = 0; op.part[0].rows == ROWS && s < REACHING; s++)
    EXPECT(base[s] == (s % 3 == 2 ? -1 : s * SLICE), "slice %d has the base %d", s, base[s]);
  PetscCall(Unplace(&A, &device_mat, &arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckStencil(PetscInt block, bool coupled)
{
  DeviceMat *device_mat = NULL;
  Arena *arena;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(SystemOnStencil(block, coupled, &A));
  PetscCall(Place(A, 0.1, &arena));
  PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
  PetscCall(DeviceMatDropCsr(device_mat));
  PetscCall(DeviceMatRestoreCsr(device_mat));
  for (int p = 0; p < arena->team->devices.accelerators; p++) {
    const Sell *m = &device_mat->exact.part[p];
    const int entries = device_mat->matrix.part[p].nnz;
    EXPECT(SLICE * m->steps < 1.05 * entries && SLICE * m->indices < 0.3 * entries,
           "blocks of %d: %d entries take %d values and %d indices", (int)block, entries, SLICE * m->steps,
           SLICE * m->indices);
  }
  PetscCall(ExpectSame(arena, &device_mat->matrix, A, "a stencil", (unsigned)block));
  PetscCall(Unplace(&A, &device_mat, &arena));
  PetscFunctionReturn(0);
}

static PetscErrorCode StencilsOfSystemsNeedNoPadding(void)
{
  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(YokeSetPartition(YOKE_PARTITION_CONTIGUOUS));
  for (PetscInt k = 4; k < 16; k++) PetscCall(CheckStencil(k / 2, k % 2));
  PetscFunctionReturn(0);
}

static PetscErrorCode ScanRefusesTooManyEntries(void)
{
  const int counts[] = {INT_MAX / 2, INT_MAX / 2, INT_MAX / 2};
  Team *team = NULL;
  Arena *arena;
  int n[MAX_PARTS], total[MAX_PARTS];

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(ArenaCreate(team, &arena));
  PartArrays field = {{NULL}};
  FOR_PARTS (team, p)
    field.at[p] = ArenaUpload(arena, p, counts, 3, sizeof(int)), n[p] = team->first + p == team->total - 1 ? 3 : 1;
  PartArraysScan(team, field, n, total);
  EXPECT_ERROR(TeamCheck(team), "at most 2147483646");
  PetscCall(ArenaClose(&arena));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

/* The larger counts pass INT_MAX within the second thread's run. */
static PetscErrorCode ThreadsShareALongScan(void)
{
  enum { LENGTH = 100003 };
  static int count[LENGTH];
  Executor *cpu = CpuExecutorOpen(3);

  PetscFunctionBeginUser;
  REQUIRE(cpu, "no executor");
  for (int most = 9; most <= 90000; most *= 100) {
    int64_t total = 0;
    int wrong = 0;
    for (int i = 0; i < LENGTH; i++) count[i] = (int)(most * TestNoise(1, most, i));
    cpu->kernel[KERNEL_Scan](cpu, LENGTH, &(ScanArgs){count});
    for (int i = 0; i < LENGTH; i++)
      wrong += count[i] != PetscMin(total, INT_MAX), total += (int)(most * TestNoise(1, most, i));
    EXPECT(!wrong, "%d sums of counts below %d are wrong", wrong, most);
  }
  cpu->memory->close(cpu);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ProductsAndTransposesArePetscs), CASE(BatchesMakeTheWholeProduct), CASE(SlicesGiveTheirMatrixBack),
          CASE(OffsetsReachAsFarAsTheyCan), CASE(StencilsOfSystemsNeedNoPadding), CASE(ScanRefusesTooManyEntries),
          CASE(ThreadsShareALongScan), CASE(RangesHashAsTheMatDoes))
