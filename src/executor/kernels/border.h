/* The entries of a matrix in ghost columns, kept apart from the slices. So the slices can be applied while the ghosts
   travel, and they stay banded wherever the cut runs. */
#pragma once
#include "sliced.h"

typedef struct {
  Csr pattern; /* over the rows that have such entries; it has no values of its own */
  int *row;
  void *value;
  Precision precision;
} Border;

/* Item: a row of a. BorderLength counts its entries in the border, and flags it if there are any. Once both are
   scanned, BorderRows lists it. */
typedef struct {
  Csr a;
  Border border;
  int *length, *flag;
} BorderLengthArgs;
typedef BorderLengthArgs BorderRowsArgs;

INLINE void BorderLength(const BorderLengthArgs *k, int i)
{
  const int start = k->a.start[i], end = k->a.start[i + 1], length = end - start - OwnedLength(&k->a, start, end);
  k->length[i] = length;
  k->flag[i] = length > 0;
}

INLINE void BorderRows(const BorderRowsArgs *k, int i)
{
  if (i == 0) k->border.pattern.start[0] = 0;
  if (k->flag[i + 1] == k->flag[i]) return;
  k->border.row[k->flag[i]] = i;
  k->border.pattern.start[k->flag[i] + 1] = k->length[i + 1];
}

/* Item: a row of the border. Unless it is NULL, `place` gets where each of its entries lies in a. */
typedef struct {
  Csr a;
  Border border;
  Scales scales;
  int *place;
} BorderFillArgs;

INLINE void BorderFill(const BorderFillArgs *k, int i)
{
  const int row = k->border.row[i];
  const double left = LeftScale(&k->scales, row);
  for (int e = k->a.start[row], at = k->border.pattern.start[i]; e < k->a.start[row + 1]; e++) {
    const int column = k->a.column[e];
    if (column < k->a.owned) continue;
    k->border.pattern.column[at] = column;
    if (k->place) k->place[at] = e;
    Store(k->border.value, at++, k->border.precision, left * k->a.value[e] * RightScale(&k->scales, column));
  }
}

/* Item: a row of the border. y += alpha border x. BorderProductDot also sums x.y, given what it was before. */
typedef struct {
  Border border;
  const void *x;
  void *y;
  const double *dot_before;
  double alpha;
  Precision precision;
} BorderProductArgs;
typedef BorderProductArgs BorderProductDotArgs;

/* Returns what it added. */
INLINE double BorderProductItem(const BorderProductArgs *k, int i, Work *work)
{
  const Border *b = &k->border;
  const Group g = work->group;
  double sum = 0;
  FOR_ENTRIES (e, b->pattern, i, g)
    sum += Load(b->value, e, b->precision) * Load(k->x, b->pattern.column[e], k->precision);
  sum = k->alpha * GroupSum(g, sum);
  if (!g.lane) Put(work, 0, k->y, b->row[i], k->precision, Load(k->y, b->row[i], k->precision) + sum);
  return sum;
}

INLINE void BorderProductDotItem(const BorderProductDotArgs *k, int i, Work *work)
{
  const double added = BorderProductItem(k, i, work);
  if (!work->group.lane) work->sum[0] += added * Load(k->x, k->border.row[i], k->precision) + (i ? 0 : *k->dot_before);
}
