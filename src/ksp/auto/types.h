#pragma once
#include <petscksp.h>

PetscErrorCode KSPCreate_Yoke(KSP ksp);
PetscErrorCode KSPCreate_YokeGMRES(KSP ksp);
