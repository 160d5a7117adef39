/* What Yoke's KSP types share of PETSc's contract. The data of each begins with a Solver. */
#pragma once
#include "ksp/balance/balancer.h"
#include "ksp/faults/recovery.h"

typedef struct {
  System system;
  Balancer balancer;
  Recovery recovery;
  const char *why;          /* the last solve diverged, or NULL */
  const char *advice;       /* that was last printed */
  bool wants_symmetry;      /* and updates its residual by a recurrence */
  double first_residual[2]; /* of a guess: its norm, and that with rows divided by the diagonal */
  bool has_objection;       /* whether `why` says that the system has no solution */
  bool solving;             /* while it is, x is on the parts only */
  bool views_in_cycle;      /* whether the live view can wait for a cycle, and work behind that */
  int64_t attempts;         /* in all solves */
} Solver;

/* Makes it the KSP's data, and fills in the set-up and the calls that monitors make. */
void SolverInstall(KSP ksp, Solver *solver);

/* Brings the system to the parts, calls `iterate`, and brings x back. That gets the Solver, and goes on from the
   system's x and the KSP's count until ksp->reason is set. After a fault it is called again. `rehearse`, which may be
   NULL, is for BalancerPredict(). */
PetscErrorCode SolverSolve(Solver *solver, PetscErrorCode (*iterate)(void *), PetscErrorCode (*rehearse)(void *));

/* r = b - A x, before the first iteration. */
PetscErrorCode SolverFirstResidual(Solver *solver);

/* Gives the norm to the history, the monitors and the convergence test, unless a fault has been found. */
PetscErrorCode SolverReport(Solver *solver, double norm);

/* Sets the system's hierarchy up again in double, unless a fault may be to blame for the trouble. */
PetscErrorCode SolverRaisePrecision(Solver *solver, bool *risen);

/* The text must last. */
static inline void SolverDiverge(Solver *solver, KSPConvergedReason reason, const char why[])
{
  solver->system.ksp->reason = reason, solver->why = why;
}

/* The solver may be NULL, for a KSP of another type. */
PetscErrorCode SolverSetCPUShare(KSP ksp, Solver *solver, PetscReal share);
PetscErrorCode SolverReadCPUShare(Solver *solver, OptionItems PetscOptionsObject, const char option[],
                                  const char call[]);

/* *more says whether the viewer takes text and there has been a solve to tell of. */
PetscErrorCode SolverView(const Solver *solver, PetscViewer viewer, bool *more);
PetscErrorCode SolverReset(Solver *solver);
