/* The calls into METIS, which leave the process as they found it. */
#pragma once
#include "graph.h"

/* The program may have brought a METIS of its own, whose symbols come before those of the one that Yoke was built for.
   This tells whether its idx_t and real_t are the header's. If they are not, it must not be called. */
bool MetisFits(void);

/* The weights may be NULL, and the shares add up to 1. Returns whether it succeeded. */
bool MetisPartition(const Graph *graph, idx_t vertex_weight[], idx_t edge_weight[], int parts, real_t share[],
                    bool recursive, int seed, idx_t part[]);
