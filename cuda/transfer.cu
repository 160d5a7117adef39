// Moves pageable host memory to and from the GPU. The driver does that on one thread, at a seventh of the bus's rate.
// Here all threads copy through one pinned slot while the bus carries the others. Only the first thread calls the
// driver, whose lock would cost the others milliseconds.
#include "device.cuh"
#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace
{

// Threads take pieces as they come, since they wake at different times and run at different rates.
constexpr size_t PIECE = size_t(128) << 10, PIECES_PER_THREAD = 4;

// Only pragmas call this, and nvcc does not read those.
[[maybe_unused]] int ThreadsFor(const Gpu *gpu, size_t bytes)
{
  return bytes <= PIECES_PER_THREAD * PIECE ? 1 : gpu->threads;
}

// All threads call this, and then wait for each other.
void CopyTogether(char *to, const char *from, size_t bytes)
{
#pragma omp for schedule(dynamic)
  for (size_t at = 0; at < bytes; at += PIECE) memcpy(to + at, from + at, std::min(PIECE, bytes - at));
}

void Queue(Gpu *gpu, const Slot &slot, void *to, const void *from, size_t bytes)
{
  if (!gpu->failure && CUDA(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream)))
    CUDA(gpu, cudaEventRecord(slot.done, gpu->stream));
}

void Await(Gpu *gpu, const Slot &slot) { CUDA(gpu, cudaEventSynchronize(slot.done)); }

} // namespace

// The others fill the next slot while the first thread queues this one and waits for the one after the next.
void GpuUpload(Executor *executor, void *to, const void *from, size_t bytes)
{
  const CurrentGpu gpu(executor);
  const size_t size = gpu->slot_bytes, turns = (bytes + size - 1) / size, first = gpu->turn;
  const auto slot = [&](size_t turn) -> const Slot & { return gpu->slot[(first + turn) % SLOTS]; };
  if (gpu->failure) return;
  for (size_t turn = 0; turn < std::min(turns, size_t(2)); turn++) Await(gpu, slot(turn));
#pragma omp parallel num_threads(ThreadsFor(gpu, bytes))
  for (size_t turn = 0, at = 0; turn < turns; turn++, at += size) {
    CopyTogether(slot(turn).memory, static_cast<const char *>(from) + at, std::min(size, bytes - at));
#pragma omp master
    {
      Queue(gpu, slot(turn), static_cast<char *>(to) + at, slot(turn).memory, std::min(size, bytes - at));
      if (turn + 2 < turns) Await(gpu, slot(turn + 2));
    }
  }
  gpu->turn = static_cast<int>((first + turns) % SLOTS);
}

// The others empty this slot while the first thread waits for the next. The stream orders each request after any upload
// that still reads its slot. Most downloads are of a count, and need no event.
void GpuDownload(Executor *executor, void *to, const void *from, size_t bytes)
{
  const CurrentGpu gpu(executor);
  if (bytes <= PIECE && !gpu->failure &&
      CUDA(gpu, cudaMemcpyAsync(gpu->ring, from, bytes, cudaMemcpyDefault, gpu->stream)) &&
      CUDA(gpu, cudaStreamSynchronize(gpu->stream))) {
    memcpy(to, gpu->ring, bytes);
    return;
  }
  const size_t size = gpu->slot_bytes, turns = gpu->failure ? 0 : (bytes + size - 1) / size;
  const auto slot = [&](size_t turn) -> const Slot & { return gpu->slot[turn % SLOTS]; };
  const auto request = [&](size_t turn) {
    if (turn < turns)
      Queue(gpu, slot(turn), slot(turn).memory, static_cast<const char *>(from) + turn * size,
            std::min(size, bytes - turn * size));
  };
  for (size_t turn = 0; turn + 1 < SLOTS; turn++) request(turn);
#pragma omp parallel num_threads(ThreadsFor(gpu, bytes))
  {
#pragma omp master
    Await(gpu, slot(0));
#pragma omp barrier
    for (size_t turn = 0, at = 0; turn < turns; turn++, at += size) {
#pragma omp master
      {
        request(turn + SLOTS - 1);
        if (turn + 1 < turns) Await(gpu, slot(turn + 1));
      }
      CopyTogether(static_cast<char *>(to) + at, slot(turn).memory, std::min(size, bytes - at));
    }
  }
  if (gpu->failure) memset(to, 0, bytes);
}

// Registering ordinary memory is several times quicker than cudaMallocHost.
bool OpenRing(Gpu *gpu)
{
  gpu->slot_bytes = PIECE * PIECES_PER_THREAD * std::max(gpu->threads, 2);
  const size_t bytes = SLOTS * gpu->slot_bytes;
  char *ring = static_cast<char *>(aligned_alloc(PIECE, bytes));
  if (!Check(gpu, ring ? cudaHostRegister(ring, bytes, cudaHostRegisterDefault) : cudaErrorMemoryAllocation,
             "pinning memory")) {
    free(ring);
    return false;
  }
  gpu->ring = ring;
  for (Slot &slot : gpu->slot) {
    slot.memory = ring;
    ring += gpu->slot_bytes;
    CUDA(gpu, cudaEventCreateWithFlags(&slot.done, cudaEventDisableTiming));
  }
  return !gpu->failure;
}

void CloseRing(Gpu *gpu)
{
  if (!gpu->ring) return;
  for (const Slot &slot : gpu->slot)
    if (slot.done) CUDA(gpu, cudaEventDestroy(slot.done));
  CUDA(gpu, cudaHostUnregister(gpu->ring));
  free(gpu->ring);
}
