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

/* The inner products of a result y. The caller sets the first three members. */
typedef struct {
  const DVec *u, *v; /* either may be NULL */
  bool needs_norm;   /* without it, y_dot_y and sum may be left out */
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

/* x += alpha p and r -= alpha w. */
PetscErrorCode VectorCGUpdate(const DVec *x, const DVec *r, double alpha, const DVec *p, const DVec *w,
                              double *r_dot_r);

/* Adds up to SUMS terms to w. Then sums its products with up to SUMS vectors, or with none, w.w. */
PetscErrorCode VectorOrthogonalize(const DVec *w, const Term term[SUMS], const DVec *const next[SUMS],
                                   double sum[SUMS]);

/* y = W x, from double to y's precision. */
PetscErrorCode VectorScaleIn(const DVec *y, const DVec *weight, Term x);

/* y = W x or |W| x, from x's precision to double. The weight and the dots may be NULL. Collective. */
PetscErrorCode VectorScaleOut(const DVec *y, const DVec *weight, bool is_unsigned, Term x, DotProducts *dots);

/* Brings the ghosts of all columns up to date. Collective. */
PetscErrorCode VectorExchange(const Halo *halo, const DVec *v);

/* Copies doubles to a new vector that has the halo's ghosts. Collective. */
PetscErrorCode VectorWithGhosts(Arena *arena, const Halo *halo, const DVec *own, DVec *wide);
