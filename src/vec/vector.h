/* Vectors that are spread over parts, and their arithmetic. The functions that give sums are collective. */
#pragma once
#include "halo.h"

/* On part p, entry i of column c is at[p][c * stride[p] + i]. Each column has its owned rows first, and may have room
   for ghosts behind them. The arithmetic works on one column; VectorColumn() picks it. */
typedef struct {
  union {
    PartArrays data;
    void *at[MAX_PARTS];
  };
  const Layout *layout; /* NULL if there is no vector */
  Precision precision;
  int columns;
  bool is_batch; /* see batch.h */
  int stride[MAX_PARTS];
} DVec;

/* `width` is each part's rows with its ghosts, or NULL for no ghosts. The entries are not set. */
DVec VectorCreate(Arena *arena, const Layout *layout, const int width[], Precision precision);
DVec VectorCreateColumns(Arena *arena, const Layout *layout, const int width[], Precision precision, int columns);
DVec VectorColumn(const DVec *v, int column);
void VectorFree(Arena *arena, DVec *v);

/* A vector times a factor. */
typedef struct {
  const DVec *vector;
  double factor;
} Term;

#define NO_TERM ((Term){NULL, 0})

/* Part p's entries, or NULL if v is NULL. */
static inline void *VectorOn(const DVec *v, int p) { return v ? v->at[p] : NULL; }

/* The bytes of a row, or 0 if v is NULL. */
static inline int RowBytes(const DVec *v) { return v ? PrecisionBytes(v->precision) * (v->is_batch ? BATCH : 1) : 0; }

/* The inner products of a result y. The caller sets the first four members. */
typedef struct {
  const DVec *u, *v;           /* either may be NULL */
  bool needs_norm;             /* without it, y_dot_y and sum may be left out */
  bool may_defer, is_deferred; /* whether y.u may be, and was, left as the last kernel's first sum */
  double y_dot_u, y_dot_v, y_dot_y, sum;
} DotProducts;

/* With W a diagonal weight: |W x|_1, and the 2-norms of W x, W u and W (u - x). */
typedef struct {
  double x_1, x, u, difference;
} WeightedNorms;

PetscErrorCode VectorAXPBY(const DVec *y, Term u, Term v); /* y = u + v */
PetscErrorCode VectorCopy(const DVec *y, const DVec *x);
PetscErrorCode VectorSet(const DVec *y, double value);
PetscErrorCode VectorShift(const DVec *y, double shift);

/* Entries in [-1, 1) that depend only on the seed and the global index, times `size` if that is given. */
PetscErrorCode VectorRandomize(const DVec *y, int seed, const DVec *size);

PetscErrorCode VectorDots(const DVec *y, DotProducts *dots);
PetscErrorCode VectorNorm(const DVec *y, double *norm);
PetscErrorCode VectorWeightedNorms(const DVec *weight, const DVec *x, const DVec *u, WeightedNorms *norms);

/* Where one part has all the rows, its sums are the totals. So the numbers that follow from them can stay there, and
   the host need not wait. */
static inline bool KeepsScalars(const Layout *layout)
{
  return layout->holders == 1 && !TeamWatchesKernels(layout->team);
}

enum { SCALARS = 4 };
PartArrays ScalarsCreate(Arena *arena);

/* Applies the formula to the sums of the last kernel. The results are the host's, or else lie in `room` from `first`
 * on. Collective. */
PetscErrorCode ScalarsDerive(const Layout *layout, DeriveScalarsArgs formula, PartArrays room, int first,
                             Scalar result[2]);

/* A vector that is to become factor W r. */
typedef struct {
  const DVec *y, *weight;
  double factor;
} ScaledCopy;

/* x += alpha p and r -= alpha w. It leaves r.r as the last kernel's first sum. `copy.y` may be NULL. */
PetscErrorCode VectorCGUpdate(const DVec *x, const DVec *r, Scalar alpha, const DVec *p, const DVec *w,
                              ScaledCopy copy);

/* dot[k] = w.v[k] for n vectors, and then w.w and |v[n - 1]|^2, all in one reduction. */
PetscErrorCode VectorMultiDot(const DVec *w, int n, const DVec *const v[], double dot[]);

/* w = own w + the sum of factor[k] v[k]. */
PetscErrorCode VectorMultiAXPY(const DVec *w, double own, int n, const DVec *const v[], const double factor[]);

/* y = W x, from double to y's precision. */
PetscErrorCode VectorScaleIn(const DVec *y, const DVec *weight, Term x);
PetscErrorCode VectorScaleInBy(const DVec *y, const DVec *weight, const DVec *x, Scalar factor);

/* y = W x or |W| x, from x's precision to double. The weight and the dots may be NULL. */
PetscErrorCode VectorScaleOut(const DVec *y, const DVec *weight, bool is_unsigned, Term x, DotProducts *dots);

/* The same, plus a shift. With no y it only leaves the sums. */
PetscErrorCode VectorScaleOutBy(const DVec *y, const DVec *weight, bool is_unsigned, const DVec *x, Scalar factor,
                                Scalar shift, DotProducts *dots);

/* The power of two that brings the 1-norm of W x near 1, and its inverse, by ScalarsDerive(). */
PetscErrorCode VectorUnit(const DVec *weight, const DVec *x, PartArrays room, Scalar unit[2]);

/* Brings the ghosts of all columns up to date. Collective. */
PetscErrorCode VectorExchange(const Halo *halo, const DVec *v);

/* Copies doubles to a new vector that has the halo's ghosts. Collective. */
PetscErrorCode VectorWithGhosts(Arena *arena, const Halo *halo, const DVec *own, DVec *wide);
