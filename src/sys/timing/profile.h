/* Calibration of the cost model. A dry run of some work times each kernel, and sorts the times into the phases between
   its barriers. */
#pragma once
#include "sys/arena.h"

typedef struct {
  const char *name;
  int level; /* of multigrid, or -1 */
} Label;

/* The SpMVs and reductions of a phase, each of which would cross a network. */
typedef struct {
  int products, sums;
} Steps;

/* The phases of all ranks, each device's by the slowest of its parts. */
typedef struct {
  int count;
  Phase *phase;
  Label *label;
  Steps *steps;
  double share[MAX_DEVICES]; /* at which they were timed */
} Profile;

/* Allocates so many phases, all zero. */
PetscErrorCode ProfileAllocate(Arena *arena, int count, Profile *profile);

/* Runs `work` once to warm up, and then for about `seconds`. It must change nothing that matters. Collective. */
PetscErrorCode ProfileDryRun(Arena *arena, PetscErrorCode (*work)(void *), void *context, const double share[],
                             double seconds, Profile *profile);

/* An iteration of the profile's phases, with no bounds on the shares. */
Iteration ProfileIteration(const Team *team, const Profile *profile, Model model);

/* The rest is for the code that is profiled, and does nothing outside a dry run. All ranks must pass the same barriers
   and labels. */

/* Whether each kernel is waited for, so that nothing can run beside an exchange. */
bool ProfileRunsOneByOne(const Team *team);

/* Names the phases from here on. */
void ProfileLabel(Team *team, const char name[], int level);

typedef enum { BARRIER_EXCHANGE, BARRIER_SUM } Barrier;
PetscErrorCode ProfileBarrier(Team *team, Barrier barrier);
void ProfileArrival(Team *team); /* ends the barrier's wait */

void ProfileKernel(Team *team, int p, KernelId kernel, int n, const void *arguments);

/* Records that outside a dry run, part p's last kernel overlaps the exchange. */
void ProfileAsOverlapped(Team *team, int p);
