/* The sizes of patches, as both planners get them: the cells along x, y and z for each patch. */
#pragma once
#include <stdbool.h>
#include <yoke.h>

#define CHECK_INPUT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, __VA_ARGS__)

static inline double Volume(const PetscInt size[3]) { return (double)size[0] * (double)size[1] * (double)size[2]; }

static inline PetscErrorCode CheckPatchSizes(PetscInt count, const PetscInt sizes[])
{
  PetscFunctionBegin;
  CHECK_INPUT(count >= 0 && count <= INT_MAX / 3, "There may be 0 to %d patches, not %" PetscInt_FMT, INT_MAX / 3,
              count);
  CHECK_INPUT(sizes || !count, "The patches have no sizes");
  for (PetscInt k = 0; k < 3 * count; k++)
    CHECK_INPUT(sizes[k] >= 0 && sizes[k] <= UINT16_MAX,
                "Patch %" PetscInt_FMT " has a side of %" PetscInt_FMT " cells; it may have 0 to %d", k / 3, sizes[k],
                UINT16_MAX);
  PetscFunctionReturn(0);
}
