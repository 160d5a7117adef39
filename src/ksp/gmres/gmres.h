/* Flexible GMRES, preconditioned from the right (Saad, 1993). */
#pragma once
#include "ksp/krylov.h"

static inline int GMRESVectors(int max_iterations) { return 2 * max_iterations; }

/* One cycle of at most so many iterations. It overwrites r, and gives the test the r_dot_r of the least-squares
   problem. x changes only at the end. It takes the workspace's vectors from `first` on. */
PetscErrorCode GMRESSolve(Krylov *k, int max_iterations, const Workspace *workspace, int first);
