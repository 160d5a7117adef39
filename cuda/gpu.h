/* The C face of the CUDA executor. */
#pragma once
#include "executor/executor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The number of GPUs that the driver shows. If there are none, `why` says why. */
int GpuCount(char *why, size_t size);

/* Tells whether the GPUs of two processes are the same card, which their numbers do not. It opens nothing. */
typedef struct {
  unsigned char uuid[16];
  char address[32]; /* on the PCI bus, as Linux spells it */
} GpuIdentity;
bool GpuIdentify(int device, GpuIdentity *identity);

typedef struct {
  int device;
  int threads;    /* on the host, to feed the transfers */
  int sms;        /* multiprocessors to use, or 0 for all */
  int64_t memory; /* bytes to use, or 0 for all */
} GpuRequest;

/* Returns NULL, and says why, if the GPU cannot run Yoke's kernels. */
Executor *GpuExecutorOpen(const GpuRequest *request, char *why, size_t size);

/* Lends the executor's cudaStream_t to the program's own kernels. */
void *GpuStream(Executor *executor, int *device);

#ifdef __cplusplus
}
#endif
