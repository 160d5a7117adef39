/* The system for a correction, A d = r, as iterative refinement's inner solvers see it. It is scaled as a level of
   multigrid is, so that it fits a low precision. It lasts for one solve. All of these are collective. */
#pragma once
#include "ksp/krylov.h"
#include "ksp/system.h"

typedef struct {
  System *system;
  Arena *arena;
  Precision precision;
  LinOp a, m;
  LoggedOp cycle;
  SellMatrix own;                   /* the matrix, unless that is the hierarchy's finest level, or PETSc multiplies */
  const DVec *scale_in, *scale_out; /* NULL if PETSc multiplies */
  DVec scale, inverse_scale;        /* only where there is no hierarchy */
  Workspace workspace;
} Inner;

/* The precision is doubled where the preconditioner or the matrix offers no lower one. */
PetscErrorCode InnerOpen(System *system, Precision precision, Inner *inner);
PetscErrorCode InnerClose(Inner *inner);

/* To the precision's rounding, by products with two random vectors. */
PetscErrorCode InnerIsSymmetric(const Inner *inner, bool *symmetric);

typedef struct {
  KSPYokeIRInnerType type;
  double tolerance;
  int max_iterations;
  /* The outcome. */
  int iterations;
  double first_norm, reduction; /* of the scaled residual, as the solver computes it */
  bool broke_down;
} InnerSolve;

/* Solves for a correction from the system's r, and adds it to the system's x unless it is of no use. It overwrites the
   system's r and z. */
PetscErrorCode InnerCorrect(const Inner *inner, InnerSolve *solve);
