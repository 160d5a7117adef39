/* Smoothers that stand alone, in double, on a mirror's matrix. All of these are collective. */
#pragma once
#include "parts/mirror.h"
#include "parts/vector.h"

typedef enum { JACOBI, CHEBYSHEV, GAUSS_SEIDEL } Relaxation;

typedef struct {
  Relaxation relaxation;
  bool by_nodes;
  int sweeps; /* Chebyshev's degree */
} Smoothing;

/* Starts zeroed. */
typedef struct {
  Scope *scope;
  Mirror *mirror;  /* Gauss-Seidel is one of its readers for as long as the scope is open */
  int64_t version; /* the mirror's, at the set-up */
  Smoothing smoothing;
  int block;
  Field weight;
  int colours, *colour_start[MOST_PARTS]; /* on the host; some of a part's colours may be empty */
  Field nodes;                            /* colour by colour */
  Matrix transposed;                      /* with a halo once it has been asked for */
  Operator transposed_product;
  Seal seal, transposed_seal;
  Field b, x, r, d;
  double not_finite, singular; /* nodes; with any of either it cannot be applied */
} Smoother;

PetscErrorCode SmootherSetUp(Smoother *s, Mirror *mirror, const Smoothing *smoothing);
PetscErrorCode SmootherReset(Smoother *s);

/* Brings x nearer to the solution of A x = b. The transpose always starts from zero. */
PetscErrorCode SmootherApply(const Smoother *s, bool from_zero);
PetscErrorCode SmootherApplyTranspose(Smoother *s);

/* Whether this rank's parts still have what the set-up made. It does not communicate. */
bool SmootherIsIntact(const Smoother *s);
