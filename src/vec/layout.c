#include "layout.h"
#include "model/partition.h"
#include <string.h>

static PetscErrorCode Allocate(Arena *arena, int block, Layout **layout)
{
  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, 1, layout));
  PetscCall(HOST_ARRAY(arena, arena->team->total + 1, &(*layout)->start));
  (*layout)->team = arena->team;
  (*layout)->block = block;
  PetscFunctionReturn(0);
}

/* Fills in the rest from the starts. */
static PetscErrorCode Complete(Layout *layout)
{
  const Team *team = layout->team;

  PetscFunctionBegin;
  layout->size = layout->start[team->total];
  for (int q = 0; q < team->total; q++) {
    const int64_t rows = layout->start[q + 1] - layout->start[q];
    PetscCheck(rows < INT_MAX, team->comm, PETSC_ERR_SUP, "One part holds at most %d rows; use more ranks",
               INT_MAX - 1);
    if (rows > 0) layout->holders++;
  }
  FOR_PARTS (team, p) {
    layout->first[p] = layout->start[team->first + p];
    layout->count[p] = (int)(layout->start[team->first + p + 1] - layout->first[p]);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode LayoutCreate(Arena *arena, const int64_t count[], int block, Layout **layout)
{
  const Team *team = arena->team;

  PetscFunctionBegin;
  PetscCall(Allocate(arena, block, layout));
  int64_t *start = (*layout)->start;
  COLLECT(MPI_Iallgatherv, count, team->count, MPI_INT64_T, start + 1, team->count_of, team->first_of, MPI_INT64_T,
          team->comm);
  for (int q = 0; q < team->total; q++) start[q + 1] += start[q];
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

void LayoutShares(const Layout *layout, double share[])
{
  const Team *team = layout->team;
  for (int d = 0; d < team->device_count; d++) share[d] = 0;
  for (int q = 0; q < team->total && layout->size; q++)
    share[DeviceOfPart(team, q)] += (double)(layout->start[q + 1] - layout->start[q]) / (double)layout->size;
}

PetscErrorCode LayoutReshare(Arena *arena, const Layout *from, const double share[], Layout **layout)
{
  const Team *team = arena->team;
  double before[MAX_DEVICES], *weight;

  PetscFunctionBegin;
  PetscCall(Allocate(arena, from->block, layout));
  PetscCall(HOST_ARRAY(arena, team->total, &weight));
  int64_t *start = (*layout)->start;
  LayoutShares(from, before);
  for (int q = 0; q < team->total; q++) {
    const int d = DeviceOfPart(team, q);
    weight[q] = before[d] > 0 ? (double)(from->start[q + 1] - from->start[q]) * share[d] / before[d] : 0;
  }
  Apportion(from->size / from->block, team->total, weight, start + 1);
  for (int q = 0; q < team->total; q++) start[q + 1] = start[q] + start[q + 1] * from->block;
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

PetscErrorCode LayoutReblock(Arena *arena, const Layout *from, int block, Layout **layout)
{
  PetscFunctionBegin;
  PetscCall(Allocate(arena, block, layout));
  for (int q = 0; q <= arena->team->total; q++) (*layout)->start[q] = from->start[q] / from->block * block;
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

/* A part takes over its successors' rows until it has enough. What is left at the end goes to the last that did. */
PetscErrorCode LayoutCollapse(Arena *arena, const Layout *from, int least, Layout **layout)
{
  const int total = arena->team->total;

  PetscFunctionBegin;
  PetscCall(Allocate(arena, from->block, layout));
  int64_t *start = (*layout)->start;
  for (int q = 0, end = 0; q < total; q = end) {
    end = q + 1;
    const bool holds = from->start[end] > from->start[q];
    while (holds && end < total && (from->start[end] - from->start[q] < least || from->size - from->start[end] < least))
      end++;
    for (int taken = q + 1; taken <= end; taken++) start[taken] = from->start[end];
  }
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

bool LayoutsEqual(const Layout *a, const Layout *b)
{
  return a->team == b->team && !memcmp(a->start, b->start, (a->team->total + (size_t)1) * sizeof *a->start);
}

int LayoutOwner(const Layout *layout, int64_t row)
{
  int low = 0, high = layout->team->total;
  while (high - low > 1) {
    const int middle = low + (high - low) / 2;
    if (layout->start[middle] <= row) low = middle;
    else high = middle;
  }
  return low;
}

int LayoutSolePart(const Layout *layout)
{
  FOR_PARTS (layout->team, p)
    if (layout->size && layout->count[p] == layout->size) return p;
  return -1;
}
