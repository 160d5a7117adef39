/* The distributed transpose. Each part transposes its own rows, and sends those that were ghost columns to their
   owners. */
#include "rows.h"
#include <stdlib.h>

static void TransposeParts(Arena *arena, const CsrMatrix *a, CsrMatrix *t)
{
  *t = (CsrMatrix){.rows = a->columns, .columns = a->rows};
  FOR_PARTS (arena->team, p) {
    const Csr *from = &a->part[p];
    Csr *to = &t->part[p];
    *to = CsrPartCreate(arena, p, from->columns, from->rows, from->nnz);
    if (!to->nnz) Zero(arena->team, p, to->rowptr, (to->rows + (size_t)1) * sizeof(int));
    RUN(arena->team, p, Transpose, to->nnz, .a = *from, .t = *to);
  }
}

static int Compare(const void *a, const void *b)
{
  const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

/* Sorts the received entries by the row that they join, and keeps the senders' order within each. */
static PetscErrorCode UploadReceived(Arena *arena, const CsrMatrix *t, int p, const HostRows *received,
                                     const int64_t target[], MergeRowsArgs *k, Indices *listed)
{
  const int entries = received->rowptr[received->rows];
  int64_t *order;
  int *row, *column, at = 0;
  double *value;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, received->rows, &order));
  PetscCall(HOST_ARRAY(arena, entries, &row));
  PetscCall(HOST_ARRAY(arena, entries, &column));
  PetscCall(HOST_ARRAY(arena, entries, &value));
  for (int i = 0; i < received->rows; i++) order[i] = (target[i] - t->rows->first[p]) << 32 | i;
  qsort(order, received->rows, sizeof *order, Compare);
  const bool fits = entries < INT_MAX - t->columns->count[p];
  if (!fits) FailOnLimit(arena->team, p);
  for (int i = 0; fits && i < received->rows; i++)
    for (int from = (int)(order[i] & INT_MAX), e = received->rowptr[from]; e < received->rowptr[from + 1]; e++, at++) {
      row[at] = (int)(order[i] >> 32);
      column[at] = t->columns->count[p] + e;
      value[at] = received->values[e];
    }
  listed->count[p] = k->extra = at;
  listed->index[p] = received->colidx;
  k->row = ArenaUpload(arena, p, row, at, sizeof *row);
  k->column = ArenaUpload(arena, p, column, at, sizeof *column);
  k->value = ArenaUpload(arena, p, value, at, sizeof *value);
  PetscFunctionReturn(0);
}

static PetscErrorCode SendGhostRows(Arena *arena, const CsrMatrix *a, const CsrMatrix *local, MergeRowsArgs arguments[],
                                    Indices *listed)
{
  Team *team = arena->team;
  PartArrays ghosts = {{NULL}}, targets;
  HostRows received[MAX_PARTS];
  Csr rows[MAX_PARTS];
  CommPattern out, in;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    rows[p] = local->part[p];
    rows[p].rows = a->ghosts.count[p];
    rows[p].rowptr += a->part[p].owned;
    ghosts.at[p] = a->ghosts.index[p];
  }
  PetscCall(CommPatternToOwners(arena, a->columns, &a->ghosts, &out));
  PetscCall(CommPatternInvert(arena, &out, &in));
  PetscCall(Exchange(arena, &out, ghosts, &in, sizeof(int64_t), &targets));
  PetscCall(SendRows(arena, local, rows, &out, &in, received));
  FOR_PARTS (team, p) PetscCall(UploadReceived(arena, local, p, &received[p], targets.at[p], &arguments[p], listed));
  PetscFunctionReturn(0);
}

PetscErrorCode CsrTranspose(Arena *arena, const CsrMatrix *a, CsrMatrix *t)
{
  Team *team = arena->team;
  MergeRowsArgs arguments[MAX_PARTS];
  Pattern pattern = {.arena = arena};
  Indices listed = {.count = {0}};
  CsrMatrix local;
  Arena *work;
  bool is_local = true;

  PetscFunctionBegin;
  FOR_PARTS (team, p) is_local = is_local && !a->ghosts.count[p];
  PetscCall(AllTrue(team->comm, is_local, &is_local));
  if (is_local) {
    TransposeParts(arena, a, t);
    PetscFunctionReturn(0);
  }
  PetscCall(ArenaOpen(arena, &work));
  TransposeParts(work, a, &local);
  PetscCall(SendGhostRows(work, a, &local, arguments, &listed));
  CsrBegin(a->columns, a->rows, &pattern, t);
  FOR_PARTS (team, p) {
    arguments[p].a = local.part[p];
    arguments[p].merged = t->part[p];
    TeamRun(team, p, KERNEL_MergedLength, t->part[p].rows, &arguments[p]);
  }
  CsrAllocate(arena, &pattern, t);
  FOR_PARTS (team, p) {
    arguments[p].merged = t->part[p];
    TeamRun(team, p, KERNEL_MergeRows, t->part[p].rows, &arguments[p]);
  }
  const Numbering numbering = NumberingOf(t->columns, listed);
  PetscCall(CsrRelabel(arena, &numbering, t));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
