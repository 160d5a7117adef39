/* Interpolations for a yokemg, from its DM, from GAMG or from hypre. */
#pragma once
#include "pc/amg/coarsen/given.h"

/* For Aids; the giver is the PC. */
PetscErrorCode GiveInterpolations(void *giver, int *count, Mat interpolation[MAX_LEVELS]);
