/* A KSP's operator and preconditioner, as they act on vectors that live on the parts. Each step runs there if Yoke has
   the matrix or knows the preconditioner, and otherwise makes a round trip through PETSc. */
#pragma once
#include "pc/amg/hierarchy.h"
#include "sys/petsc_releases.h"

typedef struct {
  KSP ksp;
  Team *team;
  RowDistribution *distribution;
  Arena *arena;
  const Layout *layout;        /* the distribution's, once there are vectors */
  DeviceMat *device_mat;       /* of Amat; NULL if PETSc multiplies */
  int64_t pattern;             /* the DeviceMat's, when the vectors were made */
  PartArrays b, x, r, p, w, z; /* p and x have room for Amat's ghosts */

  Adjoint adjoint;         /* of Amat, for -yoke_redundancy checksum */
  int64_t adjoint_version; /* the DeviceMat's */

  /* For one solve. */
  Arena *solve;
  const Hierarchy *hierarchy;
  bool petsc_preconditions, has_weights; /* with neither, and no hierarchy, the preconditioner is the identity */
  PetscInt widened_at;                   /* the iteration from which the cycle's vectors are doubles, or 0 */
  PartArrays weights;
  bool null_constant;
  PetscInt null_count;
  PartArrays *null_vectors;
  Checksum b_seal, aids_seal; /* the aids are the weights and the null vectors */
  PetscInt audited_at;        /* the iteration after which SystemAuditedResidual() last ran */
  Vec in, out, built;         /* on the host, made when first needed */
} System;

/* Uploads Amat to the system's distribution if it has changed, and makes the vectors. Collective, as are all of these.
 */
PetscErrorCode SystemUpload(System *system);

/* The first frees the vectors that it made, and the second all. */
PetscErrorCode SystemMakeRoom(System *system);
PetscErrorCode SystemUnload(System *system);

/* Once the PC is set up: uploads what the preconditioning needs. */
PetscErrorCode SystemBeginSolve(System *system);
PetscErrorCode SystemLoadVectors(System *system, bool from_zero); /* b and x */
PetscErrorCode SystemRandomize(System *system); /* the vectors that an iteration reads, for a rehearsal */
PetscErrorCode SystemReset(System *system);

static inline bool SystemHasCycle(const System *s) { return s->hierarchy && !s->petsc_preconditions; }
static inline bool SystemMultipliesInPetsc(const System *s) { return !s->device_mat || s->ksp->transpose_solve; }

/* y = A x, and x.y. */
PetscErrorCode SystemMultiply(System *system, const PartArrays *x, const PartArrays *y, double *dot);

/* residual = b - A x */
PetscErrorCode SystemResidual(System *system, const PartArrays *residual);

/* The same for the system's r, with next to no rounding. It is slow, and needs a DeviceMat. */
PetscErrorCode SystemCompensatedResidual(System *system);

/* output->z = the preconditioned r, less its share in the null space. `size` is as for HierarchyApply(). */
PetscErrorCode SystemPrecondition(System *system, const PartArrays *r, double size, Output *output);

/* Of the KSP's type, for a residual r. It may spoil z. */
PetscErrorCode SystemNorm(System *system, const PartArrays *r, double *norm);

/* For an output whose sums are known. PETSc's preconditioning leaves this nothing to do. */
PetscErrorCode SystemRemoveNullSpace(const System *system, Output *output);

/* The inverse of Amat's diagonal, or failing that of Pmat's, or NULL. It is put in `spare`. */
PetscErrorCode SystemInverseDiagonal(System *system, const PartArrays *spare, const PartArrays **inverse);

/* The rest is in audit.c. */

/* Once they are loaded, makes the checksums of b and of the aids. */
void SystemSeal(System *system);

/* SystemResidual() that raises a fault flag unless the slices and b, as it reads them, have their checksums. */
PetscErrorCode SystemAuditedResidual(System *system, const PartArrays *residual);

/* Whether this rank's parts have all that was stored for the solve. It does not communicate. */
bool SystemIsIntact(const System *system, bool but_for_slices_and_b);
ArrayLister SystemTourAll;

#define RECURRENCE_TOLERANCE 1e-12

/* Finds the adjoint of Amat unless it is current. It is usable if Amat is symmetric. Spoils p and w. */
PetscErrorCode SystemFindAdjoint(System *system);
