/* The last level's inverse. */
#pragma once
#include "hierarchy.h"

/* The inverse of the scaled form of a, which is the stage's matrix or its transpose and has at most MOST_DENSE_ROWS
   rows. A singular matrix is inverted on its range. Collective. */
PetscErrorCode InvertDensely(Scope *scope, const Matrix *a, const Stage *stage, Matrix *inverse);

/* The level's x = its inverse, or that of its transpose, times its b. Collective. */
PetscErrorCode SolveDensely(const Level *level, Precision precision, bool transpose);
