// Moves pageable host memory to and from the GPU. The driver does that on one thread, at a seventh of the bus's rate.
// Here several threads each copy pieces through pinned slots of their own, while the bus carries the earlier pieces.
#include "device.cuh"
#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace
{

// Pieces small enough to give every thread a few, and large enough to pay for their calls.
size_t PieceBytes(const Gpu *gpu, size_t bytes)
{
  constexpr size_t least = size_t(512) << 10;
  return std::clamp(bytes / (4 * size_t(gpu->threads)) / least * least, least, SLOT_BYTES);
}

void UploadPiece(Gpu *gpu, const Slot &slot, char *to, const char *from, size_t bytes)
{
  if (!CUDA(gpu, cudaEventSynchronize(slot.done))) return;
  memcpy(slot.memory, from, bytes);
  if (CUDA(gpu, cudaMemcpyAsync(to, slot.memory, bytes, cudaMemcpyHostToDevice, gpu->stream)))
    CUDA(gpu, cudaEventRecord(slot.done, gpu->stream));
}

// The stream orders this after any upload that still reads the slot.
void RequestPiece(Gpu *gpu, const Slot &slot, const char *from, size_t bytes)
{
  if (CUDA(gpu, cudaMemcpyAsync(slot.memory, from, bytes, cudaMemcpyDeviceToHost, gpu->stream)))
    CUDA(gpu, cudaEventRecord(slot.done, gpu->stream));
}

} // namespace

void GpuUpload(Executor *executor, void *to, const void *from, size_t bytes)
{
  Gpu *gpu = Enter(executor);
  char *device = static_cast<char *>(to);
  const char *host = static_cast<const char *>(from);
  const size_t piece = PieceBytes(gpu, bytes);
  if (gpu->failure) return;
  if (bytes <= piece) {
    // Small uploads take the slots in turn, so that they seldom wait for the stream.
    gpu->turn = (gpu->turn + 1) % (gpu->threads * SLOTS_PER_FEEDER);
    UploadPiece(gpu, gpu->slot[gpu->turn / SLOTS_PER_FEEDER][gpu->turn % SLOTS_PER_FEEDER], device, host, bytes);
    return;
  }
#pragma omp parallel for num_threads(gpu->threads) schedule(static)
  for (int feeder = 0; feeder < gpu->threads; feeder++) {
    Enter(gpu);
    int turn = 0;
    for (size_t at = feeder * piece; at < bytes; at += gpu->threads * piece, turn = (turn + 1) % SLOTS_PER_FEEDER)
      UploadPiece(gpu, gpu->slot[feeder][turn], device + at, host + at, std::min(piece, bytes - at));
  }
}

void GpuDownload(Executor *executor, void *to, const void *from, size_t bytes)
{
  Gpu *gpu = Enter(executor);
  char *host = static_cast<char *>(to);
  const char *device = static_cast<const char *>(from);
  const size_t piece = PieceBytes(gpu, bytes);
  const int feeders = gpu->failure ? 0 : bytes <= piece ? 1 : gpu->threads;
  const size_t stride = feeders * piece;
#pragma omp parallel for num_threads(std::max(feeders, 1)) schedule(static)
  for (int feeder = 0; feeder < feeders; feeder++) {
    const Slot *slot = gpu->slot[feeder];
    Enter(gpu);
    size_t at = feeder * piece;
    if (at < bytes) RequestPiece(gpu, slot[0], device + at, std::min(piece, bytes - at));
    for (int turn = 0; at < bytes; at += stride, turn = 1 - turn) {
      if (at + stride < bytes)
        RequestPiece(gpu, slot[1 - turn], device + at + stride, std::min(piece, bytes - at - stride));
      if (CUDA(gpu, cudaEventSynchronize(slot[turn].done)))
        memcpy(host + at, slot[turn].memory, std::min(piece, bytes - at));
    }
  }
  if (gpu->failure) memset(to, 0, bytes);
}

// Registering ordinary memory is several times quicker than cudaMallocHost.
bool OpenRing(Gpu *gpu)
{
  const size_t bytes = SLOT_BYTES * SLOTS_PER_FEEDER * gpu->threads;
  char *ring = static_cast<char *>(aligned_alloc(SLOT_BYTES, bytes));
  if (!Check(gpu, ring ? cudaHostRegister(ring, bytes, cudaHostRegisterDefault) : cudaErrorMemoryAllocation,
             "pinning memory")) {
    free(ring);
    return false;
  }
  gpu->ring = ring;
  for (int feeder = 0; feeder < gpu->threads; feeder++)
    for (Slot &slot : gpu->slot[feeder]) {
      slot.memory = ring;
      ring += SLOT_BYTES;
      CUDA(gpu, cudaEventCreateWithFlags(&slot.done, cudaEventDisableTiming));
    }
  return !gpu->failure;
}

void CloseRing(Gpu *gpu)
{
  if (!gpu->ring) return;
  for (auto &slots : gpu->slot)
    for (const Slot &slot : slots)
      if (slot.done) CUDA(gpu, cudaEventDestroy(slot.done));
  CUDA(gpu, cudaHostUnregister(gpu->ring));
  free(gpu->ring);
}
