/* The command line. */
#define _GNU_SOURCE
#include "model/calibration_file.h"
#include "plan.h"
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

static void PrintHelp(void)
{
  printf(
      "usage: yoke-plan CALIBRATION.json [FLAG...]\n\n"
      "Predicts the time, efficiency and cost of more nodes, more GPUs and faster GPUs, and weak and strong scaling\n"
      "to %d GPUs. A run with -ksp_type yokecg -ksp_yokecg_save_calibration FILE saves a calibration.\n"
      "Defaults are in brackets, or else the calibration's.\n\n",
      MAX_GPUS);
  for (int k = 0; k < FLAGS; k++)
    printf("  --%s %-*s %s\n", flags[k].name, 22 - (int)strlen(flags[k].name), flags[k].value, flags[k].help);
}

__attribute__((format(printf, 1, 2))) static bool Refuse(const char format[], ...)
{
  va_list arguments;
  va_start(arguments, format);
  (void)fputs("yoke-plan: ", stderr), (void)vfprintf(stderr, format, arguments), (void)fputc('\n', stderr);
  va_end(arguments);
  return false;
}

static bool ReadNumber(int k, const char text[], double *number)
{
  const bool is_auto = k == CPU_SHARE && !strcmp(text, "auto");
  char *rest;
  *number = is_auto ? -1 : strtod(text, &rest);
  return is_auto ||
         (rest != text && !*rest && *number >= flags[k].least && *number <= flags[k].most &&
          (!flags[k].is_whole || *number == floor(*number))) ||
         Refuse("--%s takes %sa %snumber from %g to %g, not '%s'", flags[k].name, k == CPU_SHARE ? "auto or " : "",
                flags[k].is_whole ? "whole " : "", flags[k].least, flags[k].most, text);
}

/* A number that is not given stays a NaN. getopt says itself what is wrong with an unknown flag. */
static bool ReadFlags(int argc, char **argv, double given[NUMBERS], Question *q, bool *help)
{
  enum { FIRST_CODE = 256 };
  struct option options[FLAGS + 1] = {{NULL, 0, NULL, 0}};
  for (int k = 0; k < FLAGS; k++)
    options[k] = (struct option){flags[k].name, k == HELP ? no_argument : required_argument, NULL, FIRST_CODE + k};
  for (int k = 0; k < NUMBERS; k++) given[k] = NAN;
  for (int code; (code = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    const int k = code == 'h' ? HELP : code - FIRST_CODE;
    if (k < 0) return Refuse("--help lists the flags");
    if (k == HELP) return *help = true;
    if (k == PLOT) q->plot = optarg;
    else if (!ReadNumber(k, optarg, &given[k])) return false;
  }
  const char *ending = q->plot ? strrchr(q->plot, '.') : ".svg";
  if (!ending || strcasecmp(ending, ".svg") != 0) return Refuse("--plot writes SVG, so its file must end in .svg");
  q->calibration = argv[optind];
  return argc - optind == 1 || Refuse("give one calibration file; --help says how to save one");
}

static double Either(double given, double otherwise) { return isnan(given) ? otherwise : given; }

static bool Complete(const SavedCalibration *saved, const double given[NUMBERS], Question *q)
{
  const Cluster own = ClusterOf(saved);
  Cluster *c = &q->present;
  c->rows = Either(given[ROWS], own.rows), c->dimensions = (int)Either(given[DIMENSIONS], own.dimensions);
  c->nodes = (int)Either(given[NODES], own.nodes), c->ranks = (int)Either(given[RANKS_PER_NODE], own.ranks);
  const double gpus = c->nodes * Either(given[GPUS_PER_NODE], (double)own.gpus / own.nodes);
  if (gpus > 1e6 || c->nodes > 1e6) return Refuse("a cluster may have at most a million nodes, and a million GPUs");
  c->gpus = (int)ceil(gpus - 1e-6);
  c->threads = (int)Either(given[THREADS], fmax(1, floor((double)own.threads * own.ranks / c->ranks)));
  c->cpu_share = Either(given[CPU_SHARE], own.cpu_share), q->share_is_given = !isnan(given[CPU_SHARE]);
  c->gpu_bandwidth = Either(1e9 * given[GPU_BANDWIDTH], own.gpu_bandwidth);
  c->gpu_memory = Either(1e9 * given[GPU_MEMORY], own.gpu_memory);
  c->network_latency = Either(given[NETWORK_LATENCY] / 1e6, own.network_latency);
  c->network_rate = Either(1e9 * given[NETWORK_RATE], own.network_rate);
  q->iterations = (int)Either(given[ITERATIONS], fmax(saved->iterations, 1));
  q->gpu_price = Either(given[GPU_PRICE], isnan(given[NODE_PRICE]) ? 1 : 2 * given[NODE_PRICE]);
  q->node_price = Either(given[NODE_PRICE], q->gpu_price / 2);
  q->faster_bandwidth = Either(1e9 * given[FASTER_BANDWIDTH], 2 * c->gpu_bandwidth);
  q->faster_price = Either(given[FASTER_PRICE], q->gpu_price * q->faster_bandwidth / c->gpu_bandwidth);
  return true;
}

bool ReadQuestion(int argc, char **argv, SavedCalibration *saved, Question *question, int *status)
{
  enum { BAD_USAGE = 2 };
  double given[NUMBERS];
  bool help = false;
  char why[1024];

  *question = (Question){.plot = NULL};
  *status = BAD_USAGE;
  if (!ReadFlags(argc, argv, given, question, &help)) return false;
  if (help) {
    PrintHelp(), *status = EXIT_SUCCESS;
    return false;
  }
  if (CalibrationRead(question->calibration, saved, why, sizeof why)) return Complete(saved, given, question);
  *status = EXIT_FAILURE;
  return Refuse("%s", why);
}
