/* Hands a last level to a solver of PETSc's, on the host. A rank's rows there are those of its parts. */
#pragma once
#include "mat/linop.h"
#include "pc/amg/level_setup.h"
#include <petscksp.h>

/* Starts zeroed but for the first two. */
typedef struct {
  KSP ksp; /* borrowed */
  bool is_singular;
  const Layout *layout;
  Vec b, x;
  double *scale; /* the level's */
  void *buffer;  /* for a vector in the cycle's precision */
} CoarseSolver;

/* The KSP gets the level's matrix unscaled, since a solver such as hypre expects constants to be smooth. The two
   operators, the solve and its transpose, are for vectors that are scaled as the level's are. Collective. */
PetscErrorCode CoarseSolverSetUp(Arena *arena, const LevelSetup *setup, CoarseSolver *solver, LinOp op[2]);
PetscErrorCode CoarseSolverReset(CoarseSolver *solver);
