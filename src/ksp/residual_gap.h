/* The check before a solver reports convergence: is the residual r of its recurrence still b - A x? */
#pragma once
#include "system.h"

/* Sets *gap to the size of the difference, or to 0 if the tolerance and rounding explain it. Rows are scaled by the
   diagonal, so that penalty rows hide nothing; under the unpreconditioned norm they are also compared as they are.
   It leaves b - A x in the system's w, and overwrites p and z. Collective. */
PetscErrorCode MeasureResidualGap(System *system, double *gap);

/* The norm of what rounding adds to b - A x, with rows scaled or not. It overwrites p and z. Collective. */
PetscErrorCode EstimateRounding(System *system, bool scaled, double *rounding);
