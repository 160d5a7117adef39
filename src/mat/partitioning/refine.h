/* Brings a partition's pieces to their targets, and lessens its cut, by moving their off-diagonal blocks. */
#pragma once
#include "fm.h"

/* Returns false if there is not enough memory. */
bool RefinePartition(const Goal *goal, int piece[]);
