/* While a team is watched, its guarded kernels run with the chosen redundancy. A part that finds a mismatch raises an
   fault flag, and the next TeamSum() tells it to the detector of every rank. Until then all goes on, with tainted
   numbers. */
#pragma once
#include "injection.h"

typedef struct FaultDetector {
  Team *team;
  struct FaultDetector *outer;
  YokeRedundancy redundancy;
  bool skips_redundancy; /* under `checksum`: while an algorithm-based check covers the kernels, they run once */
  bool has_fault;
  Injection injection;
  CommBuffer scratch[MAX_PARTS];
} FaultDetector;

/* So many faults with no progress between them are taken for one that persists. */
enum { MAX_FAULTS = 4 };
#define FAULT_PERSISTS "a fault persists, so the device or its memory is not sound"

void DetectorBegin(Team *team, YokeRedundancy redundancy, FaultDetector *detector);
void DetectorEnd(FaultDetector *detector);

/* Makes a call, which may set up other solvers on the team, with no detector. */
#define WITHOUT_FAULT_CHECKS(team, call)                                                                               \
  do {                                                                                                                 \
    FaultDetector *paused_ = (team)->detector;                                                                         \
    (team)->detector = NULL;                                                                                           \
    PetscCall(call);                                                                                                   \
    (team)->detector = paused_;                                                                                        \
  } while (0)

static inline bool DetectorUsesAbft(const Team *team)
{
  return team->detector && team->detector->redundancy == YOKE_REDUNDANCY_CHECKSUM;
}

static inline bool WatchIsRelaxed(const Team *team) { return team->detector && team->detector->skips_redundancy; }

static inline void DetectorSkipRedundancy(const Team *team, bool relaxed)
{
  if (team->detector) team->detector->skips_redundancy = relaxed;
}

static inline void DetectorFlagFault(const Team *team) { *team->executor[team->count - 1]->fault_flag = 1; }

static inline void DetectorNextIteration(const Team *team)
{
  if (team->detector) InjectionNextIteration(&team->detector->injection);
}

/* For TeamRun(). Returns false if the kernel is to run plainly. */
bool DetectorRunKernel(FaultDetector *detector, int p, KernelId kernel, int n, const void *arguments);

/* Work that another library's solver has asked for. It leaves its result on the parts, and can be repeated. */
typedef struct {
  PetscErrorCode (*work)(void *context);
  bool (*is_intact)(void *context); /* whether this rank's stored data is */
  PetscErrorCode (*mend)(void *context);
  void *context;
} CheckedTask;

/* Does the errand under the chosen redundancy, again after each fault. Collective. */
PetscErrorCode RunChecked(Team *team, const CheckedTask *task, bool *sound);
