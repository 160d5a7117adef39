/* The public face of the two planners in this folder. */
#include "knapsack.h"
#include "packing.h"
#include <yoke.h>

#define CHECK_INPUT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, __VA_ARGS__)

static double Cells(const PetscInt size[3]) { return (double)size[0] * (double)size[1] * (double)size[2]; }

static PetscErrorCode CheckPatches(PetscInt count, const PetscInt sizes[])
{
  PetscFunctionBegin;
  CHECK_INPUT(count >= 0 && count <= INT_MAX / 3, "There may be 0 to %d patches, not %" PetscInt_FMT, INT_MAX / 3,
              count);
  CHECK_INPUT(sizes || !count, "The patches have no sizes");
  for (PetscInt k = 0; k < 3 * count; k++)
    CHECK_INPUT(sizes[k] >= 0 && sizes[k] <= LONGEST_BOX,
                "Patch %" PetscInt_FMT " has a side of %" PetscInt_FMT " cells; it may have 0 to %d", k / 3, sizes[k],
                LONGEST_BOX);
  PetscFunctionReturn(0);
}

static PetscErrorCode Pack(int count, const int size[], const int block[3], YokePacking *packing)
{
  const size_t tiles = CountTiles(count, size, block);

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(tiles + 1, &packing->first, tiles, &packing->tile));
  PackBoxes(count, size, block, packing);
  PetscFunctionReturn(0);
}

PetscErrorCode YokePackPatches(PetscInt count, const PetscInt sizes[], const PetscInt block[3], YokePacking *packing)
{
  double cells = 0;
  int *size;

  PetscFunctionBegin;
  CHECK_INPUT(block && packing, "The block and the packing must not be NULL");
  *packing = (YokePacking){.blocks = 0};
  PetscCall(CheckPatches(count, sizes));
  CHECK_INPUT(block[0] > 0 && block[1] > 0 && block[2] > 0 && Cells(block) <= MAX_BLOCK_THREADS,
              "A block has 1 to %d threads, not %" PetscInt_FMT " x %" PetscInt_FMT " x %" PetscInt_FMT,
              MAX_BLOCK_THREADS, block[0], block[1], block[2]);
  for (PetscInt k = 0; k < 3 * count; k += 3) cells += Cells(sizes + k);
  CHECK_INPUT(cells < INT32_MAX, "One packing holds under 2^31 cells, and these patches have %.3g", cells);
  PetscCall(PetscMalloc1(3 * (size_t)count, &size));
  for (PetscInt k = 0; k < 3 * count; k++) size[k] = (int)sizes[k];
  const PetscErrorCode error = Pack((int)count, size, (int[]){(int)block[0], (int)block[1], (int)block[2]}, packing);
  PetscCall(PetscFree(size));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode YokePackingDestroy(YokePacking *packing)
{
  PetscFunctionBegin;
  if (!packing) PetscFunctionReturn(0);
  PetscCall(PetscFree2(packing->first, packing->tile));
  *packing = (YokePacking){.blocks = 0};
  PetscFunctionReturn(0);
}

static bool IsCost(const YokePatchCost *c)
{
  return c && c->launch >= 0 && c->patch >= 0 && c->cell >= 0 && isfinite(c->patch + c->cell);
}

PetscErrorCode YokeSplitPatches(PetscInt count, const PetscInt sizes[], const YokePatchCost *cpu,
                                const YokePatchCost *gpu, YokeDevice device[], PetscLogDouble *seconds)
{
  Times *item;
  bool *on_cpu;

  PetscFunctionBegin;
  PetscCall(CheckPatches(count, sizes));
  CHECK_INPUT(device || !count, "The patches' devices need somewhere to go");
  CHECK_INPUT(IsCost(cpu) && IsCost(gpu) && isfinite(fmin(cpu->launch, gpu->launch)),
              "Costs must not be negative, and only one device's launch may be infinite");
  PetscCall(PetscMalloc2(count, &item, count, &on_cpu));
  for (PetscInt i = 0; i < count; i++) {
    const double cells = Cells(sizes + 3 * (size_t)i);
    item[i] = (Times){cpu->patch + cells * cpu->cell, gpu->patch + cells * gpu->cell};
  }
  const double time = Knapsack((int)count, item, (Times){cpu->launch, gpu->launch}, on_cpu);
  for (PetscInt i = 0; time >= 0 && i < count; i++) device[i] = on_cpu[i] ? YOKE_DEVICE_CPU : YOKE_DEVICE_GPU;
  PetscCall(PetscFree2(item, on_cpu));
  PetscCheck(time >= 0, PETSC_COMM_SELF, PETSC_ERR_MEM, "There is no memory to sort the patches");
  if (seconds) *seconds = time;
  PetscFunctionReturn(0);
}
