/* Takes the CUDA executor's place in a build without nvcc. */
#include "gpu.h"

int GpuCount(char *why, size_t size)
{
  (void)snprintf(why, size, "Yoke was built without nvcc");
  return 0;
}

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
