// The product of sparse matrices. A group of lanes builds one row of c in a hash table. It takes the entries of a's row
// one after another, and spreads the matching row of b over its lanes. Those columns are distinct, so values need no
// atomics, and they are added in the CPU's order. A row that outgrows its table is put on a list, and done again with a
// larger one; the largest tables are in global memory.
#include "device.cuh"
#include <algorithm>
#include <vector>

namespace
{

constexpr int EMPTY = -1, SHARED_BYTES = 48 << 10;

// One launch's rows and tables.
struct Pass {
  int count, stride;
  const int *rows; // or NULL for every `stride`th row
  int *overflow;   // a count, followed by the rows that did not fit; or NULL to leave their lengths at the table's size
  int bits;        // a table has 1 << bits slots
  char *tables;    // or NULL for shared memory
};

__host__ __device__ constexpr int SlotBytes(bool fill) { return fill ? sizeof(int) + sizeof(double) : sizeof(int); }

// A table takes another `lanes` columns while it holds no more than this.
__host__ __device__ inline int Capacity(int bits, int lanes)
{
  const int slots = 1 << bits;
  return slots - (lanes < slots / 4 ? slots / 4 : lanes + 1);
}

struct Table {
  int *key;
  double *value;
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

template <bool FILL> __device__ void LoadTerm(const ProductRowsArgs &k, Term &t)
{
  if (t.at >= t.end) return;
  t.column = __ldg((t.below ? k.below.column : k.b.column) + t.at);
  if (FILL) t.value = __ldg((t.below ? k.below.value : k.b.value) + t.at);
}

// Builds one row for each group of the warp. All groups step together, since lanes that diverge run one after another.
// Returns the row's length, which is past the capacity if the row did not fit.
template <int LANES, bool FILL> __device__ int BuildRow(const ProductRowsArgs &k, int row, const Table &table)
{
  const int lane = Lane() % LANES, capacity = Capacity(table.bits, LANES);
  const unsigned group = (ALL_LANES >> (WARP - LANES)) << (Lane() - lane), earlier = group & ((1U << Lane()) - 1);
  int e = row < 0 ? 0 : k.a.start[row], end = row < 0 ? 0 : k.a.start[row + 1], length = 0;
  int *out = FILL && row >= 0 ? k.c.column + k.c.start[row] : nullptr;
  if (end - e > k.longest) end = e;

  for (; __any_sync(ALL_LANES, e < end && length <= capacity); e += LANES) {
    // Each lane looks up the row of b for one entry of a. A negative count marks a row of `below`.
    int first = 0, count = 0;
    double factor = 0;
    if (lane < end - e && (!k.use || k.use[e + lane] & 1)) {
      const int j = __ldg(k.a.column + e + lane);
      const int *start = j < k.b.rows ? k.b.start + j : k.below.start + (j - k.b.rows);
      first = __ldg(start);
      count = j < k.b.rows ? __ldg(start + 1) - first : first - __ldg(start + 1);
      if (FILL) factor = __ldg(k.a.value + e + lane);
    }
    unsigned waiting = __ballot_sync(ALL_LANES, count != 0) & group;
    const auto take = [&](Term &t, double &scale) {
      const int source = waiting ? __ffs(static_cast<int>(waiting)) - 1 : Lane();
      const int their_first = __shfl_sync(ALL_LANES, first, source),
                their_count = __shfl_sync(ALL_LANES, count, source);
      if (FILL) scale = __shfl_sync(ALL_LANES, factor, source);
      t.at = their_first + lane, t.end = waiting ? their_first + abs(their_count) : 0, t.below = their_count < 0;
      waiting &= waiting - 1;
      LoadTerm<FILL>(k, t);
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
        t.at = active && t.end - t.at > LANES ? t.at + LANES : t.end;
        LoadTerm<FILL>(k, t);
        bool found = true;
        int slot = active ? table.Find(column, found) : 0;
        const unsigned missing = __ballot_sync(ALL_LANES, !found);
        if (missing) {
          __syncwarp();
          if (!found) slot = table.Insert(column, slot);
          // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a group with no row has no active lane
          if (FILL && !found) out[length + __popc(missing & earlier)] = column;
          length += __popc(missing & group);
        }
        if (FILL && active) table.value[slot] = (found ? table.value[slot] : 0) + term;
        __syncwarp();
      } while (__any_sync(ALL_LANES, t.at < t.end));
    }
  }
  return length;
}

template <int LANES, bool FILL, bool SHARED>
__global__ void __launch_bounds__(BLOCK) ProductKernel(const ProductRowsArgs k, const Pass pass)
{
  extern __shared__ double shared[];
  const int lane = Lane() % LANES, slots = 1 << pass.bits, capacity = Capacity(pass.bits, LANES);
  const int64_t groups = int64_t(gridDim.x) * blockDim.x / LANES, me = ThreadIndex() / LANES;
  char *memory = SHARED ? reinterpret_cast<char *>(shared) + size_t(threadIdx.x / LANES) * slots * SlotBytes(FILL)
                        : pass.tables + me * slots * SlotBytes(FILL);
  const Table table{reinterpret_cast<int *>(memory), reinterpret_cast<double *>(memory + slots * sizeof(int)),
                    pass.bits};

  for (int64_t item = me; __any_sync(ALL_LANES, item < pass.count); item += groups) {
    const int row = item >= pass.count ? -1 : pass.rows ? pass.rows[item] : static_cast<int>(item) * pass.stride;
    const int first = FILL && row >= 0 ? k.c.start[row] : 0, known = FILL && row >= 0 ? k.c.start[row + 1] - first : 0;
    for (int slot = lane; slot < slots; slot += LANES) table.key[slot] = EMPTY;
    __syncwarp();
    const int length = BuildRow<LANES, FILL>(k, known > capacity ? -1 : row, table);
    const bool fits = max(length, known) <= capacity;
    if (row >= 0 && lane == 0 && !fits && pass.overflow) pass.overflow[1 + atomicAdd(pass.overflow, 1)] = row;
    if (!FILL && row >= 0 && lane == 0) k.c.start[pass.overflow ? row : item] = length;
    for (int e = lane; FILL && e < length; e += LANES) {
      bool found = false;
      k.c.value[first + e] = table.value[table.Find(k.c.column[first + e], found)];
    }
    __syncwarp();
  }
}

template <int LANES, bool FILL> void LaunchShared(Gpu *gpu, const ProductRowsArgs &k, const Pass &pass)
{
  const int per_warp = (WARP / LANES * SlotBytes(FILL)) << pass.bits;
  const int warps = std::clamp(SHARED_BYTES / 2 / per_warp, 1, pass.count < 4096 ? 1 : 4);
  ProductKernel<LANES, FILL, true>
      <<<Blocks(pass.count, warps * WARP / LANES), warps * WARP, size_t(warps) * per_warp, gpu->stream>>>(k, pass);
}

template <bool FILL> void Launch(Gpu *gpu, const ProductRowsArgs &k, Pass pass, int lanes)
{
  const size_t table_bytes = size_t(SlotBytes(FILL)) << pass.bits;
  if (table_bytes > SHARED_BYTES) {
    const size_t budget = size_t(64) << 20, warps = std::clamp(budget / table_bytes, size_t(1), size_t(pass.count));
    const Temporary<char> tables(gpu, warps * table_bytes);
    pass.tables = tables.get();
    if (!gpu->failure) ProductKernel<WARP, FILL, false><<<warps, WARP, 0, gpu->stream>>>(k, pass);
  } else if (lanes == 4) {
    LaunchShared<4, FILL>(gpu, k, pass);
  } else if (lanes == 8) {
    LaunchShared<8, FILL>(gpu, k, pass);
  } else if (lanes == 16) {
    LaunchShared<16, FILL>(gpu, k, pass);
  } else {
    LaunchShared<WARP, FILL>(gpu, k, pass);
  }
  LAUNCHED(gpu, "Product");
}

// Enough lanes for a typical row of b, and so many that the tables leave room for a full multiprocessor of warps.
int LanesFor(const ProductRowsArgs &k, int bits, bool fill)
{
  const double typical = double(k.b.entries) / std::max(k.b.rows, 1);
  int lanes = 4;
  while (lanes < WARP && (lanes < 0.8 * typical || (size_t(SlotBytes(fill)) << bits) > size_t(lanes) * 200)) lanes *= 2;
  return lanes;
}

// A length that nine rows in ten stay within, judged by a sample of the rows.
int UsualLength(Gpu *gpu, ProductRowsArgs k, int n)
{
  const int count = std::min(n, 509);
  const Temporary<int> lengths(gpu, count);
  std::vector<int> sample(count);
  k.c.start = lengths.get();
  if (!gpu->failure) Launch<false>(gpu, k, Pass{count, (n / count - 1) | 1, nullptr, nullptr, 11, nullptr}, WARP);
  GpuDownload(gpu, sample.data(), lengths.get(), count * sizeof(int));
  std::sort(sample.begin(), sample.end());
  return sample[count * 9 / 10];
}

template <bool FILL> void Product(Gpu *gpu, int n, const ProductRowsArgs &k)
{
  const int usual = FILL ? static_cast<int>(std::min(1.4 * k.c.entries / n, 1e8)) : UsualLength(gpu, k, n);
  const Temporary<int> even(gpu, n + size_t(1)), odd(gpu, n + size_t(1));
  Pass pass{n, 1, nullptr, even.get(), 4, nullptr};
  // Counting needs a third of the bytes, so it can afford emptier tables and shorter searches.
  while (Capacity(pass.bits, LanesFor(k, pass.bits, FILL)) < std::max(FILL ? usual : usual + usual / 2, 1)) pass.bits++;
  while (pass.count > 0 && !gpu->failure) {
    if (pass.bits > 30) return ExecutorFail(gpu, FAILURE_MEMORY, "a sparse product", "a row has too many entries");
    gpu->memory->zero(gpu, pass.overflow, sizeof(int));
    Launch<FILL>(gpu, k, pass, LanesFor(k, pass.bits, FILL));
    GpuDownload(gpu, &pass.count, pass.overflow, sizeof(int));
    pass.rows = pass.overflow + 1;
    pass.overflow = pass.overflow == even.get() ? odd.get() : even.get();
    pass.bits += pass.count > 4096 ? 1 : 2;
  }
}

} // namespace

void GpuProductLength(Executor *executor, int n, const void *arguments)
{
  Product<false>(Enter(executor), n, *static_cast<const ProductRowsArgs *>(arguments));
}

void GpuProductRows(Executor *executor, int n, const void *arguments)
{
  Product<true>(Enter(executor), n, *static_cast<const ProductRowsArgs *>(arguments));
}
