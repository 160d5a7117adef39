/* Measures the devices' latencies and bandwidths into team->rates. That takes a few milliseconds, once for a team. */
#pragma once
#include "sys/arena.h"

/* Measures all but the CPU's bandwidth. Collective. */
PetscErrorCode MeasureRates(Arena *arena);

/* Measures the CPU's bandwidth by one pass over memory that the program already has, since fresh memory would be slow
   to get and would lie in the cache. All ranks do so at once. */
PetscErrorCode MeasureCpuStream(Team *team, const double memory[], int64_t count);
