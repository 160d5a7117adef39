/* Flexible preconditioned conjugate gradients. */
#pragma once
#include "ksp/krylov.h"

typedef struct {
  Krylov k;
  const DVec *z, *p, *w;
  bool needs_z_norm;      /* whether the test reads z_dots.y_dot_y */
  bool allows_both_signs; /* of r.z and p.Ap */
  double least_rho;       /* a smaller |r.z| has vanished */
  /* Given `scaled`, the cycle within M, a step's length can stay on the device. */
  ScaledOp *scaled;
  PartArrays scalars;
  bool looks_ahead; /* whether such a step finds the next z before the test, which saves the second wait too */
  /* The state starts zeroed. Clearing both flags restarts the recurrence from r. */
  bool has_direction, has_z;
  DotProducts z_dots;      /* of z, with r and with w */
  double rho, p_dot_w;     /* the last step's r.z and p.Ap */
  double alpha, rho_ratio; /* its length, and its rho over the one before, or 0 */
  double beta;
} CG;

PetscErrorCode CGSolve(CG *cg);

/* z = M r, unless it is current. A test that needs z calls this, and the next step does not repeat it. */
PetscErrorCode CGPrecondition(CG *cg);
