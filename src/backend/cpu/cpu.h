/* What the files of the CPU executor share. */
#pragma once
#include "backend/executor.h"

/* Items are dealt to threads, and summed, in chunks of a fixed size, so sums do not depend on the thread count. */
enum { CHUNK = 2048 };

static inline int Chunks(int n, int size) { return n / size + (n % size > 0); }

/* A loop of few chunks is not worth waking the threads for. */
static inline int ThreadsFor(const Executor *executor, int chunks) { return chunks < 4 ? 1 : executor->threads; }

#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

typedef double ChunkSums[SUMS];

/* The rows that the symbolic pass of an SpGEMM has already computed, so that the numeric pass only copies them. */
typedef struct {
  const int *product; /* the product's rowptr, which identifies it */
  int *at;            /* for each chunk of rows, its position in the arrays below, or -1 */
  int *column;
  double *value;
} Draft;

typedef struct {
  Executor base;
  double sums[SUM_SLOTS * SUMS];
  int fault_flag;
  ChunkSums *chunk_sums;
  int capacity;
  Draft draft;
} CpuExecutor;

void CpuFillGuardedKernels(Executor *executor);
void CpuFlagFault(int *fault_flag);
void CpuDropDraft(Executor *executor);

/* Returns room for each chunk's sums, or NULL after a failure. CpuAddSums() then adds them in order. */
ChunkSums *CpuChunkSums(Executor *executor, int chunks);
void CpuAddSums(Executor *executor, int chunks);

#define DECLARE_CPU_KERNEL(name) Kernel Cpu##name;
LANE_KERNELS(DECLARE_CPU_KERNEL)
COLUMN_KERNELS(DECLARE_CPU_KERNEL)
TUNED_KERNELS(DECLARE_CPU_KERNEL)
