/* The first look at a level's matrix. */
#pragma once
#include "hierarchy.h"

/* Finds the level's diagonal and scale, or leaves in the hierarchy the reason why it has none. Collective. */
PetscErrorCode InspectLevel(Hierarchy *h, Level *level, Stage *stage);
