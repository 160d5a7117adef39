/* CPU executors whose table has been replaced: each kernel also runs on a copy of its memory on `twin.other`. Both must
   then hold the same bits, except where lanes add in another order and so may round differently. */
#pragma once
#include "backend/cpu/cpu.h"
#include "solves.h"
#include "sys/team.h"
#include <float.h>
#include <stdlib.h>

enum { MAX_BLOCKS = 4096, MAX_WORDS = 56 };

typedef struct {
  char *memory;
  size_t bytes;
} Block;

static struct {
  Executor plain, *other;
  MemoryTable memory;
  Block block[MAX_BLOCKS], lent[2];
  int blocks;
  long runs[KERNEL_COUNT], products_by_nodes;
} twin;

#define KERNEL_NAME(name) #name,
#define IS_LISTED(name) [KERNEL_##name] = true,
static const char *const names[] = {ALL_KERNELS(KERNEL_NAME)};
static const bool is_summing[KERNEL_COUNT] = {SUMMING_KERNELS(IS_LISTED) SUMMING_GROUP_KERNELS(IS_LISTED)
                                                  IS_LISTED(SumWords)};
static const bool has_columns[KERNEL_COUNT] = {COLUMN_KERNELS(IS_LISTED)};
static const bool has_groups[KERNEL_COUNT] = {GROUP_KERNELS(IS_LISTED) SUMMING_GROUP_KERNELS(IS_LISTED)};

/* New memory is filled with NaN, so that a read of what nothing wrote spoils the solve. */
static void *Allocate(Executor *executor, size_t bytes)
{
  char *memory = twin.plain.memory->allocate(executor, bytes);
  if (!memory || twin.blocks == MAX_BLOCKS) abort();
  memset(memory, 0xFF, bytes);
  twin.block[twin.blocks++] = (Block){memory, bytes};
  return memory;
}

static void Release(Executor *executor, void *memory)
{
  for (int b = 0; b < twin.blocks; b++)
    if (twin.block[b].memory == memory) twin.block[b] = twin.block[--twin.blocks];
  twin.plain.memory->release(executor, memory);
}

/* The blocks that a kernel's arguments point into, and their copies on the other executor. */
typedef struct {
  int count;
  Block block[MAX_WORDS];
  double largest[MAX_WORDS]; /* number in it before the kernel, since the result may be all cancellation */
  char *copy[MAX_WORDS];
} Copies;

/* Any word that points into a block is taken for a pointer. */
static void Redirect(uintptr_t *word, Copies *copies)
{
  for (int b = 0; b < twin.blocks + 2; b++) {
    const Block block = b < twin.blocks ? twin.block[b] : twin.lent[b - twin.blocks];
    const uintptr_t offset = *word - (uintptr_t)block.memory;
    if (offset >= block.bytes) continue;
    int c = 0;
    while (c < copies->count && copies->block[c].memory != block.memory) c++;
    if (c == copies->count) {
      copies->block[copies->count++] = block;
      copies->copy[c] = twin.other->memory->allocate(twin.other, block.bytes);
      twin.other->memory->upload(twin.other, copies->copy[c], block.memory, block.bytes);
    }
    *word = (uintptr_t)copies->copy[c] + offset;
    return;
  }
}

static double Largest(const void *x, int64_t n, Precision precision)
{
  double largest = 0;
  for (int64_t i = 0; x && i < n; i++) largest = fmax(largest, fabs(Load(x, i, precision)));
  return largest;
}

/* A half is below 4. */
static double ProductRounding(const SellSpMVArgs *k, int64_t columns)
{
  const Sell *m = &k->m;
  int steps = 0;
  for (int s = 0; s < m->slices; s++) steps = PetscMax(steps, m->step_start[s + 1] - m->step_start[s]);
  const double product = steps * (m->is_half ? 4 : Largest(m->value, (int64_t)SLICE * m->steps, m->precision)) *
                         Largest(k->x, columns * m->columns, k->precision);
  const double terms = fabs(k->a) * Largest(k->u, columns * m->rows, k->precision) +
                       fabs(k->b) * Largest(k->v, columns * m->rows, k->precision) +
                       fabs(k->c) * Largest(k->w, columns * m->rows, k->precision);
  return 8 * (k->precision == FP32 ? FLT_EPSILON : DBL_EPSILON) * (fabs(k->alpha) * product + terms);
}

static double LargestTerm(const DenseSolveArgs *k)
{
  return Largest(k->inverse.values, k->inverse.nnz, FP64) * Largest(k->b, k->inverse.columns, k->precision);
}

static double LargestBatchTerm(const BatchCsrProductArgs *k)
{
  const OffDiag *b = &k->offdiag;
  double largest = 0;
  for (int e = 0; e < b->pattern.nnz; e++)
    for (int c = 0; c < BATCH; c++)
      largest = fmax(
          largest, fabs(Load(b->value, e, b->precision) * Load(k->x, InBatch(b->pattern.colidx[e], c), k->precision)));
  return largest;
}

static double LargestModeTerm(const ModeProductsArgs *k)
{
  return Largest(k->a.values, k->a.nnz, FP64) * Largest(k->modes, (int64_t)k->count * k->width, FP64);
}

/* Copies over the numbers that differ only by rounding. Indices and flags, read as such numbers, are tiny or NaN. */
static void Forgive(Block ours, char *theirs, Precision precision, double before)
{
  const int64_t n = (int64_t)(ours.bytes / PrecisionBytes(precision));
  const double rounding = (precision == FP32 ? 1e-6 : 1e-11) * fmax(before, Largest(ours.memory, n, precision));
  for (int64_t i = 0; i < n && rounding > 1e-100 && rounding < 1e100; i++)
    if (fabs(Load(theirs, i, precision) - Load(ours.memory, i, precision)) <= rounding)
      memcpy(theirs + i * PrecisionBytes(precision), ours.memory + i * PrecisionBytes(precision),
             PrecisionBytes(precision));
}

static Precision OutputPrecision(KernelId id, const void *arguments)
{
  if (id == KERNEL_OffDiagProduct || id == KERNEL_OffDiagProductDot || id == KERNEL_BatchCsrProduct)
    return ((const OffDiagProductArgs *)arguments)->precision;
  if (id == KERNEL_ProfileRows) return FP32;
  if (id == KERNEL_ScaledDifference) return ((const ScaledDifferenceArgs *)arguments)->precision;
  return id == KERNEL_DenseSolve ? ((const DenseSolveArgs *)arguments)->precision : FP64;
}

static void CompareBlock(KernelId id, const void *arguments, Block block, const char *copy, double before,
                         const SellSpMVArgs *product, double rounding)
{
  char *theirs = malloc(block.bytes);
  size_t inexact = 0;
  if (!theirs) abort();
  twin.other->memory->download(twin.other, theirs, copy, block.bytes);
  if (product && product->y == block.memory) {
    const Precision precision = product->precision;
    const int entries = product->m.rows * (id == KERNEL_SellSpMM ? BATCH : 1);
    int wrong = 0;
    for (int i = 0; i < entries; i++)
      wrong += !(fabs(Load(theirs, i, precision) - Load(block.memory, i, precision)) <= rounding);
    EXPECT(!wrong, "%s differs in %d of %d entries", names[id], wrong, entries);
    inexact = (size_t)entries * PrecisionBytes(precision);
  }
  if (has_groups[id]) Forgive(block, theirs, OutputPrecision(id, arguments), before);
  EXPECT(!memcmp(theirs + inexact, block.memory + inexact, block.bytes - inexact), "%s differs in a block of %zu bytes",
         names[id], block.bytes);
  free(theirs);
}

/* `word` is a copy of the arguments, for the other executor. */
static void RunBoth(KernelId id, Executor *executor, int n, const void *arguments, uintptr_t word[MAX_WORDS])
{
  if (!arguments) abort();
  const SellSpMVArgs *product = id == KERNEL_SellSpMV || id == KERNEL_SellSpMM ? arguments : NULL;
  const double rounding = product ? ProductRounding(product, id == KERNEL_SellSpMM ? BATCH : 1) : 0;
  Copies copies = {.count = 0};

  for (int w = 0; w < MAX_WORDS; w++) Redirect(&word[w], &copies);
  if (id == KERNEL_InspectRows && ((const Csr *)arguments)->nnz)
    EXPECT(word[offsetof(Csr, values) / sizeof *word] != (uintptr_t)((const Csr *)arguments)->values,
           "the other executor has no copy of the matrix");
  const Precision precision = OutputPrecision(id, arguments);
  for (int c = 0; c < copies.count && has_groups[id]; c++)
    copies.largest[c] =
        Largest(copies.block[c].memory, (int64_t)(copies.block[c].bytes / PrecisionBytes(precision)), precision);
  for (int c = 0; c < copies.count && id == KERNEL_DenseSolve; c++) copies.largest[c] = LargestTerm(arguments);
  for (int c = 0; c < copies.count && id == KERNEL_ModeProducts; c++) copies.largest[c] = LargestModeTerm(arguments);
  for (int c = 0; c < copies.count && id == KERNEL_BatchCsrProduct; c++)
    copies.largest[c] = LargestBatchTerm(arguments);
  twin.other->kernel[id](twin.other, n, word);
  twin.other->memory->wait(twin.other);
  /* A draft is known by its product's address, which the copy of another part's may take next. */
  if (!twin.other->is_gpu) CpuDropDraft(twin.other);
  twin.plain.kernel[id](executor, n, arguments);
  EXPECT(!twin.other->failure, "%s failed: %s", names[id], twin.other->message);
  for (int c = 0; c < copies.count; c++) {
    if ((uintptr_t)executor->sums - (uintptr_t)copies.block[c].memory >= copies.block[c].bytes)
      CompareBlock(id, arguments, copies.block[c], copies.copy[c], copies.largest[c], product, rounding);
    twin.other->memory->release(twin.other, copies.copy[c]);
  }
  const double tolerance = product && product->precision == FP32 ? 1e-5 : 1e-10;
  for (int s = 0; s < (has_columns[id] ? BATCH * SUMS : is_summing[id] ? SUMS : product && product->dot); s++) {
    const double ours = executor->sums[s], theirs = twin.other->sums[s];
    EXPECT(fabs(ours - theirs) <= tolerance * (1 + fabs(ours)), "sum %d of %s is %.17g, not %.17g", s, names[id],
           theirs, ours);
  }
  twin.runs[id]++;
  twin.products_by_nodes += product && product->m.block > 1;
}

/* With stale padding behind it, an int or a flag can look like a pointer. */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING __builtin_clear_padding
#else
#define CLEAR_PADDING (void)
#endif

#define DEFINE_TWIN(name)                                                                                              \
  _Static_assert(sizeof(name##Args) <= MAX_WORDS * sizeof(uintptr_t), "MAX_WORDS is too small");                       \
  static void Twin##name(Executor *executor, int n, const void *arguments)                                             \
  {                                                                                                                    \
    name##Args clean = *(const name##Args *)arguments;                                                                 \
    uintptr_t word[MAX_WORDS] = {0};                                                                                   \
    CLEAR_PADDING(&clean);                                                                                             \
    memcpy(word, &clean, sizeof clean);                                                                                \
    RunBoth(KERNEL_##name, executor, n, arguments, word);                                                              \
  }
ALL_KERNELS(DEFINE_TWIN)

/* Solvers made while this team is held join it. */
static PetscErrorCode MakeTwins(MPI_Comm comm, int parts, Team **team)
{
#define TWIN_NAME(name) Twin##name,
  static Kernel *const kernels[] = {ALL_KERNELS(TWIN_NAME)};

  PetscFunctionBeginUser;
  SettingsSetStandIns(parts - 1);
  PetscCall(TeamJoin(comm, team));
  twin.plain = *(*team)->executor[0];
  twin.memory = *twin.plain.memory;
  twin.memory.allocate = twin.memory.allocate_shared = Allocate;
  twin.memory.release = twin.memory.release_shared = Release;
  FOR_PARTS (*team, p) {
    (*team)->executor[p]->memory = &twin.memory;
    memcpy((*team)->executor[p]->kernel, kernels, sizeof kernels);
    twin.block[twin.blocks++] = (Block){(char *)(*team)->executor[p]->sums, sizeof(double[SUM_SLOTS][SUMS])};
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode DropTwins(Team **team)
{
  const int sums = (*team)->count;

  PetscFunctionBeginUser;
  PetscCall(TeamRelease(team));
  PetscCall(TeamsFinalize());
  PetscCall(TeamsInitialize());
  EXPECT(twin.blocks == sums, "%d blocks were never released", twin.blocks - sums);
  twin.blocks = 0;
  memset(twin.lent, 0, sizeof twin.lent);
  PetscFunctionReturn(0);
}

/* A lone CPU part reads the Mat's own arrays, so the other executor needs copies of those too. */
static PetscErrorCode ShowToTwins(Mat A)
{
  const PetscInt *start, *column;
  const PetscScalar *value;
  PetscInt rows;
  PetscBool done;

  PetscFunctionBeginUser;
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &start, &column, &done));
  PetscCall(MatSeqAIJGetArrayRead(A, &value));
  twin.lent[0] = (Block){(char *)column, start[rows] * sizeof *column};
  twin.lent[1] = (Block){(char *)value, start[rows] * sizeof *value};
  PetscCall(MatSeqAIJRestoreArrayRead(A, &value));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &start, &column, &done));
  PetscFunctionReturn(0);
}
