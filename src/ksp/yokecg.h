/* KSPYOKECG. */
#pragma once
#include "balancer.h"
#include "lanczos.h"

typedef struct {
  System system;
  Balancer balancer;
  Lanczos lanczos;
  bool solving; /* while it is, x is on the parts only */
  int restarts; /* in the last solve, from a residual that had drifted */
} KSP_YokeCG;

PetscErrorCode KSPCreate_YokeCG(KSP ksp);

/* Iterates on the system until ksp->reason is set. */
PetscErrorCode RunConjugateGradients(KSP_YokeCG *cg);

/* The kernels and barriers of one iteration, on whatever the vectors hold. Its context is the System. */
PetscErrorCode RehearseIteration(void *system);

PetscErrorCode KSPSetFromOptions_YokeCG(KSP ksp, OptionItems PetscOptionsObject);

/* The KSP's data, or NULL if it has another type. */
PetscErrorCode KSPYokeCGGetData(KSP ksp, KSP_YokeCG **cg);
