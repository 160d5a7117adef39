/* The check before a solver reports convergence: is its residual r still b - A x? */
#pragma once
#include "system.h"

/* Sets *drift to the size of the difference, or to 0 if the tolerance and rounding explain it. Rows are scaled by the
   diagonal, so that penalty rows hide nothing; under the unpreconditioned norm they are also compared as they are.
   Leaves b - A x in the system's w, and destroys p and z. With `once` that product has no redundancy. Collective. */
PetscErrorCode MeasureDrift(System *system, bool once, double *drift);

/* The norm of what rounding adds to b - A x, with rows scaled or not. It destroys p and z. Collective. */
PetscErrorCode EstimateRounding(System *system, bool scaled, double *rounding);
