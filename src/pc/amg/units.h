/* Scalings that undo the units of equations and unknowns. Each gives a factor for every row and ghost, in the level's
   arena. All are collective. */
#pragma once
#include "level_setup.h"

/* 1 / |diagonal|. */
DVec InvertLevelDiagonal(const LevelSetup *setup);

/* Improves a positive guess v, which must have its ghosts, towards a v = 0. The smooth error of A D is that of A over
   D. */
PetscErrorCode FindSmoothError(const LevelSetup *setup, DVec *v);

/* A factor for the columns of each component that makes the couplings between any two components equally large both
   ways. If they nearly are already, it makes none. */
PetscErrorCode BalanceComponents(const LevelSetup *setup, DVec *right, bool *is_balanced);
