/* Kernels that examine what a hierarchy takes for the null space. Item i is a row. */
#pragma once
#include "backend/kernels/common.h"

/* 1 for a coarse row that is void but has a magnitude, and 0 for the others. */
typedef struct {
  const double *root, *scale;
  double *is_null;
} MarkNullRowsArgs;

INLINE void MarkNullRows(const MarkNullRowsArgs *k, int i) { k->is_null[i] = k->root[i] == 0 && k->scale[i] != 0; }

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

/* With in and out the finest level's scales, |in out| is about the inverse diagonal W, and is 0 in an empty row. Gives
   `load` -|r| there, and 0 elsewhere. Sums load^2, (W b)^2 and W. */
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

/* v is the null space's part of the scaled residual, in r. Sums v (in r) and |v (in b)|; then the squares of that part
   and of b, as they are or both times W. */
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
