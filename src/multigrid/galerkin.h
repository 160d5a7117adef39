/* From a level's interpolation to the next level's matrix. */
#pragma once
#include "coarsening.h"
#include "parts/triple_product.h"

/* The patterns of the Galerkin product. They start zeroed. */
typedef struct {
  Pattern half, whole;
  TriplePatterns batched;
} Galerkin;

/* How many batches suit r a p, where a has so many entries on all parts. */
int CountBatches(const Matrix *r, const Matrix *a, const Matrix *p, int64_t entries);

/* Gives the coarse stage r a p and its magnitudes, and frees the fine stage's. New patterns go to `kept`, or with none
   last only as long as the stages. For batches, p must have no nodes, and an empty row for each of a's overlong ones.
   Collective. */
PetscErrorCode Project(Scope *kept, Galerkin *g, int batches, const Matrix *r, const Matrix *p, Stage *fine,
                       Stage *coarse);
