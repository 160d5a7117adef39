/* The CPU's kernels for sliced matrices. The rows of a slice are the lanes of its vector loops. */
#include "cpu.h"
#include <string.h>

enum { SLICES_PER_CHUNK = 4 };

/* Where each row of a slice stands in its entries, and how far from the diagonal the next one lies. */
typedef struct {
  int first, longest, next[SLICE], end[SLICE], distance[SLICE];
} Cursors;

INLINE void MoveTo(const Csr *a, Cursors *c, int lane, int e)
{
  e = c->next[lane] = SkipGhosts(a, e, c->end[lane]);
  c->distance[lane] = e < c->end[lane] ? a->column[e] - (c->first + lane) : INT_MAX;
}

INLINE Cursors BeginSlice(const Csr *a, int slice)
{
  Cursors c = {.first = slice * SLICE};
  for (int lane = 0; lane < SLICE; lane++) {
    const bool exists = lane < a->rows - c.first;
    c.end[lane] = exists ? a->start[c.first + lane + 1] : 0;
    MoveTo(a, &c, lane, exists ? a->start[c.first + lane] : 0);
    const int length = OwnedLength(a, c.next[lane], c.end[lane]);
    if (length > c.longest) c.longest = length;
  }
  return c;
}

/* Returns the next band step's distance, and sets a bit for each lane that has an entry in it. */
INLINE int BandStep(const Cursors *c, uint32_t *lanes)
{
  int least = INT_MAX;
  uint32_t found = 0;
  for (int lane = 0; lane < SLICE; lane++) least = c->distance[lane] < least ? c->distance[lane] : least;
  for (int lane = 0; lane < SLICE; lane++) found |= (uint32_t)(c->distance[lane] == least) << lane;
  *lanes = found;
  return least;
}

VECTORIZED static void ShapeSlice(const SliceShapeArgs *k, int slice)
{
  const Csr a = k->a;
  Cursors c = BeginSlice(&a, slice);
  k->m.index_start[slice] = c.longest;
  k->m.step_start[slice] = INT_MAX;
  for (int steps = 0; steps <= BandLimit(c.longest); steps++) {
    uint32_t lanes;
    const int distance = BandStep(&c, &lanes);
    if (distance == INT_MAX) k->m.step_start[slice] = steps;
    if (distance == INT_MAX || c.first + distance < 0 || (int64_t)c.first + distance + SLICE > a.owned) return;
    for (; lanes; lanes &= lanes - 1) MoveTo(&a, &c, __builtin_ctz(lanes), c.next[__builtin_ctz(lanes)] + 1);
  }
}

void CpuSliceShape(Executor *executor, int n, const void *arguments)
{
  const SliceShapeArgs *k = arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k->a.entries, 4 * CHUNK))) schedule(static)
  for (int slice = 0; slice < n; slice++) ShapeSlice(k, slice);
}

INLINE void FillEntry(const SliceFillArgs *k, void *values, int64_t at, double left, int e)
{
  Store(values, at, k->m.precision, left * k->a.value[e] * RightScale(&k->scales, k->a.column[e]));
}

VECTORIZED static void FillSlice(const SliceFillArgs *arguments, int slice)
{
  const SliceFillArgs k = *arguments;
  const int64_t steps = k.m.step_start[slice + 1] - k.m.step_start[slice];
  int *index = k.m.index + (int64_t)SLICE * k.m.index_start[slice];
  void *values = (char *)k.m.value + (int64_t)SLICE * k.m.step_start[slice] * k.m.precision;
  Cursors c = BeginSlice(&k.a, slice);
  double left[SLICE];
  for (int lane = 0; lane < SLICE; lane++)
    left[lane] = lane < k.a.rows - c.first ? LeftScale(&k.scales, c.first + lane) : 0;
  memset(values, 0, SLICE * steps * k.m.precision);
  if (!IsBanded(&k.m, slice)) {
    memset(index, 0, SLICE * steps * sizeof *index);
    for (int lane = 0; lane < SLICE; lane++)
      for (int64_t e = c.next[lane], at = lane; e < c.end[lane]; e++) {
        if (k.a.column[e] >= k.a.owned) continue;
        FillEntry(&k, values, at, left[lane], (int)e);
        index[at] = k.a.column[e], at += SLICE;
      }
    return;
  }
  for (int64_t step = 0; step < steps; step++) {
    uint32_t lanes;
    for (index[step] = BandStep(&c, &lanes); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      FillEntry(&k, values, SLICE * step + lane, left[lane], c.next[lane]);
      MoveTo(&k.a, &c, lane, c.next[lane] + 1);
    }
  }
}

void CpuSliceFill(Executor *executor, int n, const void *arguments)
{
  const SliceFillArgs k = *(const SliceFillArgs *)arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k.a.entries, 4 * CHUNK))) schedule(static)
  for (int slice = 0; slice < n; slice++) FillSlice(&k, slice);
}

#define Value float
#define Real float
#define MultiplySlice MultiplySingleSlice
#include "cpu_slice_product.h"

#define Value float
#define Real double
#define MultiplySlice MultiplyMixedSlice
#include "cpu_slice_product.h"

#define Value double
#define Real double
#define MultiplySlice MultiplyDoubleSlice
#include "cpu_slice_product.h"

void CpuSlicedProduct(Executor *executor, int n, const void *arguments)
{
  const SlicedProductArgs *k = arguments;
  double (*multiply)(const SlicedProductArgs *, int) = k->precision == SINGLE     ? MultiplySingleSlice
                                                       : k->m.precision == SINGLE ? MultiplyMixedSlice
                                                                                  : MultiplyDoubleSlice;
  const int chunks = Chunks(n, SLICES_PER_CHUNK);
  ChunkSums *sums = CpuChunkSums(executor, chunks);
  if (!sums) return;
    /* Cores that share a memory bus do not get equal shares of it. */
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k->m.steps, CHUNK / 8)))                              \
    schedule(dynamic, Chunks(chunks, 6 * executor->threads))
  for (int c = 0; c < chunks; c++) {
    double dot = 0;
    for (int slice = c * SLICES_PER_CHUNK; slice < n && slice < (c + 1) * SLICES_PER_CHUNK; slice++)
      dot += multiply(k, slice);
    if (k->dot) memcpy(sums[c], (ChunkSums){dot}, sizeof(ChunkSums));
  }
  if (k->dot) CpuAddSums(executor, chunks);
}
