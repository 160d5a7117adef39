/* What the benchmark prints, on PETSC_COMM_WORLD. */
#pragma once
#include "measure.h"

/* Describes the machine, and thereby starts any GPU's context. Measures the bandwidth of Yoke's device if *peak is 0.
 */
PetscErrorCode ReportMachine(PetscInt repeat, double *peak);

/* Begins the table of one system. */
PetscErrorCode ReportSystem(const char name[], Mat A);
PetscErrorCode ReportSolver(const Solver *solver, const Measurement *result, double peak);

/* How a solver's work grew from one size of a problem to another. */
PetscErrorCode ReportGrowth(const Solver *solver, const Measurement *from, const Measurement *to);

/* Names the fastest of the solvers whose answer is right, and how to choose it. */
PetscErrorCode ReportWinner(PetscInt count, const Solver solvers[], const Measurement results[],
                            PetscBool is_symmetric);
