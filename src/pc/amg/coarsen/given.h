/* Interpolations that PETSc has made, in place of a coarsening. */
#pragma once
#include "coarsener.h"

enum { MAX_LEVELS = 40 };

/* Starts zeroed. The finest comes first, and each distribution is that of an interpolation's columns. */
typedef struct {
  int count, taken;
  Mat interpolation[MAX_LEVELS];
  RowDistribution *distribution[MAX_LEVELS];
} Given;

/* Uploads the next one to the fine stage's arena. `finest` is the distribution of the first one's rows. Collective. */
PetscErrorCode InterpolateAsGiven(const LevelSetup *fine, const RowDistribution *finest, Given *given,
                                  CsrMatrix *interpolation, LevelSetup *coarse);
PetscErrorCode GivenReset(Given *given);
