// The SpMV for SELL-32 matrices. The rows of a slice are the lanes of a warp.
#include "sell.cuh"
#include <algorithm>

namespace
{

constexpr int GROUP = 8, GROUP_ENTRIES = SLICE * GROUP;

// Where a slice, or a warp's share of its steps, lies.
struct Header {
  int first_step, first_index, steps, base;
  bool is_dia;
};

template <bool HAS_16BIT> __device__ Header ReadHeader(const Sell &m, int slice)
{
  const int first_step = __ldg(m.step_start + slice), first_index = __ldg(m.index_start + slice);
  const int steps = __ldg(m.step_start + slice + 1) - first_step;
  const int indices = __ldg(m.index_start + slice + 1) - first_index, base = HAS_16BIT ? __ldg(m.base + slice) : -1;
  return Header{first_step, first_index, steps, base, base < 0 && indices < steps};
}

// Adds the first min(steps, COUNT) steps to a lane's sum. Their loads are issued together, since short rows would
// otherwise leave too few bytes in flight. The matrix is read once, so it streams past the caches and leaves them to x.
template <int COUNT, typename Value, typename Real, typename Column>
__device__ __forceinline__ Real AddGroup(const Value *value, Column column, const Real *x, int steps, Real sum)
{
  if constexpr (COUNT > 1)
    if (steps < COUNT) return AddGroup<COUNT - 1>(value, column, x, steps, sum);
  Value v[COUNT];
  int j[COUNT];
#pragma unroll
  for (int b = 0; b < COUNT; b++) {
    v[b] = __ldcs(value + ptrdiff_t(SLICE) * b);
    j[b] = column(b);
  }
#pragma unroll
  for (int b = 0; b < COUNT; b++) sum = fma(Widen<Real>(v[b]), __ldg(x + j[b]), sum);
  return sum;
}

template <typename Value, typename Index, typename Real>
__device__ __forceinline__ Real SumIndexed(const Value *value, const Index *index, const Real *x, int steps)
{
  Real sum = 0;
#pragma unroll 1
  for (; steps > 0; steps -= GROUP, value += GROUP_ENTRIES, index += GROUP_ENTRIES)
    sum = AddGroup<GROUP>(
        value, [=](int b) { return __ldcs(index + ptrdiff_t(SLICE) * b); }, x, steps, sum);
  return sum;
}

// Sums an indexed or 16-bit slice, from one of its steps on.
template <typename Value, typename Real>
__device__ __forceinline__ Real SumGathered(const Value *value, const int *index, int base, int64_t step, const Real *x,
                                            int steps)
{
  if (base < 0) return SumIndexed(value, index + SLICE * step + Lane(), x, steps);
  return SumIndexed(value, reinterpret_cast<const uint16_t *>(index) + SLICE * step + Lane(), x + base, steps);
}

// Sums a DIA slice. The lanes hold the distances of WARP diagonals at a time, and are given the first ones.
template <typename Value, typename Real>
__device__ __forceinline__ Real SumDia(const Value *value, const int *index, int distance, const Real *x, int steps)
{
  Real sum = 0;
#pragma unroll 1
  for (int step = 0; step < steps; step += GROUP, value += GROUP_ENTRIES) {
    if (step && step % WARP == 0) distance = __ldg(index + min(step + Lane(), steps - 1));
    sum = AddGroup<GROUP>(
        value, [=](int b) { return __shfl_sync(ALL_LANES, distance, step + b); }, x, steps - step, sum);
  }
  return sum;
}

// The terms a u + b v + c w. They are loaded before the row's product, which hides their latency.
template <typename Value, typename Real> struct Terms {
  Real u, v, w, own = 0;
  __device__ Terms(const SellSpMVArgs &k, int row, bool wanted)
      : u(wanted && k.u ? static_cast<const Real *>(k.u)[row] : 0),
        v(wanted && k.v ? static_cast<const Real *>(k.v)[row] : 0),
        w(wanted && k.w ? static_cast<const Real *>(k.w)[row] : 0)
  {
    if (sizeof(Value) == sizeof(Half) && wanted && k.m.remainder)
      own = __ldcs(k.m.remainder + row) * __ldg(static_cast<const Real *>(k.x) + row);
  }

  // Returns the row's share of x.y.
  template <bool DOT> __device__ double Store(const SellSpMVArgs &k, int row, Real sum) const
  {
    if constexpr (sizeof(Value) == sizeof(Half)) sum = sum * Real(HALF_UNIT) + own;
    const Real y = Real(k.alpha) * sum + Real(k.a) * u + Real(k.b) * v + Real(k.c) * w;
    static_cast<Real *>(k.y)[row] = y;
    if (k.twin && Differ(y, __ldcs(static_cast<const Real *>(k.twin) + row))) *k.fault_flag = 1;
    return DOT ? double(__ldg(static_cast<const Real *>(k.x) + row)) * y : 0;
  }
};

// Sums a DIA slice of a group or two, where shuffles would cost more than they save. A group holds a 9-point stencil.
template <typename Value, typename Real>
__device__ __forceinline__ Real SumShortDia(const Value *value, const int *index, const Real *x, int steps)
{
  constexpr int STEPS = 9, ENTRIES = SLICE * STEPS;
  Real sum = 0;
#pragma unroll 1
  for (; steps > 0; steps -= STEPS, value += ENTRIES, index += STEPS)
    sum = AddGroup<STEPS>(
        value, [=](int b) { return __ldg(index + b); }, x, steps, sum);
  return sum;
}

// How far the warps that will run a few microseconds later are ahead.
struct Lead {
  int slices, indices;
};

__device__ void PrefetchLine(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// A warp reads its header, then its distances, then x, each waiting for the one before. The first two are small, so
// earlier warps bring them into the cache. Doing so for the values only slows the stream.
template <bool HAS_16BIT>
__device__ __forceinline__ void PrefetchForLaterWarps(const Sell &m, const Header &h, int slice, Lead lead)
{
  constexpr int LINE = 16;
  const int64_t index = int64_t(SLICE) * h.first_index + int64_t(SLICE) * lead.indices + int64_t(LINE) * Lane();
  if (h.is_dia && LINE * Lane() < h.steps && index < int64_t(SLICE) * m.indices) PrefetchLine(m.index + index);
  if (slice % LINE == 0 && Lane() < 2 + HAS_16BIT && slice + 2 * lead.slices < m.slices)
    PrefetchLine((HAS_16BIT && Lane() == 2 ? m.base
                  : Lane()                 ? m.step_start
                                           : m.index_start) +
                 (slice + 2 * lead.slices));
}

// Short rows need more warps to keep the memory busy, and long ones more registers.
template <typename Real, bool SHORT>
constexpr int RESIDENT_BLOCKS = std::min((sizeof(Real) == sizeof(float) ? 6 : 4) + (SHORT ? 2 : 0),
                                         RESIDENT_THREADS / BLOCK);

// A warp takes a slice, and a block a run of slices. HAS_16BIT is for a matrix that may have 16-bit slices.
template <typename Value, typename Real, bool DOT, bool SHORT, bool HAS_16BIT>
__global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS<Real, SHORT>)
    ManySlicesKernel(const SellSpMVArgs k, int run, Lead lead, double *partial)
{
  const Sell &m = k.m;
  const Real *x = static_cast<const Real *>(k.x);
  const int end = min(static_cast<int>(blockIdx.x + 1) * run, m.slices);
  double dot = 0;
#pragma unroll 1
  for (int slice = static_cast<int>(blockIdx.x * run + threadIdx.x / WARP); slice < end; slice += BLOCK / WARP) {
    const Header h = ReadHeader<HAS_16BIT>(m, slice);
    const int row = slice * SLICE + Lane();
    const Terms<Value, Real> terms(k, row, row < m.rows);
    const Value *value = static_cast<const Value *>(m.value) + int64_t(SLICE) * h.first_step + Lane();
    const int *index = m.index + int64_t(SLICE) * h.first_index;
    PrefetchForLaterWarps<HAS_16BIT>(m, h, slice, lead);
    const Real sum = !h.is_dia ? SumGathered(value, index, h.base, 0, x, h.steps)
                     : SHORT   ? SumShortDia(value, index, x + BlockRow(&m, row), h.steps)
                               : SumDia(value, index, __ldg(index + Lane()), x + BlockRow(&m, row), h.steps);
    if (row < m.rows) dot += terms.template Store<DOT>(k, row, sum);
  }
  if constexpr (DOT) AddOverBlock<1>(&dot, partial + size_t(blockIdx.x) * SUMS);
}

// All of a block's warps share the steps of one slice: small levels have few rows, but long ones.
template <typename Value, typename Real, bool DOT>
__global__ void __launch_bounds__(2 * BLOCK, 2) FewSlicesKernel(const SellSpMVArgs k, double *partial)
{
  __shared__ Real of_warp[2 * BLOCK / WARP][WARP];
  const Real *x = static_cast<const Real *>(k.x);
  const int warp = static_cast<int>(threadIdx.x / WARP), warps = static_cast<int>(blockDim.x / WARP);
  const int slice = static_cast<int>(blockIdx.x), row = slice * SLICE + Lane();
  const Header h = k.m.base ? ReadHeader<true>(k.m, slice) : ReadHeader<false>(k.m, slice);
  const int each = (h.steps + warps - 1) / warps, skipped = warp * each, steps = min(each, h.steps - skipped);
  const bool writes = warp == 0 && row < k.m.rows;
  const Terms<Value, Real> terms(k, row, writes);
  const Value *value = static_cast<const Value *>(k.m.value) + int64_t(SLICE) * (h.first_step + skipped) + Lane();
  const int *index = k.m.index + int64_t(SLICE) * h.first_index + (h.is_dia ? skipped : 0);
  Real sum = h.is_dia ? SumDia(value, index, Lane() < steps ? __ldg(index + Lane()) : 0, x + BlockRow(&k.m, row), steps)
                      : SumGathered(value, index, h.base, skipped, x, steps);
  of_warp[warp][Lane()] = sum;
  __syncthreads();
  for (int other = 1; warp == 0 && other < warps; other++) sum += of_warp[other][Lane()];
  const double dot = writes ? terms.template Store<DOT>(k, row, sum) : 0;
  if constexpr (DOT) AddOverBlock<1>(&dot, partial + size_t(blockIdx.x) * SUMS);
}

// Returns the number of blocks. Where short slices are plenty, a warp is faster with two of them than with one.
template <typename Value, typename Real, bool DOT, bool SHORT> int LaunchMany(Gpu *gpu, const SellSpMVArgs &k)
{
  constexpr int WARPS = BLOCK / WARP, LEAD_BYTES = 6 << 20, PLENTY = 1 << 16;
  const int each = SHORT && k.m.slices >= PLENTY ? 2 : 1;
  const int run = WARPS * (DOT ? Blocks(k.m.slices, WARPS * MAX_SUMMING_BLOCKS) : each);
  const int blocks = Blocks(k.m.slices, run);
  const double bytes = SLICE * (double(sizeof(int)) * k.m.indices + double(sizeof(Value)) * k.m.steps);
  const double share = LEAD_BYTES / std::max(bytes, double(LEAD_BYTES));
  const Lead lead = {static_cast<int>(share * k.m.slices), static_cast<int>(share * k.m.indices)};
  const auto kernel = k.m.base ? ManySlicesKernel<Value, Real, DOT, SHORT, sizeof(Value) <= sizeof(float)>
                               : ManySlicesKernel<Value, Real, DOT, SHORT, false>;
  kernel<<<blocks, BLOCK, 0, gpu->stream>>>(k, run, lead, gpu->partial_sums);
  return blocks;
}

template <typename Value, typename Real, bool DOT> void Launch(Gpu *gpu, const SellSpMVArgs &k)
{
  const int ENOUGH_WARPS = MAX_SUMMING_BLOCKS, MIN_STEPS = 6;
  const int steps = std::max(k.m.steps / k.m.slices, 1);
  int warps = 1, blocks = k.m.slices;
  while (warps < 2 * BLOCK / WARP && k.m.slices < ENOUGH_WARPS / warps && steps >= 2 * warps * MIN_STEPS) warps *= 2;
  if (warps > 1) FewSlicesKernel<Value, Real, DOT><<<blocks, warps * WARP, 0, gpu->stream>>>(k, gpu->partial_sums);
  else if (steps <= 2 * GROUP) blocks = LaunchMany<Value, Real, DOT, true>(gpu, k);
  else blocks = LaunchMany<Value, Real, DOT, false>(gpu, k);
  if (LAUNCHED(gpu, "SellSpMV") && DOT) FinishSums(gpu, blocks);
}

template <typename Value, typename Real> void LaunchProduct(Gpu *gpu, const SellSpMVArgs &k)
{
  if (k.dot) Launch<Value, Real, true>(gpu, k);
  else Launch<Value, Real, false>(gpu, k);
}

} // namespace

void GpuSellSpMV(Executor *executor, int /* n */, const void *arguments)
{
  const SellSpMVArgs &k = *static_cast<const SellSpMVArgs *>(arguments);
  const CurrentGpu gpu(executor);
  WithTypes(k, [&](auto value, auto real) { LaunchProduct<decltype(value), decltype(real)>(gpu, k); });
}
