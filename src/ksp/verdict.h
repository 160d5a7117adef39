/* A second opinion on the KSP's convergence test, whose one norm can be blind to a part of the residual. */
#pragma once
#include "solver.h"

/* After each test. It may take back a claim of convergence, so that the iteration goes on or has diverged. It keeps
   what conjugate gradients need for their next step. Collective, as is the other. */
PetscErrorCode ReviewVerdict(Solver *solver);

/* Asks a yokemg whether the system has a solution at all. If not, the solve has diverged, and `why` says so. */
PetscErrorCode AskForObjection(Solver *solver);
