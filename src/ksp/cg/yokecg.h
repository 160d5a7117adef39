#pragma once
#include <petscksp.h>

PetscErrorCode KSPCreate_YokeCG(KSP ksp);
