/* Eigenvalue estimates by Lanczos's method. */
#pragma once
#include "mat/linop.h"

/* Replaces the diagonal of a symmetric tridiagonal matrix by its eigenvalues, in rising order. Destroys `beside`. */
PetscErrorCode TridiagonalEigenvalues(PetscInt n, double diagonal[], double beside[]);

typedef struct {
  double least, most;
} Spectrum;

enum { LANCZOS_STEPS = 10 };

/* The extreme eigenvalues of W A, from inside, for symmetric A and W. With NULL, W is the identity. Both are 0 if
   nothing is found. With `in_range` it does not see the null space of A, and sees small eigenvalues later. Collective.
 */
PetscErrorCode EstimateSpectrum(Arena *arena, const Layout *layout, const SellMatrix *a, const LinOp *w, bool in_range,
                                Spectrum *found);

/* The largest of them, with a margin. */
static inline double RadiusOf(Spectrum found) { return found.most > 0 ? 1.1 * found.most : 1; }
