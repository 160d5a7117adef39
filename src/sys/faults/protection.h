/* The process-wide choice of protection against soft errors, and of faults to inject: the options and their calls. */
#pragma once
#include <yoke.h>

typedef struct {
  YokeRedundancy redundancy;
  PetscInt seed; /* negative for no fault */
  YokeFaultTarget target;
  YokeFaultBit bit;
} Protection;

void ProtectionInitialize(void);

/* What the calls have set, overridden by the options. */
PetscErrorCode ProtectionGet(MPI_Comm comm, Protection *protection);

const char *RedundancyName(YokeRedundancy redundancy);
