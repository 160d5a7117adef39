/* The format in which matrices are applied. SLICE rows at a time are stored step by step, so that the values of one
   step lie side by side. A slice is one of two kinds:

   - indexed: each value has its column beside it, and short rows are padded with zeros in column 0;
   - banded: the rows of a step share one distance from the diagonal, so a step has one index instead of SLICE. Rows
     that lack the step hold a zero. The slices of stencil matrices are of this kind.

   Only the entries in owned columns are sliced. Those in ghost columns make the border (border.h). */
#pragma once
#include "common.h"

enum { SLICE = 32 };

typedef struct {
  int rows, columns, slices, steps, indices; /* the columns are the owned ones */
  int *step_start;                           /* per slice; the values of step s are value[SLICE * s ...] */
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

/* The first of a row's entries from e on that is in an owned column. */
INLINE int SkipGhosts(const Csr *a, int e, int end)
{
  while (a->columns > a->owned && e < end && a->column[e] >= a->owned) e++;
  return e;
}

INLINE int OwnedLength(const Csr *a, int start, int end)
{
  int length = end - start;
  for (int e = start; a->columns > a->owned && e < end; e++) length -= a->column[e] >= a->owned;
  return length;
}

enum { MOST_BAND_STEPS = 512 };

/* The most steps with which a banded slice still moves fewer bytes than an indexed one, in either precision. */
INLINE int BandLimit(int longest)
{
  return longest < MOST_BAND_STEPS / 3 * 2 ? longest + longest / 2 : MOST_BAND_STEPS;
}

/* Whether a step at this distance from the diagonal keeps all of a slice's lanes in the owned columns. */
INLINE bool BandFits(const Csr *a, int slice, int distance)
{
  const int64_t first = (int64_t)slice * SLICE + distance;
  return first >= 0 && first + SLICE <= a->owned;
}

/* Tuned; item: a slice. Writes the longest row to index_start, and the number of band steps to step_start, or INT_MAX
   for a slice that cannot be banded. The steps are the distances that any of its rows has, in rising order. A slice is
   not banded if a row's columns do not rise, if a step does not fit, or past BandLimit(). */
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

/* Diagonal matrices on either side of a matrix. One that is NULL is the identity. */
typedef struct {
  const double *left, *right;
  bool invert_left, invert_right;
} Scales;

/* Scales are signed so that rows get a positive diagonal. The sign belongs to residuals, not to solutions: it applies
   on the left of a matrix, and, undone, on the right of a restriction. A zero scale takes the unknown out. */
INLINE double LeftScale(const Scales *k, int row)
{
  const double scale = k->left ? k->left[row] : 1;
  return k->invert_left && scale != 0 ? 1 / fabs(scale) : scale;
}

INLINE double RightScale(const Scales *k, int column)
{
  const double scale = k->right ? k->right[column] : 1;
  return k->invert_right && scale != 0 ? 1 / scale : fabs(scale);
}

/* Tuned; item: a slice. m = a with its scales, computed in double. */
typedef struct {
  Csr a;
  Sliced m;
  Scales scales;
} SliceFillArgs;

/* Tuned; item: a slice. y = alpha m x + a u + b v + c w, in the vectors' precision, which is at least the matrix's. Any
   of u, v and w may be NULL, or y itself. With `dot` it also sums x.y. Moves the matrix and each vector once. */
typedef struct {
  Sliced m;
  void *y;
  const void *x, *u, *v, *w;
  double alpha, a, b, c;
  Precision precision;
  bool dot;
} SlicedProductArgs;
