/* KSPMatSolve(). Columns are solved a batch at a time. One that does not plainly converge there gets an ordinary solve.
 */
#pragma once
#include "ksp/solver.h"

typedef struct {
  bool may_use_cg; /* if the system is symmetric, or there is no other way */
  int restart;     /* of GMRES, or 0 if that is not to be used */
} Methods;

PetscErrorCode SolverMatSolve(Solver *solver, Methods methods, Mat b, Mat x);
