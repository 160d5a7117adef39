/* While a team has a detector, its guarded kernels run with the chosen redundancy. A part that finds a mismatch raises
   its fault flag, and the next TeamSum() tells the detector of every rank. Until then the work goes on, with tainted
   numbers. Under the default settings a team has no detector. */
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

/* Rounding or overflow can upset an algorithm-based check, and would do so again. So copies take over after a fault. */
void DetectorClearFault(FaultDetector *detector, bool was_in_a_kernel);

static inline void DetectorNextIteration(const Team *team)
{
  if (team->detector) InjectionNextIteration(&team->detector->injection);
}

/* For TeamRun(). Returns false if the kernel is to run plainly. */
bool DetectorRunKernel(FaultDetector *detector, int p, KernelId kernel, int n, const void *arguments);

/* Work that another library's solver has asked for. It leaves its result on the parts, and can be repeated. */
typedef struct {
  PetscErrorCode (*work)(void *context);
  bool (*audit)(void *context, Audit audit); /* ChecksumAudit() of this rank's stored data */
  PetscErrorCode (*rebuild)(void *context);
  void *context;
} CheckedTask;

/* Does the task under the chosen redundancy, and again after each fault. Collective. */
PetscErrorCode RunChecked(Team *team, const CheckedTask *task, bool *sound);
