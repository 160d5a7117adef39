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
struct Cursor {
  int row, next, end;
  __device__ Cursor(const Csr &a, int slice) : row(slice * SLICE + Lane()), next(0), end(0)
  {
    if (row < a.rows) end = a.start[row + 1], next = SkipGhosts(&a, a.start[row], end);
  }
  __device__ void Step(const Csr &a) { next = SkipGhosts(&a, next + 1, end); }
  __device__ int Distance(const Csr &a) const { return next < end ? __ldg(a.column + next) - row : INT_MAX; }
};

__global__ void __launch_bounds__(BLOCK) ShapeKernel(const SliceShapeArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  Cursor c(k.a, slice);
  const int longest = -WarpMin(-OwnedLength(&k.a, c.next, c.end)), first = slice * SLICE;
  int band = INT_MAX;
  for (int steps = 0; steps <= BandLimit(longest); steps++) {
    const int mine = c.Distance(k.a), distance = WarpMin(mine);
    if (distance == INT_MAX) band = steps;
    if (distance == INT_MAX || first + distance < 0 || int64_t(first) + distance + SLICE > k.a.owned) break;
    if (mine == distance) c.Step(k.a);
  }
  if (Lane() == 0) k.m.index_start[slice] = longest, k.m.step_start[slice] = band;
}

__global__ void __launch_bounds__(BLOCK) FillKernel(const SliceFillArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  Cursor c(k.a, slice);
  const int64_t first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step;
  const bool banded = IsBanded(&k.m, slice);
  const double left = c.row < k.a.rows ? LeftScale(&k.scales, c.row) : 0;
  int *index = k.m.index + int64_t(SLICE) * k.m.index_start[slice];
  for (int64_t step = 0; step < steps; step++) {
    const int mine = c.Distance(k.a), distance = banded ? WarpMin(mine) : mine;
    const bool present = mine == distance && mine != INT_MAX;
    const int column = present ? c.row + mine : 0;
    const double value = present ? left * __ldg(k.a.value + c.next) * RightScale(&k.scales, column) : 0;
    if (present) c.Step(k.a);
    if (!banded) index[SLICE * step + Lane()] = column;
    else if (Lane() == 0) index[step] = distance;
    Store(k.m.value, SLICE * (first_step + step) + Lane(), k.m.precision, value);
  }
}

// A lane's sum over every `stride`th step. BATCH steps' loads are issued together, since short rows would otherwise
// leave too few bytes in flight. The matrix is read once, so it streams past the caches and leaves them to x.
template <typename Value, typename Real, bool BANDED>
__device__ Real SumSteps(const Value *value, const int *index, const Real *x, int first, int steps, int stride)
{
  constexpr int BATCH = 8;
  Real sum = 0;
  for (int step = first; step < steps; step += BATCH * stride) {
    Value v[BATCH];
    Real operand[BATCH];
    int j[BATCH];
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      const int64_t s = step + b * stride;
      v[b] = s < steps ? __ldcs(value + SLICE * s) : 0;
      j[b] = s >= steps ? 0 : BANDED ? __ldg(index + s) : __ldcs(index + SLICE * s);
    }
#pragma unroll
    for (int b = 0; b < BATCH; b++) operand[b] = step + b * stride < steps ? __ldg(x + j[b]) : 0;
#pragma unroll
    for (int b = 0; b < BATCH; b++) sum = fma(Real(v[b]), operand[b], sum);
  }
  return sum;
}

// With TOGETHER, all the warps of a block share the steps of one slice: small levels have few rows, but long ones.
template <typename Value, typename Real, bool TOGETHER>
__global__ void __launch_bounds__(TOGETHER ? 2 * BLOCK : BLOCK)
    ProductKernel(const SlicedProductArgs k, double *partial)
{
  const Sliced &m = k.m;
  const Real *x = static_cast<const Real *>(k.x);
  const int warp = static_cast<int>(threadIdx.x / WARP), warps = static_cast<int>(blockDim.x / WARP);
  const int per_block = TOGETHER ? 1 : warps, share = TOGETHER ? warp : 0, stride = TOGETHER ? warps : 1;
  double dot = 0;
  for (int slice = static_cast<int>(blockIdx.x) * per_block + warp - share; slice < m.slices;
       slice += static_cast<int>(gridDim.x) * per_block) {
    const int row = slice * SLICE + Lane(), first_step = __ldg(m.step_start + slice),
              first_index = __ldg(m.index_start + slice);
    const int steps = __ldg(m.step_start + slice + 1) - first_step,
              indices = __ldg(m.index_start + slice + 1) - first_index;
    const bool writes = share == 0 && row < m.rows;
    const Real u = writes && k.u ? static_cast<const Real *>(k.u)[row] : 0;
    const Real v = writes && k.v ? static_cast<const Real *>(k.v)[row] : 0;
    const Real w = writes && k.w ? static_cast<const Real *>(k.w)[row] : 0;
    const Value *value = static_cast<const Value *>(m.value) + int64_t(SLICE) * first_step + Lane();
    const int *index = m.index + int64_t(SLICE) * first_index;
    Real sum = indices < steps ? SumSteps<Value, Real, true>(value, index, x + row, share, steps, stride)
                               : SumSteps<Value, Real, false>(value, index + Lane(), x, share, steps, stride);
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
    if (k.dot) dot += double(__ldg(x + row)) * y;
  }
  if (k.dot) AddOverBlock<1>(&dot, partial + size_t(blockIdx.x) * SUMS);
}

template <typename Value, typename Real> void LaunchProduct(Gpu *gpu, const SlicedProductArgs &k)
{
  constexpr int ENOUGH_WARPS = 1 << 14, LEAST_STEPS = 6;
  int warps = 1;
  while (warps < 2 * BLOCK / WARP && k.m.slices < ENOUGH_WARPS / warps &&
         k.m.steps / k.m.slices >= 2 * warps * LEAST_STEPS)
    warps *= 2;
  const int needed = warps > 1 ? k.m.slices : Blocks(k.m.slices, BLOCK / WARP);
  const int blocks = k.dot ? std::min(needed, MOST_SUMMING_BLOCKS) : needed;
  if (warps > 1) ProductKernel<Value, Real, true><<<blocks, warps * WARP, 0, gpu->stream>>>(k, gpu->partial_sums);
  else ProductKernel<Value, Real, false><<<blocks, BLOCK, 0, gpu->stream>>>(k, gpu->partial_sums);
  if (LAUNCHED(gpu, "SlicedProduct") && k.dot) FinishSums(gpu, blocks);
}

} // namespace

void GpuSliceShape(Executor *executor, int n, const void *arguments)
{
  Gpu *gpu = Enter(executor);
  ShapeKernel<<<Blocks(n, BLOCK / WARP), BLOCK, 0, gpu->stream>>>(*static_cast<const SliceShapeArgs *>(arguments));
  LAUNCHED(gpu, "SliceShape");
}

void GpuSliceFill(Executor *executor, int n, const void *arguments)
{
  Gpu *gpu = Enter(executor);
  FillKernel<<<Blocks(n, BLOCK / WARP), BLOCK, 0, gpu->stream>>>(*static_cast<const SliceFillArgs *>(arguments));
  LAUNCHED(gpu, "SliceFill");
}

void GpuSlicedProduct(Executor *executor, int /* n */, const void *arguments)
{
  const SlicedProductArgs &k = *static_cast<const SlicedProductArgs *>(arguments);
  if (k.precision == SINGLE) LaunchProduct<float, float>(Enter(executor), k);
  else if (k.m.precision == SINGLE) LaunchProduct<float, double>(Enter(executor), k);
  else LaunchProduct<double, double>(Enter(executor), k);
}
