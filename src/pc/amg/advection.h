/* Whether a matrix calls for the methods for advection. */
#pragma once
#include "levels.h"

/* For the equilibrated finest level. Sets the hierarchy's `coarsener` and `skew`, and the level's functions.
   Collective. */
PetscErrorCode ChooseCoarsener(Hierarchy *h, LevelSetup *fine);
