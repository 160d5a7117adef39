#pragma once
#include <petscmat.h>

PetscErrorCode MatRegisterYokeAIJ(void);
