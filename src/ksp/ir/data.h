/* What the files of KSPYOKEIR share. */
#pragma once
#include "ksp/solver.h"

/* PETSC_DECIDE for the tolerance or the iterations leaves the choice to Yoke. */
typedef struct {
  KSPYokeIRInnerType type;
  KSPYokeIRPrecision precision;
  PetscReal rtol;
  PetscInt max_it;
} InnerOptions;

/* Of the last solve. */
typedef struct {
  KSPYokeIRInnerType type; /* auto if it needed no correction */
  Precision precision;
  PetscInt iterations;
  PetscInt raised_at; /* the refinement after which the precision rose, or 0 */
} InnerRecord;

typedef struct {
  Solver solver;
  InnerOptions options;
  InnerRecord record;
} KSP_YokeIR;

PetscErrorCode IterateYokeIR(Solver *solver);
