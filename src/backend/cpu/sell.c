/* The CPU's kernels for SELL-32 matrices. The rows of a slice are the lanes of its vector loops. */
#include "cpu.h"
#include <string.h>

enum { SLICES_PER_CHUNK = 4 };

static int EndOfSlice(const Csr *a, int slice)
{
  return a->rows - slice * SLICE < SLICE ? a->rows : (slice + 1) * SLICE;
}

/* Whether row i has an entry on each of these diagonals, in order, and no other. Most rows of a stencil do. */
INLINE bool FillsDiagonals(const Csr *a, int i, int block_row, int steps, const int distance[])
{
  const int *column = a->colidx + a->rowptr[i];
  int differs = 0;
  if (a->rowptr[i + 1] - a->rowptr[i] != steps) return false;
  for (int step = 0; step < steps; step++) differs |= (column[step] - block_row) ^ distance[step];
  return !differs;
}

/* Lists the slice's diagonals in `distance`, which has room for limit + 1. Returns their number, or INT_MAX if this
   cannot be a DIA slice. */
static int FindDiagonals(const Csr *a, const Sell *m, int slice, int limit, int distance[])
{
  const DiaRange range = DiaRangeOf(m, slice);
  int steps = 0;
  distance[0] = INT_MAX;
  for (int i = slice * SLICE, end = EndOfSlice(a, slice); i < end; i++) {
    const int block_row = BlockRow(m, i);
    if (FillsDiagonals(a, i, block_row, steps, distance)) continue;
    for (int e = a->rowptr[i], stop = a->rowptr[i + 1], step = 0; e < stop; e++) {
      const int here = a->colidx[e] - block_row;
      if (a->colidx[e] >= a->owned) continue;
      /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): INT_MAX stays last */
      while (distance[step] < here) step++;
      if (distance[step] != here) {
        if (steps == limit || (step && here < distance[step - 1]) || !DiagonalFits(range, here)) return INT_MAX;
        steps++;
        memmove(distance + step + 1, distance + step, (steps - step) * sizeof *distance);
        distance[step] = here;
      }
      step++;
    }
  }
  return steps;
}

VECTORIZED static int FindBase(const Csr *a, int slice)
{
  int least = INT_MAX, most = -1;
  for (int e = a->rowptr[(int64_t)slice * SLICE], end = a->rowptr[EndOfSlice(a, slice)]; e < end; e++) {
    const int column = a->colidx[e], owned = column < a->owned ? column : -1;
    least = column < least ? column : least;
    most = owned > most ? owned : most;
  }
  return BaseFor(least, most);
}

static void ShapeSlice(const SliceShapeArgs *k, int slice)
{
  const Csr a = k->a;
  int max_length = 0, distance[MAX_DIAGONALS + 1];
  for (int i = slice * SLICE, end = EndOfSlice(&a, slice); i < end; i++) {
    const int length = OwnedLength(&a, a.rowptr[i], a.rowptr[i + 1]);
    if (length > max_length) max_length = length;
  }
  k->m.index_start[slice] = max_length;
  if (k->m.base) k->m.base[slice] = FindBase(&a, slice);
  k->m.step_start[slice] = FindDiagonals(&a, &k->m, slice, DiaLimit(max_length), distance);
}

void CpuSliceShape(Executor *executor, int n, const void *arguments)
{
  const SliceShapeArgs *k = arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k->a.nnz, 4 * CHUNK))) schedule(static)
  for (int slice = 0; slice < n; slice++) ShapeSlice(k, slice);
}

/* A row with an entry on every diagonal needs no search for its steps. */
INLINE void FillRows(const SliceFillArgs *k, int slice, void *values, int *index, bool is_dia, Precision precision)
{
  const int base = BaseOf(&k->m, slice), steps = k->m.step_start[slice + 1] - k->m.step_start[slice];
  uint32_t *present = k->present ? k->present + k->m.step_start[slice] : NULL, full = 0;
  for (int i = slice * SLICE, end = EndOfSlice(&k->a, slice); i < end; i++) {
    const int block_row = BlockRow(&k->m, i);
    if (present && is_dia && FillsDiagonals(&k->a, i, block_row, steps, index)) {
      full |= 1U << i % SLICE;
      continue;
    }
    const double left = LeftScale(&k->scales, i);
    int64_t step = 0;
    for (int e = k->a.rowptr[i], stop = k->a.rowptr[i + 1]; e < stop; e++) {
      const int column = k->a.colidx[e];
      if (column >= k->a.owned) continue;
      while (is_dia && index[step] != column - block_row) step++;
      const int64_t at = SLICE * step++ + (unsigned)i % SLICE;
      if (present) present[step - 1] |= 1U << i % SLICE;
      else Store(values, at, precision, left * k->a.values[e] * RightScale(&k->scales, column));
      if (!is_dia) PutColumn(index, at, base, column);
    }
  }
  for (int step = 0; full && step < steps; step++) present[step] |= full;
}

static void FillSlice(const SliceFillArgs *arguments, int slice)
{
  const SliceFillArgs k = *arguments;
  const size_t steps = k.m.step_start[slice + 1] - k.m.step_start[slice];
  int *index = k.m.index + (int64_t)SLICE * k.m.index_start[slice], distance[MAX_DIAGONALS + 1];
  void *values =
      k.present ? NULL : (char *)k.m.value + (int64_t)SLICE * k.m.step_start[slice] * PrecisionBytes(k.m.precision);
  if (k.present) memset(k.present + k.m.step_start[slice], 0, steps * sizeof *k.present);
  else memset(values, 0, SLICE * steps * PrecisionBytes(k.m.precision));
  if (IsDia(&k.m, slice)) {
    (void)FindDiagonals(&k.a, &k.m, slice, (int)steps, distance);
    memcpy(index, distance, steps * sizeof *index);
    FillRows(&k, slice, values, index, true, k.m.precision);
  } else {
    memset(index, 0, SLICE * steps * (BaseOf(&k.m, slice) < 0 ? sizeof *index : sizeof(Offset)));
    if (k.m.precision == FP32 && !k.present) FillRows(&k, slice, values, index, false, FP32);
    else FillRows(&k, slice, values, index, false, k.m.precision);
  }
}

void CpuSliceFill(Executor *executor, int n, const void *arguments)
{
  const SliceFillArgs k = *(const SliceFillArgs *)arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k.a.nnz, 4 * CHUNK))) schedule(static)
  for (int slice = 0; slice < n; slice++) FillSlice(&k, slice);
}

#define Value float
#define Real float
#define MultiplySlice MultiplySingleSlice
#include "spmv.h"

#define Value float
#define Real double
#define MultiplySlice MultiplyMixedSlice
#include "spmv.h"

#define Value double
#define Real double
#define MultiplySlice MultiplyDoubleSlice
#include "spmv.h"

void CpuSellSpMV(Executor *executor, int n, const void *arguments)
{
  const SellSpMVArgs *k = arguments;
  double (*multiply)(const SellSpMVArgs *, int) = k->precision == FP32     ? MultiplySingleSlice
                                                  : k->m.precision == FP32 ? MultiplyMixedSlice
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
