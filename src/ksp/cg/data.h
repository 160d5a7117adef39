/* What the files of KSPYOKECG share. */
#pragma once
#include "ksp/solver.h"
#include "lanczos.h"

typedef struct {
  Solver solver;
  Lanczos lanczos;
  /* Of the last solve. */
  int restarts;         /* from a residual that had drifted */
  PetscInt promoted_at; /* the iteration from which the cycle's vectors were doubles, or 0 */
} KSP_YokeCG;

PetscErrorCode IterateYokeCG(Solver *solver);
PetscErrorCode KSPSetFromOptions_YokeCG(KSP ksp, OptionItems PetscOptionsObject);

/* The KSP's data, or NULL if it has another type. */
PetscErrorCode KSPYokeCGGetData(KSP ksp, KSP_YokeCG **cg);
