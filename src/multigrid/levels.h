/* From each level's matrix to what the cycle stores of it, and to the next level's matrix. All are collective. */
#pragma once
#include "hierarchy.h"

/* Given the finest level's stage, leaves in it the last one whose scope is still open, if any. */
PetscErrorCode BuildLevels(Hierarchy *h, Mirror *mirror, Stage *fine);

/* Frees the finest level's operators. */
PetscErrorCode ClearFinest(Hierarchy *h);

/* Stores the finest level alone, and closes its stage. */
PetscErrorCode RenewFinest(Hierarchy *h, Mirror *mirror, Stage *fine);
