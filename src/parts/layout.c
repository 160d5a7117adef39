#include "layout.h"
#include "log.h"
#include <string.h>

static PetscErrorCode Allocate(Scope *scope, int block, Layout **layout)
{
  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(scope, 1, layout));
  PetscCall(HOST_ARRAY(scope, scope->team->total + 1, &(*layout)->start));
  (*layout)->team = scope->team;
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
    layout->holders += rows > 0;
  }
  FOR_PARTS (team, p) {
    layout->first[p] = layout->start[team->first + p];
    layout->count[p] = (int)(layout->start[team->first + p + 1] - layout->first[p]);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Gather(Scope *scope, const int64_t count[], int block, Layout **layout)
{
  const Team *team = scope->team;

  PetscFunctionBegin;
  PetscCall(Allocate(scope, block, layout));
  int64_t *start = (*layout)->start;
  PetscCallMPI(MPI_Allgatherv(count, team->count, MPI_INT64_T, start + 1, team->count_of, team->first_of, MPI_INT64_T,
                              team->comm));
  for (int q = 0; q < team->total; q++) start[q + 1] += start[q];
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

PetscErrorCode LayoutCreate(Scope *scope, const int count[], int block, Layout **layout)
{
  int64_t wide[MOST_PARTS];
  FOR_PARTS (scope->team, p) wide[p] = count[p];
  return Gather(scope, wide, block, layout);
}

PetscErrorCode LayoutSplit(Scope *scope, PetscInt rows, int block, Layout **layout)
{
  const int64_t nodes = rows / block, parts = scope->team->count;
  int64_t count[MOST_PARTS];
  FOR_PARTS (scope->team, p) count[p] = block * (nodes / parts + (p < nodes % parts));
  return Gather(scope, count, block, layout);
}

PetscErrorCode LayoutReblock(Scope *scope, const Layout *from, int block, Layout **layout)
{
  PetscFunctionBegin;
  PetscCall(Allocate(scope, block, layout));
  for (int q = 0; q <= scope->team->total; q++) (*layout)->start[q] = from->start[q] / from->block * block;
  PetscCall(Complete(*layout));
  PetscFunctionReturn(0);
}

/* A part takes over its successors' rows until it has enough. What is left at the end goes to the last that did. */
PetscErrorCode LayoutCollapse(Scope *scope, const Layout *from, int least, Layout **layout)
{
  const int total = scope->team->total;

  PetscFunctionBegin;
  PetscCall(Allocate(scope, from->block, layout));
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

PetscErrorCode FieldFromVec(const Layout *layout, Vec from, Field to)
{
  const PetscScalar *entry;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  PetscCall(VecGetArrayRead(from, &entry));
  FOR_PARTS (layout->team, p)
    Upload(layout->team, p, to.at[p], entry + (layout->first[p] - layout->first[0]), layout->count[p] * sizeof *entry);
  PetscCall(VecRestoreArrayRead(from, &entry));
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode FieldToVec(const Layout *layout, Field from, Vec to)
{
  PetscScalar *entry;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.download, 0, 0, 0, 0));
  PetscCall(VecGetArrayWrite(to, &entry));
  FOR_PARTS (layout->team, p)
    Download(layout->team, p, entry + (layout->first[p] - layout->first[0]), from.at[p],
             layout->count[p] * sizeof *entry);
  PetscCall(VecRestoreArrayWrite(to, &entry));
  PetscCall(PetscLogEventEnd(events.download, 0, 0, 0, 0));
  PetscCall(TeamCheck(layout->team));
  PetscFunctionReturn(0);
}
