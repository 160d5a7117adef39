/* The first look at a level's matrix. */
#pragma once
#include "levels.h"

/* What a finest level's rows show; see backend/kernels/amg/level.h. */
typedef struct {
  bool has_dirichlet_rows, has_both_signs, defies_constants, is_unsymmetric;
  bool has_uneven_rows, has_uneven_columns; /* as those of D A are, and of A D */
} Survey;

/* Finds the level's diagonal and scale, or leaves in the hierarchy the reason why it has none. The survey is for the
   finest level, and NULL on the others. Collective. */
PetscErrorCode InspectLevel(Hierarchy *h, Level *level, LevelSetup *setup, Survey *survey);
