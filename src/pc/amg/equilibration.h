/* Coarsening expects a matrix that is nearly symmetric, and whose smooth errors are nearly constant. Boundary rows and
   uneven scales can hide both. Then the hierarchy is built for a copy that has them again. */
#pragma once
#include "hierarchy.h"

/* InspectLevel() for the finest level. It may replace the stage's values, and sets the hierarchy's scales and its
   boundary. Collective. */
PetscErrorCode ConditionFinest(Hierarchy *h, LevelSetup *stage, bool may_scale_unknowns);
