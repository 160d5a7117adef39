/* Which levels' matrices are stored in half precision. */
#pragma once
#include "levels.h"

/* After a set-up in single precision: rounds those for which that keeps the rate of convergence. Unless `everywhere` is
   set, it leaves those on which it would gain no time. Collective. */
PetscErrorCode HierarchyHalve(Hierarchy *h, bool everywhere);
