/* Eigenvalue estimates by Lanczos's method. */
#pragma once
#include "parts/vector.h"

/* Replaces the diagonal of a symmetric tridiagonal matrix by its eigenvalues, in rising order. Destroys `beside`. */
PetscErrorCode TridiagonalEigenvalues(PetscInt n, double diagonal[], double beside[]);

/* A bound on the eigenvalues of a level's matrix, which are known to be at most 1. Collective. */
PetscErrorCode EstimateRadius(Scope *scope, const Layout *layout, const Operator *a, double *radius);
