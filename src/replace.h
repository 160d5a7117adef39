#pragma once
#include <petscsys.h>

/* Reads -yoke_replace. */
PetscErrorCode ReplaceFromOptions(void);
