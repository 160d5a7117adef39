#include "fm.h"
#include <math.h>
#include <stdlib.h>

enum { FREE = -1, LOCKED = -2 }; /* places outside the heaps */
enum { PATIENCE = 64 };          /* moves that may follow the best state so far */

static void Join(FmState *fm, int v, int p)
{
  fm->piece[v] = p;
  fm->load[p] += VertexWeight(fm->goal.graph, v);
  fm->previous[v] = -1;
  fm->next[v] = fm->head[p];
  if (fm->head[p] >= 0) fm->previous[fm->head[p]] = v;
  fm->head[p] = v;
}

static void Move(FmState *fm, int v, int to)
{
  const Graph *g = fm->goal.graph;
  const int from = fm->piece[v];
  if (fm->previous[v] < 0) fm->head[from] = fm->next[v];
  else fm->next[fm->previous[v]] = fm->next[v];
  if (fm->next[v] >= 0) fm->previous[fm->next[v]] = fm->previous[v];
  fm->load[from] -= VertexWeight(g, v);
  Join(fm, v, to);
  for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
    const int p = fm->piece[g->adjacent[e]], change = (p == from) - (p == to);
    fm->foreign[v] += change;
    fm->foreign[g->adjacent[e]] += change;
  }
}

bool FmOpen(const PartitionGoal *goal, int piece[], FmState *fm)
{
  const Graph *g = goal->graph;
  const size_t n = g->vertices;
  int *numbers = calloc(7 * n + goal->parts, sizeof *numbers);
  *fm = (FmState){.goal = *goal, .piece = piece, .next = numbers, .gain = calloc(n + goal->parts, sizeof(double))};
  if (!numbers || !fm->gain) return false;
  fm->previous = numbers + n;
  fm->foreign = numbers + 2 * n;
  fm->place = numbers + 3 * n;
  fm->moved = numbers + 4 * n;
  for (int side = 0; side < 2; side++) fm->heap[side] = (Heap){0, numbers + (5 + side) * n, fm->gain, fm->place};
  fm->head = numbers + 7 * n;
  fm->load = fm->gain + n;
  for (int p = 0; p < goal->parts; p++) fm->head[p] = -1;
  for (int v = 0; v < g->vertices; v++) {
    Join(fm, v, piece[v]);
    fm->place[v] = FREE;
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) fm->foreign[v] += piece[g->adjacent[e]] != piece[v];
  }
  return true;
}

void FmClose(FmState *fm)
{
  free(fm->next);
  free(fm->gain);
}

/* Puts v on its side's heap, with the gain of moving it, if it has a neighbour on the other side, is on the heap
   already, or `anywhere` is set. */
static void Offer(FmState *fm, const int pair[2], int v, bool anywhere)
{
  const Graph *g = fm->goal.graph;
  const int from = fm->piece[v], side = from == pair[1], to = pair[!side],
            old_piece = fm->goal.old_piece ? fm->goal.old_piece[v] : -1;
  if (from != pair[side] || fm->place[v] == LOCKED) return;
  double gain = fm->goal.migration_cost * VertexWeight(g, v) * ((old_piece == to) - (old_piece == from));
  bool wanted = anywhere || fm->place[v] >= 0;
  for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
    const int p = fm->piece[g->adjacent[e]];
    gain += EdgeWeight(g, e) * ((p == to) - (p == from));
    wanted |= p == to;
  }
  fm->gain[v] = gain;
  if (wanted) HeapUpdate(&fm->heap[side], v);
}

/* Returns the side that gives the next vertex, or -1. An overloaded side with no boundary left offers all its
   vertices. */
static int ChooseSide(FmState *fm, const int pair[2], double low, double high)
{
  const double load = fm->load[pair[0]];
  const Heap *heap = fm->heap;
  if (load < low || load > high) {
    const int side = load < low;
    if (!heap[side].count)
      for (int v = fm->head[pair[side]]; v >= 0; v = fm->next[v]) Offer(fm, pair, v, true);
    return heap[side].count ? side : -1;
  }
  if (!heap[0].count || !heap[1].count) return heap[0].count ? 0 : heap[1].count ? 1 : -1;
  return fm->gain[heap[1].vertex[0]] > fm->gain[heap[0].vertex[0]];
}

/* The cost of one piece's being too heavy. The same excess weight costs more in a small piece. */
static double Penalty(const FmState *fm, const int pair[2], double low, double high)
{
  const double load = fm->load[pair[0]], a = fm->goal.target[pair[0]], b = fm->goal.target[pair[1]];
  return fm->urgency * fmax(a, b) * fmax(fmax((load - high) / a, (low - load) / b), 0);
}

bool FmRefine(FmState *fm, int a, int b, double low, double high)
{
  const Graph *g = fm->goal.graph;
  const int pair[2] = {a, b};
  double kept_penalty = Penalty(fm, pair, low, high), gained = 0;
  int moves = 0, kept = 0;
  for (int side = 0; side < 2; side++)
    for (int v = fm->head[pair[side]]; v >= 0; v = fm->next[v])
      if (fm->foreign[v]) Offer(fm, pair, v, false);

  while (moves < kept + PATIENCE) {
    const int side = ChooseSide(fm, pair, low, high);
    if (side < 0) break;
    const int v = HeapPop(&fm->heap[side]);
    if (fm->previous[v] < 0 && fm->next[v] < 0) break;
    fm->place[v] = LOCKED;
    fm->moved[moves++] = v;
    gained += fm->gain[v];
    Move(fm, v, pair[!side]);
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) Offer(fm, pair, (int)g->adjacent[e], true);
    const double penalty = Penalty(fm, pair, low, high);
    if (gained > penalty - kept_penalty) {
      kept_penalty = penalty;
      gained = 0;
      kept = moves;
    }
  }

  while (moves--) {
    const int v = fm->moved[moves];
    if (moves >= kept) Move(fm, v, fm->piece[v] == a ? b : a);
    fm->place[v] = FREE;
  }
  HeapClear(&fm->heap[0]);
  HeapClear(&fm->heap[1]);
  return kept > 0;
}
