#define _DEFAULT_SOURCE /* NOLINT(clang-diagnostic-reserved-macro-identifier): for initstate */
#include "metis_calls.h"
#include "model/model.h"
#include <math.h>
#include <signal.h>
#include <stdlib.h>

enum { RANDOM_WORDS = 32 }; /* as many as rand() has by default */

/* METIS seeds and draws from rand(). It also traps two signals, and puts their handlers back without their flags. So
   the state of both is saved around the call. */
static bool MetisPartition(const Graph *g, idx_t vertex_weight[], idx_t edge_weight[], int parts, real_t share[],
                           bool recursive, int seed, idx_t part[])
{
  idx_t size = g->vertices, count = parts, constraints = 1, cut, options[METIS_NOPTIONS];
  int32_t metis_random[RANDOM_WORDS];
  struct sigaction on_abort, on_terminate;
  if (METIS_SetDefaultOptions(options) != METIS_OK) return false;
  options[METIS_OPTION_SEED] = seed;
  char *programs_random = initstate(1, (char *)metis_random, sizeof metis_random);
  (void)sigaction(SIGABRT, NULL, &on_abort);
  (void)sigaction(SIGTERM, NULL, &on_terminate);
  const int status = (recursive ? METIS_PartGraphRecursive
                                : METIS_PartGraphKway)(&size, &constraints, g->first, g->adjacent, vertex_weight, NULL,
                                                       edge_weight, &count, share, NULL, options, &cut, part);
  (void)setstate(programs_random);
  (void)sigaction(SIGABRT, &on_abort, NULL);
  (void)sigaction(SIGTERM, &on_terminate, NULL);
  return status == METIS_OK;
}

/* The default of each option is -1, so the bytes that are written show the size of an index. */
static bool IndicesFit(void)
{
  idx_t options[2 * METIS_NOPTIONS] = {0};
  return METIS_SetDefaultOptions(options) == METIS_OK && options[METIS_NOPTIONS - 1] == -1 &&
         options[METIS_NOPTIONS] == 0;
}

/* Two halves that are read in another precision do not add up to 1, and are refused. */
static bool RealsFit(void)
{
  idx_t first[] = {0, 1, 2}, adjacent[] = {1, 0}, part[2];
  real_t halves[4] = {0.5F, 0.5F};
  const Graph pair = {.vertices = 2, .first = first, .adjacent = adjacent};
  return MetisPartition(&pair, NULL, NULL, 2, halves, true, -1, part);
}

bool MetisFits(void) { return IndicesFit() && RealsFit(); }

/* METIS takes positive integers, and adds them up in its index type. Weights that fit already are kept as they are. */
static idx_t *IntegerWeights(idx_t count, const double weight[])
{
  const double room = 1 << 28, total = SumOf(count, weight);
  idx_t *whole = malloc((count + (size_t)1) * sizeof *whole);
  bool fit = total <= room;
  for (idx_t i = 0; i < count && fit; i++) fit = weight[i] == floor(weight[i]);
  for (idx_t i = 0; whole && i < count; i++) whole[i] = (idx_t)fmax(fit ? weight[i] : weight[i] / total * room, 1);
  return whole;
}

bool CutByMetis(const Graph *g, int parts, const double target[], bool recursive, int seed, int piece[])
{
  const idx_t size = g->vertices;
  idx_t *weight = g->weight ? IntegerWeights(size, g->weight) : NULL, *part = calloc(size, sizeof *part);
  idx_t *edge = g->edge ? IntegerWeights(g->first[size], g->edge) : NULL;
  real_t *share = malloc(parts * sizeof *share);
  bool done = part && share && (weight || !g->weight) && (edge || !g->edge);
  if (done) {
    const double total = SumOf(parts, target);
    for (int p = 0; p < parts; p++) share[p] = (real_t)(target[p] / total);
    done = MetisPartition(g, weight, edge, parts, share, recursive, seed, part);
  }
  for (int v = 0; done && v < g->vertices; v++) piece[v] = (int)part[v];
  free(weight);
  free(edge);
  free(part);
  free(share);
  return done;
}

bool PartitionGraph(int vertices, const int start[], const int neighbour[], int count, const double share[],
                    int piece[])
{
  double target[MAX_DEVICES];
  int label[MAX_DEVICES] = {0}, parts = 0;
  Graph graph;
  for (int k = 0; k < count; k++)
    if (share[k] > 0) {
      target[parts] = share[k];
      label[parts++] = k;
    }
  if (parts < 2 || vertices < parts || 2 * (int64_t)start[vertices] > IDX_MAX || !MetisFits()) return false;
  if (!GraphCreate(vertices, start, neighbour, NULL, &graph)) return false;
  const bool done = CutByMetis(&graph, parts, target, true, -1, piece);
  for (int i = 0; done && i < vertices; i++) piece[i] = label[piece[i]];
  GraphDestroy(&graph);
  return done;
}
