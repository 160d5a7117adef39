#include "refine.h"
#include <math.h>
#include <stdlib.h>

typedef struct {
  int first, end; /* of its neighbours in the quotient graph */
  int seen;       /* the last search that came here */
  int parent;     /* in that search */
  double due;     /* the weight that should come from the parent */
  double filled;  /* the fraction of that which has come */
} Piece;

/* The quotient graph, in which two pieces are neighbours if an edge joins them. */
typedef struct {
  Trader trader;
  Piece *piece;
  int *neighbour, *queue, search;
} Map;

static void DrawMap(Map *m)
{
  const Trader *t = &m->trader;
  const Graph *g = t->goal.graph;
  int count = 0;
  for (int p = 0; p < t->goal.parts; p++) {
    m->piece[p].first = count, m->piece[p].seen = ++m->search;
    for (int v = t->head[p]; v >= 0; v = t->next[v]) {
      if (!t->foreign[v]) continue;
      for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
        const int q = t->piece[g->adjacent[e]];
        if (m->piece[q].seen != m->search) m->piece[q].seen = m->search, m->neighbour[count++] = q;
      }
    }
    m->piece[p].end = count;
  }
}

/* Adds q to the search, and promises it what it lacks, as far as the surplus goes. */
static void Reach(Map *m, int parent, int q, int *reached, double *surplus)
{
  Piece *piece = &m->piece[q];
  if (piece->seen == m->search || *surplus <= 0) return;
  piece->seen = m->search, piece->parent = parent;
  piece->due = fmin(fmax(m->trader.goal.target[q] - m->trader.load[q], 0), *surplus);
  *surplus -= piece->due;
  m->queue[(*reached)++] = q;
}

/* Finds room for the source's surplus in the nearest pieces, and then in those that no path leads to. Returns how many
   pieces are in the queue. */
static int FindRoom(Map *m, int source)
{
  double surplus = m->trader.load[source] - m->trader.goal.target[source];
  int reached = 0;
  m->search++;
  Reach(m, source, source, &reached, &surplus);
  for (int i = 0; i < reached; i++) {
    const Piece *piece = &m->piece[m->queue[i]];
    for (int k = piece->first; k < piece->end; k++) Reach(m, m->queue[i], m->neighbour[k], &reached, &surplus);
  }
  for (int q = 0; q < m->trader.goal.parts && surplus > 0; q++) Reach(m, source, q, &reached, &surplus);
  for (int i = reached - 1; i > 0; i--) m->piece[m->piece[m->queue[i]].parent].due += m->piece[m->queue[i]].due;
  return reached;
}

static double Slack(const Goal *goal, int a, int b) { return goal->tolerance * fmin(goal->target[a], goal->target[b]); }

/* Passes the source's surplus from piece to neighbouring piece. A piece hands on no more than it has been given. */
static void Drain(Map *m, int source)
{
  Trader *t = &m->trader;
  const int reached = FindRoom(m, source);
  m->piece[source].filled = 1;
  for (int i = 1; i < reached; i++) {
    Piece *piece = &m->piece[m->queue[i]];
    const int from = piece->parent, to = m->queue[i];
    const double before = t->load[from], due = piece->due * m->piece[from].filled;
    const double slack = Slack(&t->goal, from, to) / 2;
    if (due > slack) Trade(t, from, to, before - due - slack, before - due + slack);
    piece->filled = due > slack ? fmin((before - t->load[from]) / piece->due, 1) : m->piece[from].filled;
  }
}

/* Refines within the tolerance of both pieces, or around the fair division of their sum if that is impossible. */
static bool Settle(Trader *t, int a, int b)
{
  const double tolerance = t->goal.tolerance, sum = t->load[a] + t->load[b];
  const double own = t->goal.target[a], other = t->goal.target[b];
  const double low = fmax(own * (1 - tolerance), sum - other * (1 + tolerance));
  const double high = fmin(own * (1 + tolerance), sum - other * (1 - tolerance));
  const double fair = sum * own / (own + other), slack = Slack(&t->goal, a, b) / 2;
  return low <= high ? Trade(t, a, b, low, high) : Trade(t, a, b, fair - slack, fair + slack);
}

static void SettleOffDiags(Map *m, int passes)
{
  for (bool moved = true; moved && passes--;) {
    moved = false;
    DrawMap(m);
    for (int p = 0; p < m->trader.goal.parts; p++)
      for (int k = m->piece[p].first; k < m->piece[p].end; k++)
        if (m->neighbour[k] > p) moved |= Settle(&m->trader, p, m->neighbour[k]);
  }
}

static bool IsBalanced(const Trader *t)
{
  for (int p = 0; p < t->goal.parts; p++)
    if (fabs(t->load[p] - t->goal.target[p]) > t->goal.tolerance * t->goal.target[p]) return false;
  return true;
}

/* Balance grows more urgent with each round. If it came first from the start, moves would scatter the pieces for small
   gains that a later round makes cheaply. */
static void Refine(Map *m)
{
  enum { ROUNDS = 12 };
  Trader *t = &m->trader;
  for (int round = 0; round < ROUNDS && !IsBalanced(t); round++) {
    t->urgency = ldexp(t->goal.scale, round + 1);
    DrawMap(m);
    for (int p = 0; p < t->goal.parts; p++) Drain(m, p);
    SettleOffDiags(m, 2);
  }
  t->urgency = ldexp(t->goal.scale, 3 * ROUNDS);
  SettleOffDiags(m, 4);
}

bool RefinePartition(const Goal *goal, int piece[])
{
  const Graph *g = goal->graph;
  const size_t parts = goal->parts, borders = (size_t)fmin(g->first[g->vertices], (double)(parts * parts));
  Map m = {.piece = calloc(parts, sizeof(Piece)), .queue = calloc(parts + borders, sizeof(int))};
  const bool opened = TraderOpen(goal, piece, &m.trader) && m.piece && m.queue;
  if (opened) m.neighbour = m.queue + parts, Refine(&m);
  TraderClose(&m.trader);
  free(m.piece), free(m.queue);
  return opened;
}
