// A stream for copies alone. They take the copy engine and no multiprocessor, so it needs no green context.
#include "backend/side_stream.h"
#include "device.cuh"
#include <new>

namespace
{

struct GpuSideStream : SideStream {
  cudaStream_t stream;
  cudaEvent_t ready;
};

void Send(SideStream *base, void *to, const void *from, size_t bytes)
{
  const auto *side = static_cast<GpuSideStream *>(base);
  const CurrentGpu gpu(side->executor);
  if (CUDA(gpu, cudaEventRecord(side->ready, gpu->stream)) && CUDA(gpu, cudaStreamWaitEvent(side->stream, side->ready)))
    CUDA(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, side->stream));
}

void Wait(SideStream *base)
{
  const CurrentGpu gpu(base->executor);
  CUDA(gpu, cudaStreamSynchronize(static_cast<GpuSideStream *>(base)->stream));
}

void Close(SideStream *base)
{
  auto *side = static_cast<GpuSideStream *>(base);
  const CurrentGpu gpu(side->executor);
  if (side->stream) {
    Wait(side);
    CUDA(gpu, cudaStreamDestroy(side->stream));
  }
  if (side->ready) CUDA(gpu, cudaEventDestroy(side->ready));
  delete side;
}

} // namespace

SideStream *GpuSideStreamOpen(Executor *executor)
{
  const CurrentGpu gpu(executor);
  auto *side = new (std::nothrow) GpuSideStream{{executor, Send, Wait, Close}, nullptr, nullptr};
  if (!side) {
    ExecutorFail(gpu, FAILURE_MEMORY, "opening a stream", "the host is out of memory");
    return nullptr;
  }
  if (CUDA(gpu, cudaStreamCreateWithFlags(&side->stream, cudaStreamNonBlocking)) &&
      CUDA(gpu, cudaEventCreateWithFlags(&side->ready, cudaEventDisableTiming)))
    return side;
  Close(side);
  return nullptr;
}
