/* Steps and limits that coarseners share. */
#pragma once
#include "coarsener.h"

/* So few stale rows cost less than a new coarsening. The iterations that they add grow with their number, however small
   their share of the level. */
static inline bool TooManyStale(double stale, int64_t size) { return stale > fmin(1 + 0.002 * (double)size, 16); }

static inline bool TooLittleCoarser(int64_t coarse, int64_t fine) { return !coarse || 5 * coarse > 4 * fine; }

/* Numbers the items that have a flag, across all parts, and gives -1 to the others. `number` gets its ghosts too. */
PetscErrorCode NumberFlagged(Arena *arena, const Halo *halo, PartArrays flag, PartArrays number, Layout **numbered);

/* Sets each node's key, which needs room for the ghosts, to KEY_ROOT or KEY_OUT; see backend/kernels/amg/mis2.h. */
PetscErrorCode FindMIS2(Arena *work, const Layout *nodes, const Csr graph[], PartArrays use, const Halo *halo,
                        PartArrays key);
