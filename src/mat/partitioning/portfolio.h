/* Partitions a graph in several ways, and keeps the one whose step is predicted to be shortest.

   A step has three phases with barriers between them, as in model.h: the work, the exchange across the cut, and its
   share of moving vertices from their earlier pieces. The unit of time is what a part of average speed takes for a
   unit of vertex weight. */
#pragma once
#include "graph.h"

typedef struct {
  const Graph *graph;
  int parts;
  const double *speed; /* of each part, in any unit; some may be 0 */
  int dimensions;      /* 0 with no coordinates */
  const double *coordinate;
  const int *previous; /* each vertex's earlier part, or a negative number; may be NULL */
  double tolerance;    /* of a part's time, as a fraction of the ideal */
  double edge_cost;    /* the time to exchange a unit of edge weight */
  double move_cost;    /* the time to move a unit of vertex weight, over the number of steps that it then stays */
} PartitionProblem;

typedef enum { METHOD_KWAY, METHOD_RECURSIVE, METHOD_COORDINATES, METHOD_RANGES, METHOD_PREVIOUS, METHODS } Method;

typedef struct {
  double imbalance; /* the slowest part's time over the ideal, less 1 */
  double cut;       /* the weight of the edges between parts */
  double moved;     /* the fraction of the vertex weight that has changed its part */
  double time;      /* of a step, over the ideal */
} Score;

typedef struct {
  Method winner;
  Score score[METHODS]; /* the best of each method, with a time of 0 if it did not take part */
} PortfolioResult;

/* The vertices' weights must not all be 0. Returns false if there is not enough memory. */
bool ChoosePartition(const PartitionProblem *problem, int piece[], PortfolioResult *outcome);
