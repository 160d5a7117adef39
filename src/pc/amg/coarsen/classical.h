/* What other coarseners borrow of the classical one. */
#pragma once
#include "coarsener.h"

/* After its `select`, and before its `transfers`: the interpolation from the same coarse points for `other`, a level
   with the same rows and diagonal but another matrix. It is made in that level's arena. Collective. */
PetscErrorCode InterpolateClassically(const Coarsener *coarsener, LevelSetup *other, CsrMatrix *p);
