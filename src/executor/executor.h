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

typedef struct {
  void *(*allocate)(Executor *executor, size_t bytes);
  void (*release)(Executor *executor, void *memory);
  void (*zero)(Executor *executor, void *memory, size_t bytes);
  /* The host's memory may be reused as soon as upload returns. */
  void (*upload)(Executor *executor, void *to, const void *from, size_t bytes);
  void (*download)(Executor *executor, void *to, const void *from, size_t bytes);
  void (*wait)(Executor *executor);
  /* Host memory that kernels can read and write. */
  void *(*allocate_shared)(Executor *executor, size_t bytes);
  void (*release_shared)(Executor *executor, void *memory);
  void (*close)(Executor *executor);
} MemoryTable;

typedef enum { FAILURE_NONE, FAILURE_MEMORY, FAILURE_LIMIT, FAILURE_DEVICE } Failure;

struct Executor {
  const MemoryTable *memory;
  Kernel *kernel[KERNEL_COUNT];
  bool is_gpu;
  int threads;  /* the CPU's workers, or those that feed a GPU's transfers */
  double *sums; /* the SUMS results of the last summing kernel, valid after a wait */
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

#ifdef __cplusplus
}
#endif
