/* Flexible GMRES, preconditioned from the right (Saad, 1993). */
#pragma once
#include "ksp/krylov.h"

enum { MAX_RESTART = 1000 };

static inline int GMRESVectors(int max_iterations) { return 2 * max_iterations; }

/* One cycle of at most so many iterations. It overwrites r, and gives the test the r_dot_r of the least-squares
   problem. x changes only at the end, unless it is to be kept current for the test. It takes the workspace's vectors
   from `first` on. */
PetscErrorCode GMRESSolve(Krylov *k, int max_iterations, bool keeps_x_current, const Workspace *workspace, int first);
