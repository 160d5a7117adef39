/* Restarted GMRES for a KSP, with PETSc's tests and reasons. */
#pragma once
#include "ksp/solver.h"

/* See SolverSolve(). */
PetscErrorCode IterateGMRES(Solver *solver, int restart);
