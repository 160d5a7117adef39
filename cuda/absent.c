/* Takes the CUDA executor's place in a build without nvcc. */
#include "backend/side_stream.h"
#include "backend/gpu.h"
#include <unistd.h>

int GpuCount(char *why, size_t size)
{
  (void)snprintf(why, size, "Yoke was built without nvcc");
  return access("/dev/nvidiactl", F_OK) == 0 ? UNUSABLE_GPUS : 0;
}

int GpuOfProgram(void) { return NO_GPU; }

bool GpuIdentify(int device, GpuIdentity *identity)
{
  (void)device, (void)identity;
  return false;
}

Executor *GpuExecutorOpen(const GpuRequest *request, char *why, size_t size)
{
  (void)request;
  (void)GpuCount(why, size);
  return NULL;
}

void *GpuStream(Executor *executor, int *device)
{
  (void)executor;
  *device = -1;
  return NULL;
}

bool GpuExposeToMpi(Executor *executor)
{
  (void)executor;
  return false;
}

SideStream *GpuSideStreamOpen(Executor *executor)
{
  ExecutorFail(executor, FAILURE_DEVICE, "opening a stream", "Yoke was built without nvcc");
  return NULL;
}
