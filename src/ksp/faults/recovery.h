/* Keeps soft errors out of a KSP's answer. An attempt runs under a detector, and its stored data is audited before its
   outcome counts. After a fault the solver returns to its last verified iterate, which the host holds. */
#pragma once
#include "sys/faults/detector.h"
#include "ksp/system.h"

typedef struct {
  int injected, detected, recovered;
} Faults;

typedef struct {
  Protection protection;
  FaultDetector detector;
  Faults faults;
  PetscInt its;        /* of the last verified iterate, which is in the KSP's solution or is zero */
  size_t history;      /* the norms that had been logged before it */
  double first_norm;   /* on which the tolerance rests */
  bool is_first_sound; /* an iteration sets this if it has evidence for that norm */
} Recovery;

/* RecoveryEnd() must follow, also after an error. */
void RecoveryBegin(Recovery *recovery, System *system);
void RecoveryEnd(Recovery *recovery);

/* Tells all ranks whether a fault was injected. Collective, as are those below. */
PetscErrorCode RecoveryCount(Recovery *recovery);

/* Alarms the detector unless all stored data is intact. */
PetscErrorCode RecoveryAudit(System *system);

/* After each iteration's norm. Now and then it audits, and keeps x. */
PetscErrorCode RecoveryNoteIteration(Recovery *recovery, System *system, double norm);

typedef enum { ATTEMPT_SOUND, ATTEMPT_TAINTED, ATTEMPT_ON_DAMAGED_DATA, ATTEMPT_LAST } Verdict;

/* After an attempt. Unless that was sound or the last, the KSP's count is then that of the last verified iterate. */
PetscErrorCode RecoveryJudge(Recovery *recovery, System *system, Verdict *verdict);

PetscErrorCode RecoveryView(const Recovery *recovery, PetscViewer viewer);
