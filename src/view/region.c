#include "region.h"
#include "sys/options.h"
#include "sys/team.h"
#include <petscdmda.h>

static int64_t DivideUp(int64_t items, int64_t size) { return (items + size - 1) / size; }
static int64_t SquareSide(int64_t items) { return (int64_t)ceil(sqrt((double)items)); }

/* Takes the least step that keeps the picture within the limits. A line of background separates the planes. */
static void ChooseStep(Region *r, const int64_t points[3])
{
  do {
    r->step++;
    for (int a = 0; a < 3; a++) r->count[a] = DivideUp(points[a], r->step);
    r->tiles = SquareSide(r->count[2]);
    r->width = r->tiles * (r->count[0] + 1) - 1;
    r->height = DivideUp(r->count[2], r->tiles) * (r->count[1] + 1) - 1;
  } while (PetscMax(r->width, r->height) > MAX_SAMPLES_A_SIDE || r->count[0] * r->count[1] * r->count[2] > MAX_SAMPLES);
}

static PetscErrorCode RegionOfRows(const RegionRequest *request, Vec vector, Region *r)
{
  const bool given = request->kind == REGION_ROWS;
  PetscInt size, own_first, own_end;

  PetscFunctionBegin;
  PetscCall(VecGetSize(vector, &size));
  PetscCall(VecGetOwnershipRange(vector, &own_first, &own_end));
  const int64_t first = given ? request->first[0] : 0, end = given && request->end[0] >= 0 ? request->end[0] : size;
  CHECK_RANGE(vector, !given || (first < end && end <= size),
              "The view's rows, from %" PRId64 " to %" PRId64 ", are not among the %" PetscInt_FMT " of the system",
              first, end, size);
  CHECK_RANGE(vector, !request->component, "A view of rows has no components; take a slice or a box of a DMDA");
  const int64_t rows = PetscMax(end - first, 1);
  const int64_t width = given && request->width > 0 ? PetscMin(request->width, rows) : SquareSide(rows);
  *r = (Region){.own_end = {width, DivideUp(rows, width), 1},
                .stride = {1, width, 0},
                .origin = first - own_first,
                .end = PetscMin(end, own_end) - own_first};
  ChooseStep(r, r->own_end);
  PetscFunctionReturn(0);
}

typedef struct {
  PetscInt dimension, size[3], components, corner[3], owned[3];
} Grid;

static PetscErrorCode ReadGrid(DM dm, Vec vector, Grid *g)
{
  PetscInt rows;
  bool fits = false;

  PetscFunctionBegin;
  PetscCall(DMDAGetInfo(dm, &g->dimension, g->size, g->size + 1, g->size + 2, NULL, NULL, NULL, &g->components, NULL,
                        NULL, NULL, NULL, NULL));
  PetscCall(DMDAGetCorners(dm, g->corner, g->corner + 1, g->corner + 2, g->owned, g->owned + 1, g->owned + 2));
  for (PetscInt a = g->dimension; a < 3; a++) {
    g->size[a] = g->owned[a] = 1;
    g->corner[a] = 0;
  }
  PetscCall(VecGetLocalSize(vector, &rows));
  PetscCall(AllTrue(PetscObjectComm((PetscObject)vector),
                    rows == (int64_t)g->owned[0] * g->owned[1] * g->owned[2] * g->components, &fits));
  if (!fits) g->dimension = 0;
  PetscFunctionReturn(0);
}

/* Turns the request into a box. The default is the middle plane across z. */
static PetscErrorCode FindBox(const RegionRequest *request, const Grid *g, Vec vector, int64_t first[3],
                              int64_t points[3])
{
  const PetscInt across = request->kind == REGION_SLICE ? request->axis : 2;

  PetscFunctionBegin;
  for (int a = 0; a < 3; a++) {
    int64_t end = g->size[a];
    first[a] = 0;
    if (request->kind == REGION_BOX) {
      first[a] = request->first[a];
      if (request->end[a] >= 0) end = request->end[a];
    } else if (a == across) {
      first[a] = request->kind == REGION_SLICE && request->first[0] >= 0 ? request->first[0] : g->size[a] / 2;
      end = PetscMin(first[a], g->size[a]) + 1;
    }
    CHECK_RANGE(vector, first[a] < end && end <= g->size[a],
                "The view's %s lies outside the DMDA, where %c is from 0 to %" PetscInt_FMT,
                request->kind == REGION_BOX ? "box" : "slice", "xyz"[a], g -> size[a] - 1);
    points[a] = end - first[a];
  }
  CHECK_RANGE(vector, request->component < g->components,
              "The view's component is %" PetscInt_FMT ", and the DMDA's are from 0 to %" PetscInt_FMT,
              request->component, g->components - 1);
  PetscFunctionReturn(0);
}

/* Planes lie across z, unless the box is flat along another axis alone. */
static PetscErrorCode RegionOfGrid(const RegionRequest *request, const Grid *g, Vec vector, Region *r)
{
  static const int axis_orders[3][3] = {{1, 2, 0}, {0, 2, 1}, {0, 1, 2}};
  const int64_t stride[] = {g->components, (int64_t)g->components * g->owned[0],
                            (int64_t)g->components * g->owned[0] * g->owned[1]};
  int64_t first[3] = {0}, points[3] = {0}, shown[3];

  PetscFunctionBegin;
  PetscCall(FindBox(request, g, vector, first, points));
  const int *axis = axis_orders[points[2] == 1 ? 2 : points[1] == 1 ? 1 : points[0] == 1 ? 0 : 2];
  *r = (Region){.origin = request->component, .end = stride[2] * g->owned[2]};
  for (int k = 0; k < 3; k++) {
    const int a = axis[k];
    r->first[k] = first[a];
    shown[k] = points[a];
    r->stride[k] = stride[a];
    r->own_first[k] = g->corner[a];
    r->own_end[k] = g->corner[a] + g->owned[a];
    r->origin -= g->corner[a] * stride[a];
  }
  ChooseStep(r, shown);
  PetscFunctionReturn(0);
}

PetscErrorCode RegionFind(const RegionRequest *request, DM dm, Vec vector, Region *region)
{
  const bool needs_grid = request->kind == REGION_SLICE || request->kind == REGION_BOX;
  PetscBool is_grid = PETSC_FALSE;
  Grid grid = {.dimension = 0};

  PetscFunctionBegin;
  if (dm) PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMDA, &is_grid));
  if (!is_grid) PetscCall(VecGetDM(vector, &dm));
  if (dm) PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMDA, &is_grid));
  if (is_grid) PetscCall(ReadGrid(dm, vector, &grid));
  CHECK_RANGE(vector, grid.dimension || !needs_grid,
              "A view of a slice or a box needs the system's DMDA, on the KSP or on its solution; take rows instead");
  if (grid.dimension && request->kind != REGION_ROWS) PetscCall(RegionOfGrid(request, &grid, vector, region));
  else PetscCall(RegionOfRows(request, vector, region));
  PetscFunctionReturn(0);
}

/* Returns the first sample along an axis whose point is at or after `point`. */
static int64_t FirstSampleFrom(const Region *r, int a, int64_t point)
{
  return PetscMin(DivideUp(PetscMax(point - r->first[a], 0), r->step), r->count[a]);
}

/* A plane's first point is at its bottom left, and the first plane at the picture's top left. */
int RegionSamples(const Region *r, Sample samples[])
{
  int64_t from[3], to[3];
  int count = 0;
  for (int a = 0; a < 3; a++) from[a] = FirstSampleFrom(r, a, r->own_first[a]);
  for (int a = 0; a < 3; a++) to[a] = FirstSampleFrom(r, a, r->own_end[a]);
  for (int64_t k = from[2]; k < to[2]; k++)
    for (int64_t j = from[1]; j < to[1]; j++) {
      const int64_t y = k / r->tiles * (r->count[1] + 1) + r->count[1] - 1 - j, x = k % r->tiles * (r->count[0] + 1);
      const int64_t line =
          r->origin + (r->first[2] + k * r->step) * r->stride[2] + (r->first[1] + j * r->step) * r->stride[1];
      for (int64_t i = from[0]; i < to[0]; i++) {
        const int64_t row = line + (r->first[0] + i * r->step) * r->stride[0];
        if (row >= 0 && row < r->end) samples[count++] = (Sample){(int)row, (int)(y * r->width + x + i)};
      }
    }
  return count;
}
