/* Gives the node so many accelerators: parts on its first GPU if the tests run on that, and CPU stand-ins otherwise. */
#pragma once
#include "sys/settings.h"

static inline PetscErrorCode UseAccelerators(int count)
{
  const PetscInt first_gpu[MAX_CARDS] = {0};
  Settings settings;

  PetscFunctionBeginUser;
  PetscCall(SettingsGet(PETSC_COMM_WORLD, &settings));
  PetscCall(PetscOptionsClearValue(NULL, "-yoke_gpus"));
  if (settings.device == YOKE_DEVICE_GPU) PetscCall(YokeSetGPUs(count, first_gpu));
  else SettingsSetStandIns(count);
  PetscFunctionReturn(0);
}
