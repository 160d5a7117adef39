/* Batches: BATCH vectors side by side, which go through a product or a cycle together; backend/kernels/batch.h has
   their layout. VectorAXPBY(), VectorExchange() and the SpMV take them as they take vectors. Here is what needs a
   number for each column. The functions that give sums are collective. */
#pragma once
#include "vector.h"

/* Its rows, with their ghosts, must be few enough for an int to count the entries. */
DVec BatchCreate(Arena *arena, const Layout *layout, const int width[], Precision precision);

static inline ByColumn AllColumns(double x) { return (ByColumn){{x, x, x, x, x, x, x, x}}; }

typedef struct {
  const DVec *batch; /* may be NULL */
  ByColumn factor;
} BatchTerm;

/* y = shift + the terms, for batches of doubles. `sum` gets y's products with the others. y and the last three may be
 * NULL. */
PetscErrorCode BatchAdd(const DVec *y, const BatchTerm term[SUMS], const ByColumn *shift, const DVec *const other[SUMS],
                        ByColumn sum[SUMS]);

/* The inner products of a result y. The caller sets the first two members, which may be NULL. */
typedef struct {
  const DVec *u, *v;
  ByColumn y_dot_y, y_dot_u, y_dot_v, sum;
} BatchDots;

/* y = W x or |W| x, for a vector of weights W. Any of y, W, x and the dots may be NULL; W and x then count as 1. */
PetscErrorCode BatchWeigh(const Layout *layout, const DVec *y, const DVec *weight, bool is_unsigned, BatchTerm x,
                          BatchDots *dots);

/* A batch, with a factor for each column and a weight for each row. The weights may be NULL. */
typedef struct {
  BatchTerm term;
  const DVec *weight;
} WeightedBatch;

/* x += alpha p, and then p = z + beta p, where z's weights count as unsigned. With no x, p = z. */
PetscErrorCode BatchCGDirection(const DVec *x, ByColumn alpha, const DVec *p, ByColumn beta, WeightedBatch z);

/* r -= alpha w. If `copy` has weights, its batch gets r times those and its factors. */
PetscErrorCode BatchCGResidual(const DVec *r, ByColumn alpha, const DVec *w, WeightedBatch copy, ByColumn *r_dot_r);

/* The 2-norms of W x. */
PetscErrorCode BatchNorms(const DVec *weight, const DVec *x, ByColumn *norm);

/* A batch's memory as a vector of BATCH columns, one after another. */
DVec BatchAsColumns(const DVec *batch);

/* Copies the first columns of such a vector into a batch of doubles, or out of it. */
void BatchInterleave(const DVec *batch, const DVec *columns, int count, bool to_batch);
