/* The hierarchy as -ksp_view shows it. */
#pragma once
#include "levels.h"

PetscErrorCode HierarchyView(const Hierarchy *h, PetscViewer viewer);
