/* Interpolations that PETSc has made, in place of a coarsening. */
#pragma once
#include "coarsening.h"

enum { MOST_LEVELS = 40 };

/* Starts zeroed. The finest comes first, and each placement is that of an interpolation's columns. */
typedef struct {
  int count, taken;
  Mat interpolation[MOST_LEVELS];
  Placement *placement[MOST_LEVELS];
} Given;

/* Uploads the next one to the fine stage's scope. `finest` is the placement of the first one's rows. Collective. */
PetscErrorCode InterpolateAsGiven(const Stage *fine, const Placement *finest, Given *given, Matrix *interpolation,
                                  Stage *coarse);
PetscErrorCode GivenReset(Given *given);
