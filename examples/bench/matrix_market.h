#pragma once
#include <petscmat.h>

/* Reads a Matrix Market file in coordinate format into an AIJ matrix. Collective: the first rank reads, and a fault in
   the file is an error on every rank, which names the line. */
PetscErrorCode MatrixMarketRead(MPI_Comm comm, const char path[], Mat *A);
