/* What a hierarchy's own cycles show of it. It must be symmetric, and have more than one level. Both are collective. */
#pragma once
#include "levels.h"

/* Estimates the condition number of the preconditioned matrix from below, by a few cycles. */
PetscErrorCode EstimateCondition(Hierarchy *h, double *condition);

/* An error that the cycle is slow to reduce, in the units of the program's unknowns. It is near the null space, in a
   way that the hierarchy does not know (Brezina and others, 2004). Each seed gives another. */
PetscErrorCode FindSlowError(Hierarchy *h, int seed, const DVec *error);

/* Whether a good share of all errors has next to no energy, as gradients have under curl curl. No coarsening of the
   matrix alone can reach so many. */
PetscErrorCode HasLargeNearNullSpace(const Hierarchy *h, bool *has);
