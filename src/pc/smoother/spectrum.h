/* Eigenvalue estimates by Lanczos's method. */
#pragma once
#include "mat/sparse/sell.h"

/* Replaces the diagonal of a symmetric tridiagonal matrix by its eigenvalues, in rising order. Destroys `beside`. */
PetscErrorCode TridiagonalEigenvalues(PetscInt n, double diagonal[], double beside[]);

/* A bound on the eigenvalues of a level's matrix, which are known to be at most 1. Collective. */
PetscErrorCode EstimateRadius(Arena *arena, const Layout *layout, const SellMatrix *a, double *radius);
