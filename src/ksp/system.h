/* A KSP's operator and preconditioner, as they act on vectors that live on the parts. Each step runs there if Yoke has
   the matrix or knows the preconditioner, and otherwise makes a round trip through PETSc. */
#pragma once
#include "multigrid/hierarchy.h"
#include <petsc/private/kspimpl.h>

typedef struct {
  KSP ksp;
  Team *team;
  Scope *scope;
  Layout *layout;
  Mirror *mirror;         /* of Amat; NULL if PETSc multiplies */
  int64_t pattern;        /* the mirror's, when the vectors were made */
  Field b, x, r, p, w, z; /* p and x have room for Amat's ghosts */

  /* For one solve. */
  Scope *solve;
  const Hierarchy *hierarchy;
  bool petsc_preconditions, has_weights; /* with neither, and no hierarchy, the preconditioner is the identity */
  Field weights;
  bool null_constant;
  PetscInt null_count;
  Field *null_vectors;
  Vec in, out; /* on the host, made when first needed */
} System;

/* Uploads Amat if it has changed, and makes the vectors. Collective, as are all of these. */
PetscErrorCode SystemUpdate(System *system);

/* Does that, sets the PC up, and uploads b, x and what the preconditioning needs. */
PetscErrorCode SystemBeginSolve(System *system);
PetscErrorCode SystemReset(System *system);

/* y = A x, and x.y. */
PetscErrorCode SystemMultiply(System *system, const Field *x, const Field *y, double *dot);

/* residual = b - A x */
PetscErrorCode SystemResidual(System *system, const Field *residual);

/* output->z = the preconditioned r, less its share in the null space. `size` is as for HierarchyApply(). */
PetscErrorCode SystemPrecondition(System *system, double size, Output *output);

/* The inverse of Amat's diagonal, or failing that of Pmat's, or NULL. It may be put in `spare`. */
PetscErrorCode SystemInverseDiagonal(System *system, const Field *spare, const Field **inverse);
