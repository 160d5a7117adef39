/* What the levels take for the null space: the void rows of coarse levels, and the last level's singular vectors whose
   values are as small as rounding's. The cycle does not invert the matrix there. All but the first are collective. */
#pragma once
#include "levels.h"

int64_t CountNullModes(const Hierarchy *h);

/* A stiff part that is held only through soft ones can look like a null mode on a coarse level. On the finest it does
   not, since the soft rows do not cancel. */
PetscErrorCode NullModesAreTrue(const Hierarchy *h, bool *are_true);

/* r = b - A x, or the same with the transpose, and the solve's tolerances. */
typedef struct {
  const DVec *r, *b;
  double rtol, atol;
  bool transpose;
} Residual;

/* Whether the residual in the empty rows is above the tolerances. `load` gets -|r| there, and 0 elsewhere. */
PetscErrorCode EmptyRowsAreLoaded(const Hierarchy *h, const Residual *residual, const DVec *load, bool *are_loaded);

/* Whether the residual's part in the null modes is above the tolerances. */
PetscErrorCode NullSpaceIsLoaded(const Hierarchy *h, const Residual *residual, bool *is_loaded);
