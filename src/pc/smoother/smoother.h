/* A smoother brings x nearer to the solution of A x = b by local work. Each method is a SmootherType in a file of its
   own, and has a line in smoother.c. Multigrid's levels and PCYOKESMOOTHER use the same ones. */
#pragma once
#include "mat/linop.h"
#include "mat/sparse/arrays.h"

typedef struct Smoother Smoother;

/* What a set-up sees. With a scale S the smoother is for S A |S|, as a level of multigrid stores it. */
typedef struct {
  Arena *arena;                    /* for what the smoother keeps */
  const CsrMatrix *a, *transposed; /* the transpose is NULL unless it will be applied */
  const DVec *scale;               /* with its ghosts, or NULL */
  int block;                       /* the rows that may be relaxed together */
  Precision precision;             /* in which the matrix is stored */
  int dense_row_limit;             /* longer rows may be relaxed by themselves */
} SmootherSetup;

enum { SWEEP_VECTORS = 3 };

/* The vectors of one application. All have one precision, and room for ghosts. */
typedef struct {
  const DVec *b;
  const DVec *work; /* x takes turns in the first two; a type that has `relax` gets a third */
  const DVec *out;  /* where x must end up, or NULL; it needs no room for ghosts */
  bool transpose;
} Sweep;

typedef struct {
  const char *name, *description;
  PetscErrorCode (*setup)(Smoother *smoother, const SmootherSetup *setup); /* may be NULL */
  /* x is NO_TERM for a zero guess. It comes back as a multiple of b or of one of the sweep's other vectors. */
  PetscErrorCode (*smooth)(const Smoother *smoother, const Sweep *sweep, Term *x);
  /* For SmoothByPolynomial(): y = W r + u + v, or the same with W', for an approximate inverse W. */
  PetscErrorCode (*relax)(const Smoother *smoother, bool transpose, const DVec *y, Term r, Term u, Term v);
  ArrayLister *arrays; /* of the Smoother; may be NULL */
  bool takes_batches;
  /* Such a W needs only one step, and W A can have eigenvalues above 1. */
  bool is_approximate_inverse;
} SmootherType;

struct Smoother {
  const SmootherType *type;
  const SellMatrix *a; /* the matrix and its transpose, as two items */
  int degree;          /* steps in one application */
  bool uses_chebyshev; /* or else every step has the weight damping / radius */
  bool serves_cycle;
  double damping;
  double radius; /* bounds the spectrum of W A */
  void *data;
  double not_finite, singular; /* blocks of the set-up's matrix that it could not invert */
};

extern const SmootherType *const smoother_types[]; /* ends with NULL */

/* Returns NULL for an unknown name. */
const SmootherType *SmootherTypeNamed(const char name[]);

/* Step k of a polynomial smoother is x += momentum (x - previous) + weight W (b - A x). */
typedef struct {
  double momentum, weight;
} SmootherStep;

SmootherStep SmootherStepAt(const Smoother *smoother, int k);

/* The work vector that does not hold x; or for the last step, the sweep's output if it has one. */
const DVec *SweepTarget(const Sweep *sweep, Term x, bool is_last);

/* The `smooth` of a type that has `relax`. */
PetscErrorCode SmoothByPolynomial(const Smoother *smoother, const Sweep *sweep, Term *x);

/* Its W. */
LinOp LinOpFromRelaxation(Smoother *smoother);
