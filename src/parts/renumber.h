/* Mesh generators often number neighbours far apart. The lanes of a product then read x in as many cache lines as there
   are lanes, which takes longer than reading the matrix. So the parts give such rows new numbers, cluster by cluster.
   All of these are collective. */
#pragma once
#include "matrix.h"
#include "placement.h"

/* Decides on a placement's renumbering by the first matrix that is uploaded to it. */
PetscErrorCode RenumberingChoose(Placement *placement, const Matrix *uploaded);

/* Makes m in `scope`, from a matrix that has its halo. */
PetscErrorCode MatrixRenumber(Scope *scope, const Renumbering *renumbering, const Matrix *uploaded, Matrix *m);

/* The same for a matrix whose columns are another placement's. m borrows the list of ghosts. */
void MatrixRenumberRows(Scope *scope, const Renumbering *renumbering, const Matrix *uploaded, Matrix *m);

/* Gives new values to what MatrixRenumber() made. Of the uploaded matrix it needs only those, and the rows' starts. */
void MatrixRenumberValues(const Renumbering *renumbering, const Matrix *uploaded, const Matrix *m);
