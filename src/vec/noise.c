#include "noise.h"
#include "backend/kernels/common.h"

PetscErrorCode VecSetNoise(Vec v, int seed)
{
  PetscInt first, end, size;
  PetscScalar *entry;

  PetscFunctionBegin;
  PetscCall(VecGetSize(v, &size));
  PetscCall(VecGetOwnershipRange(v, &first, &end));
  PetscCall(VecGetArrayWrite(v, &entry));
  for (PetscInt i = first; i < end; i++) entry[i - first] = Noise((int64_t)seed * size + i);
  PetscCall(VecRestoreArrayWrite(v, &entry));
  PetscFunctionReturn(0);
}
