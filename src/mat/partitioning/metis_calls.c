#define _DEFAULT_SOURCE /* NOLINT(clang-diagnostic-reserved-macro-identifier): for initstate */
#include "metis_calls.h"
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

enum { RANDOM_WORDS = 32 }; /* as many as rand() has by default */

/* METIS seeds and draws from rand(). It also traps two signals, and puts their handlers back without their flags. */
typedef struct {
  int32_t metis_random[RANDOM_WORDS];
  char *random;
  struct sigaction abort, terminate;
} Saved;

static void Save(Saved *saved)
{
  saved->random = initstate(1, (char *)saved->metis_random, sizeof saved->metis_random);
  (void)sigaction(SIGABRT, NULL, &saved->abort);
  (void)sigaction(SIGTERM, NULL, &saved->terminate);
}

static void Restore(const Saved *saved)
{
  (void)setstate(saved->random);
  (void)sigaction(SIGABRT, &saved->abort, NULL);
  (void)sigaction(SIGTERM, &saved->terminate, NULL);
}

bool MetisPartition(const Graph *g, idx_t vertex_weight[], idx_t edge_weight[], int parts, real_t share[],
                    bool recursive, int seed, idx_t part[])
{
  idx_t size = g->vertices, count = parts, constraints = 1, cut, options[METIS_NOPTIONS];
  Saved saved;
  if (METIS_SetDefaultOptions(options) != METIS_OK) return false;
  options[METIS_OPTION_SEED] = seed;
  Save(&saved);
  const int status = (recursive ? METIS_PartGraphRecursive
                                : METIS_PartGraphKway)(&size, &constraints, g->first, g->adjacent, vertex_weight, NULL,
                                                       edge_weight, &count, share, NULL, options, &cut, part);
  Restore(&saved);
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
