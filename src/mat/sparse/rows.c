/* The entries stay on the parts. The host sees only the rows' lengths, and about one copy of each foreign column. */
#include "rows.h"
#include "vec/indices.h"

/* Turns a pattern of rows into one of their entries. */
static PetscErrorCode CountEntries(Arena *arena, const Neighbours *rows, const int rowptr[], Neighbours *entries)
{
  PetscFunctionBegin;
  PetscCall(NeighboursCreate(arena, rows->count, entries));
  entries->part = rows->part;
  for (int k = 0; k <= rows->count; k++) entries->offset[k] = rowptr[rows->offset[k]] - rowptr[0];
  PetscFunctionReturn(0);
}

typedef struct {
  CommPattern out, in;
  int first[MAX_PARTS]; /* where a part's begin, among those of the rows that it sends */
} Entries;

static PetscErrorCode SendLengths(Arena *arena, Arena *work, const Csr rows[], const CommPattern *out,
                                  const CommPattern *in, Entries *entries, Csr received[])
{
  Team *team = arena->team;
  PartArrays lengths = {{NULL}}, arrived;
  int *start;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    PetscCall(HOST_ARRAY(work, rows[p].rows + 1, &start));
    if (rows[p].rows) Download(team, p, start, rows[p].rowptr, (rows[p].rows + (size_t)1) * sizeof *start);
    entries->first[p] = start[0];
    PetscCall(CountEntries(work, &out->of[p], start, &entries->out.of[p]));
    for (int i = 0; i < rows[p].rows; i++) start[i] = start[i + 1] - start[i];
    lengths.at[p] = start;
  }
  PetscCall(Exchange(work, out, lengths, in, sizeof(int), &arrived));
  FOR_PARTS (team, p) {
    const int count = CommPatternTotal(in, p), *length = arrived.at[p];
    PetscCall(HOST_ARRAY(work, count + 1, &start));
    for (int i = 0; i < count; i++) start[i + 1] = (int)PetscMin((int64_t)start[i] + length[i], INT_MAX);
    if (start[count] == INT_MAX) FailOnLimit(team, p);
    PetscCall(CountEntries(work, &in->of[p], start, &entries->in.of[p]));
    received[p] = (Csr){.rows = count, .nnz = start[count]};
    received[p].rowptr = ArenaUpload(arena, p, start, count + 1, sizeof *start);
  }
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

/* Replaces each of the foreign indices, which may repeat, by its column. */
static PetscErrorCode NumberForeign(Arena *arena, const CsrMatrix *m, int p, int count, const int64_t foreign[],
                                    int column[], Indices *listed)
{
  const int owned = m->part[p].owned, ghosts = m->ghosts.count[p];
  int *number, distinct, length = ghosts;
  int64_t *used, *list;

  PetscFunctionBegin;
  PetscCall(ListDistinct(arena, count, foreign, column, &distinct, &used));
  PetscCall(HOST_ARRAY(arena, distinct, &number));
  PetscCall(HOST_ARRAY(arena, (size_t)ghosts + distinct, &list));
  for (int g = 0; g < ghosts; g++) list[g] = m->ghosts.index[p][g];
  for (int i = 0, g = 0; i < distinct; i++) {
    while (g < ghosts && list[g] < used[i]) g++;
    if (g < ghosts && list[g] == used[i]) number[i] = owned + g;
    else if (length >= INT_MAX - 1 - owned) FailOnLimit(arena->team, p);
    else {
      number[i] = owned + length;
      list[length++] = used[i];
    }
  }
  for (int i = 0; i < count; i++) column[i] = number[column[i]];
  listed->count[p] = length;
  listed->index[p] = list;
  PetscFunctionReturn(0);
}

static PetscErrorCode NumberColumns(Arena *arena, Arena *work, const CsrMatrix *m, int p, const int64_t index[],
                                    Csr *rows, Indices *listed)
{
  Team *team = arena->team;
  FindTwinsArgs k = {.index = index, .first = m->columns->first[p], .owned = m->part[p].owned, .slots = 64};
  int64_t *foreign = NULL;
  int count = 0, *number;

  PetscFunctionBegin;
  while (k.slots <= rows->nnz / 2) k.slots *= 2;
  k.column = rows->colidx = ArenaAllocate(arena, p, rows->nnz, sizeof(int));
  k.table = ArenaAllocate(work, p, k.slots, sizeof(int));
  k.mark = ArenaAllocate(work, p, rows->nnz, sizeof(int));
  if (rows->nnz) Zero(team, p, k.table, k.slots * sizeof(int));
  TeamRun(team, p, KERNEL_HashIndices, rows->nnz, &k);
  TeamRun(team, p, KERNEL_FindTwins, rows->nnz, &k);
  if (rows->nnz) PetscCall(ListMarks(work, p, k.mark, rows->nnz, index, &count, &foreign));
  PetscCall(HOST_ARRAY(work, count, &number));
  PetscCall(NumberForeign(arena, m, p, count, foreign, number, listed));
  k.number = ArenaUpload(work, p, number, count, sizeof *number);
  TeamRun(team, p, KERNEL_NumberTwins, rows->nnz, &k);
  PetscFunctionReturn(0);
}

PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, Csr received[], Indices *listed)
{
  Team *team = arena->team;
  PartArrays columns = {{NULL}}, values = {{NULL}}, new_columns, new_values;
  Entries entries;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(SendLengths(arena, work, rows, out, in, &entries, received));
  FOR_PARTS (team, p) {
    const int count = CommPatternTotal(&entries.out, p);
    columns.at[p] = ArenaAllocate(work, p, count, sizeof(int64_t));
    values.at[p] = rows[p].values + entries.first[p];
    RUN(team, p, GlobalColumns, count, .column = rows[p].colidx + entries.first[p], .index = columns.at[p],
        .ghost = ArenaUpload(work, p, m->ghosts.index[p], m->ghosts.count[p], sizeof(int64_t)),
        .first = m->columns->first[p], .owned = m->part[p].owned);
  }
  PetscCall(ExchangeOnParts(work, &entries.out, columns, &entries.in, sizeof(int64_t), &new_columns));
  PartArraysFree(work, &columns);
  PetscCall(ExchangeOnParts(arena, &entries.out, values, &entries.in, sizeof(double), &new_values));
  FOR_PARTS (team, p) {
    received[p].values = new_values.at[p];
    PetscCall(NumberColumns(arena, work, m, p, new_columns.at[p], &received[p], listed));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
