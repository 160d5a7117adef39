/* What the program has told of its unknowns: the near-null space, and their positions. */
#pragma once
#include "mat/import/distribution.h"
#include "mat/import/functions.h"
#include "vec/vector.h"

/* As PCSetCoordinates() gave them. */
typedef struct {
  PetscInt dimension, points;
  PetscReal *position;
} Coordinates;

/* The first that exists of: the Mat's near-null space; the rigid-body modes of the coordinates; its null space, if that
   can stand for the components' constants; those constants, if the functions are not the rows of the nodes of `block`.
   Gives NULL for none, or for just the constant. The caller destroys it. Collective. */
PetscErrorCode FindModes(Mat mat, const Coordinates *coordinates, Functions functions, int block, MatNullSpace *space);

/* A column for each coordinate, if there is a position for each row or each node. Collective. */
PetscErrorCode UploadPositions(Arena *arena, Mat mat, const Coordinates *coordinates,
                               const RowDistribution *distribution, DVec *positions);
