/* Interpolations for a yokemg, from its DM, from GAMG or from hypre. */
#pragma once
#include "multigrid/given.h"

/* For Aids; the giver is the PC. */
PetscErrorCode GiveInterpolations(void *giver, int *count, Mat interpolation[MOST_LEVELS]);
