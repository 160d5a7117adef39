#include "graph.h"
#include "model/ranking.h"
#include <math.h>
#include <string.h>

/* `place` has room for each vertex. */
static void ListFromBothEnds(const int start[], const int neighbour[], const double edge[], idx_t place[], Graph *g)
{
  for (int i = 0; i < g->vertices; i++)
    for (int e = start[i]; e < start[i + 1]; e++) {
      g->first[i + 1]++;
      g->first[neighbour[e] + 1]++;
    }
  for (int i = 0; i < g->vertices; i++) g->first[i + 1] += g->first[i];
  memcpy(place, g->first, g->vertices * sizeof *place);
  for (int i = 0; i < g->vertices; i++)
    for (int e = start[i]; e < start[i + 1]; e++) {
      const idx_t forth = place[i]++, back = place[neighbour[e]]++;
      g->adjacent[forth] = neighbour[e];
      g->adjacent[back] = i;
      if (edge) g->edge[forth] = g->edge[back] = edge[e];
    }
}

static void DropRepeats(idx_t place[], Graph *g)
{
  idx_t kept = 0, e = 0;
  for (int i = 0; i < g->vertices; i++) place[i] = -1;
  for (int i = 0; i < g->vertices; i++) {
    for (; e < g->first[i + 1]; e++) {
      const idx_t j = g->adjacent[e];
      if (j == i) continue;
      const bool repeated = place[j] >= g->first[i];
      if (!repeated) {
        place[j] = kept;
        g->adjacent[kept++] = j;
      }
      if (g->edge) g->edge[place[j]] = repeated ? fmax(g->edge[place[j]], g->edge[e]) : g->edge[e];
    }
    g->first[i + 1] = kept;
  }
}

bool GraphCreate(int vertices, const int start[], const int neighbour[], const double edge[], Graph *g)
{
  const size_t entries = 2 * (size_t)start[vertices] + 1;
  idx_t *place = calloc(vertices + (size_t)1, sizeof *place);
  *g = (Graph){.vertices = vertices};
  g->first = calloc(vertices + (size_t)1, sizeof *g->first);
  g->adjacent = calloc(entries, sizeof *g->adjacent);
  g->edge = edge ? calloc(entries, sizeof *g->edge) : NULL;
  const bool made = place && g->first && g->adjacent && (g->edge || !edge);
  if (made) {
    ListFromBothEnds(start, neighbour, edge, place, g);
    DropRepeats(place, g);
  }
  if (!made) GraphDestroy(g);
  free(place);
  return made;
}

void GraphDestroy(Graph *g)
{
  free(g->first);
  free(g->adjacent);
  free(g->edge);
  *g = (Graph){.vertices = 0};
}

typedef struct {
  const Graph *graph;
  const double *target, *coordinate;
  int dimensions, *piece;
} Bisection;

static void SortAlongLongestSide(const Bisection *b, int count, Ranked vertex[])
{
  const double *longest = NULL;
  double length = -1;
  for (int d = 0; d < b->dimensions; d++) {
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < count; i++) {
      const double x = b->coordinate[(size_t)vertex[i].index * b->dimensions + d];
      low = fmin(low, x);
      high = fmax(high, x);
    }
    if (high - low > length) {
      length = high - low;
      longest = b->coordinate + d;
    }
  }
  if (!longest) return;
  for (int i = 0; i < count; i++) vertex[i].key = longest[(size_t)vertex[i].index * b->dimensions];
  SortRanked(count, vertex);
}

static void Bisect(const Bisection *b, int count, Ranked vertex[], int first_part, int parts)
{
  if (parts == 1) {
    for (int i = 0; i < count; i++) b->piece[vertex[i].index] = first_part;
    return;
  }
  const int half = parts / 2;
  double wanted = 0;
  int taken = 0;
  SortAlongLongestSide(b, count, vertex);
  for (int i = 0; i < count; i++) wanted += VertexWeight(b->graph, vertex[i].index);
  wanted *= SumOf(half, b->target + first_part) / SumOf(parts, b->target + first_part);
  while (taken < count && VertexWeight(b->graph, vertex[taken].index) < 2 * wanted)
    wanted -= VertexWeight(b->graph, vertex[taken++].index);
  Bisect(b, taken, vertex, first_part, half);
  Bisect(b, count - taken, vertex + taken, first_part + half, parts - half);
}

bool CutByCoordinates(const Graph *g, int parts, const double target[], int dimensions, const double coordinate[],
                      int piece[])
{
  Ranked *vertex = calloc(g->vertices + (size_t)1, sizeof *vertex);
  if (!vertex) return false;
  for (int v = 0; v < g->vertices; v++) vertex[v].index = v;
  Bisect(&(Bisection){g, target, coordinate, dimensions, piece}, g->vertices, vertex, 0, parts);
  free(vertex);
  return true;
}
