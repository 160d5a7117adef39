/* Kernels on batches. A batch is BATCH vectors side by side: entry i of column c is at BATCH i + c. So a product reads
   the matrix once for all columns, and gathers whole rows. These are column kernels, with sums for each column. */
#pragma once
#include "offdiag.h"

typedef struct {
  double of[BATCH];
} ByColumn;

INLINE int64_t InBatch(int row, int c) { return (int64_t)BATCH * row + c; }

/* y = shift + the terms times their factors, in double. Sums y's products with the others. Any array may be NULL, or y
   itself. */
typedef struct {
  double *y;
  const double *term[SUMS], *other[SUMS];
  ByColumn shift, factor[SUMS];
} BatchCombineArgs;

INLINE void BatchCombine(const BatchCombineArgs *k, int i, int c, double sum[SUMS])
{
  double y = k->shift.of[c], term[SUMS], other[SUMS];
  for (int s = 0; s < SUMS; s++) {
    term[s] = k->term[s] ? k->term[s][InBatch(i, c)] : 0;
    other[s] = k->other[s] ? k->other[s][InBatch(i, c)] : 0;
  }
  for (int s = 0; s < SUMS; s++) y += k->factor[s].of[c] * term[s];
  for (int s = 0; s < SUMS; s++) sum[s] += y * (k->y && k->other[s] == k->y ? y : other[s]);
  if (k->y) k->y[InBatch(i, c)] = y;
}

/* y = factor * weight * x, with one weight for each row. Sums y.y, y.u, y.v and y. A weight or an x that is NULL is 1,
   and y, u and v may be NULL too. */
typedef struct {
  void *y;
  const void *x;
  const double *weight, *u, *v;
  ByColumn factor;
  Precision of_y, of_x;
  bool unsigned_weight;
} BatchScaleArgs;

INLINE void BatchScale(const BatchScaleArgs *k, int i, int c, double sum[SUMS])
{
  const double weight = !k->weight ? 1 : k->unsigned_weight ? fabs(k->weight[i]) : k->weight[i];
  const double u = k->u ? k->u[InBatch(i, c)] : 0, v = k->v ? k->v[InBatch(i, c)] : 0;
  const double y = k->factor.of[c] * (weight * (k->x ? Load(k->x, InBatch(i, c), k->of_x) : 1));
  sum[0] += y * y;
  sum[1] += y * u;
  sum[2] += y * v;
  sum[3] += y;
  if (k->y) Store(k->y, InBatch(i, c), k->of_y, y);
}

/* CG's x += alpha p and p = factor |weight| z + beta p, in one pass. A weight that is NULL is 1. With no x there is no
   p yet either, and it is not read. */
typedef struct {
  double *x, *p;
  const void *z;
  const double *weight;
  ByColumn alpha, beta, factor;
  Precision of_z;
} BatchDirectionArgs;

INLINE void BatchDirection(const BatchDirectionArgs *k, int i, int c, double sum[SUMS])
{
  const int64_t at = InBatch(i, c);
  const double p = k->x ? k->p[at] : 0, x = k->x ? k->x[at] : 0;
  const double z = k->factor.of[c] * ((k->weight ? fabs(k->weight[i]) : 1) * Load(k->z, at, k->of_z));
  (void)sum;
  if (k->x) k->x[at] = x + k->alpha.of[c] * p;
  k->p[at] = z + k->beta.of[c] * p;
}

/* CG's r -= alpha w. Sums r.r. Given a weight, copy = factor weight r. */
typedef struct {
  double *r;
  const double *w, *weight;
  void *copy;
  ByColumn alpha, factor;
  Precision of_copy;
} BatchResidualArgs;

INLINE void BatchResidual(const BatchResidualArgs *k, int i, int c, double sum[SUMS])
{
  const int64_t at = InBatch(i, c);
  const double r = k->r[at] - k->alpha.of[c] * k->w[at], weight = k->weight ? k->weight[i] : 0;
  k->r[at] = r;
  sum[0] += r * r;
  if (k->weight) Store(k->copy, at, k->of_copy, k->factor.of[c] * (weight * r));
}

/* Between a batch of doubles and so many columns that lie one after another. The batch's other columns become zero. */
typedef struct {
  double *batch, *columns;
  int rows, count;
  bool to_batch;
} InterleaveArgs;

INLINE void Interleave(const InterleaveArgs *k, int i)
{
  const int row = i / BATCH, c = i % BATCH;
  if (k->to_batch) k->batch[i] = c < k->count ? k->columns[(int64_t)c * k->rows + row] : 0;
  else if (c < k->count) k->columns[(int64_t)c * k->rows + row] = k->batch[i];
}

/* Item: an entry of the rows of a block B, BATCH to a row. y += alpha B x; or if B lists no rows, y = B x. */
typedef OffDiagProductArgs BatchCsrProductArgs;

INLINE void BatchCsrProduct(const BatchCsrProductArgs *k, int i, Group g)
{
  const OffDiag *b = &k->offdiag;
  const int row = i / BATCH, c = i % BATCH;
  double sum = 0;
  FOR_ENTRIES (e, b->pattern, row, g)
    sum += Load(b->value, e, b->precision) * Load(k->x, InBatch(b->pattern.colidx[e], c), k->precision);
  sum = GroupSum(g, sum);
  if (g.lane) return;
  const int64_t at = InBatch(b->row ? b->row[row] : row, c);
  Store(k->y, at, k->precision, b->row ? Load(k->y, at, k->precision) + k->alpha * sum : sum);
}

/* Tuned; item: a slice. SellSpMV on batches, with no dot and no twin. */
typedef SellSpMVArgs SellSpMMArgs;
