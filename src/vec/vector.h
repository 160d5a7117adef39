/* Arithmetic on vectors that are spread over parts. The kernels in backend/kernels/vector.h say what each computes.
   Those that give sums are collective. */
#pragma once
#include "halo.h"

/* A vector and its factor. One with no field counts for nothing. */
typedef struct {
  const PartArrays *field;
  double factor;
} Term;

#define NO_TERM ((Term){NULL, 0})

/* y = shift + u + v */
PetscErrorCode VectorCombine(const Layout *layout, Precision precision, double shift, Term u, Term v,
                             const PartArrays *y);

PetscErrorCode VectorRandomize(const Layout *layout, Precision precision, int seed, const PartArrays *size,
                               const PartArrays *y);

/* x.x, x.u, x.v and the sum of x; u and v may be NULL. */
PetscErrorCode VectorDots(const Layout *layout, Precision precision, const PartArrays *x, const PartArrays *u,
                          const PartArrays *v, double sum[SUMS]);

PetscErrorCode VectorScaledNorms(const Layout *layout, const PartArrays *weight, const PartArrays *x,
                                 const PartArrays *u, double sum[SUMS]);

/* x += alpha p and r -= alpha w. */
PetscErrorCode VectorAdvance(const Layout *layout, double alpha, const PartArrays *p, const PartArrays *w,
                             const PartArrays *x, const PartArrays *r, double *r_dot_r);

/* Adds up to SUMS terms to w. Then sums its products with up to SUMS vectors, or with none, w.w. */
PetscErrorCode VectorOrthogonalize(const Layout *layout, Precision precision, const PartArrays *w,
                                   const Term term[SUMS], const PartArrays *const next[SUMS], double sum[SUMS]);

/* y = weight x, from double to the given precision. */
PetscErrorCode VectorScaleIn(const Layout *layout, const PartArrays *weight, Term x, Precision precision,
                             const PartArrays *y);

/* A preconditioner's output z, and the vectors with which its caller wants it multiplied. Either may be NULL. So may
   `meanwhile`, which a cycle calls once its kernels are queued, while the host would only wait for them. */
typedef struct {
  const PartArrays *z, *r, *w;
  PetscErrorCode (*meanwhile)(void *context);
  void *context;
  double z_dot_z, z_dot_r, z_dot_w, z_sum;
} Output;

/* z = weight x, from the given precision to double. The weight may be NULL. */
PetscErrorCode VectorScaleOut(const Layout *layout, const PartArrays *weight, bool unsigned_weight, Precision precision,
                              Term x, Output *output);
