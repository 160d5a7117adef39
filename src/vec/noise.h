/* Random vectors that are the same on any number of ranks. */
#pragma once
#include <petscvec.h>

/* Entries in [-1, 1) that depend only on the seed and on the global index. */
PetscErrorCode VecSetNoise(Vec v, int seed);
