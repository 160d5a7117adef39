// The GPU's kernels that build SELL-32 matrices. The rows of a slice are the lanes of a warp.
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

// A lane's position in its CSR row.
template <bool GHOSTS> struct Cursor {
  int row, block_row, next, end;
  __device__ Cursor(const Csr &a, const Sell &m, int slice)
      : row(slice * SLICE + Lane()), block_row(BlockRow(&m, row)), next(0), end(0)
  {
    if (row < a.rows) {
      end = a.rowptr[row + 1];
      next = Skip(a, a.rowptr[row]);
    }
  }
  __device__ int Skip(const Csr &a, int e) const { return GHOSTS ? SkipGhosts(&a, e, end) : e; }
  __device__ int Distance(const Csr &a) const { return next < end ? __ldg(a.colidx + next) - block_row : INT_MAX; }
};

__device__ int FindBase(const Csr &a, int slice)
{
  const int first = slice * SLICE, end = a.rowptr[first + min(int(SLICE), a.rows - first)];
  int least = INT_MAX, most = -1;
  for (int64_t e = int64_t(a.rowptr[first]) + Lane(); e < end; e += WARP) {
    const int column = __ldg(a.colidx + e);
    if (column < a.owned) {
      least = min(least, column);
      most = max(most, column);
    }
  }
  return BaseFor(WarpMin(least), -WarpMin(-most));
}

// Most slices of a matrix with ghosts have none, and can be read more quickly.
__device__ bool HasGhosts(const Csr &a, int slice)
{
  constexpr int LOADS = 8;
  const int first = slice * SLICE, end = a.rowptr[first + min(int(SLICE), a.rows - first)];
  for (int64_t done = a.rowptr[first]; done < end; done += int64_t(LOADS) * WARP) {
    int most = -1;
    for (int64_t b = 0, e = done + Lane(); b < LOADS; b++, e += WARP)
      most = max(most, e < end ? __ldg(a.colidx + e) : -1);
    if (__any_sync(ALL_LANES, most >= a.owned)) return true;
  }
  return false;
}

template <bool GHOSTS> __device__ void Shape(const SliceShapeArgs &k, int slice)
{
  Cursor<GHOSTS> c(k.a, k.m, slice);
  const int max_length = -WarpMin(GHOSTS ? -OwnedLength(&k.a, c.next, c.end) : c.next - c.end);
  const DiaRange range = DiaRangeOf(&k.m, slice);
  int diagonals = INT_MAX;
  for (int steps = 0, last = INT_MIN; steps <= DiaLimit(max_length); steps++) {
    const int mine = c.Distance(k.a), distance = WarpMin(mine);
    if (distance == INT_MAX) diagonals = steps;
    if (distance == INT_MAX || distance <= last || !DiagonalFits(range, distance)) break;
    last = distance;
    c.next = c.Skip(k.a, c.next + (mine == distance));
  }
  if (Lane() == 0) {
    k.m.index_start[slice] = max_length;
    k.m.step_start[slice] = diagonals;
  }
  if (!k.m.base) return;
  const int base = FindBase(k.a, slice);
  if (Lane() == 0) k.m.base[slice] = base;
}

template <bool GHOSTS> __global__ void __launch_bounds__(BLOCK) ShapeKernel(const SliceShapeArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  if (GHOSTS && HasGhosts(k.a, slice)) Shape<true>(k, slice);
  else Shape<false>(k, slice);
}

__device__ void PutValue(const SliceFillArgs &k, int64_t step, bool present, double value)
{
  if (!k.present) return Store(k.m.value, SLICE * step + Lane(), k.m.precision, value);
  const unsigned lanes = __ballot_sync(ALL_LANES, present);
  if (Lane() == 0) k.present[step] = lanes;
}

constexpr int GROUP = 8;

// Where step s has each row's entry s, no load waits for another. A group then uses up the cache lines that it fetches.
// The grid's rows take the groups in turn.
__device__ void FillInOrder(const SliceFillArgs &k, const Cursor<false> &c, int slice, double left)
{
  const int first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step, length = c.end - c.next;
  const bool is_dia = IsDia(&k.m, slice);
  const int base = BaseOf(&k.m, slice);
  int *index = k.m.index + int64_t(SLICE) * k.m.index_start[slice];
  for (int64_t done = int64_t(GROUP) * blockIdx.y; done < steps; done += int64_t(GROUP) * gridDim.y) {
    int column[GROUP];
    double value[GROUP];
    for (int b = 0; b < GROUP; b++) column[b] = b < length - done ? __ldg(k.a.colidx + c.next + done + b) : -1;
    for (int b = 0; b < GROUP; b++)
      value[b] = !k.present && b < length - done
                     ? left * __ldg(k.a.values + c.next + done + b) * RightScale(&k.scales, column[b])
                     : 0;
    for (int b = 0; b < GROUP; b++) {
      const int64_t step = done + b;
      if (step >= steps) break;
      if (!is_dia) PutColumn(index, SLICE * step + Lane(), base, column[b]);
      else if (Lane() == 0) index[step] = column[b] - c.block_row;
      PutValue(k, first_step + step, step < length, value[b]);
    }
  }
}

// For long rows with ghosts, in an indexed slice: the whole warp takes one row at a time, and the grid's rows take
// turns.
__device__ void FillRowByRow(const SliceFillArgs &k, int slice)
{
  const int first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step,
            base = BaseOf(&k.m, slice);
  int *index = k.m.index + int64_t(SLICE) * k.m.index_start[slice];
  const Group g = MyGroup(WARP);
  for (int lane = static_cast<int>(blockIdx.y); lane < SLICE; lane += static_cast<int>(gridDim.y)) {
    const auto put = [&](int64_t step, int column, double value) {
      PutColumn(index, SLICE * step + lane, base, column);
      Store(k.m.value, SLICE * (first_step + step) + lane, k.m.precision, value);
    };
    const int row = min(slice * SLICE + lane, k.a.rows), end = k.a.rowptr[min(row + 1, k.a.rows)];
    const double left = row < k.a.rows ? LeftScale(&k.scales, row) : 0;
    int length = 0;
    FOR_STEPS (e, k.a.rowptr[row], end, g) {
      const int column = e < end ? __ldg(k.a.colidx + e) : INT_MAX, step = GroupPlace(g, column < k.a.owned, &length);
      if (column < k.a.owned) put(step, column, left * __ldg(k.a.values + e) * RightScale(&k.scales, column));
    }
    for (int64_t step = length + Lane(); step < steps; step += WARP) put(step, -1, 0);
  }
}

template <bool GHOSTS> __device__ void Fill(const SliceFillArgs &k, int slice)
{
  Cursor<GHOSTS> c(k.a, k.m, slice);
  const int64_t first_step = k.m.step_start[slice], steps = k.m.step_start[slice + 1] - first_step;
  const bool is_dia = IsDia(&k.m, slice);
  const double left = c.row < k.a.rows ? LeftScale(&k.scales, c.row) : 0;
  if constexpr (!GHOSTS)
    if (!is_dia || __all_sync(ALL_LANES, c.end - c.next == steps)) return FillInOrder(k, c, slice, left);
  if (GHOSTS && !is_dia && !k.present && steps > WARP) return FillRowByRow(k, slice);
  if (blockIdx.y) return;
  const int base = BaseOf(&k.m, slice);
  int *index = k.m.index + int64_t(SLICE) * k.m.index_start[slice];
  for (int64_t step = 0; step < steps; step++) {
    const int mine = c.Distance(k.a), distance = is_dia ? WarpMin(mine) : mine;
    const bool present = mine == distance && mine != INT_MAX;
    const int column = present ? c.block_row + mine : -1;
    const double value = present && !k.present ? left * __ldg(k.a.values + c.next) * RightScale(&k.scales, column) : 0;
    c.next = c.Skip(k.a, c.next + present);
    if (!is_dia) PutColumn(index, SLICE * step + Lane(), base, column);
    else if (Lane() == 0) index[step] = distance;
    PutValue(k, first_step + step, present, value);
  }
}

template <bool GHOSTS> __global__ void __launch_bounds__(BLOCK) FillKernel(const SliceFillArgs k)
{
  const int slice = static_cast<int>(ThreadIndex() / WARP);
  if (slice >= k.m.slices) return;
  if (GHOSTS && HasGhosts(k.a, slice)) Fill<true>(k, slice);
  else Fill<false>(k, slice);
}

} // namespace

void GpuSliceShape(Executor *executor, int n, const void *arguments)
{
  const CurrentGpu gpu(executor);
  const SliceShapeArgs &k = *static_cast<const SliceShapeArgs *>(arguments);
  const auto kernel = k.a.columns > k.a.owned ? ShapeKernel<true> : ShapeKernel<false>;
  kernel<<<Blocks(n, BLOCK / WARP), BLOCK, 0, gpu->stream>>>(k);
  LAUNCHED(gpu, "SliceShape");
}

void GpuSliceFill(Executor *executor, int n, const void *arguments)
{
  const CurrentGpu gpu(executor);
  const SliceFillArgs &k = *static_cast<const SliceFillArgs *>(arguments);
  const auto kernel = k.a.columns > k.a.owned ? FillKernel<true> : FillKernel<false>;
  // A few slices of long rows, as a coarse level's restriction has, would leave most of the GPU idle.
  const int shares =
      std::clamp(std::min(k.m.steps / n / GROUP, 64 * gpu->sms / n), 1, k.a.columns > k.a.owned ? int(SLICE) : 256);
  kernel<<<dim3(Blocks(n, BLOCK / WARP), shares), BLOCK, 0, gpu->stream>>>(k);
  LAUNCHED(gpu, "SliceFill");
}
