/* Finds the near-null space of a problem in what its program has declared. */
#pragma once
#include "backend/kernels.h"
#include <petscmat.h>

/* A copy of what PCSetCoordinates() was given. */
typedef struct {
  PetscInt dimension, points;
  PetscReal *position;
} Coordinates;

/* In order of preference: the matrix's near-null space, the rigid-body modes of the coordinates, or a null space that
   has a vector for each component. *space is a new reference, or NULL if none of them says more than that a scalar
   problem has a smooth constant. Collective. */
PetscErrorCode FindModes(Mat mat, const Coordinates *coordinates, MatNullSpace *space);
