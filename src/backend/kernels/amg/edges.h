/* Kernels of the auxiliary-space method for edge elements. Item i is a row. */
#pragma once
#include "backend/kernels/group.h"

/* The interpolation of one component of a field at the vertices, on the gradient's pattern: half of the edge's length
   along that axis, for each of its ends. */
typedef struct {
  Csr gradient;
  const double *length;
  double *values;
} InterpolateAlongEdgesArgs;

INLINE void InterpolateAlongEdges(const InterpolateAlongEdgesArgs *k, int i, Group g)
{
  FOR_ENTRIES (e, k->gradient, i, g) k->values[e] = fabs(k->gradient.values[e]) * k->length[i] / 2;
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
  const int diagonal = FindEntry(&k->product, i, i);
  k->keep[i] = diagonal >= 0 && fabs(k->product.values[diagonal]) > k->noise * magnitude;
  sum[0] += k->keep[i];
}
