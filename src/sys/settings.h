/* The process-wide choice of devices: the -yoke_ options and their calls. */
#pragma once
#include "model/model.h"
#include "model/partition.h"
#include <yoke.h>

enum { MAX_PARTS = MAX_DEVICES }; /* on one rank */

/* It has no padding, so memcmp() compares two. */
typedef struct {
  int64_t gpu_memory;
  YokeDevice device;
  YokePartition partition;
  YokeHiding overlap;
  int gpu_count, gpus[MAX_CARDS], gpu_sms;
  int threads;
  int stand_ins;
  int parts, spares_gpu; /* a matrix calls for these; see mat/import/placement.h */
  int16_t log_kernels, gpu_aware_mpi;
  int node_rank, node_ranks; /* this process among those of PETSC_COMM_WORLD on its node */
} Settings;

/* Forgets what the calls have set. `threads` is this rank's share of the cores. */
void SettingsSetDefaults(int threads, int node_rank, int node_ranks);

/* What the calls have set, overridden by the options. */
PetscErrorCode SettingsGet(MPI_Comm comm, Settings *settings);

/* Makes so many CPU executors take the place of each node's GPUs, so that a machine with none can test their paths. */
void SettingsSetStandIns(int count);
