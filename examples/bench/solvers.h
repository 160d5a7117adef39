/* The solvers that the benchmark compares. */
#pragma once
#include <petscksp.h>

typedef enum { FAMILY_YOKE, FAMILY_GAMG, FAMILY_HYPRE } Family;

/* A name begins with its family's, so that "yoke,yoke2" compares two settings of Yoke. */
typedef struct {
  char name[32];
  Family family;
} Solver;

PetscErrorCode SolverFromName(const char name[], Solver *solver);

/* The family's settings, then the options under the prefix "name_". */
PetscErrorCode SolverCreateKSP(const Solver *solver, Mat A, PetscBool is_symmetric, KSP *ksp);

/* Prints the command that gives a program the family's settings. */
PetscErrorCode SolverPrintOptions(const Solver *solver, PetscBool is_symmetric);
