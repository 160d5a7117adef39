/* What Yoke's PC types share of PETSc's contract. */
#pragma once
#include "mat/import/aij.h"
#include "sys/petsc_releases.h"

/* An error unless Pmat's entries can be read. */
PetscErrorCode PCCheckEntries(PC pc);

/* Sets the failed reason or clears it. A failure is printed, or is an error if the program has asked for that. */
PetscErrorCode PCReportSetUp(PC pc, PCFailedReason failure, const char message[]);

/* Tells the KSP that this application has no result. */
PetscErrorCode PCMarkFailure(PC pc, PCFailedReason failure, Vec output);

/* After an error in a KSP's method PETSc returns at once. This does what it leaves undone, so that the KSP and its b
   can be used again. */
PetscErrorCode KSPAbandonSolve(KSP ksp);
