#pragma once
#include "system.h"

/* Whether the system's matrix and its preconditioner are both symmetric. It overwrites r, p, w and z. Collective. */
PetscErrorCode SystemIsSymmetric(System *system, bool *is_symmetric);
