/* From each level's matrix to what the cycle stores of it, and to the next level's matrix. All are collective. */
#pragma once
#include "hierarchy.h"

/* Given the finest level's stage, leaves in it the last one whose scope is still open, if any. */
PetscErrorCode BuildLevels(Hierarchy *h, Stage *fine);

/* Stores the level's matrix, or its transpose, for the smoother or for the dense solve. */
PetscErrorCode StoreMatrix(const Hierarchy *h, Level *level, const Stage *stage, bool transpose);

/* Sets the radius of a level that is stored. */
PetscErrorCode BoundSpectrum(const Hierarchy *h, Level *level, Scope *work);
