#pragma once
#include <petscksp.h>

PetscErrorCode KSPCreate_YokeIR(KSP ksp);
