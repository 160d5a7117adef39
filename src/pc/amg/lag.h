/* From one time step or Newton step to the next, a matrix often changes so little that the old coarse levels serve as
   well as new ones would. They are stored scaled, so what counts is the change of the scaled matrix. A symmetric
   definite cycle stays so with a new finest level, however far off the others are; only its speed is at stake. */
#pragma once
#include "levels.h"

/* Notes what LagTry() needs of the finest level's values. Collective. */
PetscErrorCode LagProbe(Hierarchy *h);

/* Before the finest level gets new values: probes the old ones unless that is done, and frees their slices. Collective.
 */
PetscErrorCode LagBegin(Hierarchy *h);

/* Tells whether the coarse levels still suit the finest. Collective. */
PetscErrorCode LagTry(Hierarchy *h, const LevelSetup *fine, bool *suits);
