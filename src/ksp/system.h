/* A KSP's linear system on the parts: its vectors, and its two operators. Each of those runs on the parts if Yoke has
   the matrix or knows the preconditioner, and otherwise makes a round trip through PETSc. All of these are collective.
 */
#pragma once
#include "mat/import/device_mat.h"
#include "pc/amg/hierarchy.h"
#include "sys/petsc_releases.h"

typedef struct {
  KSP ksp;
  Team *team;
  RowDistribution *distribution;
  Arena *arena;
  const Layout *layout;  /* the distribution's, once there are vectors */
  DeviceMat *device_mat; /* of Amat; NULL if PETSc multiplies */
  int64_t pattern;       /* the DeviceMat's, when the vectors were made */
  DVec b, x, r, p, w, z; /* p and x have room for Amat's ghosts */
  PartArrays scalars;
  Vec in, out, built; /* on the host, made when first needed */

  /* For one solve. */
  Arena *solve;
  LinOp a, m;
  const Hierarchy *hierarchy; /* of a yokemg that has the system's distribution, or NULL */
  bool petsc_preconditions;
  /* What the operators are made of. */
  LoggedOp product, logged_cycle;
  ScaledOp cycle;
  DVec jacobi;
  LinOp unprojected;
  ProjectedOp null_space; /* it has no `inner` if there is none to remove */
} System;

/* Uploads Amat to the system's distribution if it has changed, and makes the vectors. */
PetscErrorCode SystemUpload(System *system);

/* The first frees the vectors that it made, and the second all. */
PetscErrorCode SystemMakeRoom(System *system);
PetscErrorCode SystemUnload(System *system);

/* Once the PC is set up: makes the operators. */
PetscErrorCode SystemBeginSolve(System *system);
PetscErrorCode SystemLoadVectors(System *system, bool from_zero); /* b and x */
PetscErrorCode SystemReset(System *system);

/* Gives the system's cycle vectors of this precision. */
PetscErrorCode SystemUseCycle(System *system, Precision precision);

static inline bool SystemHasCycle(const System *s) { return s->hierarchy && !s->petsc_preconditions; }
static inline bool SystemMultipliesInPetsc(const System *s) { return !s->device_mat || s->ksp->transpose_solve; }
/* Whether CG may leave sums for the cycle's reduction. A solver of PETSc's within it could be one of Yoke's, with sums
 * of its own. */
static inline bool SystemStepsOnDevice(const System *s)
{
  return SystemHasCycle(s) && !s->hierarchy->coarse_solver.ksp && !SystemMultipliesInPetsc(s);
}
static inline bool KSPIsObserved(KSP ksp) { return ksp->numbermonitors || ksp->converged != KSPConvergedDefault; }
static inline bool KSPTestsNothing(KSP ksp)
{
  return ksp->normtype == KSP_NORM_NONE || ksp->converged == KSPConvergedSkip;
}

/* residual = b - A x */
PetscErrorCode SystemResidual(System *system, const DVec *residual);

/* The same for the system's r, with next to no rounding. It is slow, and needs a DeviceMat. */
PetscErrorCode SystemCompensatedResidual(System *system);

/* Of the KSP's type, for a residual r. It may overwrite z. */
PetscErrorCode SystemNorm(System *system, const DVec *r, double *norm);

/* The inverse of Amat's diagonal, or failing that of Pmat's, or NULL. It is put in `spare`. */
PetscErrorCode SystemInverseDiagonal(System *system, const DVec *spare, const DVec **inverse);
