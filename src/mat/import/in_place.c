#include "in_place.h"
#include <petsc/private/matimpl.h>
#include <petscdevice.h>

PetscErrorCode VecIsOnGPU(Vec v, bool to_write, bool *is)
{
  PetscOffloadMask valid;
  PetscBool cuda, bound;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &cuda, VECSEQCUDA, VECMPICUDA, ""));
  PetscCall(VecBoundToCPU(v, &bound));
  PetscCall(VecGetOffloadMask(v, &valid));
  *is = cuda && !bound && (to_write || PetscOffloadDevice(valid));
  PetscFunctionReturn(0);
}

PetscErrorCode MatIsOnGPU(Mat mat, bool *is)
{
  PetscBool cuda;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)mat, MATSEQAIJCUSPARSE, &cuda));
  *is = cuda;
#if PetscDefined(HAVE_DEVICE)
  *is &= !mat->boundtocpu && PetscOffloadDevice(mat->offloadmask);
#endif
  PetscFunctionReturn(0);
}

/* PETSc's own indices there may be of compressed rows, or missing, so the pattern comes from the host. */
PetscErrorCode MatValuesOnGPU(Mat mat, const PetscScalar *value[])
{
  PetscScalar *writable;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetCSRAndMemType(mat, NULL, NULL, &writable, NULL));
  PetscCall(AwaitPetscsGPU());
  *value = writable;
  PetscFunctionReturn(0);
}

PetscErrorCode AwaitPetscsGPU(void)
{
  PetscFunctionBegin;
#if PetscDefined(HAVE_DEVICE)
  PetscDeviceContext context;
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextSynchronize(context));
#endif
  PetscFunctionReturn(0);
}
