// What the two SpGEMM kernels share: a hash table of columns, and access to the rows of the right factor.
#pragma once
#include "device.cuh"

constexpr int SHARED_BYTES = 48 << 10;

// A table takes another `lanes` columns while it holds no more than this.
__host__ __device__ inline int Capacity(int bits, int lanes)
{
  const int slots = 1 << bits;
  return slots - (lanes < slots / 4 ? slots / 4 : lanes + 1);
}

// The columns of one row of a product, in 1 << bits slots. The groups of a warp have a table each, and step together.
template <int LANES> struct Columns {
  static constexpr int EMPTY = -1;
  int *key, bits, length;

  __device__ static unsigned MyLanes() { return (ALL_LANES >> (WARP - LANES)) << (Lane() - Lane() % LANES); }
  __device__ static unsigned EarlierLanes() { return MyLanes() & ((1U << Lane()) - 1); }
  __device__ bool HasRoom() const { return length <= Capacity(bits, LANES); }

  __device__ void Clear()
  {
    for (int slot = Lane() % LANES; slot < 1 << bits; slot += LANES) key[slot] = EMPTY;
    length = 0;
    __syncwarp();
  }

  // Returns the slot of each active lane's column; those must be distinct. A new column gets its `place` in the order
  // in which they turned up, and a known one -1.
  __device__ int Add(int column, bool active, int &place)
  {
    int slot, there = Probe(column, active, slot);
    const unsigned missing = __ballot_sync(ALL_LANES, there != column);
    place = -1;
    if (!missing) return slot;
    __syncwarp();
    if (there != column) {
      while (atomicCAS(key + slot, EMPTY, column) != EMPTY) slot = Next(slot);
      place = length + __popc(missing & EarlierLanes());
    }
    length += __popc(missing & MyLanes());
    return slot;
  }

  // Adds columns that may repeat, in no particular order.
  __device__ void Count(int column, bool active)
  {
    int slot, there = Probe(column, active, slot);
    __syncwarp();
    for (; there != column; slot = Next(slot)) {
      there = atomicCAS(key + slot, EMPTY, column);
      if (there == EMPTY) break;
    }
    __syncwarp();
    length += __popc(__ballot_sync(ALL_LANES, there == EMPTY) & MyLanes());
  }

private:
  // Finds the column's slot, or else the first empty one on its way, and returns what that holds.
  __device__ int Probe(int column, bool active, int &slot) const
  {
    slot = static_cast<int>(static_cast<unsigned>(column) * 0x9E3779B1U >> (32 - bits));
    int there = active ? key[slot] : column;
    while (there != column && there != EMPTY) there = key[slot = Next(slot)];
    return there;
  }

  __device__ int Next(int slot) const { return (slot + 1) & ((1 << bits) - 1); }
};

// Where row j of the right factor starts, and its entries. The pointers are chosen one by one, since a pointer to a
// matrix would move the kernel's arguments to local memory.
__device__ inline const int *RightStart(const Factors &f, int j)
{
  return j < f.b.rows ? f.b.rowptr + j : f.below.rowptr + (j - f.b.rows);
}
__device__ inline int RightColumn(const Factors &f, bool below, int e)
{
  return __ldg((below ? f.below.colidx : f.b.colidx) + e);
}
__device__ inline double RightValue(const Factors &f, bool below, int e)
{
  return __ldg((below ? f.below.values : f.b.values) + e);
}

// Counts or fills those of the n rows that are made of dense blocks. It lists the others in `left`, behind their count,
// which must start at zero. Returns false, having done nothing, if the factors have no blocks.
bool MultiplyTiles(Gpu *gpu, const SpGEMMRowsArgs &k, int n, bool fill, int *left);
