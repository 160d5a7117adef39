/* The process-wide choice of devices: the -yoke_ options and their calls. */
#pragma once
#include <yoke.h>

enum { MOST_PARTS = 16 }; /* on one rank */

typedef struct {
  YokeDevice device;
  int gpu_count, gpus[MOST_PARTS];
  int threads;
  int cpu_parts; /* how many parts a rank with no GPU makes */
  int log_kernels;
  int node_rank, node_ranks; /* this process among those of PETSC_COMM_WORLD on its node */
} Settings;

/* Sets the defaults. Collective on PETSC_COMM_WORLD. */
PetscErrorCode SettingsInitialize(void);

/* What the calls have set, overridden by the options. */
PetscErrorCode SettingsGet(MPI_Comm comm, Settings *settings);

/* Several parts on one CPU gain nothing, but take the paths that several GPUs take. */
void SettingsSetCpuParts(int parts);
