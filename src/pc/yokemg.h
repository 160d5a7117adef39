/* What the other types may know of PCYOKEMG. */
#pragma once
#include "multigrid/hierarchy.h"

PetscErrorCode PCCreate_YokeMG(PC pc);

/* The PC's hierarchy, if it is a yokemg that has been set up and can be applied; otherwise NULL. */
PetscErrorCode PCYokeMGGetHierarchy(PC pc, const Hierarchy **hierarchy);
