#pragma once
#include "measure.h"

/* Draws each solver's residuals against its iterations, as SVG. Collective on PETSC_COMM_WORLD. */
PetscErrorCode PlotConvergence(const char path[], PetscInt count, const Solver solvers[], const Measurement results[]);
