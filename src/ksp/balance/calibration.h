/* Times the devices on the system's own matrix, before a hierarchy is built on it. */
#pragma once
#include "mat/import/split.h"
#include "ksp/system.h"

/* For a system with an Amat on its parts. Gives the best shares by those timings, and how many times quicker they
   promise to be. Destroys the system's vectors. Collective. */
PetscErrorCode Calibrate(System *system, Split *better, double *gain);
