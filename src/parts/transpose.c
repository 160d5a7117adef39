/* The transpose of a matrix on parts. Each part transposes its own rows, and sends the rows that come of its ghost
   columns to their owners. */
#include "rows.h"
#include <stdlib.h>

static void TransposeParts(Scope *scope, const Matrix *a, Matrix *t)
{
  *t = (Matrix){.rows = a->columns, .columns = a->rows};
  FOR_PARTS (scope->team, p) {
    const Csr *from = &a->part[p];
    Csr *to = &t->part[p];
    *to = (Csr){.rows = from->columns, .owned = from->rows, .columns = from->rows, .entries = from->entries};
    to->start = PartArray(scope, p, to->rows, sizeof(int));
    to->column = PartArray(scope, p, to->entries, sizeof(int));
    to->value = PartArray(scope, p, to->entries, sizeof(double));
    if (!to->entries) Zero(scope->team, p, to->start, (to->rows + (size_t)1) * sizeof(int));
    RUN(scope->team, p, Transpose, to->entries, .a = *from, .t = *to);
  }
}

static int Compare(const void *a, const void *b)
{
  const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

/* Sorts the received entries by the row that they join, and keeps the senders' order within each. */
static PetscErrorCode UploadReceived(Scope *scope, const Matrix *t, int p, const HostRows *received,
                                     const int64_t target[], MergeRowsArgs *k, Indices *listed)
{
  const int entries = received->start[received->rows];
  int64_t *order;
  int *row, *column, at = 0;
  double *value;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(scope, received->rows, &order));
  PetscCall(HOST_ARRAY(scope, entries, &row));
  PetscCall(HOST_ARRAY(scope, entries, &column));
  PetscCall(HOST_ARRAY(scope, entries, &value));
  for (int i = 0; i < received->rows; i++) order[i] = (target[i] - t->rows->first[p]) << 32 | i;
  qsort(order, received->rows, sizeof *order, Compare);
  if (entries >= INT_MAX - t->columns->count[p]) FailOnLimit(scope->team, p);
  else
    for (int i = 0; i < received->rows; i++)
      for (int from = (int)(order[i] & INT_MAX), e = received->start[from]; e < received->start[from + 1]; e++, at++)
        row[at] = (int)(order[i] >> 32), column[at] = t->columns->count[p] + e, value[at] = received->value[e];
  listed->count[p] = k->extra = at, listed->index[p] = received->column;
  k->row = PartCopy(scope, p, row, at, sizeof *row);
  k->column = PartCopy(scope, p, column, at, sizeof *column);
  k->value = PartCopy(scope, p, value, at, sizeof *value);
  PetscFunctionReturn(0);
}

static PetscErrorCode SendGhostRows(Scope *scope, const Matrix *a, const Matrix *local, MergeRowsArgs arguments[],
                                    Indices *listed)
{
  Team *team = scope->team;
  Field ghosts = {{NULL}}, targets;
  HostRows received[MOST_PARTS];
  Csr rows[MOST_PARTS];
  Routes out, in;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    rows[p] = local->part[p];
    rows[p].rows = a->ghosts.count[p];
    rows[p].start += a->part[p].owned;
    ghosts.at[p] = a->ghosts.index[p];
  }
  PetscCall(RoutesToOwners(scope, a->columns, &a->ghosts, &out));
  PetscCall(RoutesInvert(scope, &out, &in));
  PetscCall(MailBuffersCreate(scope, &in, sizeof(int64_t), &targets));
  PetscCall(Deliver(team, &out, ghosts, &in, targets, sizeof(int64_t)));
  PetscCall(SendRows(scope, local, rows, &out, &in, received));
  FOR_PARTS (team, p) PetscCall(UploadReceived(scope, local, p, &received[p], targets.at[p], &arguments[p], listed));
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixTranspose(Scope *scope, const Matrix *a, Matrix *t)
{
  Team *team = scope->team;
  MergeRowsArgs arguments[MOST_PARTS];
  Pattern pattern = {.scope = scope};
  Indices listed = {.count = {0}};
  Matrix local;
  Scope *work;

  PetscFunctionBegin;
  int has_ghosts = 0;
  FOR_PARTS (team, p) has_ghosts |= a->ghosts.count[p] > 0;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &has_ghosts, 1, MPI_INT, MPI_LOR, team->comm);
  if (!has_ghosts) {
    TransposeParts(scope, a, t);
    PetscFunctionReturn(0);
  }
  PetscCall(ScopeOpen(scope, &work));
  TransposeParts(work, a, &local);
  PetscCall(SendGhostRows(work, a, &local, arguments, &listed));
  MatrixBegin(a->columns, a->rows, &pattern, t);
  FOR_PARTS (team, p) {
    arguments[p].a = local.part[p], arguments[p].merged = t->part[p];
    TeamRun(team, p, KERNEL_MergedLength, t->part[p].rows, &arguments[p]);
  }
  MatrixAllocate(scope, &pattern, t);
  FOR_PARTS (team, p) {
    arguments[p].merged = t->part[p];
    TeamRun(team, p, KERNEL_MergeRows, t->part[p].rows, &arguments[p]);
  }
  const Numbering numbering = NumberingOf(t->columns, listed);
  PetscCall(MatrixRelabel(scope, &numbering, t));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
