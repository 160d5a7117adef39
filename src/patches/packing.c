#include "packing.h"
#include <stddef.h>

/* A shape is the number of halvings along each axis. Its index rises as the depth, the height and the width fall. */
enum { HALVINGS = 11, SHAPES = HALVINGS * HALVINGS * HALVINGS };
_Static_assert(MAX_BLOCK_THREADS >> HALVINGS == 0, "a side must come down to 1");

/* So many pieces of one length, from a cell on. */
typedef struct {
  int halvings, length, first, count;
} Run;

static int CutSide(int side, int block, Run run[HALVINGS])
{
  int runs = 0;
  for (int halvings = 0, first = 0; first < side; halvings++) {
    const int length = block >> halvings;
    if (length > side - first) continue;
    run[runs] = (Run){halvings, length, first, (side - first) / length};
    first += run[runs++].count * length;
  }
  return runs;
}

static void ListTiles(int box, const Run *x, const Run *y, const Run *z, YokeTile tile[])
{
  for (int k = 0; k < z->count; k++)
    for (int j = 0; j < y->count; j++)
      for (int i = 0; i < x->count; i++)
        *tile++ = (YokeTile){.patch = box,
                             .cell = {x->first + i * x->length, y->first + j * y->length, z->first + k * z->length},
                             .end = {x->length, y->length, z->length}};
}

/* Advances next[shape] by the box's tiles of each shape. If there is a list, they are written there first. */
static void CutBox(int box, const int size[3], const int block[3], int64_t next[SHAPES], YokeTile list[])
{
  Run run[3][HALVINGS];
  int runs[3];
  for (int d = 0; d < 3; d++) runs[d] = CutSide(size[d], block[d], run[d]);
  for (const Run *z = run[2]; z < run[2] + runs[2]; z++)
    for (const Run *y = run[1]; y < run[1] + runs[1]; y++)
      for (const Run *x = run[0]; x < run[0] + runs[0]; x++) {
        const int shape = (z->halvings * HALVINGS + y->halvings) * HALVINGS + x->halvings;
        if (list) ListTiles(box, x, y, z, list + next[shape]);
        next[shape] += (int64_t)x->count * y->count * z->count;
      }
}

/* Gives each shape's first place in a list of all the tiles, and returns their number. */
static int64_t PlaceShapes(int boxes, const int size[], const int block[3], int64_t first[SHAPES])
{
  int64_t total = 0;
  for (int shape = 0; shape < SHAPES; shape++) first[shape] = 0;
  for (int box = 0; box < boxes; box++) CutBox(box, size + 3 * (int64_t)box, block, first, NULL);
  for (int shape = 0; shape < SHAPES; shape++) {
    const int64_t count = first[shape];
    first[shape] = total, total += count;
  }
  return total;
}

int64_t CountTiles(int boxes, const int size[], const int block[3])
{
  int64_t first[SHAPES];
  return PlaceShapes(boxes, size, block, first);
}

/* Puts a tile that lies at the origin next to the last: in its row, in a new row, or in a new layer. Returns false if
   the block has no room. */
static bool PutAfter(const YokeTile *last, const int block[3], YokeTile *tile)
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

void PackBoxes(int boxes, const int size[], const int block[3], YokePacking *p)
{
  int64_t next[SHAPES];
  p->tiles = (int32_t)PlaceShapes(boxes, size, block, next);
  for (int box = 0; box < boxes; box++) CutBox(box, size + 3 * (int64_t)box, block, next, p->tile);
  p->blocks = 0;
  for (int t = 0; t < p->tiles; t++)
    if (!t || !PutAfter(&p->tile[t - 1], block, &p->tile[t])) p->first[p->blocks++] = t;
  p->first[p->blocks] = p->tiles;
}
