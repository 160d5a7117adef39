/* The last level's inverse. */
#pragma once
#include "pc/amg/hierarchy.h"

/* Gives the level the inverse of the scaled form of a, which is the stage's matrix or its transpose and has at most
   MAX_DENSE_ROWS rows. A singular matrix is inverted on its range, and the level gets its null modes. Collective. */
PetscErrorCode InvertDensely(Arena *arena, const CsrMatrix *a, const LevelSetup *stage, const Method *method,
                             bool transpose, Level *level);

/* y = m x, for the inverse or the projector. Collective. */
PetscErrorCode MultiplyDensely(const CsrMatrix *m, Precision precision, const PartArrays *x, const PartArrays *y);

/* The level's x = its inverse, or that of its transpose, times its b. Collective. */
PetscErrorCode SolveDensely(const Level *level, Precision precision, bool transpose);
