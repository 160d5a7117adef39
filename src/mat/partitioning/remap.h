/* What a new partition takes over from the previous one. Both calls return false if memory is short. */
#pragma once
#include "fm.h"

/* Leaves each vertex in its old piece. One that has none joins the nearest that has, or else piece 0. */
bool KeepOldPieces(const PartitionGoal *goal, int piece[]);

/* Swaps the numbers of pieces that have the same target, so that much of the weight need not migrate. */
bool RemapToOldPieces(const PartitionGoal *goal, int piece[]);
