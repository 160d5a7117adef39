// The product of sparse matrices. A group of lanes builds one row of c in a hash table. It takes the entries of a's row
// one after another, and spreads the matching row of b over its lanes. Those columns are distinct, so values need no
// atomics, and they are added in the CPU's order. A row that outgrows its table is put on a list, and done again with a
// larger one; the largest tables are in global memory.
#include "device.cuh"
#include <algorithm>
#include <type_traits>
#include <vector>

namespace
{

constexpr int EMPTY = -1, SHARED_BYTES = 48 << 10;

enum class Mode { COUNT, FILL, CHOOSE };

// One launch's rows and tables.
struct Pass {
  int count, stride;
  const int *rows; // or NULL for every `stride`th row
  int *overflow;   // a count, followed by the rows that did not fit; or NULL to leave their lengths at the table's size
  int bits;        // a table has 1 << bits slots
  char *tables;    // or NULL for shared memory
};

// A slot has a column, and unless it only counts, a value and a place in the list of slots.
template <bool SHARED> using Place = std::conditional_t<SHARED, uint16_t, int>;

template <bool SHARED> __host__ __device__ constexpr int SlotBytes(Mode mode)
{
  return mode == Mode::COUNT ? sizeof(int) : sizeof(int) + sizeof(double) + sizeof(Place<SHARED>);
}

// A table takes another `lanes` columns while it holds no more than this.
__host__ __device__ inline int Capacity(int bits, int lanes)
{
  const int slots = 1 << bits;
  return slots - (lanes < slots / 4 ? slots / 4 : lanes + 1);
}

template <bool SHARED> struct Table {
  int *key;
  double *value;
  Place<SHARED> *list; // the slots, in the order in which their columns turned up
  int bits;

  // The slot that holds the column, or the empty one where the search ended.
  __device__ int Find(int column, bool &found) const
  {
    int slot = static_cast<int>(static_cast<unsigned>(column) * 0x9E3779B1U >> (32 - bits)), there = key[slot];
    while (there != column && there != EMPTY) there = key[slot = Next(slot)];
    found = there == column;
    return slot;
  }
  __device__ int Insert(int column, int slot) const
  {
    while (atomicCAS(key + slot, EMPTY, column) != EMPTY) slot = Next(slot);
    return slot;
  }
  __device__ int Next(int slot) const { return (slot + 1) & ((1 << bits) - 1); }
};

// A lane's entry in a row of b, and the row's end.
struct Term {
  int at, end, column;
  bool below;
  double value;
};

template <bool FILL> __device__ void LoadTerm(const Factors &f, Term &t)
{
  if (t.at >= t.end) return;
  t.column = __ldg((t.below ? f.below.column : f.b.column) + t.at);
  if (FILL) t.value = __ldg((t.below ? f.below.value : f.b.value) + t.at);
}

// Builds one row for each group of the warp. All groups step together, since lanes that diverge run one after another.
// Returns the row's length, which is past the capacity if the row did not fit. Counting takes one column of each run.
template <int LANES, bool FILL, bool SHARED>
__device__ int BuildRow(const ProductRowsArgs &k, int row, const Table<SHARED> &table)
{
  const Factors &f = k.f;
  const int run = FILL ? 1 : k.run;
  const int lane = Lane() % LANES, capacity = Capacity(table.bits, LANES);
  const unsigned group = (ALL_LANES >> (WARP - LANES)) << (Lane() - lane), earlier = group & ((1U << Lane()) - 1);
  int e = row < 0 ? 0 : f.a.start[row], end = row < 0 ? 0 : f.a.start[row + 1], length = 0;

  if (end - e > k.longest) end = e;

  for (; __any_sync(ALL_LANES, e < end && length <= capacity); e += LANES) {
    // Each lane looks up the row of b for one entry of a. A negative count marks a row of `below`.
    int first = 0, count = 0;
    double factor = 0;
    if (lane < end - e && (!k.use || k.use[e + lane] & 1)) {
      const int j = __ldg(f.a.column + e + lane);
      const int *start = j < f.b.rows ? f.b.start + j : f.below.start + (j - f.b.rows);
      first = __ldg(start);
      count = j < f.b.rows ? __ldg(start + 1) - first : first - __ldg(start + 1);
      if (FILL) factor = __ldg(f.a.value + e + lane);
    }
    unsigned waiting = __ballot_sync(ALL_LANES, count != 0) & group;
    const auto take = [&](Term &t, double &scale) {
      const int source = waiting ? __ffs(static_cast<int>(waiting)) - 1 : Lane();
      const int their_first = __shfl_sync(ALL_LANES, first, source),
                their_count = __shfl_sync(ALL_LANES, count, source);
      if (FILL) scale = __shfl_sync(ALL_LANES, factor, source);
      t.at = their_first + lane * run, t.end = waiting ? their_first + abs(their_count) : 0, t.below = their_count < 0;
      waiting &= waiting - 1;
      LoadTerm<FILL>(f, t);
    };

    // The next row of b is on its way while this one is added.
    Term next{};
    double next_scale = 0;
    take(next, next_scale);
    while (__any_sync(ALL_LANES, next.at < next.end)) {
      Term t = next;
      const double scale = next_scale;
      take(next, next_scale);
      do {
        const bool active = t.at < t.end && length <= capacity;
        const int column = t.column;
        const double term = FILL ? scale * t.value : 0;
        t.at = active && t.end - t.at > LANES * run ? t.at + LANES * run : t.end;
        LoadTerm<FILL>(f, t);
        bool found = true;
        int slot = active ? table.Find(column, found) : 0;
        const unsigned missing = __ballot_sync(ALL_LANES, !found);
        if (missing) {
          __syncwarp();
          if (!found) slot = table.Insert(column, slot);
          if (FILL && !found) table.list[length + __popc(missing & earlier)] = slot;
          length += __popc(missing & group);
        }
        if (FILL && active) table.value[slot] = (found ? table.value[slot] : 0) + term;
        __syncwarp();
      } while (__any_sync(ALL_LANES, t.at < t.end));
    }
  }
  return length;
}

template <bool SHARED> __device__ void WriteLargest(const Csr &c, int row, const Table<SHARED> &table, int length)
{
  double *value = c.value + int64_t(LARGEST + 1) * row, total = 0;
  Ranking ranking{};
  for (int e = 0; e < length; e++)
    RankingAdd(&ranking, e, table.value[table.list[e]]), total += table.value[table.list[e]];
  for (int s = 0; s < LARGEST; s++) {
    const int slot = s < length ? table.list[RankingPlace(&ranking, s)] : 0;
    c.column[int64_t(LARGEST) * row + s] = s < length ? table.key[slot] : -1;
    value[s] = s < length ? table.value[slot] : 0;
  }
  value[LARGEST] = total;
  c.start[row] = min(length, int(LARGEST));
}

template <int LANES, Mode MODE, bool SHARED>
__global__ void __launch_bounds__(BLOCK) ProductKernel(const ProductRowsArgs k, const Pass pass)
{
  extern __shared__ double shared[];
  const int lane = Lane() % LANES, slots = 1 << pass.bits, capacity = Capacity(pass.bits, LANES);
  const int64_t groups = int64_t(gridDim.x) * blockDim.x / LANES, me = ThreadIndex() / LANES;
  const size_t bytes = size_t(slots) * SlotBytes<SHARED>(MODE);
  char *memory = SHARED ? reinterpret_cast<char *>(shared) + threadIdx.x / LANES * bytes : pass.tables + me * bytes;
  const Table<SHARED> table{reinterpret_cast<int *>(memory), reinterpret_cast<double *>(memory + slots * sizeof(int)),
                            reinterpret_cast<Place<SHARED> *>(memory + slots * (sizeof(int) + sizeof(double))),
                            pass.bits};

  for (int64_t item = me; __any_sync(ALL_LANES, item < pass.count); item += groups) {
    const int row = item >= pass.count ? -1 : pass.rows ? pass.rows[item] : static_cast<int>(item) * pass.stride;
    const bool fills = MODE == Mode::FILL && row >= 0;
    const int first = fills ? k.c.start[row] : 0, known = fills ? k.c.start[row + 1] - first : 0;
    for (int slot = lane; slot < slots; slot += LANES) table.key[slot] = EMPTY;
    __syncwarp();
    const int length = BuildRow<LANES, MODE != Mode::COUNT>(k, known > capacity ? -1 : row, table);
    const bool fits = max(length, known) <= capacity, leads = row >= 0 && lane == 0;
    if (leads && !fits && pass.overflow) pass.overflow[1 + atomicAdd(pass.overflow, 1)] = row;
    if (MODE == Mode::COUNT && leads) k.c.start[pass.overflow ? row : item] = pass.overflow ? length * k.run : length;
    if (MODE == Mode::CHOOSE && leads && fits) WriteLargest(k.c, row, table, length);
    for (int e = lane; fills && e < length; e += LANES) {
      const int slot = table.list[e];
      k.c.column[first + e] = table.key[slot], k.c.value[first + e] = table.value[slot];
    }
    __syncwarp();
  }
}

template <int LANES, Mode MODE> void LaunchShared(Gpu *gpu, const ProductRowsArgs &k, const Pass &pass)
{
  const int per_warp = (WARP / LANES * SlotBytes<true>(MODE)) << pass.bits;
  const int warps = std::clamp(SHARED_BYTES / 2 / per_warp, 1, pass.count < 4096 ? 1 : 4);
  ProductKernel<LANES, MODE, true>
      <<<Blocks(pass.count, warps * WARP / LANES), warps * WARP, size_t(warps) * per_warp, gpu->stream>>>(k, pass);
}

template <Mode MODE> void Launch(Gpu *gpu, const ProductRowsArgs &k, Pass pass, int lanes)
{
  if (size_t(SlotBytes<true>(MODE)) << pass.bits > SHARED_BYTES) {
    const size_t table_bytes = size_t(SlotBytes<false>(MODE)) << pass.bits;
    const size_t budget = size_t(64) << 20, warps = std::clamp(budget / table_bytes, size_t(1), size_t(pass.count));
    const Temporary<char> tables(gpu, warps * table_bytes);
    pass.tables = tables.get();
    if (!gpu->failure) ProductKernel<WARP, MODE, false><<<warps, WARP, 0, gpu->stream>>>(k, pass);
  } else if (lanes == 4) {
    LaunchShared<4, MODE>(gpu, k, pass);
  } else if (lanes == 8) {
    LaunchShared<8, MODE>(gpu, k, pass);
  } else if (lanes == 16) {
    LaunchShared<16, MODE>(gpu, k, pass);
  } else {
    LaunchShared<WARP, MODE>(gpu, k, pass);
  }
  LAUNCHED(gpu, "Product");
}

// Enough lanes for a typical row of b, and so many that the tables leave room for a full multiprocessor of warps.
int LanesFor(const ProductRowsArgs &k, int bits, Mode mode)
{
  const double typical = double(k.f.b.entries) / std::max(k.f.b.rows, 1) / (mode == Mode::COUNT ? k.run : 1);
  const size_t bytes = size_t(SlotBytes<true>(mode)) << bits;
  int lanes = 4;
  while (lanes < WARP && (lanes < 0.8 * typical || bytes > size_t(lanes) * 230)) lanes *= 2;
  return lanes;
}

// A length, in runs, that nine rows in ten stay within, judged by a sample of the rows.
int UsualLength(Gpu *gpu, ProductRowsArgs k, int n)
{
  const int count = std::min(n, 509);
  const Temporary<int> lengths(gpu, count);
  std::vector<int> sample(count);
  k.c.start = lengths.get();
  if (!gpu->failure) Launch<Mode::COUNT>(gpu, k, Pass{count, (n / count - 1) | 1, nullptr, nullptr, 11, nullptr}, WARP);
  GpuDownload(gpu, sample.data(), lengths.get(), count * sizeof(int));
  std::sort(sample.begin(), sample.end());
  return sample[count * 9 / 10];
}

template <Mode MODE> void Product(Executor *executor, int n, const void *arguments)
{
  Gpu *gpu = Enter(executor);
  const ProductRowsArgs &k = *static_cast<const ProductRowsArgs *>(arguments);
  // Counting needs a third of the bytes, so it can afford emptier tables and shorter searches.
  const double usual = MODE == Mode::FILL ? std::min(1.4 * k.c.entries / n, 1e8)
                                          : (MODE == Mode::COUNT ? 1.5 : 1) * UsualLength(gpu, k, n);
  const Temporary<int> even(gpu, n + size_t(1)), odd(gpu, n + size_t(1));
  Pass pass{n, 1, nullptr, even.get(), 4, nullptr};
  while (Capacity(pass.bits, LanesFor(k, pass.bits, MODE)) < std::max(usual, 1.0)) pass.bits++;
  while (pass.count > 0 && !gpu->failure) {
    if (pass.bits > 30) return ExecutorFail(gpu, FAILURE_MEMORY, "a sparse product", "a row has too many entries");
    gpu->memory->zero(gpu, pass.overflow, sizeof(int));
    Launch<MODE>(gpu, k, pass, LanesFor(k, pass.bits, MODE));
    GpuDownload(gpu, &pass.count, pass.overflow, sizeof(int));
    pass.rows = pass.overflow + 1;
    pass.overflow = pass.overflow == even.get() ? odd.get() : even.get();
    pass.bits += pass.count > 4096 ? 1 : 2;
  }
}

} // namespace

void GpuProductLength(Executor *executor, int n, const void *arguments)
{
  Product<Mode::COUNT>(executor, n, arguments);
}

void GpuProductRows(Executor *executor, int n, const void *arguments) { Product<Mode::FILL>(executor, n, arguments); }

void GpuProductLargest(Executor *executor, int n, const void *arguments)
{
  Product<Mode::CHOOSE>(executor, n, arguments);
}
