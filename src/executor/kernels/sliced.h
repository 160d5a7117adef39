/* The format in which matrices are applied. SLICE rows at a time are stored step by step, so that the values of one
   step lie side by side. A slice is one of two kinds:

   - indexed: each value has its column beside it, and short rows are padded with zeros in column 0;
   - banded: the rows of a step share one distance from the diagonal, so a step has one index instead of SLICE. Rows
     that lack the step hold a zero. The slices of stencil matrices are of this kind. */
#pragma once
#include "common.h"

enum { SLICE = 32 };

typedef struct {
  int rows, columns, slices, steps;
  int *step_start;  /* per slice; the values of step s are value[SLICE * s ...] */
  int *index_start; /* per slice, in units of SLICE indices; a banded slice has fewer indices than values */
  int *index;
  void *value;
  Precision precision;
} Sliced;

INLINE int Slices(int rows) { return rows / SLICE + (rows % SLICE > 0); }

INLINE bool IsBanded(const Sliced *m, int slice)
{
  return m->index_start[slice + 1] - m->index_start[slice] < m->step_start[slice + 1] - m->step_start[slice];
}

/* The most steps with which a banded slice still moves fewer bytes than an indexed one, in either precision. */
INLINE int BandLimit(int longest) { return longest < INT_MAX / 2 ? longest + longest / 2 : longest; }

/* Tuned; item: a slice. Writes the longest row to index_start, and the number of band steps to step_start, or INT_MAX
   for a slice that cannot be banded. A band step takes the least distance among the rows' next entries, and all the
   entries that have it. A slice is not banded if a step would leave the owned columns, or past BandLimit(). */
typedef struct {
  Csr a;
  Sliced m;
} SliceShapeArgs;

/* Item: a slice. Turns what SliceShape wrote into the slice's counts of steps and indices, ready to be scanned. */
typedef struct {
  Sliced m;
} SliceWidthArgs;

INLINE void SliceWidth(const SliceWidthArgs *k, int i)
{
  const int longest = k->m.index_start[i], band = k->m.step_start[i];
  const bool banded = band != INT_MAX && band > 1;
  k->m.step_start[i] = banded ? band : longest;
  k->m.index_start[i] = banded ? Slices(band) : longest;
}

/* Tuned; item: a slice. m = diag(left) a diag(right), computed in double. With no scales, m = a. */
typedef struct {
  Csr a;
  Sliced m;
  const double *left, *right;
  bool invert_left, invert_right;
} SliceFillArgs;

/* Scales are signed so that rows get a positive diagonal. The sign belongs to residuals, not to solutions: it applies
   on the left of a matrix, and, undone, on the right of a restriction. A zero scale takes the unknown out. */
INLINE double LeftScale(const SliceFillArgs *k, int row)
{
  const double scale = k->left ? k->left[row] : 1;
  return k->invert_left && scale != 0 ? 1 / fabs(scale) : scale;
}

INLINE double RightScale(const SliceFillArgs *k, int column)
{
  const double scale = k->right ? k->right[column] : 1;
  return k->invert_right && scale != 0 ? 1 / scale : fabs(scale);
}

/* Tuned; item: a slice. y = alpha m x + a u + b v + c w, all in the matrix's precision. Any of u, v and w may be NULL,
   or y itself. With `dot` it also sums x.y. Moves the matrix and each vector once. */
typedef struct {
  Sliced m;
  void *y;
  const void *x, *u, *v, *w;
  double alpha, a, b, c;
  bool dot;
} SlicedProductArgs;
