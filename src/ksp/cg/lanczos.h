/* The tridiagonal matrix that CG's coefficients make, whose eigenvalues estimate the preconditioned operator's. */
#pragma once
#include <petscsys.h>

typedef struct {
  PetscInt size, capacity;
  double (*row)[2]; /* the diagonal entry, and the one before it */
  double last_alpha;
} Lanczos;

/* Adds a step of length alpha, in a direction that took beta times the last one. A beta of 0 starts anew. */
PetscErrorCode LanczosAdd(Lanczos *lanczos, double alpha, double beta);

/* Gives lanczos->size eigenvalues, in rising order. */
PetscErrorCode LanczosEigenvalues(const Lanczos *lanczos, double values[]);
PetscErrorCode LanczosReset(Lanczos *lanczos);
