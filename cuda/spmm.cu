// The product of a SELL-32 matrix with a batch. Two threads share a row, and gather pieces of 16 bytes that lie side by
// side, so that each request fills a sector.
#include "sell.cuh"
#include <algorithm>

namespace
{

constexpr int GROUP = 4, ROW_THREADS = 2, MAX_THREADS = 512, USUAL_THREADS = 128;

template <typename Real>
constexpr int RESIDENT_BLOCKS = std::min(sizeof(Real) == sizeof(float) ? 3 : 2, RESIDENT_THREADS / MAX_THREADS);

// A thread's columns of one row of a batch. Batches are addressed in pieces.
template <typename Real> struct alignas(16) Columns {
  static constexpr int COUNT = BATCH / ROW_THREADS, PIECES = COUNT * sizeof(Real) / sizeof(int4);
  static constexpr int64_t ROW_PIECES = int64_t(ROW_THREADS) * PIECES;
  Real of[COUNT];

  template <bool IS_CONSTANT> __device__ static Columns Load(const void *batch, int64_t at)
  {
    const int4 *first = static_cast<const int4 *>(batch) + at;
    int4 piece[PIECES];
    for (ptrdiff_t p = 0; p < PIECES; p++)
      piece[p] = IS_CONSTANT ? __ldg(first + ROW_THREADS * p) : first[ROW_THREADS * p];
    Columns columns;
    memcpy(&columns, piece, sizeof piece);
    return columns;
  }

  __device__ void Store(void *batch, int64_t at) const
  {
    int4 piece[PIECES];
    memcpy(piece, this, sizeof piece);
    for (ptrdiff_t p = 0; p < PIECES; p++) static_cast<int4 *>(batch)[at + ROW_THREADS * p] = piece[p];
  }

  __device__ void Add(Real factor, const Columns &x)
  {
    for (int c = 0; c < COUNT; c++) of[c] = fma(factor, x.of[c], of[c]);
  }
};

// Adds the first min(steps, COUNT) steps. Their loads are issued together. A DIA slice has a STRIDE of 1.
template <int COUNT, ptrdiff_t STRIDE, typename Value, typename Index, typename Real>
__device__ __forceinline__ void AddGroup(const Value *value, const Index *index, const int4 *x, int steps,
                                         Columns<Real> &sum)
{
  using C = Columns<Real>;
  if constexpr (COUNT > 1)
    if (steps < COUNT) return AddGroup<COUNT - 1, STRIDE>(value, index, x, steps, sum);
  int column[COUNT];
  Value factor[COUNT];
  C gathered[COUNT];
  for (int g = 0; g < COUNT; g++) column[g] = STRIDE == 1 ? __ldg(index + g) : __ldcs(index + STRIDE * g);
  for (int g = 0; g < COUNT; g++) factor[g] = __ldcs(value + ptrdiff_t(SLICE) * g);
  for (int g = 0; g < COUNT; g++) gathered[g] = C::template Load<true>(x, column[g] * C::ROW_PIECES);
  for (int g = 0; g < COUNT; g++) sum.Add(Widen<Real>(factor[g]), gathered[g]);
}

// A slice's threads ask for all its lines at once, so that only the first group waits for the memory.
template <typename T> __device__ void PrefetchSteps(const T *of_lane, int steps)
{
  constexpr int THREADS = SLICE * ROW_THREADS, LINE = 128 / sizeof(T);
  const int thread = static_cast<int>(ThreadIndex() % THREADS);
  for (int64_t at = int64_t(LINE) * thread; at < int64_t(SLICE) * steps; at += int64_t(LINE) * THREADS)
    asm volatile("prefetch.global.L1 [%0];" ::"l"(of_lane - thread / ROW_THREADS + at));
}

template <ptrdiff_t STRIDE, typename Value, typename Index, typename Real>
__device__ __forceinline__ void AddSteps(const Value *value, const Index *index, const int4 *x, int steps,
                                         Columns<Real> &sum)
{
  if (steps > 2 * GROUP) PrefetchSteps(value, steps);
  if (steps > 2 * GROUP && STRIDE > 1) PrefetchSteps(index, steps);
#pragma unroll 1
  for (; steps > 0; steps -= GROUP, value += ptrdiff_t(SLICE) * GROUP, index += STRIDE * GROUP)
    AddGroup<GROUP, STRIDE>(value, index, x, steps, sum);
}

// The row's steps are shared out among the rows of the block. `piece` is the thread's first in a row of x.
template <typename Value, typename Real, bool SHARES>
__device__ Columns<Real> SumRow(const SellSpMMArgs &k, int row, int piece)
{
  const SellRow r = SellRowAt(&k.m, row);
  const int each = SHARES ? (r.steps + static_cast<int>(blockDim.y) - 1) / static_cast<int>(blockDim.y) : r.steps;
  const int first = SHARES ? static_cast<int>(threadIdx.y) * each : 0, steps = min(each, r.steps - first);
  const int64_t at = int64_t(SLICE) * first + r.lane;
  const Value *value = static_cast<const Value *>(k.m.value) + PlaceOfStep(&r, first);
  const int4 *x = static_cast<const int4 *>(k.x) + r.origin * Columns<Real>::ROW_PIECES + piece;
  Columns<Real> sum{};
  if (r.is_dia) AddSteps<1>(value, r.index + first, x, steps, sum);
  else if (r.is_16bit) AddSteps<SLICE>(value, reinterpret_cast<const uint16_t *>(r.index) + at, x, steps, sum);
  else AddSteps<SLICE>(value, r.index + at, x, steps, sum);
  return sum;
}

// SHARES is for a matrix of few slices, whose blocks have several rows of threads.
template <typename Value, typename Real, bool SHARES>
__global__ void __launch_bounds__(MAX_THREADS, RESIDENT_BLOCKS<Real>) BatchKernel(const SellSpMMArgs k)
{
  using C = Columns<Real>;
  const int row = static_cast<int>(ThreadIndex() / ROW_THREADS), piece = static_cast<int>(threadIdx.x % ROW_THREADS);
  const bool is_row = row < k.m.rows;
  C sum = is_row ? SumRow<Value, Real, SHARES>(k, row, piece) : C{};
  if constexpr (SHARES) {
    __shared__ C share[MAX_THREADS];
    share[threadIdx.y * blockDim.x + threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y) return;
    for (unsigned other = 1; other < blockDim.y; other++) sum.Add(1, share[other * blockDim.x + threadIdx.x]);
  }
  if (!is_row) return;
  const auto load = [&](const void *batch) {
    return batch ? C::template Load<false>(batch, row * C::ROW_PIECES + piece) : C{};
  };
  const C own = load(k.m.remainder ? k.x : nullptr), u = load(k.u), v = load(k.v), w = load(k.w);
  C y{};
  y.Add(Real(k.alpha) * Real(sizeof(Value) == sizeof(Half) ? HALF_UNIT : 1), sum);
  y.Add(Real(k.alpha) * (k.m.remainder ? k.m.remainder[row] : 0), own);
  y.Add(Real(k.a), u);
  y.Add(Real(k.b), v);
  y.Add(Real(k.c), w);
  y.Store(k.y, row * C::ROW_PIECES + piece);
}

template <typename Value, typename Real> void Launch(Gpu *gpu, const SellSpMMArgs &k)
{
  const int64_t items = int64_t(k.m.rows) * ROW_THREADS, enough = int64_t(4096) * gpu->sms;
  int shares = 1;
  while (shares < MAX_THREADS / WARP && items * shares < enough && k.m.steps / k.m.slices >= 3 * GROUP * shares)
    shares *= 2;
  const int across = std::max(USUAL_THREADS / shares, WARP);
  const auto kernel = shares > 1 ? BatchKernel<Value, Real, true> : BatchKernel<Value, Real, false>;
  kernel<<<Blocks(items, across), dim3(across, shares), 0, gpu->stream>>>(k);
  LAUNCHED(gpu, "SellSpMM");
}

} // namespace

void GpuSellSpMM(Executor *executor, int /* n */, const void *arguments)
{
  const SellSpMMArgs &k = *static_cast<const SellSpMMArgs *>(arguments);
  const CurrentGpu gpu(executor);
  WithTypes(k, [&](auto value, auto real) { Launch<decltype(value), decltype(real)>(gpu, k); });
}
