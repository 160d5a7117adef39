/* The C face of the CUDA executor. */
#pragma once
#include "executor/executor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The number of GPUs that the driver shows. If there are none, `why` says why. */
int GpuCount(char *why, size_t size);

/* `threads` host threads feed the transfers. Returns NULL, and says why, if the GPU cannot run Yoke's kernels. */
Executor *GpuExecutorOpen(int device, int threads, char *why, size_t size);

#ifdef __cplusplus
}
#endif
