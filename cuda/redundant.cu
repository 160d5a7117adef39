// The launches for redundant execution; see backend/kernels/redundant.h.
#include "device.cuh"
#include <algorithm>

namespace
{

// The other copy's partial sums lie behind the first's.
constexpr int MAX_BLOCKS = MAX_SUMMING_BLOCKS / 4, OTHER_COPY = MAX_BLOCKS * SUMS;

// A pair is two groups side by side in a warp. The first gets the second's results, and the second stores nothing.
__device__ void ExchangeInPair(int lanes, Work *work, Work *copy)
{
  const Group both = MyGroup(2 * lanes);
  for (int slot = 0; slot < WRITES; slot++) {
    copy->write[slot].value = __shfl_xor_sync(both.mask, work->write[slot].value, lanes);
    if (both.lane >= lanes) work->write[slot].array = nullptr;
  }
}

// Afterwards the second group adds nothing to either tree, so both trees add the same numbers in the same order.
__device__ void ExchangeSumsInPair(int lanes, double sums[2][SUMS])
{
  for (int s = 0; s < SUMS; s++) {
    sums[1][s] = __shfl_xor_sync(ALL_LANES, sums[0][s], lanes);
    if (Lane() & lanes) sums[0][s] = sums[1][s] = 0;
  }
}

// With TWO_COPIES the mode is interleaved or paired. With no `partial` there are no sums.
template <typename Item, bool TWO_COPIES>
__global__ void __launch_bounds__(BLOCK)
    ItemsKernel(const typename Item::Args k, int n, int group_lanes, const Guard guard, double *partial)
{
  const int lanes = Item::HAS_GROUPS ? group_lanes : 1;
  const bool paired = TWO_COPIES && guard.mode == RUN_PAIRED;
  const RedundancyMode mode = TWO_COPIES ? RUN_INTERLEAVED : guard.mode;
  const bool may_inject = mode != RUN_FIRST && !(paired && (Lane() & lanes));
  const int shift = __ffs(lanes) - 1 + paired;
  double sums[2][SUMS] = {};
  for (int64_t item = ThreadIndex() >> shift; item < n; item += int64_t(gridDim.x) * BLOCK >> shift) {
    const int i = static_cast<int>(item);
    Work work = WorkOn(MyGroup(lanes), sums[0], true), copy = WorkOn(MyGroup(lanes), sums[1], true);
    Item::Compute(&k, i, &work);
    if (TWO_COPIES && !paired) Item::Compute(&k, i + guard.zero, &copy);
    if (may_inject) InjectFault(&guard.fault, i, &work);
    if (paired) ExchangeInPair(lanes, &work, &copy);
    if (Settle(&guard, mode, i, n, &work, &copy)) *guard.fault_flag = 1;
  }
  if (!Item::MAY_SUM || !partial) return;
  if (paired) ExchangeSumsInPair(lanes, sums);
  partial += size_t(blockIdx.x) * SUMS;
  AddOverBlock<SUMS>(sums[0], mode == RUN_FIRST ? partial + OTHER_COPY : partial);
  if (!TWO_COPIES) return;
  __syncthreads();
  AddOverBlock<SUMS>(sums[1], partial + OTHER_COPY);
}

__global__ void CompareSums(const double *partial, int blocks, double *out, int *fault_flag)
{
  __shared__ double total[2][SUMS];
  AddPartials(partial, blocks, total[0]);
  __syncthreads();
  AddPartials(partial + OTHER_COPY, blocks, total[1]);
  if (threadIdx.x >= SUMS) return;
  out[threadIdx.x] = total[0][threadIdx.x];
  if (Differ(total[0][threadIdx.x], total[1][threadIdx.x])) *fault_flag = 1;
}

template <typename Args> int Lanes(const Args &k, int n) { return LanesFor(reinterpret_cast<const Csr &>(k), n); }

// The entries of a SELL row lie far apart, so lanes share a row only where the rows are too few.
int Lanes(const SellSpMVArgs &k, int n)
{
  int lanes = 1;
  while (4 * lanes < k.m.steps / k.m.slices && n < 512 * BLOCK / lanes) lanes *= 2;
  return lanes;
}

template <typename Item, KernelId ID> void Launch(Executor *executor, int n, const void *arguments, const Guard *guard)
{
  const CurrentGpu gpu(executor);
  const auto &k = *static_cast<const typename Item::Args *>(arguments);
  const bool gives_sums = GivesSums(ID, arguments);
  int lanes = 1;
  if constexpr (Item::HAS_GROUPS) lanes = std::min(Lanes(k, n), WARP / 2);
  const int needed = Blocks(int64_t(n) * lanes * (guard->mode == RUN_PAIRED ? 2 : 1), BLOCK);
  const int blocks = gives_sums ? std::min(needed, MAX_BLOCKS) : needed;
  const auto kernel = guard->mode >= RUN_INTERLEAVED ? ItemsKernel<Item, true> : ItemsKernel<Item, false>;
  kernel<<<blocks, BLOCK, 0, gpu->stream>>>(k, n, lanes, *guard, gives_sums ? gpu->partial_sums : nullptr);
  if (!LAUNCHED(gpu, "a guarded kernel") || !gives_sums || guard->mode == RUN_FIRST) return;
  if (guard->mode == RUN_ONCE) return FinishSums(gpu, blocks);
  CompareSums<<<1, 4 * BLOCK, 0, gpu->stream>>>(gpu->partial_sums, blocks, gpu->sums, guard->fault_flag);
  LAUNCHED(gpu, "CompareSums");
}

#define DEFINE_ITEM(name, has_groups, may_sum)                                                                         \
  struct name##Items {                                                                                                 \
    using Args = name##Args;                                                                                           \
    static constexpr bool HAS_GROUPS = (has_groups), MAY_SUM = (may_sum);                                              \
    __device__ static void Compute(const Args *k, int i, Work *work) { name##Item(k, i, work); }                       \
  };
#define DEFINE_ROW_ITEM(name) DEFINE_ITEM(name, false, false)
#define DEFINE_SUMMING_ITEM(name) DEFINE_ITEM(name, false, true)
#define DEFINE_GROUP_ITEM(name) DEFINE_ITEM(name, true, false)
#define DEFINE_SUMMING_GROUP_ITEM(name) DEFINE_ITEM(name, true, true)

GUARDED_ROW_KERNELS(DEFINE_ROW_ITEM)
GUARDED_SUMMING_KERNELS(DEFINE_SUMMING_ITEM)
GUARDED_GROUP_KERNELS(DEFINE_GROUP_ITEM)
GUARDED_SUMMING_GROUP_KERNELS(DEFINE_SUMMING_GROUP_ITEM)
DEFINE_SUMMING_GROUP_ITEM(SellSpMV)

} // namespace

void FillGuardedKernels(Gpu *gpu)
{
#define TABLE_ENTRY(name) gpu->guarded[KERNEL_##name] = Launch<name##Items, KERNEL_##name>;
  GUARDED_KERNELS(TABLE_ENTRY)
}
