/* A second opinion on the KSP's convergence test, whose one norm can be blind to a part of the residual. */
#pragma once
#include "system.h"

/* The residual as it is, and with each row divided by its diagonal. */
typedef enum { PLAIN, SCALED } Measure;

/* What a converged solve may leave of b, in that measure. */
double ResidualTolerance(KSP ksp, Measure measure);

typedef struct {
  double first_residual[2]; /* of a guess: its norm, and that with rows divided by the diagonal */
  const char *objection;    /* why the system has no solution, or NULL */
} Verdict;

/* After each test. It may take back a claim of convergence, so that the iteration goes on or has diverged. If r comes
   from a recurrence, it keeps what conjugate gradients need for their next step. Collective, as is the other. */
PetscErrorCode ReviewVerdict(System *system, bool has_recurrence, Verdict *verdict);

/* Asks a yokemg whether the system has a solution at all. If not, the solve has diverged. */
PetscErrorCode AskForObjection(System *system, Verdict *verdict);
