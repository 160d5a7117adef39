/* Undirected weighted graphs, and geometric partitioning. The calls return false if there is not enough memory. */
#pragma once
#include <metis.h>
#include <stdbool.h>

/* Each edge is listed once from each of its ends. */
typedef struct {
  int vertices;
  idx_t *first, *adjacent;
  double *edge;         /* the weights; NULL for ones */
  const double *weight; /* of the vertices, borrowed; NULL for ones */
} Graph;

static inline double EdgeWeight(const Graph *graph, idx_t e) { return graph->edge ? graph->edge[e] : 1; }
static inline double VertexWeight(const Graph *graph, int v) { return graph->weight ? graph->weight[v] : 1; }

static inline double SumOf(idx_t count, const double value[])
{
  double sum = 0;
  for (idx_t i = 0; i < count; i++) sum += value[i];
  return sum;
}

/* The lists may be unsymmetric, and name a neighbour twice or a vertex as its own. An edge gets the largest of its
   weights. They may hold up to IDX_MAX / 2 entries. */
bool GraphCreate(int vertices, const int start[], const int neighbour[], const double edge[], Graph *graph);
void GraphDestroy(Graph *graph);

/* Recursive coordinate bisection, with positive target weights. With no dimensions it gives ranges of vertices. */
bool CutByCoordinates(const Graph *graph, int parts, const double target[], int dimensions, const double coordinate[],
                      int piece[]);
