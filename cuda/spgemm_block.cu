// The SpGEMM for matrices made of dense blocks, as those of systems are. A warp builds a tile of ROWS rows of c, from
// INNER rows of b at a time, and looks up one column for each run. Terms are added in the CPU's order. A tile whose
// rows differ in their pattern, or are too long, is left to spgemm.cu.
#include "spgemm.cuh"
#include <algorithm>

namespace
{

constexpr int BITS = 9, SLOTS_OF_TABLE = 1 << BITS;

// A warp's shared memory: `room` sums for each row, and the table.
__host__ __device__ constexpr int WarpBytes(int rows, int room, bool fill)
{
  return rows * room * int(sizeof(double)) + SLOTS_OF_TABLE * int(sizeof(int) + (fill ? sizeof(uint16_t) : 0));
}

// The length of COUNT rows that follow one another, or -1 if they differ.
template <int COUNT> __device__ int CommonLength(const int *start)
{
  int length = start[1] - start[0];
  for (int r = 1; r < COUNT; r++)
    if (start[r + 1] - start[r] != length) length = -1;
  return length;
}

// INNER consecutive rows of b. Their length is -1 if they do not form a block.
struct Node {
  int first, length;
  bool below;
};

template <int ROWS, int INNER, bool FILL> struct Tile {
  const SpGEMMRowsArgs &k;
  Columns<WARP> columns;
  uint16_t *place_of_slot;
  double *sum;
  int a_first, a_length, c_first, c_length;

  // The rows of b that a's entries from e on select.
  __device__ Node NodeAt(int e) const
  {
    const Factors &f = k.f;
    const int *column = f.a.colidx + a_first + e, j = __ldg(column);
    bool is_block = j >= f.b.rows || j + INNER <= f.b.rows;
    for (int r = 0; r < ROWS; r++)
      for (int i = 0; i < INNER; i++) is_block &= __ldg(column + ptrdiff_t(r) * a_length + i) == j + i;
    const int *start = RightStart(f, j);
    return Node{*start, is_block ? CommonLength<INNER>(start) : -1, j >= f.b.rows};
  }

  // A lane's column, which is `within` its run. The run's first lane has its slot, and its place if it is new.
  __device__ void AddTerms(const double (&a)[ROWS][INNER], const double (&b)[INNER], int column, bool active,
                           int within, int slot, int place, int known)
  {
    if (place >= 0) place_of_slot[slot] = place;
    else if (active && !within) place = place_of_slot[slot];
    place = __shfl_sync(ALL_LANES, place, Lane() - within);
    for (int r = 0; active && r < ROWS; r++) {
      const int at = r * c_length + place * k.run + within;
      double total = place < known ? sum[at] : 0;
      for (int i = 0; i < INNER; i++) total += a[r][i] * b[i];
      sum[at] = total;
      if (place >= known) k.c.colidx[c_first + at] = column;
    }
  }

  // Adds a's block at e times the node. Filling takes a lane for each column, and counting one for each run.
  __device__ bool Add(int e, Node node)
  {
    const int within = FILL ? Lane() % k.run : 0, span = FILL ? WARP / k.run * k.run : WARP * k.run;
    const int mine = FILL ? Lane() : Lane() * k.run;
    double a[ROWS][INNER] = {}, b[INNER] = {};
    for (int r = 0; FILL && r < ROWS; r++)
      for (int i = 0; i < INNER; i++) a[r][i] = __ldg(k.f.a.values + (a_first + r * a_length + e + i));
    for (int done = 0; done < node.length; done += span) {
      const bool active = mine < min(span, node.length - done);
      const int at = node.first + done + (active ? mine : 0);
      const int column = active ? RightColumn(k.f, node.below, at) : 0, known = columns.length;
      bool agree = true;
      for (int i = 0; active && i < INNER; i++) {
        if (i) agree &= RightColumn(k.f, node.below, at + i * node.length) == column;
        if (FILL) b[i] = RightValue(k.f, node.below, at + i * node.length);
      }
      if (!__all_sync(ALL_LANES, agree) || !columns.HasRoom()) return false;
      int place;
      const int slot = columns.Add(column, active && !within, place);
      if (FILL) AddTerms(a, b, column, active, within, slot, place, known);
      __syncwarp();
    }
    return true;
  }

  __device__ bool Build()
  {
    const int nodes = a_length > k.dense_row_limit ? 0 : a_length / INNER;
    columns.Clear();
    for (int done = 0; done < nodes; done += WARP) {
      const Node mine = done + Lane() < nodes ? NodeAt((done + Lane()) * INNER) : Node{};
      if (__any_sync(ALL_LANES, mine.length < 0)) return false;
      const unsigned below = __ballot_sync(ALL_LANES, mine.below);
      for (int n = 0; n < min(WARP, nodes - done); n++) {
        const Node node = {__shfl_sync(ALL_LANES, mine.first, n), __shfl_sync(ALL_LANES, mine.length, n),
                           (below >> n & 1) != 0};
        if (!Add((done + n) * INNER, node)) return false;
      }
    }
    return true;
  }
};

template <int ROWS, int INNER, bool FILL>
__global__ void __launch_bounds__(2 * WARP) TileKernel(const SpGEMMRowsArgs k, int tiles, int room, int *left)
{
  extern __shared__ double shared[];
  if (ThreadIndex() / WARP >= tiles) return;
  const int row = static_cast<int>(ThreadIndex() / WARP) * ROWS;
  double *sum = shared + threadIdx.x / WARP * (WarpBytes(ROWS, room, FILL) / sizeof(double));
  int *key = reinterpret_cast<int *>(sum + ptrdiff_t(ROWS) * room);
  Tile<ROWS, INNER, FILL> tile{k,
                               {key, BITS, 0},
                               reinterpret_cast<uint16_t *>(key + SLOTS_OF_TABLE),
                               sum,
                               k.f.a.rowptr[row],
                               CommonLength<ROWS>(k.f.a.rowptr + row),
                               FILL ? k.c.rowptr[row] : 0,
                               FILL ? CommonLength<ROWS>(k.c.rowptr + row) : 0};
  const bool suits = tile.a_length >= 0 && tile.a_length % INNER == 0 && tile.c_length >= 0 && tile.c_length <= room;
  if (suits && tile.Build()) {
    if (!FILL && Lane() < ROWS) k.c.rowptr[row + Lane()] = tile.columns.length * k.run;
    for (int e = Lane(); e < ROWS * tile.c_length; e += WARP) k.c.values[tile.c_first + e] = sum[e];
  } else if (Lane() < ROWS) {
    left[1 + atomicAdd(left, 1)] = row + Lane();
  }
}

// The room for a row is twice the mean length, or more where there are too few tiles to fill the GPU anyway.
int Room(const Gpu *gpu, const SpGEMMRowsArgs &k, int n, int rows)
{
  const int64_t spare = int64_t(3) * SHARED_BYTES * gpu->sms / (n * int64_t(sizeof(double)));
  const int64_t most = (SHARED_BYTES - WarpBytes(rows, 0, true)) / (rows * int(sizeof(double)));
  return static_cast<int>(std::min(most, std::max(spare, 2 * (k.c.nnz / n + int64_t(1)))));
}

template <int ROWS, int INNER> void Launch(Gpu *gpu, const SpGEMMRowsArgs &k, int n, bool fill, int *left)
{
  const int tiles = n / ROWS, room = fill ? Room(gpu, k, n, ROWS) : 0, bytes = WarpBytes(ROWS, room, fill);
  const int warps = 4 * bytes > SHARED_BYTES ? 1 : 2;
  const auto kernel = fill ? TileKernel<ROWS, INNER, true> : TileKernel<ROWS, INNER, false>;
  kernel<<<Blocks(tiles, warps), warps * WARP, size_t(warps) * bytes, gpu->stream>>>(k, tiles, room, left);
  LAUNCHED(gpu, "SpGEMM on blocks");
}

} // namespace

bool MultiplyTiles(Gpu *gpu, const SpGEMMRowsArgs &k, int n, bool fill, int *left)
{
  const auto side = [](int block) { return block < 2 ? 0 : block % 3 == 0 ? 3 : block % 2 == 0 ? 2 : 0; };
  const int rows = side(k.a_block), inner = side(k.b_block);
  if (!rows || !inner || k.run < 2 || k.run > WARP) return false;
  if (rows == 3) (inner == 3 ? Launch<3, 3> : Launch<3, 2>)(gpu, k, n, fill, left);
  else (inner == 3 ? Launch<2, 3> : Launch<2, 2>)(gpu, k, n, fill, left);
  return true;
}
