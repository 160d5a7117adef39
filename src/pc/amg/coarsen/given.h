/* A coarsener that takes its interpolations from PETSc. It stalls when they run out. */
#pragma once
#include "coarsener.h"
#include "mat/import/distribution.h"

/* The coarsener's data, which starts zeroed and must outlive the hierarchy. The finest interpolation comes first. */
typedef struct {
  const RowDistribution *finest; /* of the first one's rows */
  int count;
  Mat interpolation[MAX_LEVELS];
  RowDistribution *distribution[MAX_LEVELS]; /* of their columns */
} Given;

extern const CoarsenerType given_coarsener;

PetscErrorCode GivenReset(Given *given);
