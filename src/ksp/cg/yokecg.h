/* KSPYOKECG. */
#pragma once
#include "lanczos.h"
#include "ksp/solver.h"

typedef struct {
  Solver solver;
  Lanczos lanczos;
  int restarts; /* in the last solve, from a residual that had drifted */
} KSP_YokeCG;

PetscErrorCode KSPCreate_YokeCG(KSP ksp);

/* Iterates on the system until ksp->reason is set. Its context is the KSP_YokeCG. */
PetscErrorCode RunConjugateGradients(void *context);

/* The kernels and barriers of one iteration, on whatever the vectors hold. Its context is the System. */
PetscErrorCode RehearseIteration(void *system);

PetscErrorCode KSPSetFromOptions_YokeCG(KSP ksp, OptionItems PetscOptionsObject);

/* The KSP's data, or NULL if it has another type. */
PetscErrorCode KSPYokeCGGetData(KSP ksp, KSP_YokeCG **cg);
