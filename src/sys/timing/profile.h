/* Calibration of the cost model. A piece of work is rehearsed with each kernel timed, and the times are
   sorted into the phases between its barriers. */
#pragma once
#include "sys/arena.h"

typedef struct {
  const char *name;
  int level; /* of multigrid, or -1 */
} Label;

/* What a phase has that would cross a network. */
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

/* Gives it so many phases, all zero. */
PetscErrorCode ProfileAllocate(Arena *arena, int count, Profile *profile);

/* Runs `work` once to warm up, and then for about `seconds`. It must change nothing that matters. Collective. */
PetscErrorCode ProfileDryRun(Arena *arena, PetscErrorCode (*work)(void *), void *context, const double share[],
                             double seconds, Profile *profile);

/* An iteration of the profile's phases, with no bounds on the shares. */
Iteration ProfileIteration(const Team *team, const Profile *profile, Model model);

/* The rest is for the code that is rehearsed, and does nothing at other times. All ranks must pass the same barriers
   and names. */

/* Whether each kernel is waited for, so that nothing can run beside an exchange. */
bool ProfileRunsOneByOne(const Team *team);

/* Names the phases from here on. */
void ProfileLabel(Team *team, const char name[], int level);

typedef enum { BARRIER_EXCHANGE, BARRIER_SUM } Barrier;
PetscErrorCode ProfileBarrier(Team *team, Barrier barrier);
void ProfileArrival(Team *team); /* of what the barrier waited for */

void ProfileKernel(Team *team, int p, KernelId kernel, int n, const void *arguments);

/* Says that part p's last kernel, outside a rehearsal, runs while the exchange is under way. */
void ProfileAsOverlapped(Team *team, int p);
