/* Runs one solver on one system, and checks its answer. */
#pragma once
#include "solvers.h"

enum { MAX_HISTORY = 500 };

/* Bytes are summed over the ranks. What could not be measured is NaN. */
typedef struct {
  double setup, solve;        /* seconds */
  double host_peak, gpu_peak; /* beyond the matrix and the two vectors */
  double moved;               /* during the solve */
  PetscReal residual;         /* |b - Ax| / |b|, by PETSc's own product */
  PetscInt rows, iterations;
  KSPConvergedReason reason;
  PetscBool right;
  PetscInt recorded;
  float history[MAX_HISTORY]; /* the first residuals, against that of b */
} Measurement;

/* The fastest of `repeat` fresh solvers with the largest peaks of any, or else the first that went wrong. */
PetscErrorCode Measure(const Solver *solver, Mat A, PetscBool is_symmetric, Vec b, PetscInt repeat, Measurement *best);
