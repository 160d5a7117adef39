/* The benchmark's model problems. Each is the same system on any number of ranks. */
#pragma once
#include <petscmat.h>

typedef struct Model Model;

/* Each model in turn, and NULL after the last. */
const Model *ModelAt(PetscInt index);
const char *ModelName(const Model *model);
PetscErrorCode ModelFind(const char name[], const Model **model);

/* The number of points along an edge that gives the model about so many rows. */
PetscInt ModelEdge(const Model *model, PetscInt rows);

/* A comes with its null space or its rigid-body modes, and b lies in its range. */
PetscErrorCode ModelAssemble(MPI_Comm comm, const Model *model, PetscInt edge, Mat *A, Vec *b);

/* Fills v with numbers in [0, 1) that depend on the global index alone. */
PetscErrorCode FillWithNoise(Vec v);
