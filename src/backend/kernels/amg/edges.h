/* Kernels of the auxiliary-space method for edge elements. Item i is a row. */
#pragma once
#include "backend/kernels/group.h"

/* Spreads each row's total, or 1, over its entries in proportion to their sizes. For the gradient and the edges'
   lengths along an axis, that interpolates one component of a field at the vertices. */
typedef struct {
  Csr a;
  const double *total;
  double *values;
} SpreadOverRowArgs;

INLINE void SpreadOverRow(const SpreadOverRowArgs *k, int i, Group g)
{
  double sum = 0;
  FOR_ENTRIES (e, k->a, i, g) sum += fabs(k->a.values[e]);
  sum = GroupSum(g, sum);
  const double factor = sum > 0 ? (k->total ? k->total[i] : 1) / sum : 0;
  FOR_ENTRIES (e, k->a, i, g) k->values[e] = factor * fabs(k->a.values[e]);
}

/* Gives 0 to a row of a product P' A P that is only rounding, and 1 to the others, which it sums. `restriction` is P',
   and `scale` is A's, with its ghosts. */
typedef struct {
  Csr restriction, product;
  const double *scale;
  double *keep, noise;
} KeepAboveNoiseArgs;

INLINE void KeepAboveNoise(const KeepAboveNoiseArgs *k, int i, Group g, double sum[SUMS])
{
  double magnitude = 0;
  FOR_ENTRIES (e, k->restriction, i, g) {
    const double scale = k->scale[k->restriction.colidx[e]];
    if (scale != 0) magnitude += k->restriction.values[e] / scale * (k->restriction.values[e] / scale);
  }
  magnitude = GroupSum(g, magnitude);
  if (g.lane) return;
  k->keep[i] = fabs(EntryAt(&k->product, i, i)) > k->noise * magnitude;
  sum[0] += k->keep[i];
}
