/* SELL-32, the format of the SpMV. A slice is SLICE rows, stored column by column; such a slice column is called a
   step. A slice is one of three kinds:

   - indexed: each value has its column index, and short rows are padded with zeros in column 0;
   - 16-bit: the same, but the indices are 16-bit offsets from a base column, which also takes the padding;
   - DIA: a step is a diagonal, with a single index, distance = column - BlockRow(row). Stencils give such slices.

   BlockRow() is the first row of a node. The rows of a node with dense couplings share their columns, so their
   diagonals need no padding. Only the owned columns are stored here; see offdiag.h for the ghost columns. */
#pragma once
#include "redundant.h"

enum { SLICE = 32 };

typedef uint16_t __attribute__((may_alias)) Offset;

typedef struct {
  int rows, columns, slices, steps, indices; /* the columns are the owned ones */
  bool is_half;     /* whether values that were in single precision have been rounded to Half */
  int *step_start;  /* per slice; the values of step s are value[SLICE * s ...] */
  int *index_start; /* per slice, in units of SLICE ints; an indexed slice has one for each step */
  int *index;
  int *base; /* per slice, or -1 for one that is not 16-bit; NULL if the layout is for double */
  void *value;
  Precision precision;
  int block;
  float *remainder; /* NULL, or for halves what is added to each row's diagonal */
} Sell;

/* IEEE's binary16, of 2^HALF_SHIFT times the value. So it holds sizes from 4e-9 to 4, and has no need of subnormals. */
typedef uint16_t Half;
enum { HALF_SHIFT = 14, HALF_BIAS = 127 - 15 - HALF_SHIFT };

INLINE Half ToHalf(float value)
{
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t size = bits & 0x7FFFFFFF, rounded = (size + 0xFFF + (size >> 13 & 1)) >> 13;
  return rounded < (HALF_BIAS + 1) << 10 ? 0 : (Half)((bits >> 16 & 0x8000) | (rounded - (HALF_BIAS << 10)));
}

INLINE float FromHalf(Half half)
{
  const uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7FFF) << 13;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value * 0x1p98F; /* HALF_BIAS */
}

INLINE int ValueBytes(const Sell *m) { return m->is_half ? (int)sizeof(Half) : PrecisionBytes(m->precision); }

INLINE int BlockRow(const Sell *m, int row) { return m->block > 1 ? row - row % m->block : row; }

INLINE int Slices(int rows) { return rows / SLICE + (rows % SLICE > 0); }

INLINE int BaseOf(const Sell *m, int slice) { return m->base ? m->base[slice] : -1; }

/* The base of a 16-bit slice with columns in this range, or -1 if the range is empty or too wide. */
INLINE int BaseFor(int least, int most) { return most >= least && most - least <= UINT16_MAX ? least : -1; }

INLINE bool IsDia(const Sell *m, int slice)
{
  return BaseOf(m, slice) < 0 &&
         m->index_start[slice + 1] - m->index_start[slice] < m->step_start[slice + 1] - m->step_start[slice];
}

/* The first of a row's entries from e on that is in an owned column. */
INLINE int SkipGhosts(const Csr *a, int e, int end)
{
  while (a->columns > a->owned && e < end && a->colidx[e] >= a->owned) e++;
  return e;
}

INLINE int OwnedLength(const Csr *a, int start, int end)
{
  int length = end - start;
  for (int e = start; a->columns > a->owned && e < end; e++) length -= a->colidx[e] >= a->owned;
  return length;
}

enum { MAX_DIAGONALS = 512 };

/* The most diagonals with which a DIA slice still moves fewer bytes than an indexed one, in either precision. */
INLINE int DiaLimit(int max_length)
{
  return max_length < MAX_DIAGONALS / 3 * 2 ? max_length + max_length / 2 : MAX_DIAGONALS;
}

/* The distances of the diagonals that keep all of a slice's lanes in the owned columns. */
typedef struct {
  int least, most;
} DiaRange;

INLINE DiaRange DiaRangeOf(const Sell *m, int slice)
{
  const DiaRange range = {-BlockRow(m, slice * SLICE), m->columns - 1 - BlockRow(m, slice * SLICE + (SLICE - 1))};
  return range;
}

INLINE bool DiagonalFits(DiaRange range, int distance) { return distance >= range.least && distance <= range.most; }

/* Tuned; item: a slice. Writes the length of its longest row to index_start, its 16-bit base to base, and the number of
   its diagonals to step_start. That is INT_MAX if a row's columns are not sorted, if a diagonal leaves the owned
   columns, or if there are more than DiaLimit(). */
typedef struct {
  Csr a;
  Sell m;
} SliceShapeArgs;

/* Item: a slice. Turns what SliceShape wrote into the slice's counts of steps and indices, ready to be scanned. */
typedef struct {
  Sell m;
} SliceWidthArgs;

INLINE void SliceWidth(const SliceWidthArgs *k, int i)
{
  const int max_length = k->m.index_start[i], diagonals = k->m.step_start[i];
  const bool is_dia = diagonals != INT_MAX && diagonals > 1;
  k->m.step_start[i] = is_dia ? diagonals : max_length;
  if (is_dia && k->m.base) k->m.base[i] = -1;
  k->m.index_start[i] = is_dia ? Slices(diagonals) : BaseOf(&k->m, i) < 0 ? max_length : max_length - max_length / 2;
}

/* Where a row's values and columns lie in its slice. */
typedef struct {
  int lane, first_step, steps, origin;
  bool is_dia, is_16bit;
  const int *index;
} SellRow;

INLINE SellRow SellRowAt(const Sell *m, int row)
{
  const int slice = row / SLICE, base = BaseOf(m, slice);
  const bool is_dia = IsDia(m, slice);
  const SellRow r = {row % SLICE,
                     m->step_start[slice],
                     m->step_start[slice + 1] - m->step_start[slice],
                     is_dia     ? BlockRow(m, row)
                     : base < 0 ? 0
                                : base,
                     is_dia,
                     base >= 0,
                     m->index + (int64_t)SLICE * m->index_start[slice]};
  return r;
}

INLINE int64_t PlaceOfStep(const SellRow *r, int64_t step) { return SLICE * (r->first_step + step) + r->lane; }

INLINE int ColumnOfStep(const SellRow *r, int64_t step)
{
  const int64_t at = r->is_dia ? step : SLICE * step + r->lane;
  return r->origin + (r->is_16bit ? ((const Offset *)r->index)[at] : r->index[at]);
}

/* Stores a column index, or padding for -1, in an indexed or 16-bit slice. */
INLINE void PutColumn(int *index, int64_t at, int base, int column)
{
  if (base < 0) index[at] = column < 0 ? 0 : column;
  else ((Offset *)index)[at] = (Offset)(column < 0 ? 0 : column - base);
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

/* Tuned; item: a slice. m = left a right, computed in double. Given `present`, it writes that in place of the values: a
   word for each step, with a bit for each lane that is not padding. */
typedef struct {
  Csr a;
  Sell m;
  Scales scales;
  uint32_t *present;
} SliceFillArgs;

/* Tuned; item: a slice. The SpMV y = alpha m x + a u + b v + c w, in the vectors' precision, which is at least the
   matrix's. Any of u, v and w may be NULL, or y itself. With `dot` it also sums x.y. It moves the matrix and each
   vector once. Given a `twin`, it sets *fault_flag if y differs from that. */
typedef struct {
  Sell m;
  void *y;
  const void *x, *u, *v, *w;
  double alpha, a, b, c;
  Precision precision;
  bool dot;
  const void *twin;
  int *fault_flag;
} SellSpMVArgs;

/* `is_16bit` is a constant at each call, so that each kind of index gets a loop of its own. */
INLINE double AddSteps(const Sell *m, const SellRow *r, bool is_16bit, const void *x, Group g, Precision of_m,
                       Precision of_x)
{
  const int64_t first = PlaceOfStep(r, 0), stride = r->is_dia ? 1 : SLICE;
  const int *index = r->index + (r->is_dia ? 0 : r->lane);
  const Offset *offset = (const Offset *)r->index + r->lane;
  float in_float = 0;
  double in_double = 0;
  for (int64_t step = g.lane; step < r->steps; step += g.lanes) {
    const int column = r->origin + (is_16bit ? offset[SLICE * step] : index[stride * step]);
    const int64_t at = first + SLICE * step;
    const double value =
        of_m == FP32 && m->is_half ? (double)FromHalf(((const Half *)m->value)[at]) : Load(m->value, at, of_m);
    if (of_x == FP32) in_float += (float)value * ((const float *)x)[column];
    else in_double += value * ((const double *)x)[column];
  }
  return of_x == FP32 ? (double)in_float : in_double;
}

/* A lane's share of row i of m x. */
INLINE double RowProduct(const Sell *m, const void *x, int i, Group g, Precision of_m, Precision of_x)
{
  const SellRow r = SellRowAt(m, i);
  if (of_m == FP32 && r.is_16bit) return AddSteps(m, &r, true, x, g, of_m, of_x);
  return AddSteps(m, &r, false, x, g, of_m, of_x);
}

/* Under a guard, an item is a row. */
INLINE void SellSpMVItem(const SellSpMVArgs *k, int i, Work *work)
{
  const Group g = work->group;
  double y = k->precision == FP32     ? RowProduct(&k->m, k->x, i, g, FP32, FP32)
             : k->m.precision == FP32 ? RowProduct(&k->m, k->x, i, g, FP32, FP64)
                                      : RowProduct(&k->m, k->x, i, g, FP64, FP64);
  y = GroupSum(g, y);
  if (g.lane) return;
  if (k->m.remainder) y += k->m.remainder[i] * Load(k->x, i, k->precision);
  y *= k->alpha;
  if (k->u) y += k->a * Load(k->u, i, k->precision);
  if (k->v) y += k->b * Load(k->v, i, k->precision);
  if (k->w) y += k->c * Load(k->w, i, k->precision);
  Put(work, 0, k->y, i, k->precision, y);
  if (k->dot) work->sum[0] += Load(k->x, i, k->precision) * y;
}
