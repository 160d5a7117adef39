/* An executor runs kernels on memory of its own. This file is the whole of what the layers above know about a device.

   Work is queued in order and may finish later; `wait` and `download` wait for it. Failure is sticky: the first one is
   kept in `failure`, later kernels do nothing, allocations return NULL and downloads give zeros. So a rank whose device
   has failed still reaches the next collective call, where all ranks learn of it. */
#pragma once
#include "kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Executor Executor;

/* Runs a kernel on n items, n > 0. */
typedef void Kernel(Executor *executor, int n, const void *arguments);
typedef void GuardedKernel(Executor *executor, int n, const void *arguments, const Guard *guard);

typedef struct {
  void *(*allocate)(Executor *executor, size_t bytes);
  void (*release)(Executor *executor, void *memory);
  void (*zero)(Executor *executor, void *memory, size_t bytes);
  /* The host's memory may be reused as soon as upload returns. */
  void (*upload)(Executor *executor, void *to, const void *from, size_t bytes);
  void (*download)(Executor *executor, void *to, const void *from, size_t bytes);
  void (*wait)(Executor *executor);
  /* Waits only for the work that was queued before the last `mark`. */
  void (*mark)(Executor *executor);
  void (*wait_for_mark)(Executor *executor);
  /* Holds later work back until another executor of the same kind has reached its last mark. The host does not wait. */
  void (*follow)(Executor *executor, Executor *other);
  /* Queues a copy to or from host memory, which must stay untouched until a wait. It is quick if that is pinned. */
  void (*copy)(Executor *executor, void *to, const void *from, size_t bytes);
  void (*pin)(Executor *executor, void *memory, size_t bytes);
  void (*unpin)(Executor *executor, void *memory);
  /* Returns the bytes that the device could still give, or INT64_MAX if that is not known. */
  int64_t (*available)(Executor *executor);
  /* Allocates host memory that kernels can read and write. */
  void *(*allocate_shared)(Executor *executor, size_t bytes);
  void (*release_shared)(Executor *executor, void *memory);
  /* Allocates device memory that a GPU-aware MPI can read and write. */
  void *(*allocate_exposed)(Executor *executor, size_t bytes);
  void (*release_exposed)(Executor *executor, void *memory);
  void (*close)(Executor *executor);
  /* Whether all queued work is finished. It does not wait. A failed device is idle, and the next wait reports it. */
  bool (*is_idle)(Executor *executor);
  bool (*is_past_mark)(Executor *executor); /* the same for the work before the last mark */
  /* The kernels between the first two calls do not run, but become a graph, which can be launched again and again. They
     must not wait or allocate. Executors of the same card take part once they follow this one, which must follow them
     again before the end. An executor that would gain nothing leaves these NULL. */
  void (*begin_graph)(Executor *executor);
  void *(*end_graph)(Executor *executor);
  void (*launch_graph)(Executor *executor, void *graph);
  void (*release_graph)(Executor *executor, void *graph);
} MemoryTable;

typedef enum { FAILURE_NONE, FAILURE_MEMORY, FAILURE_LIMIT, FAILURE_DEVICE } Failure;

/* The bytes allocated on all the executors of one kind. */
typedef struct {
  int64_t held, peak;
} Tally;

/* Calls that some of the CPU's threads make before they join the others in its next SpGEMM, which clears them. */
typedef struct {
  int count;
  void (*run)(void *context, int errand);
  void *context;
} Errands;

struct Executor {
  const MemoryTable *memory;
  Kernel *kernel[KERNEL_COUNT];
  GuardedKernel *guarded[KERNEL_COUNT]; /* NULL for the set-up's kernels */
  bool is_gpu;
  int threads;         /* the CPU's workers, or those that feed a GPU's transfers */
  double *sums;        /* the slot to which summing kernels write; valid after a wait */
  int *fault_flag;     /* set by a kernel whose two copies differ; valid after a wait */
  int64_t held, limit; /* in bytes; a limit of 0 is none */
  Tally *tally;        /* may be NULL */
  Errands errands;
  char name[160];
  Failure failure;
  char message[256];
};

/* Returns NULL if there is no memory. */
Executor *CpuExecutorOpen(int threads);

static inline void ExecutorFail(Executor *executor, Failure failure, const char *what, const char *why)
{
  if (executor->failure) return;
  executor->failure = failure;
  (void)snprintf(executor->message, sizeof executor->message, "%.100s: %.150s", what, why);
}

static inline void ExecutorCount(Executor *executor, int64_t bytes)
{
  Tally *tally = executor->tally;
  executor->held += bytes;
  if (!tally) return;
  const int64_t held = __atomic_add_fetch(&tally->held, bytes, __ATOMIC_RELAXED); /* parts may have threads */
  if (held > __atomic_load_n(&tally->peak, __ATOMIC_RELAXED)) __atomic_store_n(&tally->peak, held, __ATOMIC_RELAXED);
}

/* The bytes that may still be allocated. */
static inline int64_t ExecutorRoom(Executor *executor)
{
  const int64_t available = executor->memory->available(executor), allowed = executor->limit - executor->held;
  return executor->limit && allowed < available ? allowed : available;
}

/* These wrap the table's calls, to count the bytes and keep them within the limit. */
static inline void *ExecutorAllocateBy(Executor *executor, void *(*allocate)(Executor *, size_t), size_t bytes)
{
  if (executor->limit && executor->held + (int64_t)bytes > executor->limit)
    ExecutorFail(executor, FAILURE_MEMORY, "out of memory", "-yoke_gpu_memory allows no more");
  void *memory = allocate(executor, bytes);
  if (memory) ExecutorCount(executor, (int64_t)bytes);
  return memory;
}

static inline void *ExecutorAllocate(Executor *executor, size_t bytes)
{
  return ExecutorAllocateBy(executor, executor->memory->allocate, bytes);
}

static inline void ExecutorRelease(Executor *executor, void *memory, size_t bytes)
{
  if (memory) ExecutorCount(executor, -(int64_t)bytes);
  executor->memory->release(executor, memory);
}

#ifdef __cplusplus
}
#endif
