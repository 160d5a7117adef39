/* For the setters of PETSc's types. */
#pragma once
#include <petscsys.h>
#include <stdbool.h>

#define CHECK_RANGE(object, condition, ...)                                                                            \
  PetscCheck(condition, PetscObjectComm((PetscObject)(object)), PETSC_ERR_ARG_OUTOFRANGE, __VA_ARGS__)

static inline bool LeavesChoice(PetscReal value) { return value == PETSC_DECIDE || value == PETSC_DEFAULT; }
