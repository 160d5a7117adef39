/* Kernels that measure advection, and keep the functions of a coupled system apart. Item i is a row. */
#pragma once
#include "backend/kernels/csr.h"

/* These two look at one row in `stride`, chosen by its global number, with a scaled to a unit diagonal. */
typedef struct {
  Csr a;
  const double *diagonal, *inv_sqrt_diag;
  int64_t first, stride;
  int block, dense_row_limit;
} MeasureAdvectionArgs;
typedef MeasureAdvectionArgs MeasureNodesArgs;

INLINE bool IsSampled(const MeasureAdvectionArgs *k, int i)
{
  return Mix((uint64_t)(k->first + i)) % (uint64_t)k->stride == 0 &&
         k->a.rowptr[i + 1] - k->a.rowptr[i] <= k->dense_row_limit;
}

/* Sums the rows; those that cancel far better as a whole than within their own component of a block, as those of
   discontinuous elements do; and those that are tied more to their own node than to all others. */
INLINE void MeasureNodes(const MeasureNodesArgs *k, int i, double sum[SUMS])
{
  double whole = 0, own = 0, inside = 0, outside = 0;
  if (!IsSampled(k, i)) return;
  for (int e = k->a.rowptr[i]; e < k->a.rowptr[i + 1]; e++) {
    const int j = k->a.colidx[e];
    const double value = k->a.values[e], size = j == i ? 0 : fabs(value) * k->inv_sqrt_diag[j];
    whole += value;
    own += (j - i) % k->block ? 0 : value;
    if (j / k->block == i / k->block) inside += size;
    else outside += size;
  }
  sum[0] += 1;
  sum[1] += fabs(own) > fabs(whole) + fabs(k->diagonal[i]) / 4 && 4 * outside > inside;
  sum[2] += outside > 0 && inside > outside;
}

/* Sums over the couplings within the part: |a_ij - a_ji|, |a_ij| + |a_ji|, and those of the two that have the
 * diagonal's sign. */
INLINE void MeasureAdvection(const MeasureAdvectionArgs *k, int i, double sum[SUMS])
{
  const Csr *a = &k->a;
  const double sign = k->diagonal[i] < 0 ? -1 : 1;
  if (!IsSampled(k, i)) return;
  for (int e = a->rowptr[i]; e < a->rowptr[i + 1]; e++) {
    const int j = a->colidx[e];
    if (j == i || j >= a->owned || a->rowptr[j + 1] - a->rowptr[j] > k->dense_row_limit) continue;
    const double scale = sign * k->inv_sqrt_diag[i] * k->inv_sqrt_diag[j], there = scale * a->values[e];
    const double back = scale * EntryAt(a, j, i);
    sum[0] += fabs(there - back);
    sum[1] += fabs(there) + fabs(back);
    sum[2] += fmax(there, 0.0) + fmax(back, 0.0);
  }
}

/* The function of each row and ghost: its component of a block. */
typedef struct {
  double *function;
  int block;
} NumberFunctionsArgs;

INLINE void NumberFunctions(const NumberFunctionsArgs *k, int i) { k->function[i] = i % k->block; }

/* Copies a's values, with zeros for those that join two functions. */
typedef struct {
  Csr a;
  const double *function;
  double *value;
} KeepOwnFunctionArgs;

INLINE void KeepOwnFunction(const KeepOwnFunctionArgs *k, int i, Group g)
{
  FOR_ENTRIES (e, k->a, i, g) k->value[e] = k->function[k->a.colidx[e]] == k->function[i] ? k->a.values[e] : 0;
}

/* A row of the restriction has entries in one function only, and at least that of its coarse point. */
typedef struct {
  Csr restriction;
  const double *fine;
  double *coarse;
} CoarseFunctionArgs;

INLINE void CoarseFunction(const CoarseFunctionArgs *k, int i)
{
  k->coarse[i] = k->fine[k->restriction.colidx[k->restriction.rowptr[i]]];
}
