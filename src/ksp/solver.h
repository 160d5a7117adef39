/* What Yoke's KSP types share of PETSc's contract. The data of each begins with a Solver. */
#pragma once
#include "ksp/balance/balancer.h"
#include "ksp/faults/recovery.h"
#include "verdict.h"

typedef struct {
  System system;
  Balancer balancer;
  Recovery recovery;
  Verdict verdict;
  bool is_cg;              /* so that it needs symmetry, and its r comes from a recurrence */
  const char *why;         /* the last solve diverged, or NULL */
  const char *advice;      /* that was last printed */
  bool solving;            /* while it is, x is on the parts only */
  int64_t attempts;        /* in all solves */
  int64_t batched_columns; /* that batches have solved, in all */
} Solver;

/* The plugin sets this to the function that reads the live view's options. */
extern PetscErrorCode (*read_view_options)(KSP ksp, OptionItems PetscOptionsObject);

/* Makes it the KSP's data, and fills in the set-up and the calls that monitors make. */
void SolverInstall(KSP ksp, Solver *solver);

/* Brings the system to the parts, calls `iterate`, and brings x back. That goes on from the system's x and the KSP's
   count until ksp->reason is set. It may be called more than once. */
PetscErrorCode SolverSolve(Solver *solver, PetscErrorCode (*iterate)(Solver *));

/* Sets the system up, and runs the work on it. A Mat can change with no new state, so it is compared with the copy.
   That may be done during the work, which then runs again if they differ. */
PetscErrorCode SolverRunOnCurrentSystem(Solver *solver, PetscErrorCode (*work)(void *), void *context);

/* r = b - A x, before the first iteration. */
PetscErrorCode SolverFirstResidual(Solver *solver);

/* Gives the norm to the history, the monitors and the convergence test, unless a fault has been found. */
PetscErrorCode SolverReport(Solver *solver, double norm);

/* Sets the system's hierarchy up again in double, unless a fault may be to blame for the trouble. */
PetscErrorCode SolverPromote(Solver *solver, bool *promoted);

/* Takes an estimate of the condition number with the system's cycle. If a stronger one would finish sooner it sets that
   up, and gives the KSP the tolerance that it would have had with it from the start. */
PetscErrorCode SolverReviewRate(Solver *solver, double condition, bool *has_changed);

/* Ends a solve whose true residual, in the system's r, has stopped falling. It tells whether rounding is the cause. */
PetscErrorCode SolverGiveUp(Solver *solver);

/* The text must last. */
static inline void SolverDiverge(Solver *solver, KSPConvergedReason reason, const char why[])
{
  solver->system.ksp->reason = reason;
  solver->why = why;
}

/* *more says whether the viewer takes text and there has been a solve to tell of. */
PetscErrorCode SolverView(const Solver *solver, PetscViewer viewer, bool *more);
PetscErrorCode SolverReset(Solver *solver);
