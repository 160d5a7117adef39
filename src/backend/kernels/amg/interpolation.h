/* Smoothed aggregation's interpolation P. Its pattern is fixed, and the same in all of a node's rows. Its values lower
   the energy trace(P' A P) of the tentative one (Mandel, Brezina and Vaněk, 1999). There are `count` modes, and
   B(j, m) is modes[m * width + j]. */
#pragma once
#include "backend/kernels/csr.h"
#include "backend/kernels/nodes.h"

/* Item: a row. Each entry of its node's row of `reach` becomes `count` columns. */
typedef struct {
  Csr p, reach;
  int block, count;
} ExpandNodesArgs;
typedef ExpandNodesArgs ExpandedLengthArgs;

INLINE void ExpandedLength(const ExpandedLengthArgs *k, int i)
{
  k->p.rowptr[i] = k->count * (k->reach.rowptr[i / k->block + 1] - k->reach.rowptr[i / k->block]);
}

INLINE void ExpandNodes(const ExpandNodesArgs *k, int i, Group g)
{
  const int *node = k->reach.colidx + k->reach.rowptr[i / k->block], start = k->p.rowptr[i];
  FOR_ENTRIES (e, k->p, i, g) k->p.colidx[e] = node[(e - start) / k->count] * k->count + (e - start) % k->count;
}

/* Item: a row. c = a b on c's pattern alone; given `copy`, that gets b's own row on the pattern. The rows of b and c
   consist of runs of `count` columns, and the rows of each of b's nodes share their pattern. `ghost` has b's number for
   each of c's ghost runs, or -1. */
typedef struct {
  Csr c;
  Factors f;
  const int *ghost;
  double *copy;
  int block, count;
} MaskedProductArgs;

/* How far into the row the run lies, or -1. */
INLINE int FindRun(const Csr *b, int row, int column, int count)
{
  for (int start = b->rowptr[row], e = start; e < b->rowptr[row + 1]; e += count)
    if (b->colidx[e] == column) return e - start;
  return -1;
}

INLINE void MaskedRun(const MaskedProductArgs *k, int i, int at, int count)
{
  const int own = k->c.colidx[at], column = own < k->c.owned ? own : k->ghost[(own - k->c.owned) / count];
  double sum[MAX_BLOCK];
  for (int m = 0; m < count; m++) sum[m] = 0;
  for (int e = k->f.a.rowptr[i], end = k->f.a.rowptr[i + 1], first = -k->block, offset = -1; e < end; e++) {
    int j = k->f.a.colidx[e];
    const bool is_new = !IsInNode(j, first, k->block);
    if (!is_new && offset < 0) continue;
    if (is_new) first = j - j % k->block;
    const Csr *b = RightRow(&k->f, &j);
    if (is_new) offset = FindRun(b, j, column, count);
    if (offset < 0) continue;
    const double factor = k->f.a.values[e], *value = b->values + b->rowptr[j] + offset;
    for (int m = 0; m < count; m++) sum[m] += factor * value[m];
  }
  for (int m = 0; m < count; m++) k->c.values[at + m] = sum[m];
  const int offset = k->copy ? FindRun(&k->f.b, i, column, count) : -1;
  for (int m = 0; k->copy && m < count; m++)
    k->copy[at + m] = offset < 0 ? 0 : k->f.b.values[k->f.b.rowptr[i] + offset + m];
}

/* The six modes of a solid get a loop of their own. */
INLINE void MaskedProduct(const MaskedProductArgs *k, int i, Group g)
{
  const int start = k->c.rowptr[i], runs = (k->c.rowptr[i + 1] - start) / k->count;
  for (int run = g.lane; run < runs; run += g.lanes)
    if (k->count == 6) MaskedRun(k, i, start + 6 * run, 6);
    else MaskedRun(k, i, start + k->count * run, k->count);
}

/* Item: a row. Entry (i, m) of A B goes to product[m * rows + i]. */
typedef struct {
  Csr a;
  const double *modes;
  double *product;
  int count, width;
} ModeProductsArgs;

INLINE void ModeProducts(const ModeProductsArgs *k, int i, Group g)
{
  for (int m = 0; m < k->count; m++) {
    double sum = 0;
    FOR_ENTRIES (e, k->a, i, g) sum += k->a.values[e] * k->modes[(int64_t)m * k->width + k->a.colidx[e]];
    sum = GroupSum(g, sum);
    if (!g.lane) k->product[(int64_t)m * k->a.rows + i] = sum;
  }
}

/* Item: a node. Changes its rows of x as little as will give x B = target, for the coarse modes B. With no target that
   is zero. */
typedef struct {
  Csr x;
  const double *modes, *target;
  int block, count, width;
} ConstrainRowsArgs;

INLINE void ConstrainRows(const ConstrainRowsArgs *k, int i)
{
  const int n = k->count, first = i * k->block;
  double gram[MAX_BLOCK * MAX_BLOCK] = {0}, excess[MAX_BLOCK] = {0}, b[MAX_BLOCK];
  for (int e = k->x.rowptr[first]; e < k->x.rowptr[first + 1]; e++)
    for (int r = 0; r < n; r++) {
      b[r] = k->modes[(int64_t)r * k->width + k->x.colidx[e]];
      for (int c = 0; c <= r; c++) gram[r * n + c] += b[r] * b[c];
    }
  Cholesky(gram, n, 1e-12);
  for (int row = first; row < first + k->block; row++) {
    const int start = k->x.rowptr[row], end = k->x.rowptr[row + 1];
    for (int m = 0; m < n; m++) {
      double sum = k->target ? -k->target[(int64_t)m * k->x.rows + row] : 0;
      for (int e = start; e < end; e++) sum += k->x.values[e] * k->modes[(int64_t)m * k->width + k->x.colidx[e]];
      excess[m] = sum;
    }
    SolveLower(gram, n, excess);
    SolveUpper(gram, n, excess);
    for (int e = start; e < end; e++) {
      double change = 0;
      for (int m = 0; m < n; m++) change += excess[m] * k->modes[(int64_t)m * k->width + k->x.colidx[e]];
      k->x.values[e] -= change;
    }
  }
}

/* Item: a row. step = momentum step - weight |S| W S gradient, and P += step. S is the level's scale, and W is block
   diagonal, or NULL for the identity. `step` may be NULL.

   Galerkin products with a smoothed P turn upwind differences into central ones, which no smoother can damp. So for an
   unsymmetric A the weight of row i is multiplied by 1 - skew_i. */
typedef struct {
  Csr p, a;
  const double *gradient, *scale, *inverse;
  double *step, momentum, weight;
  bool is_unsymmetric;
  int block, dense_row_limit;
} LowerEnergyArgs;

/* skew_i = sum_j |scale_j| |a_ij - a_ji| / sum_j |scale_j| (|a_ij| + |a_ji|), over the owned columns in other nodes. */
INLINE double SkewOfRow(const LowerEnergyArgs *k, int i, Group g)
{
  const Csr *a = &k->a;
  double difference = 0, total = 0;
  FOR_ENTRIES (e, *a, i, g) {
    const int j = a->colidx[e];
    if (j >= a->owned || j / k->block == i / k->block || a->rowptr[j + 1] - a->rowptr[j] > k->dense_row_limit) continue;
    const double mirrored = EntryAt(a, j, i), scale = fabs(k->scale[j]);
    difference += scale * fabs(a->values[e] - mirrored);
    total += scale * (fabs(a->values[e]) + fabs(mirrored));
  }
  difference = GroupSum(g, difference);
  total = GroupSum(g, total);
  return total > 0 ? difference / total : 0;
}

INLINE void LowerEnergy(const LowerEnergyArgs *k, int i, Group g)
{
  const int n = k->block, first = i - i % n, start = k->p.rowptr[i];
  if (start == k->p.rowptr[i + 1]) return;
  const double weight = k->weight * (k->is_unsymmetric ? 1 - SkewOfRow(k, i, g) : 1) * fabs(k->scale[i]);
  FOR_ENTRIES (e, k->p, i, g) {
    double sum = k->inverse ? 0 : k->scale[i] * k->gradient[e];
    for (int c = 0; k->inverse && c < n; c++)
      sum += k->inverse[(int64_t)i * n + c] * (k->scale[first + c] * k->gradient[k->p.rowptr[first + c] + e - start]);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a momentum comes with a step */
    const double step = (k->momentum != 0 ? k->momentum * k->step[e] : 0) - weight * sum;
    if (k->step) k->step[e] = step;
    k->p.values[e] += step;
  }
}
