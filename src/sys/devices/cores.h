/* The cores that a rank may run on, and how many of them are its to fill. */
#pragma once
#include "cgroup.h"
#include "seat.h"

enum { MAX_CORES = 8192 }; /* Linux's own limit; a cpu_set_t has room for 1,024 */

typedef struct {
  bool has[MAX_CORES];
} Cores;

PetscErrorCode CoresOfRank(Cores *cores);

/* Gives the rank's share of its cores and quotas, in whole threads and at least one. Collective on the node. */
PetscErrorCode CoresShare(MPI_Comm node, const Seat *seat, const Cores *cores, Cgroups cgroups, int *threads);
