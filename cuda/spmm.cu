// The product of a SELL-32 matrix with a batch. A thread has 16 bytes of a row of the batch, so that the threads of one
// row of the matrix gather a whole row of x in one request.
#include "sell.cuh"
#include <algorithm>

namespace
{

constexpr int GROUP = 3, MAX_THREADS = 512;

constexpr int RESIDENT_BLOCKS = std::min(3, RESIDENT_THREADS / MAX_THREADS);

template <typename Real> struct alignas(16) Piece {
  static constexpr int WIDTH = 16 / sizeof(Real), IN_ROW = BATCH / WIDTH;
  Real of[WIDTH];

  __device__ void Add(Real factor, const Piece &x)
  {
    for (int c = 0; c < WIDTH; c++) of[c] = fma(factor, x.of[c], of[c]);
  }
};

template <typename Real> __device__ Piece<Real> Gather(const Piece<Real> *x)
{
  const int4 bits = __ldg(reinterpret_cast<const int4 *>(x));
  Piece<Real> piece;
  memcpy(&piece, &bits, sizeof piece);
  return piece;
}

// The steps from `first` to `end`. The loads of a group are issued together.
template <typename Value, typename Real, typename Column>
__device__ Piece<Real> SumSteps(const Value *value, Column column, const Piece<Real> *x, int64_t first, int64_t end)
{
  Piece<Real> sum{};
  for (; first < end; first += GROUP) {
    Real factor[GROUP];
    Piece<Real> gathered[GROUP];
#pragma unroll
    for (int g = 0; g < GROUP; g++) {
      const int64_t step = min(first + g, end - 1);
      factor[g] = Widen<Real>(__ldcs(value + SLICE * step));
      gathered[g] = Gather(x + int64_t(column(step)) * Piece<Real>::IN_ROW);
    }
#pragma unroll
    for (int g = 0; g < GROUP; g++)
      if (first + g < end) sum.Add(factor[g], gathered[g]);
  }
  return sum;
}

// A slice's threads ask for all its lines at once, so that only the first group waits for the memory.
__device__ void PrefetchSteps(const void *slice, int step_bytes, int first, int end, int thread, int threads)
{
  constexpr int64_t LINE = 128;
  for (int64_t at = int64_t(first) * step_bytes + LINE * thread; at < int64_t(end) * step_bytes; at += LINE * threads)
    asm volatile("prefetch.global.L1 [%0];" ::"l"(static_cast<const char *>(slice) + at));
}

// Where slices are few, the rows of a block share the steps of one.
template <typename Value, typename Real>
__global__ void __launch_bounds__(MAX_THREADS, RESIDENT_BLOCKS) BatchKernel(const SellSpMMArgs k)
{
  using P = Piece<Real>;
  extern __shared__ int4 shared[];
  const int64_t item = ThreadIndex();
  const int row = static_cast<int>(item / P::IN_ROW);
  const bool is_row = row < k.m.rows;
  P sum{};
  if (is_row) {
    const SellRow r = SellRowAt(&k.m, row);
    const int each = (r.steps + static_cast<int>(blockDim.y) - 1) / static_cast<int>(blockDim.y);
    const int first = static_cast<int>(threadIdx.y) * each, end = min(first + each, r.steps);
    const Value *value = static_cast<const Value *>(k.m.value) + PlaceOfStep(&r, 0);
    const P *x = static_cast<const P *>(k.x) + int64_t(r.origin) * P::IN_ROW + item % P::IN_ROW;
    const int *index = r.index;
    const uint16_t *offset = reinterpret_cast<const uint16_t *>(index) + r.lane;
    const int lane = r.lane, threads = SLICE * P::IN_ROW, thread = static_cast<int>(item % threads);
    PrefetchSteps(value - lane, SLICE * sizeof(Value), first, end, thread, threads);
    if (!r.is_dia) PrefetchSteps(index, SLICE * (r.is_16bit ? 2 : 4), first, end, thread, threads);
    if (r.is_dia)
      sum = SumSteps(
          value, [=](int64_t step) { return __ldg(index + step); }, x, first, end);
    else if (r.is_16bit)
      sum = SumSteps(
          value, [=](int64_t step) { return __ldcs(offset + SLICE * step); }, x, first, end);
    else
      sum = SumSteps(
          value, [=](int64_t step) { return __ldcs(index + SLICE * step + lane); }, x, first, end);
  }
  if (blockDim.y > 1) {
    P *share = reinterpret_cast<P *>(shared) + threadIdx.x;
    share[size_t(threadIdx.y) * blockDim.x] = sum;
    __syncthreads();
    for (size_t other = 1; !threadIdx.y && other < blockDim.y; other++) sum.Add(1, share[other * blockDim.x]);
  }
  if (!is_row || threadIdx.y) return;
  P y{};
  y.Add(Real(k.alpha) * Real(sizeof(Value) == sizeof(Half) ? HALF_UNIT : 1), sum);
  if (k.m.remainder) y.Add(Real(k.alpha) * k.m.remainder[row], Gather(static_cast<const P *>(k.x) + item));
  if (k.u) y.Add(Real(k.a), static_cast<const P *>(k.u)[item]);
  if (k.v) y.Add(Real(k.b), static_cast<const P *>(k.v)[item]);
  if (k.w) y.Add(Real(k.c), static_cast<const P *>(k.w)[item]);
  static_cast<P *>(k.y)[item] = y;
}

template <typename Value, typename Real> void Launch(Gpu *gpu, const SellSpMMArgs &k)
{
  const int64_t items = int64_t(k.m.rows) * Piece<Real>::IN_ROW, enough = int64_t(4096) * gpu->sms;
  int shares = 1;
  while (shares < MAX_THREADS / WARP && items * shares < enough && k.m.steps / k.m.slices >= 4 * GROUP * shares)
    shares *= 2;
  const int across = std::max(BLOCK / shares, WARP);
  const size_t shared = shares > 1 ? sizeof(int4) * across * shares : 0;
  const dim3 block(across, shares);
  BatchKernel<Value, Real><<<Blocks(items, across), block, shared, gpu->stream>>>(k);
  LAUNCHED(gpu, "SellSpMM");
}

} // namespace

void GpuSellSpMM(Executor *executor, int /* n */, const void *arguments)
{
  const SellSpMMArgs &k = *static_cast<const SellSpMMArgs *>(arguments);
  const CurrentGpu gpu(executor);
  WithTypes(k, [&](auto value, auto real) { Launch<decltype(value), decltype(real)>(gpu, k); });
}
