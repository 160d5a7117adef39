/* What the files of PCYOKEMG share. */
#pragma once
#include "contract.h"
#include "modes.h"
#include "yokemg.h"

enum { USUAL_LAST_ROWS = 1000 };

/* PETSC_DECIDE for the threshold, the degree or the aggressive levels leaves the choice to Yoke. */
typedef struct {
  PCYokeMGHierarchy hierarchy;
  PCYokeMGCycle cycle;
  PCYokeMGCoarsening coarsening;
  PCYokeMGPrecision precision;
  PetscReal threshold;
  PetscInt degree, aggressive_levels, most_levels, last_rows;
  PetscBool reuse;
} MultigridOptions;

typedef struct {
  MultigridOptions options;
  Coordinates coordinates;
  KSP coarse_solver; /* NULL unless the program has asked for one */
  Team *team;
  Placement *placement;
  Mirror *mirror;
  Hierarchy hierarchy;
  Scope *scope; /* for `vector`, through which PCApply() passes */
  Field vector;
  int set_ups, kept;
} PC_YokeMG;

/* The PC's data, or NULL if it has another type. */
PetscErrorCode PCYokeMGGetData(PC pc, PC_YokeMG **mg);

PetscErrorCode PCSetFromOptions_YokeMG(PC pc, OptionItems PetscOptionsObject);
