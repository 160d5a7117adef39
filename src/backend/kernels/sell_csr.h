/* Kernels that work from the SELL-32 form of a matrix in double, so that its CSR form need not be kept. */
#pragma once
#include "offdiag.h"

/* Copies a's values to the slices and the off-diagonal block. With `to_rows` it copies columns and values back, to
   those of a's arrays that are not NULL. `present` comes from SliceFill, and `place` from OffDiagFill.

   MoveEntries, whose item is a lane of a slice, assumes that no row has ghost columns. MoveOffDiagEntries, whose item
   is a row of the off-diagonal block, then does the rows that have some again. */
typedef struct {
  Csr a;
  Sell m;
  OffDiag offdiag;
  const uint32_t *present;
  const int *place;
  bool to_rows;
} MoveEntriesArgs;
typedef MoveEntriesArgs MoveOffDiagEntriesArgs;

INLINE void MoveEntry(const MoveEntriesArgs *k, int e, int column, void *values, int64_t at)
{
  if (!k->to_rows) ((double *)values)[at] = k->a.values[e];
  if (k->to_rows && k->a.colidx) k->a.colidx[e] = column;
  if (k->to_rows && k->a.values) k->a.values[e] = ((const double *)values)[at];
}

INLINE bool IsPresent(const MoveEntriesArgs *k, const SellRow *r, int step)
{
  return k->present[r->first_step + step] >> r->lane & 1;
}

INLINE void MoveStep(const MoveEntriesArgs *k, const SellRow *r, int step, bool is_present, int e)
{
  if (is_present) MoveEntry(k, e, k->to_rows ? ColumnOfStep(r, step) : 0, k->m.value, PlaceOfStep(r, step));
  else if (!k->to_rows) ((double *)k->m.value)[PlaceOfStep(r, step)] = 0;
}

INLINE void MoveEntries(const MoveEntriesArgs *k, int i, Group g)
{
  const SellRow r = SellRowAt(&k->m, i);
  const int end = i < k->a.rows ? k->a.rowptr[i + 1] : 0;
  int next = i < k->a.rows ? k->a.rowptr[i] : 0;
  FOR_STEPS (step, 0, r.steps, g) {
    const bool is_present = step < r.steps && IsPresent(k, &r, step);
    const int e = GroupPlace(g, is_present, &next);
    if (step < r.steps) MoveStep(k, &r, step, is_present && e < end, e);
  }
}

INLINE void MoveOffDiagEntries(const MoveOffDiagEntriesArgs *k, int i)
{
  const Csr *pattern = &k->offdiag.pattern;
  const int row = k->offdiag.row[i], first = pattern->rowptr[i], end = pattern->rowptr[i + 1];
  const SellRow r = SellRowAt(&k->m, row);
  for (int step = 0, e = k->a.rowptr[row], b = first; step < r.steps; step++) {
    for (; b < end && k->place[b] == e; b++) e++;
    if (IsPresent(k, &r, step) && e < k->a.rowptr[row + 1]) MoveStep(k, &r, step, true, e++);
  }
  for (int b = first; b < end; b++) MoveEntry(k, k->place[b], pattern->colidx[b], k->offdiag.value, b);
}

/* Item: a lane of a slice. to = left from right, where both matrices have the same layout. */
typedef struct {
  Sell from, to;
  Scales scales;
} ScaleSlicesArgs;

INLINE void ScaleSlices(const ScaleSlicesArgs *k, int i)
{
  const SellRow r = SellRowAt(&k->from, i);
  const double left = i < k->from.rows ? LeftScale(&k->scales, i) : 0;
  for (int step = 0; step < r.steps; step++) {
    const double value = ((const double *)k->from.value)[PlaceOfStep(&r, step)];
    Store(k->to.value, PlaceOfStep(&r, step), k->to.precision,
          OnlyIf(value != 0, left * value * RightScale(&k->scales, ColumnOfStep(&r, step))));
  }
}

/* The same for the off-diagonal block, whose rows are the items. */
typedef struct {
  OffDiag from, to;
  Scales scales;
} ScaleOffDiagArgs;

INLINE void ScaleOffDiag(const ScaleOffDiagArgs *k, int i)
{
  const Csr *pattern = &k->from.pattern;
  const double left = LeftScale(&k->scales, k->from.row[i]), *value = (const double *)k->from.value;
  for (int b = pattern->rowptr[i]; b < pattern->rowptr[i + 1]; b++)
    Store(k->to.value, b, k->to.precision, left * value[b] * RightScale(&k->scales, pattern->colidx[b]));
}

/* Item: a lane of a slice. Rounds the values of a matrix S A |S| in single precision to `half`. Given S, it also finds
   the remainder that keeps A's row sums. Sums the values that are too large. */
typedef struct {
  Sell m;
  Half *half;
  const double *scale;
  float *remainder;
} HalveSlicesArgs;

INLINE void HalveSlices(const HalveSlicesArgs *k, int i, double sum[SUMS])
{
  enum { GROUP = 4 }; /* of loads that are under way together */
  const SellRow r = SellRowAt(&k->m, i);
  const bool keeps_sum = k->scale && i < k->m.rows;
  const double own = keeps_sum ? 1 / fabs(k->scale[i]) : 0;
  double lost = 0;
  for (int first = 0; first < r.steps; first += GROUP) {
    float value[GROUP], scale[GROUP];
    for (int g = 0; g < GROUP; g++) {
      const int step = first + g < r.steps ? first + g : first;
      value[g] = ((const float *)k->m.value)[PlaceOfStep(&r, step)];
      scale[g] = keeps_sum ? (float)(fabs(k->scale[ColumnOfStep(&r, step)]) * own) : 1;
    }
    for (int g = 0; g < GROUP && first + g < r.steps; g++) {
      const Half half = ToHalf(value[g]);
      k->half[PlaceOfStep(&r, first + g)] = half;
      sum[0] += !(fabsf(value[g]) < 3.99F);
      if (value[g] != FromHalf(half)) lost += (value[g] - FromHalf(half)) / scale[g];
    }
  }
  if (keeps_sum) k->remainder[i] = (float)lost;
  sum[0] += keeps_sum && !(fabs(lost) < 0.01);
}

/* Item: a row. weight = 1 / diagonal, or 1 where that is zero. */
typedef struct {
  Sell m;
  double *weight;
} InvertDiagonalArgs;

INLINE void InvertDiagonal(const InvertDiagonalArgs *k, int i)
{
  const SellRow r = SellRowAt(&k->m, i);
  double diagonal = 0;
  for (int step = 0; step < r.steps; step++)
    if (ColumnOfStep(&r, step) == i) diagonal += ((const double *)k->m.value)[PlaceOfStep(&r, step)];
  k->weight[i] = diagonal != 0 ? 1 / diagonal : 1;
}
