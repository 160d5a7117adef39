/* Coarsening expects a matrix that is nearly symmetric, and whose smooth errors are nearly constant. Dirichlet rows and
   uneven scales can hide both. Then the hierarchy is built for a copy that has them again. */
#pragma once
#include "levels.h"

/* InspectLevel() for the finest level. It may replace the level's values, and sets the hierarchy's scales and its
   Dirichlet rows. Collective. */
PetscErrorCode EquilibrateFinest(Hierarchy *h, LevelSetup *setup, bool may_scale_unknowns);
