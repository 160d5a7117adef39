/* The CPU's kernels for sliced matrices. The rows of a slice are the lanes of its vector loops. */
#include "cpu.h"
#include <string.h>

enum { SLICES_PER_CHUNK = 4 };

/* Where each row of a slice stands in its entries. */
typedef struct {
  int first, longest, next[SLICE], end[SLICE];
} Cursors;

static Cursors BeginSlice(const Csr *a, int slice)
{
  Cursors c = {.first = slice * SLICE};
  for (int lane = 0; lane < SLICE && lane < a->rows - c.first; lane++) {
    c.end[lane] = a->start[c.first + lane + 1];
    c.next[lane] = SkipGhosts(a, a->start[c.first + lane], c.end[lane]);
    const int length = OwnedLength(a, c.next[lane], c.end[lane]);
    if (length > c.longest) c.longest = length;
  }
  return c;
}

static inline void StepLane(const Csr *a, Cursors *c, int lane)
{
  c->next[lane] = SkipGhosts(a, c->next[lane] + 1, c->end[lane]);
}

static inline int Distance(const Csr *a, const Cursors *c, int lane)
{
  return c->next[lane] < c->end[lane] ? a->column[c->next[lane]] - (c->first + lane) : INT_MAX;
}

static inline int LeastDistance(const Csr *a, const Cursors *c)
{
  int least = INT_MAX;
  for (int lane = 0; lane < SLICE; lane++) least = Distance(a, c, lane) < least ? Distance(a, c, lane) : least;
  return least;
}

static int BandSteps(const Csr *a, Cursors *c, int limit)
{
  for (int steps = 0; steps <= limit; steps++) {
    const int distance = LeastDistance(a, c);
    if (distance == INT_MAX) return steps;
    if (c->first + distance < 0 || (int64_t)c->first + distance + SLICE > a->owned) break;
    for (int lane = 0; lane < SLICE; lane++)
      if (Distance(a, c, lane) == distance) StepLane(a, c, lane);
  }
  return INT_MAX;
}

void CpuSliceShape(Executor *executor, int n, const void *arguments)
{
  const SliceShapeArgs k = *(const SliceShapeArgs *)arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k.a.entries, 4 * CHUNK))) schedule(static)
  for (int slice = 0; slice < n; slice++) {
    Cursors c = BeginSlice(&k.a, slice);
    k.m.index_start[slice] = c.longest;
    k.m.step_start[slice] = BandSteps(&k.a, &c, BandLimit(c.longest));
  }
}

static void FillSlice(const SliceFillArgs *k, int slice)
{
  const int steps = k->m.step_start[slice + 1] - k->m.step_start[slice];
  const bool banded = IsBanded(&k->m, slice);
  int *index = k->m.index + (int64_t)SLICE * k->m.index_start[slice];
  Cursors c = BeginSlice(&k->a, slice);
  double left[SLICE];
  for (int lane = 0; lane < SLICE; lane++)
    left[lane] = lane < k->a.rows - c.first ? LeftScale(&k->scales, c.first + lane) : 0;
  for (int64_t step = 0; step < steps; step++) {
    const int distance = banded ? LeastDistance(&k->a, &c) : 0;
    if (banded) index[step] = distance;
    for (int lane = 0; lane < SLICE; lane++) {
      const bool present = banded ? Distance(&k->a, &c, lane) == distance : c.next[lane] < c.end[lane];
      const int column = present ? k->a.column[c.next[lane]] : 0;
      const double value = present ? left[lane] * k->a.value[c.next[lane]] * RightScale(&k->scales, column) : 0;
      if (present) StepLane(&k->a, &c, lane);
      if (!banded) index[SLICE * step + lane] = column;
      Store(k->m.value, SLICE * (k->m.step_start[slice] + step) + lane, k->m.precision, value);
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
