#include "portfolio.h"
#include "remap.h"
#include "metis_calls.h"
#include "refine.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The edge cost is rough, and a cut that nothing checks decays from one repartition to the next. So a balanced
   partition is out if another cuts this many times less. One that grew from the previous partition gets more room. */
#define LONGEST_FRESH_CUT 1.1
#define LONGEST_KEPT_CUT 1.2

/* Small graphs get several of METIS's seeds, since each of their few edges counts. */
enum { SEEDS = 3, SMALL_GRAPH = 100000, INERTIAS = 3, MAX_ENTRANTS = 2 * (2 * SEEDS + 1) + 1 + INERTIAS };

typedef struct {
  Method method;
  Score score;
  int *piece;
  bool qualifies; /* by its balance and its cut */
} Entrant;

/* Pieces are the parts that have a speed. */
typedef struct {
  const Contest *contest;
  Goal goal;
  double weight;                    /* the graph's */
  double *target, *load, *boundary; /* by piece */
  int *part_of, *piece_of, *home;   /* by piece, by part and by vertex */
  int *pieces;                      /* room for all the candidates' partitions */
  int count;
  Entrant entrant[MAX_ENTRANTS];
} Race;

static Score Predict(const Race *r, const int piece[])
{
  const Contest *c = r->contest;
  const Graph *g = c->graph;
  const int parts = r->goal.parts;
  double exchange = 0;
  Score s = {.cut = 0};
  for (int p = 0; p < parts; p++) r->load[p] = r->boundary[p] = 0;
  for (int v = 0; v < g->vertices; v++) {
    r->load[piece[v]] += VertexWeight(g, v);
    if (c->previous && c->previous[v] >= 0 && c->previous[v] != r->part_of[piece[v]]) s.moved += VertexWeight(g, v);
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++)
      if (piece[g->adjacent[e]] != piece[v]) r->boundary[piece[v]] += EdgeWeight(g, e);
  }
  for (int p = 0; p < parts; p++) {
    s.imbalance = fmax(s.imbalance, r->load[p] / r->target[p] - 1);
    s.cut += r->boundary[p] / 2;
    exchange = fmax(exchange, c->edge_cost * r->boundary[p]);
  }
  s.moved /= r->weight;
  s.time = 1 + s.imbalance + exchange * parts / r->weight + c->move_cost * s.moved;
  return s;
}

static void Enter(Race *r, Method method, bool may_qualify, const int piece[])
{
  const size_t vertices = r->goal.graph->vertices;
  int *copy = memcpy(r->pieces + r->count * vertices, piece, vertices * sizeof *piece);
  r->entrant[r->count++] = (Entrant){method, Predict(r, piece), copy, may_qualify};
}

static bool EnterRefined(Race *r, Method method, double inertia, int piece[])
{
  r->goal.inertia = inertia * r->goal.scale;
  if (!RefinePartition(&r->goal, piece)) return false;
  Enter(r, method, true, piece);
  return true;
}

/* Lowers the heaviest weights to about half an average piece's. If too few vertices have any, all get the same. Returns
   the largest. */
static double Tame(const Race *r, double weight[], double *total)
{
  enum { ROUNDS = 32 };
  const Graph *g = r->goal.graph;
  double heaviest = INFINITY;
  *total = r->weight;
  for (int round = 0; round < ROUNDS && heaviest > *total / r->goal.parts / 2; round++) {
    const double most = *total / r->goal.parts / 2;
    *total = heaviest = 0;
    for (int v = 0; v < g->vertices; v++)
      weight[v] = fmin(VertexWeight(g, v), most), *total += weight[v], heaviest = fmax(heaviest, weight[v]);
  }
  if (heaviest < 0.6 * *total / r->goal.parts) return heaviest;
  for (int v = 0; v < g->vertices; v++) weight[v] = 1;
  *total = g->vertices;
  return 1;
}

/* METIS complains on the standard output of a piece that gets nothing. So it is shown room for two vertices in each. */
static bool CutTamely(const Race *r, bool recursive, int seed, int piece[])
{
  Graph tame = *r->goal.graph;
  double *weight = calloc((size_t)tame.vertices + r->goal.parts, sizeof *weight), total;
  if (!weight) return false;
  double *target = weight + tame.vertices;
  const double heaviest = Tame(r, weight, &total);
  for (int p = 0; p < r->goal.parts; p++) target[p] = fmax(r->target[p] * (total / r->weight), 2 * heaviest);
  tame.weight = weight;
  const bool done = CutByMetis(&tame, r->goal.parts, target, recursive, seed, piece);
  free(weight);
  return done;
}

/* A fresh partition is also a candidate before refinement, in case the vertices are too heavy for any to be
   balanced. */
static bool EnterFresh(Race *r, Method method, int seed, int piece[])
{
  const Contest *c = r->contest;
  const bool cut = method == METHOD_KWAY || method == METHOD_RECURSIVE
                       ? CutTamely(r, method == METHOD_RECURSIVE, seed, piece)
                       : CutByCoordinates(c->graph, r->goal.parts, r->target, c->dimensions, c->coordinate, piece);
  if (!cut || (r->goal.home && !RenameTowardsHome(&r->goal, piece))) return false;
  Enter(r, method, false, piece);
  return EnterRefined(r, method, 0.01, piece);
}

static int MetisSeeds(const Race *r)
{
  const int64_t vertices = r->goal.graph->vertices, entries = r->goal.graph->first[vertices], parts = r->goal.parts;
  if (parts < 2 || vertices < 2 * parts || !entries || !MetisFits()) return 0;
  return vertices + entries < SMALL_GRAPH ? SEEDS : 1;
}

static bool EnterAll(Race *r, int piece[])
{
  static const double inertia[INERTIAS] = {1, 0.25, 0.01};
  const int seeds = MetisSeeds(r);
  bool ok = !r->goal.home || StayAtHome(&r->goal, piece);
  if (ok && r->goal.home) Enter(r, METHOD_PREVIOUS, true, piece);
  for (int k = 0; ok && r->goal.home && k < INERTIAS; k++)
    ok = StayAtHome(&r->goal, piece) && EnterRefined(r, METHOD_PREVIOUS, inertia[k], piece);
  for (int seed = -1; ok && seed < seeds - 1; seed++)
    ok = EnterFresh(r, METHOD_KWAY, seed, piece) && EnterFresh(r, METHOD_RECURSIVE, seed, piece);
  if (r->contest->dimensions) return ok && EnterFresh(r, METHOD_COORDINATES, 0, piece);
  return ok && (seeds || EnterFresh(r, METHOD_RANGES, 0, piece));
}

static void Qualify(Race *r)
{
  double least_cut = INFINITY;
  for (Entrant *e = r->entrant; e < r->entrant + r->count; e++) {
    e->qualifies &= e->score.imbalance <= r->goal.tolerance + 1e-12;
    if (e->qualifies) least_cut = fmin(least_cut, e->score.cut);
  }
  for (Entrant *e = r->entrant; e < r->entrant + r->count; e++)
    e->qualifies &= e->score.cut <= least_cut * (e->method == METHOD_PREVIOUS ? LONGEST_KEPT_CUT : LONGEST_FRESH_CUT);
}

/* The model decides among those that qualify, or among all if none does. */
static bool Beats(const Entrant *a, const Entrant *b)
{
  return !b || (a->qualifies != b->qualifies ? a->qualifies : a->score.time < b->score.time);
}

static void Judge(const Race *r, int piece[], Verdict *verdict)
{
  const Entrant *winner = NULL, *best[METHODS] = {NULL};
  for (const Entrant *e = r->entrant; e < r->entrant + r->count; e++) {
    if (Beats(e, best[e->method])) best[e->method] = e, verdict->score[e->method] = e->score;
    if (Beats(e, winner)) winner = e, verdict->winner = e->method;
  }
  for (int v = 0; winner && v < r->goal.graph->vertices; v++) piece[v] = r->part_of[winner->piece[v]];
}

static double Scale(const Race *r)
{
  const Graph *g = r->contest->graph;
  const idx_t entries = g->first[g->vertices];
  double edges = 0;
  for (idx_t e = 0; e < entries; e++) edges += EdgeWeight(g, e);
  return (edges > 0 ? edges / (double)entries : 1) / (r->weight / g->vertices);
}

/* DMPlex gives a part that should stay empty a weight of 1e-10. */
static void SetTargets(Race *r)
{
  const Contest *c = r->contest;
  double fastest = 0, total = 0;
  int parts = 0;
  for (int p = 0; p < c->parts; p++) fastest = fmax(fastest, c->speed[p]);
  for (int p = 0; p < c->parts; p++) {
    const double speed = c->speed[p] / fastest;
    r->piece_of[p] = speed > 1e-9 ? parts : -1;
    if (r->piece_of[p] < 0) continue;
    total += speed, r->target[parts] = speed, r->part_of[parts++] = p;
  }
  for (int p = 0; p < parts; p++) r->target[p] *= r->weight / total;
  r->goal = (Goal){c->graph, parts, r->target, c->tolerance, c->previous ? r->home : NULL, 0, Scale(r)};
  for (int v = 0; c->previous && v < c->graph->vertices; v++)
    r->home[v] = c->previous[v] >= 0 && c->previous[v] < c->parts ? r->piece_of[c->previous[v]] : -1;
}

bool ChoosePartition(const Contest *c, int piece[], Verdict *verdict)
{
  const size_t parts = c->parts;
  *verdict = (Verdict){.winner = METHOD_RANGES};
  if (!c->graph->vertices) return true;
  double *reals = calloc(3 * parts, sizeof *reals);
  int *numbers = calloc(2 * parts + (size_t)(1 + MAX_ENTRANTS) * c->graph->vertices, sizeof *numbers);
  Race r = {.contest = c, .target = reals, .part_of = numbers};
  bool ok = reals && numbers;
  if (ok) {
    r.load = r.target + parts, r.boundary = r.load + parts;
    r.piece_of = r.part_of + parts, r.home = r.piece_of + parts, r.pieces = r.home + c->graph->vertices;
    for (int v = 0; v < c->graph->vertices; v++) r.weight += VertexWeight(c->graph, v);
    SetTargets(&r);
    ok = EnterAll(&r, piece);
  }
  if (ok) Qualify(&r), Judge(&r, piece, verdict);
  free(reals), free(numbers);
  return ok;
}
