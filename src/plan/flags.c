/* Reads yoke-plan's command line. */
#define _GNU_SOURCE
#include "model/calibration_file.h"
#include "plan.h"
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAD_USAGE = 2 }; /* the exit status */

enum {
  NODES,
  GPUS_PER_NODE,
  RANKS_PER_NODE,
  THREADS,
  CPU_SHARE,
  GPU_BANDWIDTH,
  GPU_MEMORY,
  GPU_PRICE,
  NODE_PRICE,
  FASTER_BANDWIDTH,
  FASTER_PRICE,
  NETWORK_LATENCY,
  NETWORK_RATE,
  ROWS,
  ITERATIONS,
  DIMENSIONS,
  NUMBERS,
  PLOT = NUMBERS,
  HELP,
  FLAGS
};

static const struct {
  const char *name, *value, *help;
  double least, most;
  bool is_whole;
} flags[FLAGS] = {
    [NODES] = {"nodes", "N", "nodes that you have", 1, 1e5, true},
    [GPUS_PER_NODE] = {"gpus-per-node", "N", "GPUs in each", 0, 1024, true},
    [RANKS_PER_NODE] = {"ranks-per-node", "N", "MPI ranks on each", 1, 4096, true},
    [THREADS] = {"threads", "N", "threads of a rank (the calibration's cores, divided among the ranks)", 1, 4096, true},
    [CPU_SHARE] = {"cpu-share", "F", "fraction of the rows on the CPUs, or auto", 0, 1, false},
    [GPU_BANDWIDTH] = {"gpu-bandwidth", "GB/s", "rate at which a GPU reads its memory", 1e-3, 1e7, false},
    [GPU_MEMORY] = {"gpu-memory", "GB", "memory of a GPU, or 0 for no limit", 0, 1e7, false},
    [GPU_PRICE] = {"gpu-price", "P", "price of a GPU, to buy or to rent, in any unit (1, or twice a node's)", 1e-6,
                   1e12, false},
    [NODE_PRICE] = {"node-price", "P", "price of a node without its GPUs (half a GPU's)", 1e-6, 1e12, false},
    [FASTER_BANDWIDTH] = {"faster-bandwidth", "GB/s", "rate of the faster GPU on offer (twice yours)", 1e-3, 1e7,
                          false},
    [FASTER_PRICE] = {"faster-price", "P", "its price (in proportion to its rate)", 1e-6, 1e12, false},
    [NETWORK_LATENCY] = {"network-latency", "us", "time of a short message between nodes (2)", 0, 1e7, false},
    [NETWORK_RATE] = {"network-rate", "GB/s", "rate at which a node sends (25)", 1e-6, 1e7, false},
    [ROWS] = {"rows", "N", "rows of the problem", 1, 1e15, true},
    [ITERATIONS] = {"iterations", "N", "iterations in a solve", 1, 1e9, true},
    [DIMENSIONS] = {"dimensions", "N", "dimensions of the mesh (3)", 1, 3, true},
    [PLOT] = {"plot", "FILE.svg", "also draws the tables", 0, 0, false},
    [HELP] = {"help", "", "prints this", 0, 0, false}};

static _Noreturn void PrintHelpAndExit(void)
{
  printf(
      "usage: yoke-plan CALIBRATION.json [FLAG...]\n\n"
      "Predicts the time, efficiency and cost of more nodes, more GPUs and faster GPUs, and weak and strong scaling\n"
      "to %d GPUs. A run with -ksp_type yokecg -ksp_yokecg_save_calibration FILE saves a calibration.\n"
      "Defaults are in brackets, or else the calibration's.\n\n",
      MAX_GPUS);
  for (int k = 0; k < FLAGS; k++)
    printf("  --%s %-*s %s\n", flags[k].name, 22 - (int)strlen(flags[k].name), flags[k].value, flags[k].help);
  exit(EXIT_SUCCESS);
}

static double ParseNumber(int k, const char text[])
{
  if (k == CPU_SHARE && !strcmp(text, "auto")) return -1;
  char *rest;
  const double number = strtod(text, &rest);
  const bool in_range = number >= flags[k].least && number <= flags[k].most;
  if (rest == text || *rest || !in_range || (flags[k].is_whole && number != floor(number)))
    errx(BAD_USAGE, "--%s takes %sa %snumber from %g to %g, not '%s'", flags[k].name, k == CPU_SHARE ? "auto or " : "",
         flags[k].is_whole ? "whole " : "", flags[k].least, flags[k].most, text);
  return number;
}

/* A number that is not given stays a NaN. getopt_long() says itself what is wrong with an unknown flag. */
static void ParseFlags(int argc, char **argv, double given[NUMBERS], PlanOptions *o)
{
  enum { FIRST_CODE = 256 };
  struct option options[FLAGS + 1] = {{NULL, 0, NULL, 0}};
  for (int k = 0; k < FLAGS; k++)
    options[k] = (struct option){flags[k].name, k == HELP ? no_argument : required_argument, NULL, FIRST_CODE + k};
  for (int k = 0; k < NUMBERS; k++) given[k] = NAN;
  for (int code; (code = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    const int k = code == 'h' ? HELP : code - FIRST_CODE;
    if (k < 0) errx(BAD_USAGE, "--help lists the flags");
    if (k == HELP) PrintHelpAndExit();
    if (k == PLOT) o->plot = optarg;
    else given[k] = ParseNumber(k, optarg);
  }
  const char *ending = o->plot ? strrchr(o->plot, '.') : ".svg";
  if (!ending || strcasecmp(ending, ".svg") != 0) errx(BAD_USAGE, "--plot writes SVG, so its file must end in .svg");
  if (argc - optind != 1) errx(BAD_USAGE, "give one calibration file; --help says how to save one");
  o->calibration = argv[optind];
}

static double GivenOr(double given, double otherwise) { return isnan(given) ? otherwise : given; }

static void ApplyDefaults(const SavedCalibration *saved, const double given[NUMBERS], PlanOptions *o)
{
  const Cluster own = ClusterFromCalibration(saved);
  Cluster *c = &o->present;
  c->rows = GivenOr(given[ROWS], own.rows);
  c->dimensions = (int)GivenOr(given[DIMENSIONS], own.dimensions);
  c->nodes = (int)GivenOr(given[NODES], own.nodes);
  c->ranks = (int)GivenOr(given[RANKS_PER_NODE], own.ranks);
  const double gpus = c->nodes * GivenOr(given[GPUS_PER_NODE], (double)own.gpus / own.nodes);
  if (gpus > 1e6 || c->nodes > 1e6) errx(BAD_USAGE, "a cluster may have at most a million nodes, and a million GPUs");
  c->gpus = (int)ceil(gpus - 1e-6);
  c->threads = (int)GivenOr(given[THREADS], fmax(1, floor((double)own.threads * own.ranks / c->ranks)));
  c->cpu_share = GivenOr(given[CPU_SHARE], own.cpu_share);
  o->share_is_given = !isnan(given[CPU_SHARE]);
  c->gpu_bandwidth = GivenOr(1e9 * given[GPU_BANDWIDTH], own.gpu_bandwidth);
  c->gpu_memory = GivenOr(1e9 * given[GPU_MEMORY], own.gpu_memory);
  c->network_latency = GivenOr(given[NETWORK_LATENCY] / 1e6, own.network_latency);
  c->network_rate = GivenOr(1e9 * given[NETWORK_RATE], own.network_rate);
  o->iterations = (int)GivenOr(given[ITERATIONS], fmax(saved->iterations, 1));
  o->gpu_price = GivenOr(given[GPU_PRICE], isnan(given[NODE_PRICE]) ? 1 : 2 * given[NODE_PRICE]);
  o->node_price = GivenOr(given[NODE_PRICE], o->gpu_price / 2);
  o->faster_bandwidth = GivenOr(1e9 * given[FASTER_BANDWIDTH], 2 * c->gpu_bandwidth);
  o->faster_price = GivenOr(given[FASTER_PRICE], o->gpu_price * o->faster_bandwidth / c->gpu_bandwidth);
}

PlanOptions PlanOptionsRead(int argc, char **argv, SavedCalibration *saved)
{
  PlanOptions options = {.plot = NULL};
  double given[NUMBERS];
  char why[1024];

  ParseFlags(argc, argv, given, &options);
  if (!CalibrationRead(options.calibration, saved, why, sizeof why)) errx(EXIT_FAILURE, "%s", why);
  ApplyDefaults(saved, given, &options);
  return options;
}
