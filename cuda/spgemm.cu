// The SpGEMM. A group of lanes builds one row of c in a hash table. It takes the entries of a's row one after another,
// and spreads the matching row of b over its lanes. Those columns are distinct, so values need no atomics, and they are
// added in the CPU's order. A row that outgrows its table is put on a list, and done again with a larger one; the
// largest tables are in global memory. Rows of dense blocks go to spgemm_block.cu first.
#include "spgemm.cuh"
#include <algorithm>
#include <type_traits>
#include <vector>

namespace
{

constexpr int MIN_LANES = 4;

enum class Mode { COUNT, FILL, TRUNCATE };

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

template <int LANES, bool SHARED> struct Table : Columns<LANES> {
  double *value;
  Place<SHARED> *list; // the slots, in the order in which their columns turned up

  // Returns where the column's sum goes, and sets `sum` to what it is so far.
  template <bool FILL> __device__ int Open(int column, bool active, double &sum)
  {
    int place;
    const int slot = this->Add(column, active, place);
    if (FILL && place >= 0) list[place] = slot;
    sum = FILL && active && place < 0 ? value[slot] : 0;
    return slot;
  }

  // Of the lanes that meet in a column, the first adds the terms of all, in their order.
  __device__ void AddInOrder(int column, bool active, double term)
  {
    const unsigned peers = __match_any_sync(ALL_LANES, column) & this->MyLanes();
    const bool leads = active && !(peers & this->EarlierLanes());
    double sum;
    const int slot = Open<true>(column, leads, sum);
    sum += term;
    for (unsigned others = leads ? peers & (peers - 1) : 0; __any_sync(ALL_LANES, others != 0); others &= others - 1) {
      const double theirs = __shfl_sync(ALL_LANES, term, __ffs(static_cast<int>(others)) - 1);
      if (others) sum += theirs;
    }
    if (leads) value[slot] = sum;
    __syncwarp();
  }
};

// An entry of a, and the row of b that it selects. A negative count marks a row of `below`.
struct Selection {
  int first, count;
  double factor;
};

template <bool FILL> __device__ Selection Select(const SpGEMMRowsArgs &k, int e, int end, int lane)
{
  if (lane >= end - e || (k.use && !(k.use[e + lane] & 1))) return Selection{};
  const int j = __ldg(k.f.a.colidx + e + lane), *start = RightStart(k.f, j);
  const int first = __ldg(start), count = __ldg(start + 1) - first;
  return Selection{first, j < k.f.b.rows ? count : -count, FILL ? __ldg(k.f.a.values + e + lane) : 0};
}

// A lane's entry in a row of b, and the row's end.
struct Term {
  int at, end, column;
  bool below;
  double value;
};

template <bool FILL> __device__ void LoadTerm(const Factors &f, Term &t)
{
  if (t.at >= t.end) return;
  t.column = RightColumn(f, t.below, t.at);
  if (FILL) t.value = RightValue(f, t.below, t.at);
}

// Adds the lanes' rows of b one after another. Counting takes one column of each run.
template <int LANES, bool FILL, bool SHARED>
__device__ void AddRowByRow(const SpGEMMRowsArgs &k, const Selection &mine, Table<LANES, SHARED> &table)
{
  const int run = FILL ? 1 : k.run, lane = Lane() % LANES;
  unsigned waiting = __ballot_sync(ALL_LANES, mine.count != 0) & table.MyLanes();
  const auto take = [&](Term &t, double &scale) {
    const int source = waiting ? __ffs(static_cast<int>(waiting)) - 1 : Lane();
    const int first = __shfl_sync(ALL_LANES, mine.first, source), count = __shfl_sync(ALL_LANES, mine.count, source);
    if (FILL) scale = __shfl_sync(ALL_LANES, mine.factor, source);
    t.at = EntryAfter(first, lane * run), t.end = waiting ? first + abs(count) : 0, t.below = count < 0;
    waiting &= waiting - 1;
    LoadTerm<FILL>(k.f, t);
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
      const bool active = t.at < t.end && table.HasRoom();
      const int column = t.column;
      const double term = FILL ? scale * t.value : 0;
      t.at = active && t.end - t.at > LANES * run ? t.at + LANES * run : t.end;
      LoadTerm<FILL>(k.f, t);
      double sum;
      const int slot = table.template Open<FILL>(column, active, sum);
      if (FILL && active) table.value[slot] = sum + term;
      __syncwarp();
    } while (__any_sync(ALL_LANES, t.at < t.end));
  }
}

// Short rows of b would leave most lanes idle, so they are laid end to end.
template <int LANES, bool FILL, bool SHARED>
__device__ void AddEndToEnd(const Factors &f, const Selection &mine, Table<LANES, SHARED> &table)
{
  const int lane = Lane() % LANES;
  const unsigned below = __ballot_sync(ALL_LANES, mine.count < 0) >> (Lane() - lane);
  int through = abs(mine.count); // the terms of this lane and of those before
  for (int shift = 1; shift < LANES; shift *= 2) {
    const int before = __shfl_up_sync(ALL_LANES, through, shift, LANES);
    if (lane >= shift) through += before;
  }
  const int terms = __shfl_sync(ALL_LANES, through, LANES - 1, LANES), offset = mine.first + abs(mine.count) - through;

  for (int t = lane; __any_sync(ALL_LANES, t < terms && table.HasRoom()); t += LANES) {
    int source = 0;
    for (int half = LANES / 2; half > 0; half /= 2)
      if (__shfl_sync(ALL_LANES, through, source + half - 1, LANES) <= t) source += half;
    const int at = __shfl_sync(ALL_LANES, offset, source, LANES) + t;
    const double factor = FILL ? __shfl_sync(ALL_LANES, mine.factor, source, LANES) : 0;
    const bool active = t < terms && table.HasRoom(), is_below = below >> source & 1;
    const int column = active ? RightColumn(f, is_below, at) : INT_MAX;
    const double term = FILL && active ? factor * RightValue(f, is_below, at) : 0;
    if constexpr (FILL) table.AddInOrder(column, active, term);
    else table.Count(column, active);
  }
}

// Builds one row for each group of the warp. All groups step together, since lanes that diverge run one after another.
// The table is left with no room if the row did not fit.
template <int LANES, bool FILL, bool END_TO_END, bool SHARED>
__device__ void BuildRow(const SpGEMMRowsArgs &k, int row, Table<LANES, SHARED> &table)
{
  int e = row < 0 ? 0 : k.f.a.rowptr[row], end = row < 0 ? 0 : k.f.a.rowptr[row + 1];
  if (end - e > k.dense_row_limit) end = e;
  table.Clear();
  for (; __any_sync(ALL_LANES, e < end && table.HasRoom()); e = EntryAfter(e, LANES)) {
    const Selection mine = Select<FILL>(k, e, end, Lane() % LANES);
    if constexpr (END_TO_END) AddEndToEnd<LANES, FILL>(k.f, mine, table);
    else AddRowByRow<LANES, FILL>(k, mine, table);
  }
}

template <int LANES, bool SHARED> __device__ void WriteLargest(const Csr &c, int row, const Table<LANES, SHARED> &table)
{
  const int length = table.length;
  double *value = c.values + int64_t(P_MAX + 1) * row, total = 0;
  Ranking ranking{};
  for (int e = 0; e < length; e++) {
    RankingAdd(&ranking, e, table.value[table.list[e]]);
    total += table.value[table.list[e]];
  }
  for (int s = 0; s < P_MAX; s++) {
    const int slot = s < length ? table.list[RankingPlace(&ranking, s)] : 0;
    c.colidx[int64_t(P_MAX) * row + s] = s < length ? table.key[slot] : -1;
    value[s] = s < length ? table.value[slot] : 0;
  }
  value[P_MAX] = total;
  c.rowptr[row] = min(length, int(P_MAX));
}

template <int LANES, Mode MODE, bool END_TO_END, bool SHARED>
__global__ void __launch_bounds__(BLOCK) ProductKernel(const SpGEMMRowsArgs k, const Pass pass)
{
  extern __shared__ double shared[];
  const int lane = Lane() % LANES, slots = 1 << pass.bits, capacity = Capacity(pass.bits, LANES);
  const int64_t groups = int64_t(gridDim.x) * blockDim.x / LANES, me = ThreadIndex() / LANES;
  const size_t bytes = size_t(slots) * SlotBytes<SHARED>(MODE);
  char *memory = SHARED ? reinterpret_cast<char *>(shared) + threadIdx.x / LANES * bytes : pass.tables + me * bytes;
  Table<LANES, SHARED> table{{reinterpret_cast<int *>(memory), pass.bits, 0},
                             reinterpret_cast<double *>(memory + slots * sizeof(int)),
                             reinterpret_cast<Place<SHARED> *>(memory + slots * (sizeof(int) + sizeof(double)))};

  for (int64_t item = me; __any_sync(ALL_LANES, item < pass.count); item += groups) {
    const int row = item >= pass.count ? -1 : pass.rows ? pass.rows[item] : static_cast<int>(item) * pass.stride;
    const bool fills = MODE == Mode::FILL && row >= 0;
    const int first = fills ? k.c.rowptr[row] : 0, known = fills ? k.c.rowptr[row + 1] - first : 0;
    BuildRow<LANES, MODE != Mode::COUNT, END_TO_END>(k, known > capacity ? -1 : row, table);
    const int length = table.length;
    const bool fits = max(length, known) <= capacity, leads = row >= 0 && lane == 0;
    if (leads && !fits && pass.overflow) pass.overflow[1 + atomicAdd(pass.overflow, 1)] = row;
    if (MODE == Mode::COUNT && leads) k.c.rowptr[pass.overflow ? row : item] = pass.overflow ? length * k.run : length;
    if (MODE == Mode::TRUNCATE && leads && fits) WriteLargest(k.c, row, table);
    for (int e = lane; fills && e < length; e += LANES) {
      const int slot = table.list[e];
      k.c.colidx[first + e] = table.key[slot];
      k.c.values[first + e] = table.value[slot];
    }
    __syncwarp();
  }
}

double MeanLength(const Csr &m) { return double(m.nnz) / std::max(m.rows, 1); }

// Terms that meet in a column cost a count nothing, so it gains on longer rows.
bool HasShortRows(const SpGEMMRowsArgs &k, Mode mode)
{
  return k.run == 1 && MeanLength(k.f.b) < (mode == Mode::COUNT ? WARP : WARP / 2);
}

template <int LANES, Mode MODE> void LaunchShared(Gpu *gpu, const SpGEMMRowsArgs &k, const Pass &pass)
{
  const int per_warp = (WARP / LANES * SlotBytes<true>(MODE)) << pass.bits;
  const int warps = std::clamp(SHARED_BYTES / 2 / per_warp, 1, pass.count < 4096 ? 1 : 4);
  auto kernel = ProductKernel<LANES, MODE, false, true>;
  if constexpr (LANES > MIN_LANES)
    if (HasShortRows(k, MODE)) kernel = ProductKernel<LANES, MODE, true, true>;
  kernel<<<Blocks(pass.count, warps * WARP / LANES), warps * WARP, size_t(warps) * per_warp, gpu->stream>>>(k, pass);
}

template <Mode MODE> void Launch(Gpu *gpu, const SpGEMMRowsArgs &k, Pass pass, int lanes)
{
  if (size_t(SlotBytes<true>(MODE)) << pass.bits > SHARED_BYTES) {
    const size_t table_bytes = size_t(SlotBytes<false>(MODE)) << pass.bits;
    const size_t budget = size_t(64) << 20, warps = std::clamp(budget / table_bytes, size_t(1), size_t(pass.count));
    const Temporary<char> tables(gpu, warps * table_bytes);
    pass.tables = tables.get();
    if (!gpu->failure) ProductKernel<WARP, MODE, false, false><<<warps, WARP, 0, gpu->stream>>>(k, pass);
  } else if (lanes == MIN_LANES) {
    LaunchShared<MIN_LANES, MODE>(gpu, k, pass);
  } else if (lanes == 8) {
    LaunchShared<8, MODE>(gpu, k, pass);
  } else if (lanes == 16) {
    LaunchShared<16, MODE>(gpu, k, pass);
  } else {
    LaunchShared<WARP, MODE>(gpu, k, pass);
  }
  LAUNCHED(gpu, "SpGEMM");
}

// Short rows of b are worth laying end to end if a row of a has many terms. Only one lane picks a row's largest
// entries.
int LanesForShortRows(const Factors &f, Mode mode)
{
  const double selected = MeanLength(f.a), terms = selected * MeanLength(f.b);
  if (mode == Mode::TRUNCATE) return selected < 12 ? MIN_LANES : 8;
  if (terms >= 6 * WARP) return WARP;
  return terms >= 2 * WARP ? WARP / 2 : MIN_LANES;
}

// Enough lanes for a typical row of b, and so many that the tables leave room for a full multiprocessor of warps.
int LanesFor(const SpGEMMRowsArgs &k, int bits, Mode mode)
{
  const double typical = MeanLength(k.f.b) / (mode == Mode::COUNT ? k.run : 1);
  const size_t bytes = size_t(SlotBytes<true>(mode)) << bits;
  int lanes = HasShortRows(k, mode) ? LanesForShortRows(k.f, mode) : MIN_LANES;
  while (lanes < WARP && (lanes < 0.8 * typical || bytes > size_t(lanes) * 230)) lanes *= 2;
  return lanes;
}

// Estimates the 90th percentile of the rows' lengths, in runs, from a sample.
int UsualLength(Gpu *gpu, SpGEMMRowsArgs k, int n)
{
  const int count = std::min(n, 509);
  const Temporary<int> lengths(gpu, count);
  std::vector<int> sample(count);
  k.c.rowptr = lengths.get();
  if (!gpu->failure) Launch<Mode::COUNT>(gpu, k, Pass{count, (n / count - 1) | 1, nullptr, nullptr, 11, nullptr}, WARP);
  GpuDownload(gpu, sample.data(), lengths.get(), count * sizeof(int));
  std::sort(sample.begin(), sample.end());
  return sample[count * 9 / 10];
}

template <Mode MODE> void Multiply(Executor *executor, int n, const void *arguments)
{
  const CurrentGpu gpu(executor);
  const SpGEMMRowsArgs &k = *static_cast<const SpGEMMRowsArgs *>(arguments);
  const Temporary<int> even(gpu, n + size_t(1)), odd(gpu, n + size_t(1));
  Pass pass{n, 1, nullptr, even.get(), 4, nullptr};
  // Makes the rows that this pass has left the next one's.
  const auto advance = [&] {
    GpuDownload(gpu, &pass.count, pass.overflow, sizeof(int));
    pass.rows = pass.overflow + 1;
    pass.overflow = pass.overflow == even.get() ? odd.get() : even.get();
    gpu->memory->zero(gpu, pass.overflow, sizeof(int));
  };
  gpu->memory->zero(gpu, pass.overflow, sizeof(int));
  if (MODE != Mode::TRUNCATE && !gpu->failure && MultiplyTiles(gpu, k, n, MODE == Mode::FILL, pass.overflow)) advance();
  if (!pass.count || gpu->failure) return;

  const double usual = MODE == Mode::FILL ? std::min(1.4 * k.c.nnz / n, 1e8) : 1.5 * UsualLength(gpu, k, n);
  while (Capacity(pass.bits, LanesFor(k, pass.bits, MODE)) < std::max(usual, 1.0)) pass.bits++;
  pass.bits += n < 20000; // a few rows leave room to spare, and a second pass would cost as much as the first
  while (pass.count > 0 && !gpu->failure) {
    if (pass.bits > 30) return ExecutorFail(gpu, FAILURE_MEMORY, "a sparse product", "a row has too many entries");
    Launch<MODE>(gpu, k, pass, LanesFor(k, pass.bits, MODE));
    advance();
    pass.bits += pass.count > 4096 ? 1 : 2;
  }
}

} // namespace

void GpuSpGEMMLength(Executor *executor, int n, const void *arguments)
{
  Multiply<Mode::COUNT>(executor, n, arguments);
}

void GpuSpGEMMRows(Executor *executor, int n, const void *arguments) { Multiply<Mode::FILL>(executor, n, arguments); }

void GpuSpGEMMTruncated(Executor *executor, int n, const void *arguments)
{
  Multiply<Mode::TRUNCATE>(executor, n, arguments);
}
