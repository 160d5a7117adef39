/* yoke-plan: what to buy, from a saved calibration. It needs no PETSc, MPI or GPU. */
#pragma once
#include "model/forecast.h"
#include <stdio.h>

/* What the flags ask. */
typedef struct {
  const char *calibration, *plot;
  Cluster present;
  bool share_is_given;
  int iterations;
  double gpu_price, node_price; /* a node's is without its GPUs */
  double faster_bandwidth, faster_price;
} Question;

typedef struct {
  const char *name;
  Cluster cluster;
  Forecast forecast;
  double price;
  double speedup, efficiency, cost; /* against the table's first line; the cost is price times time */
} Line;

enum { MAX_GPUS = 1024, SCALING_LINES = 11 };
enum { PRESENT, ADD_NODES, ADD_GPUS, FASTER_GPUS, CHOICES };

typedef struct {
  Line choice[CHOICES], strong[SCALING_LINES], weak[SCALING_LINES];
} Plan;

/* Reads the flags and the calibration. After --help, or a message on stderr, it returns false and an exit status. */
bool ReadQuestion(int argc, char **argv, SavedCalibration *saved, Question *question, int *status);

/* Returns false if a forecast fails. */
bool MakePlan(const SavedCalibration *saved, const Question *question, Plan *plan);

void PrintPlan(const SavedCalibration *saved, const Question *question, const Plan *plan);

/* A FileWriter of SVG for a Plan. */
bool PlotPlan(FILE *file, const void *plan);

static inline int GpusPerNode(const Cluster *c) { return (c->gpus + c->nodes - 1) / c->nodes; }
