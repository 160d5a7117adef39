/* Times the devices on the system's own matrix. */
#pragma once
#include "mat/import/split.h"
#include "ksp/system.h"
#include "sys/timing/profile.h"

/* For a system with an Amat on its parts, before a hierarchy is built on it. Gives the best shares by those timings,
   and how many times quicker they promise to be. Destroys the system's vectors. Collective. */
PetscErrorCode Calibrate(System *system, Split *better, double *gain);

/* Times an iteration of CG with the system's operators, for about so many seconds. Destroys its vectors. Collective. */
PetscErrorCode ProfileSystem(Arena *arena, System *system, double seconds, Profile *profile);
