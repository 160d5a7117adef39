/* Geometric bin packing of patches into thread blocks.

   Each patch is cut into tiles whose sides are the block's, halved some number of times. The tiles are then laid in
   rows and layers, the largest first. Where the block's sides are powers of two, such tiles leave no gaps but at the
   end of the last row of each height, and of the last layer of each depth. */
#include "sizes.h"

enum { MAX_BLOCK_THREADS = 1024 };

/* A shape is the number of halvings along each axis. Its index rises as the depth, the height and the width fall. */
enum { HALVINGS = 11, SHAPES = HALVINGS * HALVINGS * HALVINGS };
_Static_assert(MAX_BLOCK_THREADS >> HALVINGS == 0, "a side must come down to 1");

/* Consecutive tiles of one length along a side, from the cell `first` on. */
typedef struct {
  int halvings, length, first, count;
} TileRun;

static int CutSide(int side, int block, TileRun run[HALVINGS])
{
  int runs = 0;
  for (int halvings = 0, first = 0; first < side; halvings++) {
    const int length = block >> halvings;
    if (length > side - first) continue;
    run[runs] = (TileRun){halvings, length, first, (side - first) / length};
    first += run[runs++].count * length;
  }
  return runs;
}

static void ListTiles(int patch, const TileRun *x, const TileRun *y, const TileRun *z, YokeTile tile[])
{
  for (int k = 0; k < z->count; k++)
    for (int j = 0; j < y->count; j++)
      for (int i = 0; i < x->count; i++)
        *tile++ = (YokeTile){.patch = patch,
                             .cell = {x->first + i * x->length, y->first + j * y->length, z->first + k * z->length},
                             .end = {x->length, y->length, z->length}};
}

/* Advances next[shape] by the patch's tiles of each shape. If there is a list, they are written there first. */
static void CutPatch(int patch, const PetscInt size[3], const PetscInt block[3], int32_t next[SHAPES], YokeTile list[])
{
  TileRun run[3][HALVINGS];
  int runs[3];
  for (int d = 0; d < 3; d++) runs[d] = CutSide((int)size[d], (int)block[d], run[d]);
  for (const TileRun *z = run[2]; z < run[2] + runs[2]; z++)
    for (const TileRun *y = run[1]; y < run[1] + runs[1]; y++)
      for (const TileRun *x = run[0]; x < run[0] + runs[0]; x++) {
        const int shape = (z->halvings * HALVINGS + y->halvings) * HALVINGS + x->halvings;
        if (list) ListTiles(patch, x, y, z, list + next[shape]);
        next[shape] += x->count * y->count * z->count;
      }
}

/* Puts a tile that lies at the origin next to the last: in its row, in a new row, or in a new layer. Returns false if
   the block has no room. */
static bool PutAfter(const YokeTile *last, const PetscInt block[3], YokeTile *tile)
{
  int axis = 0;
  for (int d = 1; d < 3; d++)
    if (tile->end[d] != last->end[d] - last->thread[d]) axis = d;
  while (axis < 3 && last->end[axis] + tile->end[axis] > block[axis]) axis++;
  for (int d = axis; d < 3; d++) {
    tile->thread[d] = d == axis ? last->end[d] : last->thread[d];
    tile->end[d] += tile->thread[d];
  }
  return axis < 3;
}

PetscErrorCode YokePackPatches(PetscInt count, const PetscInt sizes[], const PetscInt block[3], YokePacking *packing)
{
  int32_t tiles[SHAPES] = {0}, next[SHAPES];
  double cells = 0;

  PetscFunctionBegin;
  CHECK_INPUT(block && packing, "The block and the packing must not be NULL");
  *packing = (YokePacking){.blocks = 0};
  PetscCall(CheckPatchSizes(count, sizes));
  CHECK_INPUT(block[0] > 0 && block[1] > 0 && block[2] > 0 && Volume(block) <= MAX_BLOCK_THREADS,
              "A block has 1 to %d threads, not %" PetscInt_FMT " x %" PetscInt_FMT " x %" PetscInt_FMT,
              MAX_BLOCK_THREADS, block[0], block[1], block[2]);
  for (int k = 0; k < count; k++) cells += Volume(sizes + 3 * (size_t)k);
  CHECK_INPUT(cells < INT32_MAX, "One packing holds under 2^31 cells, and these patches have %.3g", cells);

  /* A counting sort puts the tiles in the order of their shapes. */
  for (int k = 0; k < count; k++) CutPatch(k, sizes + 3 * (size_t)k, block, tiles, NULL);
  for (int shape = 0; shape < SHAPES; shape++) {
    next[shape] = packing->tiles;
    packing->tiles += tiles[shape];
  }
  PetscCall(PetscMalloc2((size_t)packing->tiles + 1, &packing->first, (size_t)packing->tiles, &packing->tile));
  for (int k = 0; k < count; k++) CutPatch(k, sizes + 3 * (size_t)k, block, next, packing->tile);

  for (int t = 0; t < packing->tiles; t++)
    if (!t || !PutAfter(&packing->tile[t - 1], block, &packing->tile[t])) packing->first[packing->blocks++] = t;
  packing->first[packing->blocks] = packing->tiles;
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
