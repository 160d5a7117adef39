/* The calls into METIS, which leave the process as they found it. */
#pragma once
#include "graph.h"

/* The program may have brought a METIS of its own, whose symbols come before those of the one that Yoke was built for.
   This tells whether its idx_t and real_t are the header's. If they are not, it must not be called. */
bool MetisFits(void);

/* The targets are positive, and in proportion to the weight that each piece should have. There must be two pieces or
   more, and MetisFits() must hold. A seed of -1 is the default. Returns false if memory is short or METIS fails. */
bool CutByMetis(const Graph *graph, int parts, const double target[], bool recursive, int seed, int piece[]);

/* Partitions adjacency lists, as GraphCreate() takes them, among at most MAX_DEVICES devices, whose shares may be 0.
   Returns false if METIS cannot do it. */
bool PartitionGraph(int vertices, const int start[], const int neighbour[], int count, const double share[],
                    int piece[]);
