#pragma once
#include <petscpc.h>

PetscErrorCode PCCreate_YokeSmoother(PC pc);
