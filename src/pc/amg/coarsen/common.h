/* Steps and limits that coarseners share. */
#pragma once
#include "coarsener.h"

/* So few stale rows cost less than a new coarsening. The iterations that they add grow with their number, however small
   their share of the level. */
static inline bool TooManyStale(double stale, int64_t size) { return stale > fmin(1 + 0.002 * (double)size, 16); }

static inline bool TooLittleCoarser(int64_t coarse, int64_t fine) { return !coarse || 5 * coarse > 4 * fine; }

/* Numbers the items that have a flag, across all parts, and gives -1 to the others. `number` gets its ghosts too. */
PetscErrorCode NumberFlagged(Arena *arena, const Halo *halo, PartArrays flag, PartArrays number, Layout **numbered);

/* Where the level has positions, makes long edges weak. `graph` is its matrix, or the graph of its nodes. */
PetscErrorCode HeedDistances(Arena *work, const LevelSetup *fine, const CsrMatrix *graph, PartArrays strong);

/* An independent set at distance 1 or 2, along the edges in `use`. Sets each node's key, which needs room for the
   ghosts, to KEY_ROOT or KEY_OUT; see backend/kernels/amg/mis2.h. */
PetscErrorCode FindIndependentSet(Arena *work, const CsrMatrix *graph, PartArrays use, int distance, PartArrays key);
