/* How much work the set-up puts into a hierarchy. It starts with little, and takes more where the rate of convergence
   shows that to pay. */
#pragma once
#include "backend/kernels/nodes.h"
#include <yoke.h>

/* It starts zeroed, and lasts until the PC is reset. */
typedef struct {
  PCYokeMGEffort raised_to;          /* AUTO until it has been */
  double condition, iterations_left; /* the estimates that last raised it */
  bool is_probed;
  bool has_tried_modes; /* on a scalar problem, to no avail */
  int found_count;
  Vec found[MAX_BLOCK]; /* modes, which come on top of the program's */
  int known_count;      /* of those, at the last set-up */
} Effort;

PCYokeMGEffort PCYokeMGPresentEffort(PC pc);

/* For a KSP that cannot tell how well the cycle suits Pmat: measures that by a few cycles, once, and raises the effort.
 * Collective. */
PetscErrorCode PCYokeMGProbe(PC pc, KSP ksp);

/* Finds the modes that the options or the effort call for, with the present hierarchy. Collective. */
PetscErrorCode PCYokeMGFindModes(PC pc, bool *has_found);

PetscErrorCode EffortReset(Effort *effort);
