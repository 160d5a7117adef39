/* A MatPartitioning's graph, checked and gathered on rank 0. */
#pragma once
#include <petscmat.h>

/* What a rank knows of its vertices beside the MatPartitioning. */
typedef struct {
  PetscInt dimensions, placed; /* of the coordinates, and how many vertices they are for */
  PetscReal *coordinate;
  IS previous; /* may be NULL */
} VertexData;

/* The arrays are rank 0's. Those from `edge` on are NULL where there is no such thing. */
typedef struct {
  int vertices, dimensions;
  int *start, *neighbour;
  double *edge, *weight, *coordinate;
  int *previous;
} WholeGraph;

/* Bad input on any rank is an error on all. The graph must be destroyed even then. Collective. */
PetscErrorCode WholeGraphGather(MatPartitioning part, const VertexData *data, WholeGraph *graph);
PetscErrorCode WholeGraphDestroy(WholeGraph *graph);

/* Gives each rank its vertices' entries of rank 0's array. Collective. */
PetscErrorCode WholeGraphScatter(MatPartitioning part, const int piece[], IS *own);
