/* The devices' plain latencies and rates, in team->rates. They take a few milliseconds to measure, once for a team. */
#pragma once
#include "sys/arena.h"

/* All but the CPU's streaming rate. Collective. */
PetscErrorCode MeasureRates(Arena *arena);

/* The CPU's, from one pass over memory that the program already has: fresh memory would be slow to get, and lie in the
   cache. All ranks do so at once. */
PetscErrorCode MeasureCpuStream(Team *team, const double memory[], int64_t count);
