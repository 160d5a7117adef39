/* yoke-plan compares upgrades of a cluster, from a saved calibration. It needs no PETSc, MPI or GPU. */
#pragma once
#include "model/forecast.h"
#include <stdio.h>

typedef struct {
  const char *calibration, *plot;
  Cluster present;
  bool share_is_given;
  int iterations;
  double gpu_price, node_price; /* a node's is without its GPUs */
  double faster_bandwidth, faster_price;
} PlanOptions;

/* A line of a table: one cluster, and what is predicted for it. */
typedef struct {
  const char *name;
  Cluster cluster;
  Forecast forecast;
  double price;
  double speedup, efficiency, cost; /* against the table's first line; the cost is price times time */
} Scenario;

enum { MAX_GPUS = 1024, SCALING_LINES = 11 };
enum { PRESENT, ADD_NODES, ADD_GPUS, FASTER_GPUS, CHOICES };

typedef struct {
  Scenario choice[CHOICES], strong[SCALING_LINES], weak[SCALING_LINES];
} Plan;

/* Reads the flags and the calibration. It exits after --help or an error. */
PlanOptions PlanOptionsRead(int argc, char **argv, SavedCalibration *saved);

/* Returns false if a forecast fails. */
bool PlanCompute(const SavedCalibration *saved, const PlanOptions *options, Plan *plan);

void PlanPrint(const SavedCalibration *saved, const PlanOptions *options, const Plan *plan);

/* This FileWriter draws a Plan as SVG. */
bool PlanPlot(FILE *file, const void *plan);

static inline int GpusPerNode(const Cluster *c) { return (c->gpus + c->nodes - 1) / c->nodes; }
