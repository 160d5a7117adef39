/* Brings a partition's pieces to their targets, and reduces its cut, by moving their boundaries. */
#pragma once
#include "fm.h"

/* Returns false if there is not enough memory. */
bool RefinePartition(const PartitionGoal *goal, int piece[]);
