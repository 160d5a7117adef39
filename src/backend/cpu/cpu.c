/* The CPU executor: its memory, and the loops around the row and summing kernels. */
#define _DEFAULT_SOURCE /* NOLINT(clang-diagnostic-reserved-macro-identifier): for madvise */
#include "cpu.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *Allocate(Executor *executor, size_t bytes)
{
  /* Set-up touches much fresh memory once. With small pages, the faults cost as much as its arithmetic. */
  const size_t huge_page = (size_t)2 << 20, line = 64;
  const bool large = bytes >= 2 * huge_page;
  void *memory = NULL;
  if (executor->failure) return NULL;
  if (posix_memalign(&memory, large ? huge_page : line, bytes)) {
    ExecutorFail(executor, FAILURE_MEMORY, "the CPU", "out of memory");
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  if (large) (void)madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

static void Release(Executor *executor, void *memory)
{
  (void)executor;
  free(memory);
}

/* Copies, or clears if there is no source. */
static void Copy(Executor *executor, void *to, const void *from, size_t bytes)
{
  const size_t piece = (size_t)1 << 18;
  const int pieces = (int)((bytes + piece - 1) / piece);
#pragma omp parallel for num_threads(ThreadsFor(executor, pieces)) schedule(static)
  for (int p = 0; p < pieces; p++) {
    const size_t at = p * piece, size = bytes - at < piece ? bytes - at : piece;
    if (from) memcpy((char *)to + at, (const char *)from + at, size);
    else memset((char *)to + at, 0, size);
  }
}

static void Upload(Executor *executor, void *to, const void *from, size_t bytes)
{
  if (!executor->failure) Copy(executor, to, from, bytes);
}

static void Zero(Executor *executor, void *memory, size_t bytes) { Upload(executor, memory, NULL, bytes); }

static void Download(Executor *executor, void *to, const void *from, size_t bytes)
{
  Copy(executor, to, executor->failure ? NULL : from, bytes);
}

/* Work is done by the time its call returns, and all memory is alike. */
static void Wait(Executor *executor) { (void)executor; }

static void Follow(Executor *executor, Executor *other) { (void)executor, (void)other; }

static bool IsIdle(Executor *executor)
{
  (void)executor;
  return true;
}

static void Pin(Executor *executor, void *memory, size_t bytes) { (void)executor, (void)memory, (void)bytes; }

static void Unpin(Executor *executor, void *memory) { (void)executor, (void)memory; }

static int64_t Available(Executor *executor)
{
  (void)executor;
  return INT64_MAX;
}

void CpuFlagFault(int *fault_flag)
{
#pragma omp atomic write
  *fault_flag = 1;
}

static void Close(Executor *executor)
{
  CpuDropDraft(executor);
  free(((CpuExecutor *)executor)->chunk_sums);
  free(executor);
}

ChunkSums *CpuChunkSums(Executor *executor, int chunks)
{
  CpuExecutor *cpu = (CpuExecutor *)executor;
  if (chunks > cpu->capacity) {
    free(cpu->chunk_sums);
    cpu->chunk_sums = Allocate(executor, chunks * sizeof(ChunkSums));
    cpu->capacity = cpu->chunk_sums ? chunks : 0;
  }
  return cpu->chunk_sums;
}

void CpuAddSums(Executor *executor, int chunks)
{
  CpuExecutor *cpu = (CpuExecutor *)executor;
  for (int s = 0; s < SUMS; s++) {
    executor->sums[s] = 0;
    for (int c = 0; c < chunks; c++) executor->sums[s] += cpu->chunk_sums[c][s];
  }
}

/* Gives a chunk of a group kernel about as many nonzeros as another kernel's chunk has items. */
static int RowsPerChunk(const void *arguments)
{
  const Csr *m = arguments;
  const int length = m->nnz / (m->rows ? m->rows : 1) + 1;
  return length < CHUNK / 8 ? 2 * CHUNK / length : 16;
}

/* Each chunk copies the arguments, so that the compiler knows that no store changes them. */
#define DEFINE_KERNEL(name, items, gives_sums, ...)                                                                    \
  VECTORIZED static void Cpu##name(Executor *executor, int n, const void *arguments)                                   \
  {                                                                                                                    \
    const int size = (items), chunks = Chunks(n, size);                                                                \
    ChunkSums *sums = (gives_sums) ? CpuChunkSums(executor, chunks) : NULL;                                            \
    if ((gives_sums) && !sums) return;                                                                                 \
    _Pragma("omp parallel for num_threads(ThreadsFor(executor, chunks)) schedule(static)")                             \
    for (int c = 0; c < chunks; c++) {                                                                                 \
      const name##Args k = *(const name##Args *)arguments;                                                             \
      const int end = c == chunks - 1 ? n : (c + 1) * size;                                                            \
      double sum[SUMS] = {0};                                                                                          \
      _Pragma("GCC ivdep")                                                                                             \
      for (int i = c * size; i < end; i++) name(&k, __VA_ARGS__);                                                      \
      if (gives_sums) memcpy(sums[c], sum, sizeof sum);                                                                \
    }                                                                                                                  \
    if (gives_sums) CpuAddSums(executor, chunks);                                                                      \
  }

#define DEFINE_ROW_KERNEL(name) DEFINE_KERNEL(name, CHUNK, false, i)
#define DEFINE_SUMMING_KERNEL(name) DEFINE_KERNEL(name, CHUNK, true, i, sum)
#define DEFINE_GROUP_KERNEL(name) DEFINE_KERNEL(name, RowsPerChunk(arguments), false, i, OneLane())
#define DEFINE_SUMMING_GROUP_KERNEL(name) DEFINE_KERNEL(name, RowsPerChunk(arguments), true, i, OneLane(), sum)

ROW_KERNELS(DEFINE_ROW_KERNEL)
SUMMING_KERNELS(DEFINE_SUMMING_KERNEL)
GROUP_KERNELS(DEFINE_GROUP_KERNEL)
SUMMING_GROUP_KERNELS(DEFINE_SUMMING_GROUP_KERNEL)

Executor *CpuExecutorOpen(int threads)
{
  static const MemoryTable memory = {.allocate = Allocate,
                                     .release = Release,
                                     .zero = Zero,
                                     .upload = Upload,
                                     .download = Download,
                                     .wait = Wait,
                                     .mark = Wait,
                                     .wait_for_mark = Wait,
                                     .follow = Follow,
                                     .copy = Upload,
                                     .pin = Pin,
                                     .unpin = Unpin,
                                     .available = Available,
                                     .allocate_shared = Allocate,
                                     .release_shared = Release,
                                     .allocate_exposed = Allocate,
                                     .release_exposed = Release,
                                     .close = Close,
                                     .is_idle = IsIdle,
                                     .is_past_mark = IsIdle};
  CpuExecutor *cpu = malloc(sizeof *cpu);
  if (!cpu) return NULL;
#define TABLE_ENTRY(name) Cpu##name,
  *cpu = (CpuExecutor){.base = {.memory = &memory, .kernel = {ALL_KERNELS(TABLE_ENTRY)}, .threads = threads}};
  cpu->base.sums = cpu->sums;
  cpu->base.fault_flag = &cpu->fault_flag;
  CpuFillGuardedKernels(&cpu->base);
  (void)snprintf(cpu->base.name, sizeof cpu->base.name, "CPU, %d thread%s", threads, threads == 1 ? "" : "s");
  return &cpu->base;
}
