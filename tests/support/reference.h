/* Answers that owe nothing to Yoke. */
#pragma once
#include "solves.h"

/* Makes the system's solution that of its A and b, by PETSc's LU and refinement with residuals in long double. It has
   about 19 digits less the condition number's, and no more than double holds. A must be AIJ. */
PetscErrorCode TestSolveExactly(TestSystem *system);

/* |b - A x| / |b|, by PETSc's product. */
PetscErrorCode TestResidual(const TestSystem *system, PetscReal *residual);
