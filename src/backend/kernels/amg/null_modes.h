/* Kernels that examine a hierarchy's estimate of the null space. Item i is a row. */
#pragma once
#include "backend/kernels/common.h"

/* Writes 1 for a coarse row that has cancelled to zero though its terms had a magnitude, and 0 for the others. */
typedef struct {
  const double *inv_sqrt_diag, *scale;
  double *is_null;
} MarkNullRowsArgs;

INLINE void MarkNullRows(const MarkNullRowsArgs *k, int i)
{
  k->is_null[i] = k->inv_sqrt_diag[i] == 0 && k->scale[i] != 0;
}

/* For a null vector v, A v cancels in every row. `shuffled` holds two products of A with v times noise, which show how
   large a row's terms are. Sums v^2, and (A v)^2 over the rows where it does not cancel. */
typedef struct {
  const double *v, *product, *shuffled[2];
} UncancelledRowsArgs;

INLINE void UncancelledRows(const UncancelledRowsArgs *k, int i, double sum[SUMS])
{
  const double cancelled = 1e-3; /* far above float's rounding */
  const double terms = fabs(k->v[i]) + fabs(k->shuffled[0][i]) + fabs(k->shuffled[1][i]);
  sum[0] += k->v[i] * k->v[i];
  if (fabs(k->product[i]) > cancelled * terms) sum[1] += k->product[i] * k->product[i];
}

/* `in` and `out` are the finest level's scales, so W = |in out| is about 1 / |a_ii|, and is 0 in an empty row. Sets
   load = -|r| in the empty rows and 0 elsewhere. Sums load^2, (W b)^2 and W. */
typedef struct {
  const double *in, *out, *r, *b;
  double *load;
} EmptyRowLoadArgs;

INLINE void EmptyRowLoad(const EmptyRowLoadArgs *k, int i, double sum[SUMS])
{
  const double weight = fabs(k->in[i] * k->out[i]), load = k->in[i] == 0 ? -fabs(k->r[i]) : 0;
  k->load[i] = load;
  sum[0] += load * load;
  sum[1] += weight * k->b[i] * (weight * k->b[i]);
  sum[2] += weight;
}

/* v is the component of the scaled residual `in` r in the null space. Sums v (in r), |v (in b)|, (u v)^2 and (u in
   b)^2, where u = out if `weighted`, and otherwise 1 / in. */
typedef struct {
  const double *in, *out, *r, *b, *v;
  bool weighted;
} NullSpaceLoadArgs;

INLINE void NullSpaceLoad(const NullSpaceLoadArgs *k, int i, double sum[SUMS])
{
  const double in = k->in[i], b = in * k->b[i], v = k->v[i];
  if (in == 0) return;
  const double unit = k->weighted ? k->out[i] : 1 / in;
  sum[0] += v * (in * k->r[i]);
  sum[1] += fabs(v * b);
  sum[2] += unit * v * (unit * v);
  sum[3] += unit * b * (unit * b);
}
