/* From a level's interpolation to the next level's matrix. */
#pragma once
#include "pc/amg/coarsen/coarsener.h"
#include "mat/sparse/rap.h"

/* The patterns of the Galerkin product. They start zeroed. */
typedef struct {
  Pattern half, whole;
  TriplePatterns batched;
} Galerkin;

/* How many batches suit r a p, where a has so many entries on all parts. */
int CountBatches(const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p, int64_t entries);

/* Gives the coarse stage r a p and its magnitudes, and frees the fine stage's. New patterns go to `kept`, or with none
   last only as long as the stages. For batches, p must have no nodes, and an empty row for each of a's overlong ones.
   Collective. */
PetscErrorCode Project(Arena *kept, Galerkin *g, int batches, const CsrMatrix *r, const CsrMatrix *p, LevelSetup *fine,
                       LevelSetup *coarse);
