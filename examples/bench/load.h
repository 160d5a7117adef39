#pragma once
#include <petscmat.h>

/* Loads a square matrix from a PETSc binary or Matrix Market file, told apart by content, and makes a b in its range.
 */
PetscErrorCode LoadSystem(MPI_Comm comm, const char path[], Mat *A, Vec *b);
