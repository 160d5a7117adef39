/* The system for a correction, A d = r, as iterative refinement's inner solvers see it. It is scaled as a level of
   multigrid is, so that it fits a low precision. It lasts for one solve. All of these are collective. */
#pragma once
#include "ksp/system.h"

typedef struct {
  System *system;
  const Layout *layout;
  Arena *arena;
  Precision precision;
  const SellMatrix *a;        /* the hierarchy's finest level, or `own`; NULL if PETSc multiplies */
  const Hierarchy *hierarchy; /* if the preconditioner is its cycle */
  SellMatrix own;
  PartArrays scale_in, scale_out;
  PartArrays inverse_scale; /* only where there is no hierarchy */
  PartArrays *vectors;
  double unit; /* of the right-hand side */
} Inner;

enum { MAX_RESTART = 1000, INNER_VECTORS = 2 * MAX_RESTART + 2 };

/* The precision is doubled where the preconditioner or the matrix offers no lower one. */
PetscErrorCode InnerOpen(System *system, Precision precision, Inner *inner);
PetscErrorCode InnerClose(Inner *inner);

/* Work vectors, made when first asked for. The right-hand side is vector 0, and the solution vector 1. */
const PartArrays *InnerVector(const Inner *inner, int k);

/* Makes the right-hand side of the system's residual. */
PetscErrorCode InnerLoad(Inner *inner);

/* Adds the solution to the system's x, unless it is not finite. */
PetscErrorCode InnerCorrect(const Inner *inner, bool *finite);

/* y = A x, and x.y. */
PetscErrorCode InnerMultiply(const Inner *inner, const PartArrays *x, const PartArrays *y, double *dot);

/* Spoils the system's r and z. */
PetscErrorCode InnerPrecondition(const Inner *inner, const PartArrays *r, const PartArrays *z);

/* To the precision's rounding, by products with two random vectors. */
PetscErrorCode InnerIsSymmetric(const Inner *inner, bool *symmetric);

/* An inner solver starts from zero, and may overwrite its right-hand side. */
typedef struct {
  double tolerance;
  int most_iterations;
  int iterations;
  double reduction; /* of the scaled residual, as the solver reckons it */
  bool broke_down;
} InnerSolve;

typedef PetscErrorCode InnerSolver(const Inner *inner, InnerSolve *solve);
InnerSolver InnerCycles, InnerConjugateGradients, InnerGMRES;
