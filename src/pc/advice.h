/* Why a method for symmetric systems may have failed. */
#pragma once
#include <petscksp.h>
#include <stdbool.h>

/* A solve that was allowed only a few iterations has not failed. */
bool KSPNeedsAdvice(KSP ksp);

/* After a solve: text that lasts, or NULL if the solve did not fail or nothing is amiss. `solves_boundary` says that
   the preconditioner solves the rows that have only a diagonal, as yokemg does. Unless the matrix `is_symmetric`, that
   takes three of PETSc's products. Collective. */
PetscErrorCode AdviseOnFailure(KSP ksp, bool solves_boundary, bool is_symmetric, Vec b, const char **advice);

/* Prints it, unless it is NULL or was the last that this solver printed. */
PetscErrorCode GiveAdvice(KSP ksp, const char *advice, const char **last);
