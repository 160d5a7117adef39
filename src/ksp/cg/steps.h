/* The steps of conjugate gradients, each with what guards it against rounding and faults. All but the test of signs are
   collective. */
#pragma once
#include "ksp/solver.h"

typedef struct {
  Solver *solver;
  KSP ksp;
  System *s;
  bool has_direction, has_z; /* whether p and w are of this recurrence, and whether z belongs to r */
  double r_dot_r, p_dot_w, last_z_dot_r, last_drift;
  int skewed;  /* iterations; see HeedSkew() */
  bool checks; /* the recurrence, in place of a second copy of the product and the update */
  bool has_unchecked_steps;
  Sides sides;
  double aside; /* seconds spent on other things than iterations */
  Output z;
} Recurrence;

/* Finds the first residual. */
PetscErrorCode RecurrenceBegin(Solver *solver, Recurrence *k);

/* z = B r, unless it is current. That may raise the cycle's precision, and then drop the direction. */
PetscErrorCode RecurrencePrecondition(Recurrence *k);

/* w = A p, and p.w. */
PetscErrorCode RecurrenceMultiply(Recurrence *k, double last_p_dot_w);

/* x += alpha p and r -= alpha w. */
PetscErrorCode RecurrenceAdvance(Recurrence *k, double alpha);

/* Whether a change of sign shows that the system is not definite. */
bool RecurrenceHasTurned(const Recurrence *k, double now, double before);

/* Once the iteration would end. It may fault flag the detector, or take back a claim of convergence and count a
 * restart. */
PetscErrorCode RecurrenceConfirm(Recurrence *k, int *restarts);
