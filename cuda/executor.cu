// Opens and closes a GPU, and manages its memory.
#include "device.cuh"
#include <algorithm>
#include <new>

bool Check(Gpu *gpu, cudaError_t status, const char *what)
{
  if (status != cudaSuccess) {
    (void)cudaGetLastError(); // or the next launch would be blamed for it
#pragma omp critical(yoke_gpu_failure)
    ExecutorFail(gpu, status == cudaErrorMemoryAllocation ? FAILURE_MEMORY : FAILURE_DEVICE, what,
                 cudaGetErrorString(status));
    return false;
  }
  return gpu->failure == FAILURE_NONE;
}

namespace
{

void *Allocate(Executor *executor, size_t bytes)
{
  Gpu *gpu = Enter(executor);
  void *memory = nullptr;
  if (gpu->failure) return nullptr;
  return Check(gpu, cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, gpu->stream), "allocating on the GPU") ? memory
                                                                                                              : nullptr;
}

void Release(Executor *executor, void *memory)
{
  Gpu *gpu = Enter(executor);
  if (memory) CUDA(gpu, cudaFreeAsync(memory, gpu->stream));
}

void Zero(Executor *executor, void *memory, size_t bytes)
{
  Gpu *gpu = Enter(executor);
  if (!gpu->failure) CUDA(gpu, cudaMemsetAsync(memory, 0, bytes, gpu->stream));
}

void Wait(Executor *executor)
{
  Gpu *gpu = Enter(executor);
  CUDA(gpu, cudaStreamSynchronize(gpu->stream));
}

// With unified addressing, kernels reach pinned memory through the host's pointer.
void *AllocateShared(Executor *executor, size_t bytes)
{
  Gpu *gpu = Enter(executor);
  void *memory = nullptr;
  if (gpu->failure) return nullptr;
  return Check(gpu, cudaMallocHost(&memory, bytes), "allocating pinned memory") ? memory : nullptr;
}

void ReleaseShared(Executor *executor, void *memory)
{
  Gpu *gpu = Enter(executor);
  if (!memory) return;
  Wait(gpu);
  CUDA(gpu, cudaFreeHost(memory));
}

void Close(Executor *executor)
{
  Gpu *gpu = Enter(executor);
  if (gpu->stream) {
    Release(gpu, gpu->partial_sums);
    ReleaseShared(gpu, gpu->sums);
    CloseRing(gpu);
    CUDA(gpu, cudaStreamDestroy(gpu->stream));
  }
  if (gpu->pool) CUDA(gpu, cudaMemPoolDestroy(gpu->pool));
  delete gpu;
}

bool Open(Gpu *gpu)
{
  cudaDeviceProp properties{};
  if (!CUDA(gpu, cudaSetDevice(gpu->device)) || !CUDA(gpu, cudaGetDeviceProperties(&properties, gpu->device)))
    return false;
  (void)snprintf(gpu->name, sizeof gpu->name, "GPU %d, %.100s", gpu->device, properties.name);
  if (!CUDA(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking))) return false;

  // The pool keeps what is freed, so that set-up's many temporaries cost no calls into the driver.
  cudaMemPoolProps pool{};
  pool.allocType = cudaMemAllocationTypePinned;
  pool.location.type = cudaMemLocationTypeDevice;
  pool.location.id = gpu->device;
  uint64_t keep = UINT64_MAX;
  if (!CUDA(gpu, cudaMemPoolCreate(&gpu->pool, &pool))) return false;
  if (!CUDA(gpu, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep))) return false;

  gpu->partial_sums = static_cast<double *>(Allocate(gpu, sizeof(double) * SUMS * MOST_SUMMING_BLOCKS));
  gpu->sums = static_cast<double *>(AllocateShared(gpu, sizeof(double) * SUMS));
  if (gpu->failure || !OpenRing(gpu)) return false;
  FinishSums(gpu, 0); // a first launch shows whether the library holds code for this GPU
  Wait(gpu);
  return !gpu->failure;
}

} // namespace

int GpuCount(char *why, size_t size)
{
  int count = 0, driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  const bool no_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0;
  (void)snprintf(why, size, "%s", no_driver ? "no CUDA driver is installed" : cudaGetErrorString(status));
  return 0;
}

Executor *GpuExecutorOpen(int device, int threads, char *why, size_t size)
{
  static const MemoryTable memory = {Allocate, Release,        Zero,          GpuUpload, GpuDownload,
                                     Wait,     AllocateShared, ReleaseShared, Close};
  Gpu *gpu = new (std::nothrow) Gpu();
  if (!gpu) {
    (void)snprintf(why, size, "the host is out of memory");
    return nullptr;
  }
  gpu->memory = &memory;
  gpu->is_gpu = true;
  gpu->device = device;
  gpu->threads = std::min(threads, MOST_FEEDERS);
  FillRowKernels(gpu);
#define TABLE_ENTRY(name) gpu->kernel[KERNEL_##name] = Gpu##name;
  TUNED_KERNELS(TABLE_ENTRY)
  if (Open(gpu)) return gpu;
  (void)snprintf(why, size, "%s", gpu->message);
  Close(gpu);
  return nullptr;
}
