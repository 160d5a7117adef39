/* Takes the CUDA executor's place in a build without nvcc. */
#include "gpu.h"

int GpuCount(char *why, size_t size)
{
  (void)snprintf(why, size, "Yoke was built without nvcc");
  return 0;
}

Executor *GpuExecutorOpen(int device, int threads, char *why, size_t size)
{
  (void)device, (void)threads;
  (void)GpuCount(why, size);
  return NULL;
}
