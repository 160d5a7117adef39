/* Eigenvalue estimates by Lanczos's method. */
#pragma once
#include "smoother.h"

/* Replaces the diagonal of a symmetric tridiagonal matrix by its eigenvalues, in rising order. Destroys `beside`. */
PetscErrorCode TridiagonalEigenvalues(PetscInt n, double diagonal[], double beside[]);

/* A bound on the eigenvalues of W A, for a symmetric A. They are known to be at most 1. With no smoother, or one that
   has no `relax`, W is the identity. Collective. */
PetscErrorCode EstimateRadius(Arena *arena, const Layout *layout, const SellMatrix *a, const Smoother *smoother,
                              double *radius);
