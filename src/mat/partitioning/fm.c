#include "fm.h"
#include <math.h>
#include <stdlib.h>

enum { FREE = -1, LOCKED = -2 }; /* places outside the heaps */
enum { PATIENCE = 64 };          /* moves that may follow the best state so far */

static void Join(Trader *t, int v, int p)
{
  t->piece[v] = p, t->load[p] += VertexWeight(t->goal.graph, v);
  t->previous[v] = -1, t->next[v] = t->head[p];
  if (t->head[p] >= 0) t->previous[t->head[p]] = v;
  t->head[p] = v;
}

static void Move(Trader *t, int v, int to)
{
  const Graph *g = t->goal.graph;
  const int from = t->piece[v];
  if (t->previous[v] < 0) t->head[from] = t->next[v];
  else t->next[t->previous[v]] = t->next[v];
  if (t->next[v] >= 0) t->previous[t->next[v]] = t->previous[v];
  t->load[from] -= VertexWeight(g, v);
  Join(t, v, to);
  for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
    const int p = t->piece[g->adjacent[e]], change = (p == from) - (p == to);
    t->foreign[v] += change, t->foreign[g->adjacent[e]] += change;
  }
}

bool TraderOpen(const Goal *goal, int piece[], Trader *t)
{
  const Graph *g = goal->graph;
  const size_t n = g->vertices;
  int *numbers = calloc(7 * n + goal->parts, sizeof *numbers);
  *t = (Trader){.goal = *goal, .piece = piece, .next = numbers, .gain = calloc(n + goal->parts, sizeof(double))};
  if (!numbers || !t->gain) return false;
  t->previous = numbers + n, t->foreign = numbers + 2 * n, t->place = numbers + 3 * n, t->moved = numbers + 4 * n;
  for (int side = 0; side < 2; side++) t->heap[side] = (Heap){0, numbers + (5 + side) * n, t->gain, t->place};
  t->head = numbers + 7 * n, t->load = t->gain + n;
  for (int p = 0; p < goal->parts; p++) t->head[p] = -1;
  for (int v = 0; v < g->vertices; v++) {
    Join(t, v, piece[v]);
    t->place[v] = FREE;
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) t->foreign[v] += piece[g->adjacent[e]] != piece[v];
  }
  return true;
}

void TraderClose(Trader *t) { free(t->next), free(t->gain); }

/* Puts v on its side's heap, with the gain of moving it, if it has a neighbour on the other side, is on the heap
   already, or `anywhere` is set. */
static void Offer(Trader *t, const int pair[2], int v, bool anywhere)
{
  const Graph *g = t->goal.graph;
  const int from = t->piece[v], side = from == pair[1], to = pair[!side], home = t->goal.home ? t->goal.home[v] : -1;
  if (from != pair[side] || t->place[v] == LOCKED) return;
  double gain = t->goal.inertia * VertexWeight(g, v) * ((home == to) - (home == from));
  bool wanted = anywhere || t->place[v] >= 0;
  for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
    const int p = t->piece[g->adjacent[e]];
    gain += EdgeWeight(g, e) * ((p == to) - (p == from));
    wanted |= p == to;
  }
  t->gain[v] = gain;
  if (wanted) HeapUpdate(&t->heap[side], v);
}

/* Returns the side that gives the next vertex, or -1. An overloaded side with no boundary left offers all its
   vertices. */
static int ChooseSide(Trader *t, const int pair[2], double low, double high)
{
  const double load = t->load[pair[0]];
  const Heap *heap = t->heap;
  if (load < low || load > high) {
    const int side = load < low;
    if (!heap[side].count)
      for (int v = t->head[pair[side]]; v >= 0; v = t->next[v]) Offer(t, pair, v, true);
    return heap[side].count ? side : -1;
  }
  if (!heap[0].count || !heap[1].count) return heap[0].count ? 0 : heap[1].count ? 1 : -1;
  return t->gain[heap[1].vertex[0]] > t->gain[heap[0].vertex[0]];
}

/* The cost of one piece's being too heavy. The same excess weight costs more in a small piece. */
static double Penalty(const Trader *t, const int pair[2], double low, double high)
{
  const double load = t->load[pair[0]], a = t->goal.target[pair[0]], b = t->goal.target[pair[1]];
  return t->urgency * fmax(a, b) * fmax(fmax((load - high) / a, (low - load) / b), 0);
}

bool Trade(Trader *t, int a, int b, double low, double high)
{
  const Graph *g = t->goal.graph;
  const int pair[2] = {a, b};
  double kept_penalty = Penalty(t, pair, low, high), gained = 0;
  int moves = 0, kept = 0;
  for (int side = 0; side < 2; side++)
    for (int v = t->head[pair[side]]; v >= 0; v = t->next[v])
      if (t->foreign[v]) Offer(t, pair, v, false);

  while (moves < kept + PATIENCE) {
    const int side = ChooseSide(t, pair, low, high);
    if (side < 0) break;
    const int v = HeapPop(&t->heap[side]);
    if (t->previous[v] < 0 && t->next[v] < 0) break;
    t->place[v] = LOCKED, t->moved[moves++] = v, gained += t->gain[v];
    Move(t, v, pair[!side]);
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) Offer(t, pair, (int)g->adjacent[e], true);
    const double penalty = Penalty(t, pair, low, high);
    if (gained > penalty - kept_penalty) kept_penalty = penalty, gained = 0, kept = moves;
  }

  while (moves--) {
    const int v = t->moved[moves];
    if (moves >= kept) Move(t, v, t->piece[v] == a ? b : a);
    t->place[v] = FREE;
  }
  HeapClear(&t->heap[0]), HeapClear(&t->heap[1]);
  return kept > 0;
}
