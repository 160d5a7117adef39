// The launches around the kernels that both executors share: a thread or a group of lanes to an item.
#include "device.cuh"
#include <algorithm>

namespace
{

// A block for each column of a batch, or one.
__global__ void AddPartialSums(const double *partial, int blocks, double *out)
{
  AddPartials(partial + size_t(blockIdx.x) * blocks * SUMS, blocks, out + size_t(blockIdx.x) * SUMS);
}

// AddOverBlock() for each column. A thread's column is its number modulo BATCH.
__device__ void AddColumnsOverBlock(const double *sum, double *partial)
{
  __shared__ double of_warp[BLOCK / WARP][BATCH][SUMS];
  for (int s = 0; s < SUMS; s++) {
    double total = sum[s];
    for (int shift = WARP / 2; shift >= BATCH; shift /= 2) total += __shfl_down_sync(ALL_LANES, total, shift);
    if (Lane() < BATCH) of_warp[threadIdx.x / WARP][Lane()][s] = total;
  }
  __syncthreads();
  if (threadIdx.x >= BATCH * SUMS) return;
  const size_t c = threadIdx.x / SUMS, s = threadIdx.x % SUMS;
  double total = 0;
  for (const auto &warp : of_warp) total += warp[c][s];
  partial[(c * gridDim.x + blockIdx.x) * SUMS + s] = total;
}

// Few items are usually long rows: small blocks spread them over more multiprocessors.
int BlockFor(int n) { return n < 64 * BLOCK ? WARP : BLOCK; }

// A kernel that only copies has no sums to share, and its stores should fill sectors. MoveEntries has rows side by side
// in one of its arrays, so its warps keep four of them.
int LanesOfKernel(KernelId kernel, const Csr &m, int n)
{
  if (kernel == KERNEL_MoveEntries) return std::min(LanesFor(m, n, 2), WARP / 4);
  return LanesFor(m, n, kernel == KERNEL_PickRows || kernel == KERNEL_AppendRows ? 2 : 8);
}

#define DEFINE_ROW_KERNEL(name)                                                                                        \
  __global__ void __launch_bounds__(BLOCK) name##Kernel(const name##Args k, int n)                                     \
  {                                                                                                                    \
    if (ThreadIndex() < n) name(&k, static_cast<int>(ThreadIndex()));                                                  \
  }                                                                                                                    \
  void Gpu##name(Executor *executor, int n, const void *arguments)                                                     \
  {                                                                                                                    \
    const CurrentGpu gpu(executor);                                                                                    \
    name##Kernel<<<Blocks(n, BlockFor(n)), BlockFor(n), 0, gpu->stream>>>(*static_cast<const name##Args *>(arguments), \
                                                                          n);                                          \
    LAUNCHED(gpu, #name);                                                                                              \
  }

#define DEFINE_SUMMING_KERNEL(name)                                                                                    \
  __global__ void __launch_bounds__(BLOCK) name##Kernel(const name##Args k, int n, double *partial)                    \
  {                                                                                                                    \
    double sum[SUMS] = {};                                                                                             \
    for (int64_t i = ThreadIndex(); i < n; i += static_cast<int64_t>(gridDim.x) * blockDim.x)                          \
      name(&k, static_cast<int>(i), sum);                                                                              \
    AddOverBlock<SUMS>(sum, partial + static_cast<size_t>(blockIdx.x) * SUMS);                                         \
  }                                                                                                                    \
  void Gpu##name(Executor *executor, int n, const void *arguments)                                                     \
  {                                                                                                                    \
    const CurrentGpu gpu(executor);                                                                                    \
    const int blocks = std::min(Blocks(n, BlockFor(n)), MAX_SUMMING_BLOCKS / 4);                                       \
    name##Kernel<<<blocks, BlockFor(n), 0, gpu->stream>>>(*static_cast<const name##Args *>(arguments), n,              \
                                                          gpu->partial_sums);                                          \
    if (LAUNCHED(gpu, #name)) FinishSums(gpu, blocks);                                                                 \
  }

#define DEFINE_GROUP_KERNEL(name)                                                                                      \
  __global__ void __launch_bounds__(BLOCK) name##Kernel(const name##Args k, int n, int lanes)                          \
  {                                                                                                                    \
    const int64_t i = ThreadIndex() >> (__ffs(lanes) - 1);                                                             \
    if (i < n) name(&k, static_cast<int>(i), MyGroup(lanes));                                                          \
  }                                                                                                                    \
  void Gpu##name(Executor *executor, int n, const void *arguments)                                                     \
  {                                                                                                                    \
    const CurrentGpu gpu(executor);                                                                                    \
    const int lanes = LanesOfKernel(KERNEL_##name, *static_cast<const Csr *>(arguments), n);                           \
    name##Kernel<<<Blocks(int64_t(n) * lanes, BLOCK), BLOCK, 0, gpu->stream>>>(                                        \
        *static_cast<const name##Args *>(arguments), n, lanes);                                                        \
    LAUNCHED(gpu, #name);                                                                                              \
  }

#define DEFINE_SUMMING_GROUP_KERNEL(name)                                                                              \
  __global__ void __launch_bounds__(BLOCK) name##Kernel(const name##Args k, int n, int lanes, double *partial)         \
  {                                                                                                                    \
    double sum[SUMS] = {};                                                                                             \
    for (int64_t i = ThreadIndex() >> (__ffs(lanes) - 1); i < n; i += gridDim.x * BLOCK >> (__ffs(lanes) - 1)) {       \
      name(&k, static_cast<int>(i), MyGroup(lanes), sum);                                                              \
    }                                                                                                                  \
    AddOverBlock<SUMS>(sum, partial + static_cast<size_t>(blockIdx.x) * SUMS);                                         \
  }                                                                                                                    \
  void Gpu##name(Executor *executor, int n, const void *arguments)                                                     \
  {                                                                                                                    \
    const CurrentGpu gpu(executor);                                                                                    \
    const int lanes = LanesOfKernel(KERNEL_##name, *static_cast<const Csr *>(arguments), n);                           \
    const int blocks = std::min(Blocks(int64_t(n) * lanes, BLOCK), MAX_SUMMING_BLOCKS / 2);                            \
    name##Kernel<<<blocks, BLOCK, 0, gpu->stream>>>(*static_cast<const name##Args *>(arguments), n, lanes,             \
                                                    gpu->partial_sums);                                                \
    if (LAUNCHED(gpu, #name)) FinishSums(gpu, blocks);                                                                 \
  }

#define DEFINE_COLUMN_KERNEL(name)                                                                                     \
  __global__ void __launch_bounds__(BLOCK) name##Kernel(const __grid_constant__ name##Args k, int n, double *partial)  \
  {                                                                                                                    \
    double sum[SUMS] = {};                                                                                             \
    for (int64_t i = ThreadIndex() / BATCH; i < n; i += gridDim.x * BLOCK / BATCH)                                     \
      name(&k, static_cast<int>(i), Lane() % BATCH, sum);                                                              \
    AddColumnsOverBlock(sum, partial);                                                                                 \
  }                                                                                                                    \
  void Gpu##name(Executor *executor, int n, const void *arguments)                                                     \
  {                                                                                                                    \
    const CurrentGpu gpu(executor);                                                                                    \
    const int blocks = std::min(Blocks(int64_t(n) * BATCH, BLOCK), MAX_SUMMING_BLOCKS / BATCH);                        \
    name##Kernel<<<blocks, BLOCK, 0, gpu->stream>>>(*static_cast<const name##Args *>(arguments), n,                    \
                                                    gpu->partial_sums);                                                \
    AddPartialSums<<<BATCH, 4 * BLOCK, 0, gpu->stream>>>(gpu->partial_sums, blocks, gpu->sums);                        \
    LAUNCHED(gpu, #name);                                                                                              \
  }

COLUMN_KERNELS(DEFINE_COLUMN_KERNEL)
ROW_KERNELS(DEFINE_ROW_KERNEL)
DEFINE_ROW_KERNEL(ScaleSlices)
DEFINE_GROUP_KERNEL(MoveEntries)
SUMMING_KERNELS(DEFINE_SUMMING_KERNEL)
GROUP_KERNELS(DEFINE_GROUP_KERNEL)
SUMMING_GROUP_KERNELS(DEFINE_SUMMING_GROUP_KERNEL)

} // namespace

// Only the CPU needs a loop of its own for this one.
DEFINE_SUMMING_KERNEL(SumWords)

void FinishSums(Gpu *gpu, int blocks)
{
  AddPartialSums<<<1, 4 * BLOCK, 0, gpu->stream>>>(gpu->partial_sums, blocks, gpu->sums);
  LAUNCHED(gpu, "AddPartialSums");
}

void FillRowKernels(Gpu *gpu)
{
#define TABLE_ENTRY(name) gpu->kernel[KERNEL_##name] = Gpu##name;
  SHARED_KERNELS(TABLE_ENTRY)
}
