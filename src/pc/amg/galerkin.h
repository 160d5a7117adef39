/* The Galerkin product R A P, which is the next level's matrix. */
#pragma once
#include "level_setup.h"
#include "mat/sparse/rap.h"

/* The patterns of the Galerkin product. They start zeroed. */
typedef struct {
  Pattern ap, rap;
  TriplePatterns batched;
} Galerkin;

/* Gives the coarse level its matrix and its magnitudes, and frees the fine level's magnitudes. New patterns go to
   `kept`, or with none last only as long as the set-up. For batches, P must have no nodes, and an empty row for each of
   A's overlong ones. Collective. */
PetscErrorCode GalerkinProduct(Arena *kept, Galerkin *g, bool may_batch, const CsrMatrix *r, const CsrMatrix *p,
                               LevelSetup *fine, LevelSetup *coarse);
