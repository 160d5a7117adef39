#include "remap.h"
#include "model/ranking.h"
#include <math.h>

bool KeepOldPieces(const PartitionGoal *goal, int piece[])
{
  const Graph *g = goal->graph;
  int *queue = calloc(g->vertices, sizeof *queue), count = 0;
  if (!queue) return false;
  for (int v = 0; v < g->vertices; v++) {
    piece[v] = goal->old_piece[v];
    if (piece[v] >= 0) queue[count++] = v;
  }
  for (int i = 0; i < count; i++)
    for (idx_t e = g->first[queue[i]]; e < g->first[queue[i] + 1]; e++) {
      const int v = (int)g->adjacent[e];
      if (piece[v] < 0) {
        piece[v] = piece[queue[i]];
        queue[count++] = v;
      }
    }
  for (int v = 0; v < g->vertices; v++)
    if (piece[v] < 0) piece[v] = 0;
  free(queue);
  return true;
}

/* Lists the overlaps of new and old pieces, the heaviest first. Each is one of its vertices, with minus its weight as
   the key. Returns how many there are. */
static int FindOverlaps(const PartitionGoal *goal, const int piece[], Ranked overlap[])
{
  int placed = 0, count = 0;
  for (int v = 0; v < goal->graph->vertices; v++)
    if (goal->old_piece[v] >= 0) overlap[placed++] = (Ranked){(double)piece[v] * goal->parts + goal->old_piece[v], v};
  SortRanked(placed, overlap);
  for (int i = 0; i < placed;) {
    const Ranked first = overlap[i];
    double weight = 0;
    while (i < placed && overlap[i].key == first.key) weight += VertexWeight(goal->graph, overlap[i++].index);
    overlap[count++] = (Ranked){-weight, first.index};
  }
  SortRanked(count, overlap);
  return count;
}

typedef struct {
  int name;   /* of the piece with this number */
  int bearer; /* of this number as a name */
  bool settled;
} Naming;

bool RemapToOldPieces(const PartitionGoal *goal, int piece[])
{
  Ranked *overlap = calloc(goal->graph->vertices, sizeof *overlap);
  Naming *of = calloc(goal->parts, sizeof *of);
  const bool done = overlap && of;
  const int count = done ? FindOverlaps(goal, piece, overlap) : 0;
  for (int p = 0; done && p < goal->parts; p++) of[p] = (Naming){p, p, false};
  for (int i = 0; i < count; i++) {
    const int p = piece[overlap[i].index], old_piece = goal->old_piece[overlap[i].index], rival = of[old_piece].bearer;
    if (of[p].settled || of[rival].settled || fabs(goal->target[p] / goal->target[old_piece] - 1) > 1e-6) continue;
    of[rival].name = of[p].name;
    of[of[p].name].bearer = rival;
    of[p].name = old_piece;
    of[old_piece].bearer = p;
    of[p].settled = true;
  }
  for (int v = 0; done && v < goal->graph->vertices; v++) piece[v] = of[piece[v]].name;
  free(overlap);
  free(of);
  return done;
}
