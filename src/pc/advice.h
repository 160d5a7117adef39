/* Why a method for symmetric systems may have failed. */
#pragma once
#include <petscksp.h>
#include <stdbool.h>

/* After a solve: text that lasts, or NULL if the solve did not fail or nothing is amiss. `solves_boundary`
   says that the preconditioner solves the rows that have only a diagonal, as yokemg does. Collective. */
PetscErrorCode AdviseOnFailure(KSP ksp, bool solves_boundary, Vec b, const char **advice);

/* Prints it, unless it is NULL or was the last that this solver printed. */
PetscErrorCode GiveAdvice(KSP ksp, const char *advice, const char **last);
