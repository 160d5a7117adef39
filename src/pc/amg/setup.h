/* From each level's matrix to what the cycle stores of it, and to the next level's matrix. All are collective. */
#pragma once
#include "levels.h"

/* Begins with the finest level's LevelSetup, and leaves in it the last one whose arena is still open, if any. */
PetscErrorCode BuildLevels(Hierarchy *h, const AmgInputs *inputs, LevelSetup *fine, bool may_recall);

/* Frees the finest level's matrices. */
PetscErrorCode ClearFinest(Hierarchy *h);

/* Stores the finest level alone, and closes its LevelSetup. */
PetscErrorCode RenewFinest(Hierarchy *h, const AmgInputs *inputs, LevelSetup *fine);
