/* Carries a calibration's phases over to another cluster and another size, and asks the cost model for their time. All
   GPUs are one of its devices, and all CPUs the other. */
#pragma once
#include "calibration.h"

/* Sizes are in bytes, and times in seconds. */
typedef struct {
  double rows;
  int nodes, gpus;                  /* in all */
  int ranks, threads;               /* on a node, and on a rank */
  double cpu_share;                 /* negative for the model's choice */
  double gpu_bandwidth, gpu_memory; /* of one; a memory of 0 has no limit */
  double network_latency, network_rate;
  int dimensions; /* of the mesh, which say how a halo grows with its part */
} Cluster;

/* These flags mark what a forecast extrapolates, because the calibration did not time it. */
typedef enum {
  EXTRAPOLATED_GPUS = 1 << 0,
  EXTRAPOLATED_BANDWIDTH = 1 << 1,
  EXTRAPOLATED_NETWORK = 1 << 2,
  EXTRAPOLATED_CPU = 1 << 3,
  EXTRAPOLATED_SIZE = 1 << 4
} Extrapolation;

typedef struct {
  double seconds;       /* for an iteration */
  double communication; /* the seconds of it that exchanges and reductions take */
  double cpu_share;
  double bandwidth; /* of all the devices that have rows */
  bool fits;        /* whether the GPUs have memory for their rows */
  unsigned extrapolated;
} Forecast;

/* Returns the calibration's own cluster, with defaults for what it does not show. */
Cluster ClusterFromCalibration(const SavedCalibration *saved);

/* Returns false if there is no memory, or if the phases give no positive time. */
bool ForecastCompute(const SavedCalibration *saved, const Cluster *cluster, Forecast *forecast);
