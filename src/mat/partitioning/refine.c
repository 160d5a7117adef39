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
  FmState fm;
  Piece *piece;
  int *neighbour, *queue, search;
} QuotientGraph;

static void FindNeighbours(QuotientGraph *m)
{
  const FmState *fm = &m->fm;
  const Graph *g = fm->goal.graph;
  int count = 0;
  for (int p = 0; p < fm->goal.parts; p++) {
    m->piece[p].first = count;
    m->piece[p].seen = ++m->search;
    for (int v = fm->head[p]; v >= 0; v = fm->next[v]) {
      if (!fm->foreign[v]) continue;
      for (idx_t e = g->first[v]; e < g->first[v + 1]; e++) {
        const int q = fm->piece[g->adjacent[e]];
        if (m->piece[q].seen != m->search) {
          m->piece[q].seen = m->search;
          m->neighbour[count++] = q;
        }
      }
    }
    m->piece[p].end = count;
  }
}

/* Adds q to the search, and promises it what it lacks, as far as the surplus goes. */
static void Reach(QuotientGraph *m, int parent, int q, int *reached, double *surplus)
{
  Piece *piece = &m->piece[q];
  if (piece->seen == m->search || *surplus <= 0) return;
  piece->seen = m->search;
  piece->parent = parent;
  piece->due = fmin(fmax(m->fm.goal.target[q] - m->fm.load[q], 0), *surplus);
  *surplus -= piece->due;
  m->queue[(*reached)++] = q;
}

/* Finds room for the source's surplus in the nearest pieces, and then in those that no path leads to. Returns how many
   pieces are in the queue. */
static int FindRoom(QuotientGraph *m, int source)
{
  double surplus = m->fm.load[source] - m->fm.goal.target[source];
  int reached = 0;
  m->search++;
  Reach(m, source, source, &reached, &surplus);
  for (int i = 0; i < reached; i++) {
    const Piece *piece = &m->piece[m->queue[i]];
    for (int k = piece->first; k < piece->end; k++) Reach(m, m->queue[i], m->neighbour[k], &reached, &surplus);
  }
  for (int q = 0; q < m->fm.goal.parts && surplus > 0; q++) Reach(m, source, q, &reached, &surplus);
  for (int i = reached - 1; i > 0; i--) m->piece[m->piece[m->queue[i]].parent].due += m->piece[m->queue[i]].due;
  return reached;
}

static double Slack(const PartitionGoal *goal, int a, int b)
{
  return goal->tolerance * fmin(goal->target[a], goal->target[b]);
}

/* Passes the source's surplus from piece to neighbouring piece. A piece hands on no more than it has been given. */
static void Drain(QuotientGraph *m, int source)
{
  FmState *fm = &m->fm;
  const int reached = FindRoom(m, source);
  m->piece[source].filled = 1;
  for (int i = 1; i < reached; i++) {
    Piece *piece = &m->piece[m->queue[i]];
    const int from = piece->parent, to = m->queue[i];
    const double before = fm->load[from], due = piece->due * m->piece[from].filled;
    const double slack = Slack(&fm->goal, from, to) / 2;
    if (due > slack) FmRefine(fm, from, to, before - due - slack, before - due + slack);
    piece->filled = due > slack ? fmin((before - fm->load[from]) / piece->due, 1) : m->piece[from].filled;
  }
}

/* Refines within the tolerance of both pieces, or around the fair division of their sum if that is impossible. */
static bool RefinePair(FmState *fm, int a, int b)
{
  const double tolerance = fm->goal.tolerance, sum = fm->load[a] + fm->load[b];
  const double own = fm->goal.target[a], other = fm->goal.target[b];
  const double low = fmax(own * (1 - tolerance), sum - other * (1 + tolerance));
  const double high = fmin(own * (1 + tolerance), sum - other * (1 - tolerance));
  const double fair = sum * own / (own + other), slack = Slack(&fm->goal, a, b) / 2;
  return low <= high ? FmRefine(fm, a, b, low, high) : FmRefine(fm, a, b, fair - slack, fair + slack);
}

static void RefineBoundaries(QuotientGraph *m, int passes)
{
  for (bool moved = true; moved && passes--;) {
    moved = false;
    FindNeighbours(m);
    for (int p = 0; p < m->fm.goal.parts; p++)
      for (int k = m->piece[p].first; k < m->piece[p].end; k++)
        if (m->neighbour[k] > p) moved |= RefinePair(&m->fm, p, m->neighbour[k]);
  }
}

static bool IsBalanced(const FmState *fm)
{
  for (int p = 0; p < fm->goal.parts; p++)
    if (fabs(fm->load[p] - fm->goal.target[p]) > fm->goal.tolerance * fm->goal.target[p]) return false;
  return true;
}

/* Balance grows more urgent with each round. If it came first from the start, moves would scatter the pieces for small
   gains that a later round makes cheaply. */
static void Refine(QuotientGraph *m)
{
  enum { ROUNDS = 12 };
  FmState *fm = &m->fm;
  for (int round = 0; round < ROUNDS && !IsBalanced(fm); round++) {
    fm->urgency = ldexp(fm->goal.scale, round + 1);
    FindNeighbours(m);
    for (int p = 0; p < fm->goal.parts; p++) Drain(m, p);
    RefineBoundaries(m, 2);
  }
  fm->urgency = ldexp(fm->goal.scale, 3 * ROUNDS);
  RefineBoundaries(m, 4);
}

bool RefinePartition(const PartitionGoal *goal, int piece[])
{
  const Graph *g = goal->graph;
  const size_t parts = goal->parts, max_neighbours = (size_t)fmin(g->first[g->vertices], (double)(parts * parts));
  QuotientGraph m = {.piece = calloc(parts, sizeof(Piece)), .queue = calloc(parts + max_neighbours, sizeof(int))};
  const bool opened = FmOpen(goal, piece, &m.fm) && m.piece && m.queue;
  if (opened) {
    m.neighbour = m.queue + parts;
    Refine(&m);
  }
  FmClose(&m.fm);
  free(m.piece);
  free(m.queue);
  return opened;
}
