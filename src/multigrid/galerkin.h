/* From a level's interpolation to the next level's matrix. */
#pragma once
#include "coarsening.h"
#include "parts/triple_product.h"

/* The patterns of the Galerkin product. They start zeroed. */
typedef struct {
  Pattern half, whole;
  TriplePatterns batched;
} Galerkin;

/* Gives the coarse stage r a p and its magnitudes, and frees the fine stage's. New patterns go to `kept`, or with none
   last only as long as the stages. For batches, p must have no nodes, and an empty row for each of a's overlong ones.
   Collective. */
PetscErrorCode Project(Scope *kept, Galerkin *g, bool may_batch, const Matrix *r, const Matrix *p, Stage *fine,
                       Stage *coarse);
