/* Kernels that measure advection, and keep the functions of a coupled system apart. Item i is a row. */
#pragma once
#include "backend/kernels/csr.h"

/* Looks at one row in `stride`, chosen by its global number. With a scaled to a unit diagonal, sums over its couplings
   within the part: |a_ij - a_ji|, |a_ij| + |a_ji|, and those of the two that have the diagonal's sign.

   The last sum is positive if over a quarter of the rows cancel far better as a whole than within their own component
   of a block, as those of discontinuous elements do. */
typedef struct {
  Csr a;
  const double *diagonal, *inv_sqrt_diag;
  int64_t first, stride;
  int block, dense_row_limit;
} MeasureAdvectionArgs;

INLINE void MeasureAdvection(const MeasureAdvectionArgs *k, int i, double sum[SUMS])
{
  const Csr *a = &k->a;
  const double sign = k->diagonal[i] < 0 ? -1 : 1;
  double whole = 0, own = 0;
  if (Mix((uint64_t)(k->first + i)) % (uint64_t)k->stride || a->rowptr[i + 1] - a->rowptr[i] > k->dense_row_limit)
    return;
  for (int e = a->rowptr[i]; e < a->rowptr[i + 1]; e++) {
    const int j = a->colidx[e];
    whole += a->values[e];
    own += (j - i) % k->block ? 0 : a->values[e];
    if (j == i || j >= a->owned || a->rowptr[j + 1] - a->rowptr[j] > k->dense_row_limit) continue;
    const double scale = sign * k->inv_sqrt_diag[i] * k->inv_sqrt_diag[j], there = scale * a->values[e];
    double back = 0;
    for (int f = a->rowptr[j]; f < a->rowptr[j + 1]; f++) back += a->colidx[f] == i ? scale * a->values[f] : 0;
    sum[0] += fabs(there - back);
    sum[1] += fabs(there) + fabs(back);
    sum[2] += fmax(there, 0.0) + fmax(back, 0.0);
  }
  sum[3] += fabs(own) > fabs(whole) + fabs(k->diagonal[i]) / 4 ? 3 : -1;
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
