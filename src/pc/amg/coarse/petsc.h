/* Hands a last level to a solver of PETSc's, on the host. A rank's rows there are those of its parts. */
#pragma once
#include "pc/amg/coarsen/coarsener.h"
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

/* The KSP gets the level's matrix unscaled, since a solver such as hypre expects constants to be smooth. Collective,
   as is the solve. */
PetscErrorCode CoarseSolverSetUp(Arena *arena, const LevelSetup *stage, CoarseSolver *solver);
PetscErrorCode CoarseSolverReset(CoarseSolver *solver);

/* For vectors that are scaled as the level's are. */
PetscErrorCode CoarseSolve(const CoarseSolver *solver, Precision precision, bool transpose, const PartArrays *b,
                           const PartArrays *x);
