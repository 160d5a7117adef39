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
enum {
  SEEDS = 3,
  SMALL_GRAPH = 100000,
  MIGRATION_COSTS = 3,
  MAX_CANDIDATES = 2 * (2 * SEEDS + 1) + 1 + MIGRATION_COSTS
};

typedef struct {
  Method method;
  Score score;
  int *piece;
  bool qualifies; /* by its balance and its cut */
} Candidate;

/* Pieces are the parts that have a speed. */
typedef struct {
  const PartitionProblem *problem;
  PartitionGoal goal;
  double weight;                       /* the graph's */
  double *target, *load, *boundary;    /* by piece */
  int *part_of, *piece_of, *old_piece; /* by piece, by part and by vertex */
  int *pieces;                         /* room for all the candidates' partitions */
  int count;
  Candidate candidate[MAX_CANDIDATES];
} Portfolio;

static Score Predict(const Portfolio *pf, const int piece[])
{
  const PartitionProblem *c = pf->problem;
  const Graph *g = c->graph;
  const int parts = pf->goal.parts;
  double exchange = 0;
  Score s = {.cut = 0};
  for (int p = 0; p < parts; p++) pf->load[p] = pf->boundary[p] = 0;
  for (int v = 0; v < g->vertices; v++) {
    pf->load[piece[v]] += VertexWeight(g, v);
    if (c->previous && c->previous[v] >= 0 && c->previous[v] != pf->part_of[piece[v]]) s.moved += VertexWeight(g, v);
    for (idx_t e = g->first[v]; e < g->first[v + 1]; e++)
      if (piece[g->adjacent[e]] != piece[v]) pf->boundary[piece[v]] += EdgeWeight(g, e);
  }
  for (int p = 0; p < parts; p++) {
    s.imbalance = fmax(s.imbalance, pf->load[p] / pf->target[p] - 1);
    s.cut += pf->boundary[p] / 2;
    exchange = fmax(exchange, c->edge_cost * pf->boundary[p]);
  }
  s.moved /= pf->weight;
  s.time = 1 + s.imbalance + exchange * parts / pf->weight + c->move_cost * s.moved;
  return s;
}

static void AddCandidate(Portfolio *pf, Method method, bool may_qualify, const int piece[])
{
  const size_t vertices = pf->goal.graph->vertices;
  int *copy = memcpy(pf->pieces + pf->count * vertices, piece, vertices * sizeof *piece);
  pf->candidate[pf->count++] = (Candidate){method, Predict(pf, piece), copy, may_qualify};
}

static bool AddRefined(Portfolio *pf, Method method, double migration_cost, int piece[])
{
  pf->goal.migration_cost = migration_cost * pf->goal.scale;
  if (!RefinePartition(&pf->goal, piece)) return false;
  AddCandidate(pf, method, true, piece);
  return true;
}

/* Lowers the heaviest weights to about half an average piece's. If too few vertices have any, all get the same. Returns
   the largest. */
static double CapWeights(const Portfolio *pf, double weight[], double *total)
{
  enum { ROUNDS = 32 };
  const Graph *g = pf->goal.graph;
  double heaviest = INFINITY;
  *total = pf->weight;
  for (int round = 0; round < ROUNDS && heaviest > *total / pf->goal.parts / 2; round++) {
    const double most = *total / pf->goal.parts / 2;
    *total = heaviest = 0;
    for (int v = 0; v < g->vertices; v++) {
      weight[v] = fmin(VertexWeight(g, v), most);
      *total += weight[v];
      heaviest = fmax(heaviest, weight[v]);
    }
  }
  if (heaviest < 0.6 * *total / pf->goal.parts) return heaviest;
  for (int v = 0; v < g->vertices; v++) weight[v] = 1;
  *total = g->vertices;
  return 1;
}

/* METIS complains on the standard output of a piece that gets nothing. So it is shown room for two vertices in each. */
static bool CutWithCappedWeights(const Portfolio *pf, bool recursive, int seed, int piece[])
{
  Graph capped = *pf->goal.graph;
  double *weight = calloc((size_t)capped.vertices + pf->goal.parts, sizeof *weight), total;
  if (!weight) return false;
  double *target = weight + capped.vertices;
  const double heaviest = CapWeights(pf, weight, &total);
  for (int p = 0; p < pf->goal.parts; p++) target[p] = fmax(pf->target[p] * (total / pf->weight), 2 * heaviest);
  capped.weight = weight;
  const bool done = CutByMetis(&capped, pf->goal.parts, target, recursive, seed, piece);
  free(weight);
  return done;
}

/* A fresh partition is also a candidate before refinement, in case the vertices are too heavy for any to be
   balanced. */
static bool AddFresh(Portfolio *pf, Method method, int seed, int piece[])
{
  const PartitionProblem *c = pf->problem;
  const bool cut = method == METHOD_KWAY || method == METHOD_RECURSIVE
                       ? CutWithCappedWeights(pf, method == METHOD_RECURSIVE, seed, piece)
                       : CutByCoordinates(c->graph, pf->goal.parts, pf->target, c->dimensions, c->coordinate, piece);
  if (!cut || (pf->goal.old_piece && !RemapToOldPieces(&pf->goal, piece))) return false;
  AddCandidate(pf, method, false, piece);
  return AddRefined(pf, method, 0.01, piece);
}

static int MetisSeeds(const Portfolio *pf)
{
  const int64_t vertices = pf->goal.graph->vertices, entries = pf->goal.graph->first[vertices], parts = pf->goal.parts;
  if (parts < 2 || vertices < 2 * parts || !entries || !MetisFits()) return 0;
  return vertices + entries < SMALL_GRAPH ? SEEDS : 1;
}

static bool AddAllCandidates(Portfolio *pf, int piece[])
{
  static const double migration_cost[MIGRATION_COSTS] = {1, 0.25, 0.01};
  const int seeds = MetisSeeds(pf);
  bool ok = !pf->goal.old_piece || KeepOldPieces(&pf->goal, piece);
  if (ok && pf->goal.old_piece) AddCandidate(pf, METHOD_PREVIOUS, true, piece);
  for (int k = 0; ok && pf->goal.old_piece && k < MIGRATION_COSTS; k++)
    ok = KeepOldPieces(&pf->goal, piece) && AddRefined(pf, METHOD_PREVIOUS, migration_cost[k], piece);
  for (int seed = -1; ok && seed < seeds - 1; seed++)
    ok = AddFresh(pf, METHOD_KWAY, seed, piece) && AddFresh(pf, METHOD_RECURSIVE, seed, piece);
  if (pf->problem->dimensions) return ok && AddFresh(pf, METHOD_COORDINATES, 0, piece);
  return ok && (seeds || AddFresh(pf, METHOD_RANGES, 0, piece));
}

static void Qualify(Portfolio *pf)
{
  double least_cut = INFINITY;
  for (Candidate *e = pf->candidate; e < pf->candidate + pf->count; e++) {
    e->qualifies &= e->score.imbalance <= pf->goal.tolerance + 1e-12;
    if (e->qualifies) least_cut = fmin(least_cut, e->score.cut);
  }
  for (Candidate *e = pf->candidate; e < pf->candidate + pf->count; e++)
    e->qualifies &= e->score.cut <= least_cut * (e->method == METHOD_PREVIOUS ? LONGEST_KEPT_CUT : LONGEST_FRESH_CUT);
}

/* The model decides among those that qualify, or among all if none does. */
static bool Beats(const Candidate *a, const Candidate *b)
{
  return !b || (a->qualifies != b->qualifies ? a->qualifies : a->score.time < b->score.time);
}

static void PickWinner(const Portfolio *pf, int piece[], PortfolioResult *outcome)
{
  const Candidate *winner = NULL, *best[METHODS] = {NULL};
  for (const Candidate *e = pf->candidate; e < pf->candidate + pf->count; e++) {
    if (Beats(e, best[e->method])) {
      best[e->method] = e;
      outcome->score[e->method] = e->score;
    }
    if (Beats(e, winner)) {
      winner = e;
      outcome->winner = e->method;
    }
  }
  for (int v = 0; winner && v < pf->goal.graph->vertices; v++) piece[v] = pf->part_of[winner->piece[v]];
}

static double Scale(const Portfolio *pf)
{
  const Graph *g = pf->problem->graph;
  const idx_t entries = g->first[g->vertices];
  double edges = 0;
  for (idx_t e = 0; e < entries; e++) edges += EdgeWeight(g, e);
  return (edges > 0 ? edges / (double)entries : 1) / (pf->weight / g->vertices);
}

/* DMPlex gives a part that should stay empty a weight of 1e-10. */
static void SetTargets(Portfolio *pf)
{
  const PartitionProblem *c = pf->problem;
  double fastest = 0, total = 0;
  int parts = 0;
  for (int p = 0; p < c->parts; p++) fastest = fmax(fastest, c->speed[p]);
  for (int p = 0; p < c->parts; p++) {
    const double speed = c->speed[p] / fastest;
    pf->piece_of[p] = speed > 1e-9 ? parts : -1;
    if (pf->piece_of[p] < 0) continue;
    total += speed;
    pf->target[parts] = speed;
    pf->part_of[parts++] = p;
  }
  for (int p = 0; p < parts; p++) pf->target[p] *= pf->weight / total;
  pf->goal =
      (PartitionGoal){c->graph, parts, pf->target, c->tolerance, c->previous ? pf->old_piece : NULL, 0, Scale(pf)};
  for (int v = 0; c->previous && v < c->graph->vertices; v++)
    pf->old_piece[v] = c->previous[v] >= 0 && c->previous[v] < c->parts ? pf->piece_of[c->previous[v]] : -1;
}

bool ChoosePartition(const PartitionProblem *c, int piece[], PortfolioResult *outcome)
{
  const size_t parts = c->parts;
  *outcome = (PortfolioResult){.winner = METHOD_RANGES};
  if (!c->graph->vertices) return true;
  double *reals = calloc(3 * parts, sizeof *reals);
  int *numbers = calloc(2 * parts + (size_t)(1 + MAX_CANDIDATES) * c->graph->vertices, sizeof *numbers);
  Portfolio pf = {.problem = c, .target = reals, .part_of = numbers};
  bool ok = reals && numbers;
  if (ok) {
    pf.load = pf.target + parts;
    pf.boundary = pf.load + parts;
    pf.piece_of = pf.part_of + parts;
    pf.old_piece = pf.piece_of + parts;
    pf.pieces = pf.old_piece + c->graph->vertices;
    for (int v = 0; v < c->graph->vertices; v++) pf.weight += VertexWeight(c->graph, v);
    SetTargets(&pf);
    ok = AddAllCandidates(&pf, piece);
  }
  if (ok) {
    Qualify(&pf);
    PickWinner(&pf, piece, outcome);
  }
  free(reals);
  free(numbers);
  return ok;
}
