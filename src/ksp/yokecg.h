/* KSPYOKECG. */
#pragma once
#include "lanczos.h"
#include "system.h"

typedef struct {
  System system;
  Lanczos lanczos;
  bool solving; /* while it is, x is on the parts only */
  int restarts; /* in the last solve, from a residual that had drifted */
} KSP_YokeCG;

PetscErrorCode KSPCreate_YokeCG(KSP ksp);

/* Iterates on the system until ksp->reason is set. */
PetscErrorCode RunConjugateGradients(KSP_YokeCG *cg);
