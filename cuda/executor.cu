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
  const CurrentGpu gpu(executor);
  void *memory = nullptr;
  if (gpu->failure) return nullptr;
  return Check(gpu, cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, gpu->stream), "allocating on the GPU") ? memory
                                                                                                              : nullptr;
}

void Release(Executor *executor, void *memory)
{
  const CurrentGpu gpu(executor);
  if (memory) CUDA(gpu, cudaFreeAsync(memory, gpu->stream));
}

void Zero(Executor *executor, void *memory, size_t bytes)
{
  const CurrentGpu gpu(executor);
  if (!gpu->failure) CUDA(gpu, cudaMemsetAsync(memory, 0, bytes, gpu->stream));
}

void Wait(Executor *executor)
{
  const CurrentGpu gpu(executor);
  CUDA(gpu, cudaStreamSynchronize(gpu->stream));
}

bool IsOver(Gpu *gpu, cudaError_t status)
{
  if (status == cudaErrorNotReady) (void)cudaGetLastError(); // or the next launch could be blamed for it
  else (void)Check(gpu, status, "asking for a stream's progress");
  return status != cudaErrorNotReady;
}

bool IsIdle(Executor *executor)
{
  const CurrentGpu gpu(executor);
  return IsOver(gpu, cudaStreamQuery(gpu->stream));
}

bool IsPastMark(Executor *executor)
{
  const CurrentGpu gpu(executor);
  return IsOver(gpu, cudaEventQuery(gpu->mark));
}

void Mark(Executor *executor)
{
  const CurrentGpu gpu(executor);
  CUDA(gpu, cudaEventRecord(gpu->mark, gpu->stream));
}

void WaitForMark(Executor *executor)
{
  const CurrentGpu gpu(executor);
  CUDA(gpu, cudaEventSynchronize(gpu->mark));
}

void Follow(Executor *executor, Executor *other)
{
  const CurrentGpu gpu(executor);
  CUDA(gpu, cudaStreamWaitEvent(gpu->stream, static_cast<Gpu *>(other)->mark));
}

void Copy(Executor *executor, void *to, const void *from, size_t bytes)
{
  const CurrentGpu gpu(executor);
  if (!gpu->failure) CUDA(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream));
}

// Memory that cannot be pinned is only slower to copy, so a refusal is no failure.
void Pin(Executor *executor, void *memory, size_t bytes)
{
  const CurrentGpu gpu(executor);
  if (cudaHostRegister(memory, bytes, cudaHostRegisterPortable) != cudaSuccess) (void)cudaGetLastError();
}

void Unpin(Executor *executor, void *memory)
{
  const CurrentGpu gpu(executor);
  if (cudaHostUnregister(memory) != cudaSuccess) (void)cudaGetLastError();
}

int64_t Available(Executor *executor)
{
  const CurrentGpu gpu(executor);
  size_t unclaimed = 0, total = 0;
  uint64_t reserved = 0;
  CUDA(gpu, cudaMemGetInfo(&unclaimed, &total));
  CUDA(gpu, cudaMemPoolGetAttribute(gpu->pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  return static_cast<int64_t>(unclaimed + reserved) - gpu->held;
}

// With unified addressing, kernels reach pinned memory through the host's pointer.
void *AllocateShared(Executor *executor, size_t bytes)
{
  const CurrentGpu gpu(executor);
  void *memory = nullptr;
  if (gpu->failure) return nullptr;
  return Check(gpu, cudaMallocHost(&memory, bytes), "allocating pinned memory") ? memory : nullptr;
}

void ReleaseShared(Executor *executor, void *memory)
{
  const CurrentGpu gpu(executor);
  if (!memory) return;
  Wait(gpu);
  CUDA(gpu, cudaFreeHost(memory));
}

// MPI passes memory to other processes by CUDA's IPC handles, which a pool's memory does not have.
void *AllocateExposed(Executor *executor, size_t bytes)
{
  const CurrentGpu gpu(executor);
  void *memory = nullptr;
  if (gpu->failure) return nullptr;
  return Check(gpu, cudaMalloc(&memory, bytes), "allocating on the GPU") ? memory : nullptr;
}

void ReleaseExposed(Executor *executor, void *memory)
{
  const CurrentGpu gpu(executor);
  if (!memory) return;
  Wait(gpu);
  CUDA(gpu, cudaFree(memory));
}

// The program's other threads may go on using CUDA meanwhile.
void BeginGraph(Executor *executor)
{
  const CurrentGpu gpu(executor);
  CUDA(gpu, cudaStreamBeginCapture(gpu->stream, cudaStreamCaptureModeThreadLocal));
}

void *EndGraph(Executor *executor)
{
  const CurrentGpu gpu(executor);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  if (CUDA(gpu, cudaStreamEndCapture(gpu->stream, &graph))) CUDA(gpu, cudaGraphInstantiateWithFlags(&ready, graph, 0));
  if (graph) CUDA(gpu, cudaGraphDestroy(graph));
  return ready;
}

void LaunchGraph(Executor *executor, void *graph)
{
  const CurrentGpu gpu(executor);
  if (!gpu->failure) CUDA(gpu, cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), gpu->stream));
}

void ReleaseGraph(Executor *executor, void *graph)
{
  const CurrentGpu gpu(executor);
  if (graph) CUDA(gpu, cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph)));
}

void Dismantle(Executor *executor)
{
  const CurrentGpu gpu(executor);
  if (gpu->stream) {
    Release(gpu, gpu->partial_sums);
    ReleaseShared(gpu, gpu->slots);
    CloseRing(gpu);
    if (gpu->mark) CUDA(gpu, cudaEventDestroy(gpu->mark));
    CUDA(gpu, cudaStreamDestroy(gpu->stream));
  }
  CloseGreenContext(gpu);
  if (gpu->pool) CUDA(gpu, cudaMemPoolDestroy(gpu->pool));
}

void Close(Executor *executor)
{
  Dismantle(executor);
  delete static_cast<Gpu *>(executor);
}

bool Open(Executor *executor, int sms)
{
  const CurrentGpu gpu(executor);
  cudaDeviceProp properties{};
  if (!CUDA(gpu, cudaGetDeviceProperties(&properties, gpu->device))) return false;
  const int used = snprintf(gpu->name, sizeof gpu->name, "GPU %d, %.100s", gpu->device, properties.name);
  const int all = properties.multiProcessorCount;
  gpu->sms = sms && sms < all ? OpenGreenStream(gpu, sms) : all;
  if (sms && sms < all) (void)snprintf(gpu->name + used, sizeof gpu->name - used, ", %d of %d SMs", gpu->sms, all);
  else CUDA(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
  if (gpu->failure || !CUDA(gpu, cudaEventCreateWithFlags(&gpu->mark, cudaEventDisableTiming))) return false;

  // The pool keeps what is freed, so that set-up's many temporaries cost no calls into the driver.
  cudaMemPoolProps pool{};
  pool.allocType = cudaMemAllocationTypePinned;
  pool.location.type = cudaMemLocationTypeDevice;
  pool.location.id = gpu->device;
#if CUDART_VERSION >= 12020
  // The pool grows in large pieces. Only a limit of many of them can hold for those too.
  constexpr int64_t PIECE = int64_t(32) << 20;
  if (gpu->limit >= 16 * PIECE) pool.maxSize = gpu->limit / PIECE * PIECE;
#endif
  uint64_t keep = UINT64_MAX;
  if (!CUDA(gpu, cudaMemPoolCreate(&gpu->pool, &pool))) return false;
  if (!CUDA(gpu, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep))) return false;

  gpu->partial_sums = static_cast<double *>(Allocate(gpu, sizeof(double) * SUMS * MAX_SUMMING_BLOCKS));
  gpu->sums = gpu->slots = static_cast<double *>(AllocateShared(gpu, sizeof(double) * SUM_SLOTS * SUMS + sizeof(int)));
  if (gpu->failure || !OpenRing(gpu)) return false;
  gpu->fault_flag = new (gpu->sums + ptrdiff_t(SUM_SLOTS) * SUMS) int(0);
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
  const bool no_card = no_driver || status == cudaErrorNoDevice || status == cudaErrorStubLibrary;
  return no_card ? 0 : UNUSABLE_GPUS;
}

bool GpuIdentify(int device, GpuIdentity *identity)
{
  cudaDeviceProp properties{};
  CUuuid uuid{};
  if (cudaGetDeviceProperties(&properties, device) != cudaSuccess) {
    (void)cudaGetLastError();
    return false;
  }
  if (!GetUuid(device, &uuid)) return false;
  std::copy_n(uuid.bytes, sizeof identity->uuid, identity->uuid);
  (void)snprintf(identity->address, sizeof identity->address, "%04x:%02x:%02x.0", properties.pciDomainID,
                 properties.pciBusID, properties.pciDeviceID);
  return true;
}

Executor *GpuExecutorOpen(const GpuRequest *request, char *why, size_t size)
{
  static const MemoryTable memory = {
      Allocate,       Release, Zero,   GpuUpload,  GpuDownload, Wait,           Mark,          WaitForMark,
      Follow,         Copy,    Pin,    Unpin,      Available,   AllocateShared, ReleaseShared, AllocateExposed,
      ReleaseExposed, Close,   IsIdle, IsPastMark, BeginGraph,  EndGraph,       LaunchGraph,   ReleaseGraph};
  Gpu *gpu = new (std::nothrow) Gpu();
  if (!gpu) {
    (void)snprintf(why, size, "the host is out of memory");
    return nullptr;
  }
  gpu->memory = &memory;
  gpu->is_gpu = true;
  gpu->device = request->device;
  gpu->limit = request->memory;
  gpu->threads = std::min(request->threads, MAX_FEEDERS);
  FillRowKernels(gpu);
  FillGuardedKernels(gpu);
#define TABLE_ENTRY(name) gpu->kernel[KERNEL_##name] = Gpu##name;
  TUNED_KERNELS(TABLE_ENTRY)
  if (OpenContext(gpu) && Open(gpu, request->sms)) return gpu;
  (void)snprintf(why, size, "%s", gpu->message);
  if (gpu->context) Dismantle(gpu);
  if (!request->keeps_context) AbandonContext(gpu);
  delete gpu;
  return nullptr;
}

void *GpuStream(Executor *executor, int *device)
{
  const Gpu *gpu = static_cast<Gpu *>(executor);
  *device = gpu->device;
  return gpu->stream;
}
