/* Keeps soft errors out of a KSP's answer, under -yoke_redundancy. An attempt at the solve runs under a detector, and
   its stored data is audited before its outcome counts. After a fault the solver returns to its last verified iterate,
   which the host holds. Those that return an error code are collective. */
#pragma once
#include "ksp/system.h"
#include "mat/abft.h"
#include "sys/faults/detector.h"

typedef struct {
  int injected, detected, recovered;
} Faults;

typedef struct {
  Protection protection;
  bool checks_product; /* by an algorithm-based check, under `checksum` */
  FaultDetector detector;
  bool has_damage; /* in stored data */
  Faults faults;
  PetscInt its;      /* of the last verified iterate, which is in the KSP's solution or is zero */
  size_t history;    /* the norms that had been logged before it */
  Checksum checksum; /* of the system's own vectors */
  AbftOp product;
} Recovery;

/* The steps of a solve. */
typedef struct {
  PetscErrorCode (*load)(void *context);    /* the last verified iterate, and b */
  PetscErrorCode (*iterate)(void *context); /* until the KSP has a reason */
  PetscErrorCode (*rebuild)(void *context); /* uploads everything again */
  void *context;
} SolveSteps;

static inline bool RecoveryIsOn(const Recovery *r) { return r->protection.redundancy || r->protection.seed >= 0; }
static inline bool RecoveryHasSeenFaults(const Recovery *r) { return r->faults.detected || r->detector.has_fault; }

/* Loads and iterates, and does so again after each fault. If one persists, x is the last verified iterate. */
PetscErrorCode RecoverySolve(Recovery *recovery, System *system, const SolveSteps *steps, bool *persists);

/* These three do nothing without redundancy. The first is for operators that have been made anew. */
PetscErrorCode RecoveryProtect(Recovery *recovery, System *system);
PetscErrorCode RecoveryAudit(Recovery *recovery, System *system);

/* After each iteration's norm. Now and then it audits, and keeps x. */
PetscErrorCode RecoveryNoteIteration(Recovery *recovery, System *system, double norm);

PetscErrorCode RecoveryView(const Recovery *recovery, PetscViewer viewer);
