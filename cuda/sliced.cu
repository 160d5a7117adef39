// The GPU's kernels for sliced matrices. The rows of a slice are the lanes of a warp.
#include "device.cuh"
#include <algorithm>

static_assert(SLICE == WARP);

namespace
{

__device__ int WarpMin(int value)
{
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int shift = WARP / 2; shift > 0; shift /= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, shift));
  return value;
#endif
}

// Where a lane's row stands in its entries.
template <bool GHOSTS> struct Cursor {
  int row, next, end;
  __device__ Cursor(const Csr &a, int slice) : row(slice * SLICE + Lane()), next(0), end(0)
  {
    if (row < a.rows) end = a.start[row + 1], next = Skip(a, a.start[row]);
  }
  __device__ int Skip(const Csr &a, int e) const { return GHOSTS ? SkipGhosts(&a, e, end) : e; }
  __device__ int Distance(const Csr &a) const { return next < end ? __ldg(a.column + next) - row : INT_MAX; }
};

template <bool GHOSTS> __global__ void __launch_bounds__(BLOCK) ShapeKernel(const SliceShapeArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  Cursor<GHOSTS> c(k.a, slice);
  const int longest = -WarpMin(-OwnedLength(&k.a, c.next, c.end)), first = slice * SLICE;
  int band = INT_MAX;
  for (int steps = 0; steps <= BandLimit(longest); steps++) {
    const int mine = c.Distance(k.a), distance = WarpMin(mine);
    if (distance == INT_MAX) band = steps;
    if (distance == INT_MAX || first + distance < 0 || int64_t(first) + distance + SLICE > k.a.owned) break;
    c.next = c.Skip(k.a, c.next + (mine == distance));
  }
  if (Lane() == 0) k.m.index_start[slice] = longest, k.m.step_start[slice] = band;
}

template <bool GHOSTS> __global__ void __launch_bounds__(BLOCK) FillKernel(const SliceFillArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  Cursor<GHOSTS> c(k.a, slice);
  const int64_t first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step;
  const bool banded = IsBanded(&k.m, slice);
  const double left = c.row < k.a.rows ? LeftScale(&k.scales, c.row) : 0;
  int *index = k.m.index + int64_t(SLICE) * k.m.index_start[slice];
  for (int64_t step = 0; step < steps; step++) {
    const int mine = c.Distance(k.a), distance = banded ? WarpMin(mine) : mine;
    const bool present = mine == distance && mine != INT_MAX;
    const int column = present ? c.row + mine : 0;
    const double value = present ? left * __ldg(k.a.value + c.next) * RightScale(&k.scales, column) : 0;
    c.next = c.Skip(k.a, c.next + present);
    if (!banded) index[SLICE * step + Lane()] = column;
    else if (Lane() == 0) index[step] = distance;
    Store(k.m.value, SLICE * (first_step + step) + Lane(), k.m.precision, value);
  }
}

// Adds the first min(steps, COUNT) steps to a lane's sum. Their loads are issued together, since short rows would
// otherwise leave too few bytes in flight. The matrix is read once, so it streams past the caches and leaves them to x.
template <int COUNT, bool BANDED, typename Value, typename Real>
__device__ __forceinline__ Real AddBatch(const Value *value, const int *index, const Real *x, int steps, Real sum)
{
  if constexpr (COUNT > 1)
    if (steps < COUNT) return AddBatch<COUNT - 1, BANDED>(value, index, x, steps, sum);
  Value v[COUNT];
  int j[COUNT];
#pragma unroll
  for (int b = 0; b < COUNT; b++)
    j[b] = BANDED ? __ldg(index + b) : __ldcs(index + ptrdiff_t(SLICE) * b),
    v[b] = __ldcs(value + ptrdiff_t(SLICE) * b);
#pragma unroll
  for (int b = 0; b < COUNT; b++) sum = fma(Real(v[b]), __ldg(x + j[b]), sum);
  return sum;
}

template <bool BANDED, typename Value, typename Real>
__device__ __forceinline__ Real SumSteps(const Value *value, const int *index, const Real *x, int steps)
{
  constexpr int BATCH = 8, STRIDE = SLICE * BATCH;
  Real sum = 0;
#pragma unroll 1
  for (; steps > 0; steps -= BATCH, value += STRIDE, index += BANDED ? BATCH : STRIDE)
    sum = AddBatch<BATCH, BANDED>(value, index, x, steps, sum);
  return sum;
}

// A block takes a run of slices. With TOGETHER, all its warps share the steps of each: small levels have few rows, but
// long ones.
template <typename Value, typename Real, bool TOGETHER, bool DOT>
__global__ void __launch_bounds__(TOGETHER ? 2 * BLOCK : 4 * BLOCK, TOGETHER ? 2 : 1)
    ProductKernel(const SlicedProductArgs k, int run, double *partial)
{
  const Sliced &m = k.m;
  const Real *x = static_cast<const Real *>(k.x);
  const int warp = static_cast<int>(threadIdx.x / WARP), warps = static_cast<int>(blockDim.x / WARP);
  const int first = static_cast<int>(blockIdx.x) * run, end = min(first + run, m.slices);
  double dot = 0;
#pragma unroll 1
  for (int slice = first + (TOGETHER ? 0 : warp); slice < end; slice += TOGETHER ? 1 : warps) {
    const int row = slice * SLICE + Lane(), first_step = __ldg(m.step_start + slice),
              first_index = __ldg(m.index_start + slice);
    int steps = __ldg(m.step_start + slice + 1) - first_step, skipped = 0;
    const bool banded = __ldg(m.index_start + slice + 1) - first_index < steps,
               writes = (!TOGETHER || warp == 0) && row < m.rows;
    if constexpr (TOGETHER) {
      const int each = (steps + warps - 1) / warps;
      skipped = warp * each, steps = min(each, steps - skipped);
    }
    const Real u = writes && k.u ? static_cast<const Real *>(k.u)[row] : 0;
    const Real v = writes && k.v ? static_cast<const Real *>(k.v)[row] : 0;
    const Real w = writes && k.w ? static_cast<const Real *>(k.w)[row] : 0;
    const Value *value = static_cast<const Value *>(m.value) + int64_t(SLICE) * (first_step + skipped) + Lane();
    const int *index = m.index + int64_t(SLICE) * first_index;
    Real sum = banded ? SumSteps<true>(value, index + skipped, x + row, steps)
                      : SumSteps<false>(value, index + int64_t(SLICE) * skipped + Lane(), x, steps);
    if constexpr (TOGETHER) {
      __shared__ Real of_warp[2 * BLOCK / WARP][WARP];
      of_warp[warp][Lane()] = sum;
      __syncthreads();
      for (int other = 1; warp == 0 && other < warps; other++) sum += of_warp[other][Lane()];
      __syncthreads();
    }
    if (!writes) continue;
    const Real y = Real(k.alpha) * sum + Real(k.a) * u + Real(k.b) * v + Real(k.c) * w;
    static_cast<Real *>(k.y)[row] = y;
    if constexpr (DOT) dot += double(__ldg(x + row)) * y;
  }
  if constexpr (DOT) AddOverBlock<1>(&dot, partial + size_t(blockIdx.x) * SUMS);
}

template <typename Value, typename Real, bool DOT> void Launch(Gpu *gpu, const SlicedProductArgs &k)
{
  constexpr int ENOUGH_WARPS = 1 << 14, LEAST_STEPS = 6, GATHERING_STEPS = 8;
  int warps = 1;
  while (warps < 2 * BLOCK / WARP && k.m.slices < ENOUGH_WARPS / warps &&
         k.m.steps / k.m.slices >= 2 * warps * LEAST_STEPS)
    warps *= 2;
  // Indexed rows may read x all over their neighbourhood. A multiprocessor's cache holds that only if it works on one
  // run of rows at a time.
  const bool gathers = warps == 1 && k.m.indices / k.m.slices >= GATHERING_STEPS;
  const int threads = warps > 1 ? warps * WARP : gathers ? 4 * BLOCK : BLOCK, at_once = warps > 1 ? 1 : threads / WARP;
  const int most_blocks = gathers ? 4 * gpu->sms : DOT ? MOST_SUMMING_BLOCKS : k.m.slices;
  const int run = Blocks(Blocks(k.m.slices, most_blocks), at_once) * at_once, blocks = Blocks(k.m.slices, run);
  const auto kernel = warps > 1 ? ProductKernel<Value, Real, true, DOT> : ProductKernel<Value, Real, false, DOT>;
  kernel<<<blocks, threads, 0, gpu->stream>>>(k, run, gpu->partial_sums);
  if (LAUNCHED(gpu, "SlicedProduct") && k.dot) FinishSums(gpu, blocks);
}

template <typename Value, typename Real> void LaunchProduct(Gpu *gpu, const SlicedProductArgs &k)
{
  if (k.dot) Launch<Value, Real, true>(gpu, k);
  else Launch<Value, Real, false>(gpu, k);
}

} // namespace

void GpuSliceShape(Executor *executor, int n, const void *arguments)
{
  Gpu *gpu = Enter(executor);
  const SliceShapeArgs &k = *static_cast<const SliceShapeArgs *>(arguments);
  const auto kernel = k.a.columns > k.a.owned ? ShapeKernel<true> : ShapeKernel<false>;
  kernel<<<Blocks(n, BLOCK / WARP), BLOCK, 0, gpu->stream>>>(k);
  LAUNCHED(gpu, "SliceShape");
}

void GpuSliceFill(Executor *executor, int n, const void *arguments)
{
  Gpu *gpu = Enter(executor);
  const SliceFillArgs &k = *static_cast<const SliceFillArgs *>(arguments);
  const auto kernel = k.a.columns > k.a.owned ? FillKernel<true> : FillKernel<false>;
  kernel<<<Blocks(n, BLOCK / WARP), BLOCK, 0, gpu->stream>>>(k);
  LAUNCHED(gpu, "SliceFill");
}

void GpuSlicedProduct(Executor *executor, int /* n */, const void *arguments)
{
  const SlicedProductArgs &k = *static_cast<const SlicedProductArgs *>(arguments);
  if (k.precision == SINGLE) LaunchProduct<float, float>(Enter(executor), k);
  else if (k.m.precision == SINGLE) LaunchProduct<float, double>(Enter(executor), k);
  else LaunchProduct<double, double>(Enter(executor), k);
}
