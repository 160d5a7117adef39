/* A second queue on an executor, which carries results to the host while the first goes on with its kernels. Failures
   are the executor's. */
#pragma once
#include "executor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SideStream SideStream;

struct SideStream {
  Executor *executor;
  /* Copies once the work that the executor has now is done. Both ends must stay untouched until a wait. */
  void (*send)(SideStream *side, void *to, const void *from, size_t bytes);
  void (*wait)(SideStream *side);
  void (*close)(SideStream *side); /* waits too */
};

/* Both return NULL after a failure. The GPU's is in cuda/. */
SideStream *CpuSideStreamOpen(Executor *executor);
SideStream *GpuSideStreamOpen(Executor *executor);

#ifdef __cplusplus
}
#endif
