// What the files of the CUDA executor share.
#pragma once
#include "backend/gpu.h"
#include <cuda.h>
#include <cuda_runtime.h>

constexpr int WARP = 32, BLOCK = 256;
constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

// A summing kernel runs at most this many blocks, each of which leaves SUMS partial sums.
constexpr int MAX_SUMMING_BLOCKS = 1 << 14;

// One of the pinned buffers through which transfers pass, and the event after which it is free.
struct Slot {
  char *memory;
  cudaEvent_t done;
};
constexpr int MAX_FEEDERS = 16, SLOTS = 4;

struct Gpu : Executor {
  int device, sms;
  CUcontext context; // the device's primary one
  bool made_context; // whether nobody had that before this executor
  cudaStream_t stream;
  void *green_context; // that of the stream, if it has only some multiprocessors
  cudaEvent_t mark;
  cudaMemPool_t pool;
  double *partial_sums, *slots; // `sums` points into the slots
  char *ring;
  Slot slot[SLOTS];
  size_t slot_bytes;
  int turn; // the slot that the next upload takes
};

// Makes the executor's context current until the end of the enclosing block. The thread's current context belongs to
// the program, so afterwards the thread has the one that it had before, or none if it had none.
class CurrentGpu
{
public:
  explicit CurrentGpu(Executor *executor);
  CurrentGpu(const CurrentGpu &) = delete;
  CurrentGpu &operator=(const CurrentGpu &) = delete;
  ~CurrentGpu();
  operator Gpu *() const { return gpu_; }
  Gpu *operator->() const { return gpu_; }

private:
  Gpu *gpu_;
  CUcontext programs_ = nullptr;
};

// Sets gpu->context to the device's primary context, which it makes if there is none. Returns false after a failure.
bool OpenContext(Gpu *gpu);
// Destroys the context again if OpenContext() made it, so that a card which proved unusable is left as it was.
void AbandonContext(Gpu *gpu);
// The runtime's UUID of a MIG instance may be that of its whole card. The driver's is the instance's own.
bool GetUuid(int device, CUuuid *uuid);

// Records a failure. Returns whether all is still well.
bool Check(Gpu *gpu, cudaError_t status, const char *what);
#define CUDA(gpu, call) Check(gpu, call, #call)
#define LAUNCHED(gpu, name) Check(gpu, cudaGetLastError(), name)

// Holds memory from the pool until the end of the enclosing block.
template <typename T> class Temporary
{
public:
  Temporary(Gpu *gpu, size_t count)
      : gpu_(gpu), bytes_((count + 1) * sizeof(T)), data_(static_cast<T *>(ExecutorAllocate(gpu, bytes_)))
  {
  }
  Temporary(const Temporary &) = delete;
  Temporary &operator=(const Temporary &) = delete;
  ~Temporary() { ExecutorRelease(gpu_, data_, bytes_); }
  T *get() const { return data_; }

private:
  Gpu *gpu_;
  size_t bytes_;
  T *data_;
};

inline int Blocks(int64_t items, int per_block) { return static_cast<int>((items + per_block - 1) / per_block); }

__device__ inline int64_t ThreadIndex() { return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline int Lane() { return static_cast<int>(threadIdx.x % WARP); }

// Chooses about so many entries to a lane, or fewer where the rows alone would leave most of the GPU idle.
inline int LanesFor(const Csr &m, int n, int entries = 8)
{
  const int length = m.nnz / (m.rows ? m.rows : 1);
  int lanes = 1;
  while (lanes < WARP && (entries * lanes < length || (lanes < length && n < 256 * BLOCK / lanes))) lanes *= 2;
  return lanes;
}

__device__ inline Group MyGroup(int lanes)
{
  const int lane = Lane() & (lanes - 1);
  return Group{lane, lanes, (ALL_LANES >> (WARP - lanes)) << (Lane() - lane)};
}

// Adds the first COUNT sums over the block in a fixed order, and writes all SUMS to out.
template <int COUNT> __device__ inline void AddOverBlock(const double *sum, double *out)
{
  __shared__ double of_warp[WARP][COUNT];
  for (int s = 0; s < COUNT; s++) {
    double total = sum[s];
    for (int shift = WARP / 2; shift > 0; shift /= 2) total += __shfl_down_sync(ALL_LANES, total, shift);
    if (Lane() == 0) of_warp[threadIdx.x / WARP][s] = total;
  }
  __syncthreads();
  if (threadIdx.x >= SUMS) return;
  double total = 0;
  for (unsigned w = 0; threadIdx.x < COUNT && w < blockDim.x / WARP; w++) total += of_warp[w][threadIdx.x];
  out[threadIdx.x] = total;
}

// Adds up the partial sums of so many blocks in the same way.
__device__ inline void AddPartials(const double *partial, int blocks, double *out)
{
  double sum[SUMS] = {};
  for (int b = static_cast<int>(threadIdx.x); b < blocks; b += static_cast<int>(blockDim.x))
    for (int s = 0; s < SUMS; s++) sum[s] += partial[b * SUMS + s];
  AddOverBlock<SUMS>(sum, out);
}

// Adds the blocks' partial sums into gpu->sums.
void FinishSums(Gpu *gpu, int blocks);

void FillRowKernels(Gpu *gpu);
void FillGuardedKernels(Gpu *gpu);
// Creates a stream whose kernels run on at least `sms` multiprocessors. Returns how many, or 0 after a failure.
int OpenGreenStream(Gpu *gpu, int sms);
void CloseGreenContext(Gpu *gpu);

bool OpenRing(Gpu *gpu);
void CloseRing(Gpu *gpu);
void GpuUpload(Executor *executor, void *to, const void *from, size_t bytes);
void GpuDownload(Executor *executor, void *to, const void *from, size_t bytes);

#define DECLARE_GPU_KERNEL(name) Kernel Gpu##name;
TUNED_KERNELS(DECLARE_GPU_KERNEL)
