/* Kernels that work from a matrix as it is stored for products, in double, so that its CSR form need not be kept. */
#pragma once
#include "border.h"

/* Copies a's values to the slices and the border, or with `to_rows` their columns and values to those of a's arrays
   that are not NULL. `present` and `place` are SliceFill's and BorderFill's.

   MoveEntries, whose item is a lane of a slice, takes no row to have a border. MoveBorderEntries, whose item is a row
   of the border, then does those rows again. */
typedef struct {
  Csr a;
  Sliced m;
  Border border;
  const uint32_t *present;
  const int *place;
  bool to_rows;
} MoveEntriesArgs;
typedef MoveEntriesArgs MoveBorderEntriesArgs;

INLINE void MoveEntry(const MoveEntriesArgs *k, int e, int column, void *values, int64_t at)
{
  if (!k->to_rows) ((double *)values)[at] = k->a.value[e];
  if (k->to_rows && k->a.column) k->a.column[e] = column;
  if (k->to_rows && k->a.value) k->a.value[e] = ((const double *)values)[at];
}

/* The row has the border's entries from b to b_end. */
INLINE void MoveSlicedEntries(const MoveEntriesArgs *k, int row, int b, int b_end)
{
  const SlicedRow r = SlicedRowAt(&k->m, row);
  const int end = row < k->a.rows ? k->a.start[row + 1] : 0;
  for (int step = 0, e = row < k->a.rows ? k->a.start[row] : 0; step < r.steps; step++) {
    const int64_t at = PlaceOfStep(&r, step);
    while (b < b_end && k->place[b] == e) b++, e++;
    if (k->present[r.first_step + step] >> r.lane & 1 && e < end)
      MoveEntry(k, e++, k->to_rows ? ColumnOfStep(&r, step) : 0, k->m.value, at);
    else if (!k->to_rows) ((double *)k->m.value)[at] = 0;
  }
}

INLINE void MoveEntries(const MoveEntriesArgs *k, int i) { MoveSlicedEntries(k, i, 0, 0); }

INLINE void MoveBorderEntries(const MoveBorderEntriesArgs *k, int i)
{
  const Csr *pattern = &k->border.pattern;
  MoveSlicedEntries(k, k->border.row[i], pattern->start[i], pattern->start[i + 1]);
  for (int b = pattern->start[i]; b < pattern->start[i + 1]; b++)
    MoveEntry(k, k->place[b], pattern->column[b], k->border.value, b);
}

/* Item: a lane of a slice. Gives `to`, which is laid out as `from`, the values that SliceFill would with these scales.
 */
typedef struct {
  Sliced from, to;
  Scales scales;
} ScaleSlicesArgs;

INLINE void ScaleSlices(const ScaleSlicesArgs *k, int i)
{
  const SlicedRow r = SlicedRowAt(&k->from, i);
  const double left = i < k->from.rows ? LeftScale(&k->scales, i) : 0;
  for (int step = 0; step < r.steps; step++) {
    const double value = ((const double *)k->from.value)[PlaceOfStep(&r, step)];
    Store(k->to.value, PlaceOfStep(&r, step), k->to.precision,
          OnlyIf(value != 0, left * value * RightScale(&k->scales, ColumnOfStep(&r, step))));
  }
}

/* Item: a row of the border. The same. */
typedef struct {
  Border from, to;
  Scales scales;
} ScaleBorderArgs;

INLINE void ScaleBorder(const ScaleBorderArgs *k, int i)
{
  const Csr *pattern = &k->from.pattern;
  const double left = LeftScale(&k->scales, k->from.row[i]), *value = (const double *)k->from.value;
  for (int b = pattern->start[i]; b < pattern->start[i + 1]; b++)
    Store(k->to.value, b, k->to.precision, left * value[b] * RightScale(&k->scales, pattern->column[b]));
}

/* Item: a row. weight = 1 / diagonal, or 1 where that is zero. */
typedef struct {
  Sliced m;
  double *weight;
} InvertDiagonalArgs;

INLINE void InvertDiagonal(const InvertDiagonalArgs *k, int i)
{
  const SlicedRow r = SlicedRowAt(&k->m, i);
  double diagonal = 0;
  for (int step = 0; step < r.steps; step++)
    if (ColumnOfStep(&r, step) == i) diagonal += ((const double *)k->m.value)[PlaceOfStep(&r, step)];
  k->weight[i] = diagonal != 0 ? 1 / diagonal : 1;
}
