/* The entries of a matrix in ghost columns, kept apart from the slices. So the slices can be applied while the ghosts
   travel, and they stay banded wherever the cut runs. */
#pragma once
#include "sliced.h"

/* CSR, over the rows that have such entries. */
typedef struct {
  int rows, entries;
  int *row, *start, *column;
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
  if (i == 0) k->border.start[0] = 0;
  if (k->flag[i + 1] == k->flag[i]) return;
  k->border.row[k->flag[i]] = i;
  k->border.start[k->flag[i] + 1] = k->length[i + 1];
}

/* Item: a row of the border. */
typedef struct {
  Csr a;
  Border border;
  Scales scales;
} BorderFillArgs;

INLINE void BorderFill(const BorderFillArgs *k, int i)
{
  const int row = k->border.row[i];
  const double left = LeftScale(&k->scales, row);
  for (int e = k->a.start[row], at = k->border.start[i]; e < k->a.start[row + 1]; e++) {
    const int column = k->a.column[e];
    if (column < k->a.owned) continue;
    k->border.column[at] = column;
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

INLINE double BorderProduct(const BorderProductArgs *k, int i)
{
  const Border *b = &k->border;
  double sum = 0;
  for (int e = b->start[i], end = b->start[i + 1]; e < end; e++)
    sum += Load(b->value, e, b->precision) * Load(k->x, b->column[e], k->precision);
  Store(k->y, b->row[i], k->precision, Load(k->y, b->row[i], k->precision) + k->alpha * sum);
  return k->alpha * sum;
}

INLINE void BorderProductDot(const BorderProductDotArgs *k, int i, double sum[SUMS])
{
  if (i == 0) sum[0] += *k->dot_before;
  sum[0] += BorderProduct(k, i) * Load(k->x, k->border.row[i], k->precision);
}
