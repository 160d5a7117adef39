/* Carries a calibration's phases over to another cluster and another size, and asks the cost model for their time. All
   GPUs are one of its devices, and all CPUs the other. */
#pragma once
#include "calibration.h"

/* Bytes and seconds. */
typedef struct {
  double rows;
  int nodes, gpus;                  /* in all */
  int ranks, threads;               /* on a node, and on a rank */
  double cpu_share;                 /* negative for the model's choice */
  double gpu_bandwidth, gpu_memory; /* of one; a memory of 0 has no limit */
  double network_latency, network_rate;
  int dimensions; /* of the mesh, which say how a halo grows with its part */
} Cluster;

/* What a forecast rests on that the calibration did not time. */
typedef enum {
  GUESSED_GPUS = 1 << 0,
  GUESSED_BANDWIDTH = 1 << 1,
  GUESSED_NETWORK = 1 << 2,
  GUESSED_CPU = 1 << 3,
  GUESSED_SIZE = 1 << 4
} Guess;

typedef struct {
  double seconds;       /* for an iteration */
  double communication; /* of which exchanges and reductions take so many */
  double cpu_share;
  double bandwidth; /* of all the devices that have rows */
  bool fits;        /* whether the GPUs have memory for their rows */
  unsigned guesses;
} Forecast;

/* The calibration's own cluster, with usual values for what it does not show. */
Cluster ClusterOf(const SavedCalibration *saved);

/* Returns false if there is no memory, or if the phases give no positive time. */
bool MakeForecast(const SavedCalibration *saved, const Cluster *cluster, Forecast *forecast);
