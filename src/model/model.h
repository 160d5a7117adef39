/* The cost model (Huismann et al., 2017). An iteration is a list of phases between barriers, and for shares s it takes
     T(s) = sum over the phases of (max_d (latency_d + s_d whole_d) + link + barrier). */
#pragma once
#include <math.h>
#include <stdbool.h>

enum { MAX_DEVICES = 9, MAX_PHASES = 2048 };

/* A part with so many rows of a coarse level always keeps them. */
static inline int MinRows(bool beside_gpus) { return beside_gpus ? 10000 : 1000; }

/* With fewer it hands them to a neighbour, if that costs less than its own exchanges would in a set-up and a solve. The
   neighbour then works on their entries too, and their fine rows cross over in each transfer. The costs are nominal
   seconds, so that the same input gets the same parts. The last levels go to one part, which can invert them. */
static inline double ModelLeastRows(bool beside_gpus, double most, double rows, double fine_rows, double fine_entries)
{
  const double exchanges = 4e-3, entry = beside_gpus ? 1.2e-9 : 100e-9, fine_row = beside_gpus ? 20e-9 : 100e-9;
  if (rows < 2 * most) return most;
  return fmin(most, ceil(exchanges / (entry * fine_entries / fine_rows + fine_row * fine_rows / rows)));
}

/* The model is believed over the present shares if it promises to be this much quicker. The first is for a promise from
   plain rates, the second for one from timings on the matrix. */
#define MIN_ROUGH_GAIN 1.05
#define MIN_TIMED_GAIN 1.01

/* Coarse levels gain less from the CPU than the finest does, and its share of the set-up takes as long as many solves.
   So under multigrid it gets rows only if the finest level promises a good deal. */
#define MIN_MULTIGRID_GAIN 1.1

/* The seconds that a split costs before it gains any, given those of an iteration without it: the dry runs, another
   upload, and under multigrid another set-up. */
static inline double ModelSplitCost(bool multigrid, double iteration)
{
  return multigrid ? 0.25 + 60 * iteration : 0.1 + 20 * iteration;
}

static inline double ModelUsualIterations(bool multigrid) { return multigrid ? 20 : 200; }

typedef enum {
  MODEL_BARRIERS,
  MODEL_CLASSIC /* as long as the device with the most work in all, as if none ever waited for another */
} Model;

/* Times in seconds. A device with a share s > 0 of the rows takes latency + s * whole. */
typedef struct {
  double latency[MAX_DEVICES], whole[MAX_DEVICES];
  double link;    /* what the exchange adds, if more than one device has rows */
  double barrier; /* what the barrier adds in any case */
} Phase;

typedef struct {
  Model model;
  int devices, count;
  const Phase *phase;
  double most[MAX_DEVICES];   /* the largest share that fits the device's memory */
  bool optional[MAX_DEVICES]; /* whether the device may be left out, which saves its latencies */
  /* On a coarse level, rows that leave their fine rows' device cross the link in each transfer. That takes `moving`
     for all the rows, and the shares that move none are `staying`. */
  double moving, staying[MAX_DEVICES];
} Iteration;

/* The share of a problem that fits the accelerators' room, by the bytes that a solver usually holds at its peak. With
   multigrid on one part those are three times the matrix and six vectors. Several parts also have halos and fetched
   rows. */
static inline double ModelShareThatFits(bool multigrid, bool one_accelerator, double rows, double entries, double room)
{
  const double alone = multigrid ? 60 * rows + 36 * entries : 30 * rows + 26 * entries, shared = 1.1 * alone;
  return (one_accelerator ? alone : shared) <= room ? 1 : room / shared;
}

double ModelTime(const Iteration *iteration, const double share[]);

/* A CPU shares its cores and its memory with other work, so its speed wanders, and too many rows there cost several
   times what as many too few do. Before shares are chosen, this makes it slower than it was timed. */
void ModelDoubtCpu(int cpu, int count, Phase phase[]);

/* The shares, adding up to 1, for which the iteration is shortest. Returns false if no shares fit. */
bool ModelOptimize(const Iteration *iteration, double share[]);
