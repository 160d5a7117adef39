/* Algebraic multigrid on parts. All but the last two functions are collective. */
#pragma once
#include "levels.h"

/* Before new values are uploaded: frees what the next set-up cannot keep. */
PetscErrorCode HierarchyMakeRoom(Hierarchy *h, bool reuse);

/* After that call, with `reuse`, and the same pattern and options as last time, a set-up keeps the symbolic work of
   each level that it still suits, or the coarse levels whole. A matrix that multigrid cannot take is no error: it
   leaves `ready` false and sets `failure` and `message`, on all ranks. */
PetscErrorCode HierarchySetUp(Hierarchy *h, const AmgInputs *inputs, const AmgOptions *options, bool reuse);
PetscErrorCode HierarchyReset(Hierarchy *h);

/* Lets cycles run on vectors of this precision, until the next set-up. They always can in that of the levels. */
PetscErrorCode HierarchyCreateVectors(Hierarchy *h, VectorKind kind);

bool HierarchyHasFaintModes(const Hierarchy *h);

/* What cycles read. */
ArrayLister HierarchyArrays;
