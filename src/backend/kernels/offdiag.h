/* The off-diagonal block: a part's entries in ghost columns. With these kept apart, the slices can be applied while the
   ghosts travel, and DIA slices survive any partition. */
#pragma once
#include "sell.h"

typedef struct {
  Csr pattern; /* over the rows that have such entries; it has no values of its own */
  int *row;
  void *value;
  Precision precision;
} OffDiag;

/* Item: a row of a. OffDiagLength counts its entries in the off-diagonal block, and flags it if there are any. Once
   both are scanned, OffDiagRows lists it. */
typedef struct {
  Csr a;
  OffDiag offdiag;
  int *length, *flag;
} OffDiagLengthArgs;
typedef OffDiagLengthArgs OffDiagRowsArgs;

INLINE void OffDiagLength(const OffDiagLengthArgs *k, int i, Group g)
{
  int length = 0;
  FOR_ENTRIES (e, k->a, i, g) length += k->a.colidx[e] >= k->a.owned;
  length = GroupCount(g, length);
  if (g.lane) return;
  k->length[i] = length;
  k->flag[i] = length > 0;
}

INLINE void OffDiagRows(const OffDiagRowsArgs *k, int i)
{
  if (i == 0) k->offdiag.pattern.rowptr[0] = 0;
  if (k->flag[i + 1] == k->flag[i]) return;
  k->offdiag.row[k->flag[i]] = i;
  k->offdiag.pattern.rowptr[k->flag[i] + 1] = k->length[i + 1];
}

/* Item: a row of the off-diagonal block. Unless it is NULL, `place` gets the position in a of each entry. */
typedef struct {
  Csr a;
  OffDiag offdiag;
  Scales scales;
  int *place;
} OffDiagFillArgs;

INLINE void OffDiagFill(const OffDiagFillArgs *k, int i, Group g)
{
  const int row = k->offdiag.row[i], end = k->a.rowptr[row + 1];
  const double left = LeftScale(&k->scales, row);
  int next = k->offdiag.pattern.rowptr[i];
  FOR_STEPS (e, k->a.rowptr[row], end, g) {
    const int column = e < end ? k->a.colidx[e] : -1, at = GroupPlace(g, column >= k->a.owned, &next);
    if (column < k->a.owned) continue;
    k->offdiag.pattern.colidx[at] = column;
    if (k->place) k->place[at] = e;
    Store(k->offdiag.value, at, k->offdiag.precision, left * k->a.values[e] * RightScale(&k->scales, column));
  }
}

/* Item: a row of the off-diagonal block B. y += alpha B x. OffDiagProductDot also updates x.y from `dot_before`. */
typedef struct {
  OffDiag offdiag;
  const void *x;
  void *y;
  const double *dot_before;
  double alpha;
  Precision precision;
} OffDiagProductArgs;
typedef OffDiagProductArgs OffDiagProductDotArgs;

/* Returns what it added. */
INLINE double OffDiagProductItem(const OffDiagProductArgs *k, int i, Work *work)
{
  const OffDiag *b = &k->offdiag;
  const Group g = work->group;
  double sum = 0;
  FOR_ENTRIES (e, b->pattern, i, g)
    sum += Load(b->value, e, b->precision) * Load(k->x, b->pattern.colidx[e], k->precision);
  sum = k->alpha * GroupSum(g, sum);
  if (!g.lane) Put(work, 0, k->y, b->row[i], k->precision, Load(k->y, b->row[i], k->precision) + sum);
  return sum;
}

INLINE void OffDiagProductDotItem(const OffDiagProductDotArgs *k, int i, Work *work)
{
  const double added = OffDiagProductItem(k, i, work);
  if (!work->group.lane) work->sum[0] += added * Load(k->x, k->offdiag.row[i], k->precision) + (i ? 0 : *k->dot_before);
}
