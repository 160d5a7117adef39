/* The C interface of the CUDA executor. Its calls, and those of its executors, leave the thread's current context as
   they found it. GpuExposeToMpi() is the one exception. */
#pragma once
#include "executor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The number of GPUs that the driver shows, or UNUSABLE_GPUS if the machine has some that this build or this driver
   cannot reach. Unless it is positive, `why` says why. */
enum { UNUSABLE_GPUS = -1 };
int GpuCount(char *why, size_t size);

/* The GPU of the thread's current context. If it has none, the one GPU on which the program has a context. If there is
   no such GPU, NO_GPU. It opens nothing. */
enum { NO_GPU = -1 };
int GpuOfProgram(void);

/* Tells whether the GPUs of two processes are the same card, which their numbers do not. It opens nothing. */
typedef struct {
  unsigned char uuid[16];
  char address[32]; /* on the PCI bus, as Linux spells it */
} GpuIdentity;
bool GpuIdentify(int device, GpuIdentity *identity);

typedef struct {
  int device;
  int threads;        /* on the host, to feed the transfers */
  int sms;            /* multiprocessors to use, or 0 for all */
  int64_t memory;     /* bytes to use, or 0 for all */
  bool keeps_context; /* even after a failure, since the program may have begun to use it meanwhile */
} GpuRequest;

/* Returns NULL, and says why, if the GPU cannot run Yoke's kernels. */
Executor *GpuExecutorOpen(const GpuRequest *request, char *why, size_t size);

/* Lends the executor's cudaStream_t to the program's own kernels. */
void *GpuStream(Executor *executor, int *device);

/* Whether a GPU-aware MPI may be given the executor's memory. MPI works in the thread's current context, in any call
   that makes progress. So a thread that has none is given the executor's, and keeps it. */
bool GpuExposeToMpi(Executor *executor);

#ifdef __cplusplus
}
#endif
