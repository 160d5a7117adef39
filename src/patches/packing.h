/* Geometric bin packing of boxes into thread blocks.

   Each box is cut into tiles whose sides are the block's, halved some number of times. The tiles are then laid in rows
   and layers, the largest first. Where the block's sides are powers of two, such tiles leave no gaps but at the end of
   the last row of each height, and of the last layer of each depth. */
#pragma once
#include <stdbool.h>
#include <yokepacking.h>

enum { MAX_BLOCK_THREADS = 1024, LONGEST_BOX = UINT16_MAX };

/* `size` has three numbers for each box, from 0 to LONGEST_BOX. */
int64_t CountTiles(int boxes, const int size[], const int block[3]);

/* The packing's arrays must have room for those tiles, and `first` for one more. */
void PackBoxes(int boxes, const int size[], const int block[3], YokePacking *packing);
