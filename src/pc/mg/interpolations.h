/* Interpolations for a yokemg, from its DM, from GAMG or from hypre. */
#pragma once
#include "pc/amg/coarsen/given.h"
#include <petscpc.h>

/* Gives new references, the finest first. */
PetscErrorCode FindInterpolations(PC pc, int *count, Mat interpolation[MAX_LEVELS]);
