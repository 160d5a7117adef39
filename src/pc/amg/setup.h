/* From each level's matrix to what the cycle stores of it, and to the next level's matrix. All are collective. */
#pragma once
#include "hierarchy.h"

/* Given the finest level's stage, leaves in it the last one whose arena is still open, if any. */
PetscErrorCode BuildLevels(Hierarchy *h, DeviceMat *device_mat, LevelSetup *fine);

/* Frees the finest level's operators. */
PetscErrorCode ClearFinest(Hierarchy *h);

/* Stores the finest level alone, and closes its stage. */
PetscErrorCode RenewFinest(Hierarchy *h, DeviceMat *device_mat, LevelSetup *fine);
