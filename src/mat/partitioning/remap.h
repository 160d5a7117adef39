/* What a new partition takes over from an earlier one, the goal's `home`. Both return false if memory is short. */
#pragma once
#include "fm.h"

/* Leaves each vertex at home. One that has none joins the nearest that has, or else piece 0. */
bool StayAtHome(const Goal *goal, int piece[]);

/* Swaps the numbers of pieces that have the same target, so that much of the weight stays at home. */
bool RenameTowardsHome(const Goal *goal, int piece[]);
