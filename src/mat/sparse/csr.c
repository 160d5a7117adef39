#include "csr.h"
#include "vec/indices.h"

Csr CsrPartCreate(Arena *arena, int p, int rows, int columns, int nnz)
{
  Csr a = {.rows = rows, .owned = columns, .columns = columns, .nnz = nnz};
  a.rowptr = ArenaAllocate(arena, p, rows, sizeof(int));
  a.colidx = ArenaAllocate(arena, p, nnz, sizeof(int));
  a.values = ArenaAllocate(arena, p, nnz, sizeof(double));
  return a;
}

void CsrCreate(Arena *arena, const Layout *rows, const Layout *columns, const int64_t entries[], CsrMatrix *m)
{
  *m = (CsrMatrix){.rows = rows, .columns = columns};
  FOR_PARTS (arena->team, p) {
    const bool fits = entries[p] < INT_MAX;
    if (!fits) FailOnLimit(arena->team, p);
    m->part[p] = CsrPartCreate(arena, p, rows->count[p], columns->count[p], fits ? (int)entries[p] : 0);
    if (!rows->count[p]) Zero(arena->team, p, m->part[p].rowptr, sizeof(int));
  }
}

void CsrBegin(const Layout *rows, const Layout *columns, Pattern *pattern, CsrMatrix *m)
{
  *m = (CsrMatrix){.rows = rows, .columns = columns};
  if (!pattern->known) pattern->start = PartArraysCreate(pattern->arena, rows->count, sizeof(int));
  FOR_PARTS (rows->team, p)
    m->part[p] = (Csr){.rows = rows->count[p],
                       .owned = columns->count[p],
                       .columns = columns->count[p],
                       .rowptr = pattern->start.at[p]};
}

void CsrAllocate(Arena *arena, Pattern *pattern, CsrMatrix *m)
{
  if (!pattern->known) PartArraysScan(arena->team, pattern->start, m->rows->count, pattern->entries);
  pattern->known = true;
  FOR_PARTS (arena->team, p) m->part[p].nnz = pattern->entries[p];
  CsrCreateColumns(arena, m);
  CsrCreateValues(arena, m);
}

Numbering NumberingOf(const Layout *columns, Indices listed)
{
  Numbering numbering = {.listed = listed};
  memcpy(numbering.first, columns->first, sizeof numbering.first);
  memcpy(numbering.count, columns->count, sizeof numbering.count);
  return numbering;
}

PetscErrorCode ListMarks(Arena *arena, int p, int *mark, int n, const int64_t *label, int *count, int64_t **list)
{
  Team *team = arena->team;

  PetscFunctionBegin;
  RUN(team, p, Scan, n + 1, .count = mark);
  Download(team, p, count, mark + n, sizeof *count);
  int64_t *on_part = ArenaAllocate(arena, p, *count, sizeof *on_part);
  RUN(team, p, ListMarked, n, .place = mark, .label = label, .list = on_part);
  PetscCall(HOST_ARRAY(arena, *count, list));
  Download(team, p, *list, on_part, *count * sizeof **list);
  PetscFunctionReturn(0);
}

/* The ghosts are the whole nodes of the global indices in use. Gives each of those its place among them. */
static PetscErrorCode ListWholeNodes(Arena *arena, Arena *work, const int64_t used[], int count, int p, CsrMatrix *m,
                                     int place[])
{
  const int block = m->columns->block;
  int64_t *node_of;
  Indices nodes;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, count, &node_of));
  for (int64_t i = 0, node = 0; i < count; i++) {
    if ((uint64_t)(used[i] - node * block) >= (uint64_t)block) node = used[i] / block;
    node_of[i] = node;
  }
  PetscCall(ListDistinct(work, count, node_of, place, &nodes.count[p], &nodes.index[p]));
  PetscCall(ExpandIndices(arena, p, &nodes, m->columns, &m->ghosts));
  for (int i = 0; i < count && m->ghosts.count[p]; i++)
    place[i] = place[i] * block + (int)(used[i] - node_of[i] * block);
  PetscFunctionReturn(0);
}

/* Lists the global indices that will be ghosts, with repeats. Gives the kernel their places in that list. */
static PetscErrorCode FindUsed(Arena *work, const Numbering *old, int p, RenumberColumnsArgs *k, int *count,
                               int64_t **used)
{
  Team *team = work->team;
  const int64_t *listed = old->listed.index[p];
  const int own = old->count[p], width = own + old->listed.count[p];
  int *mark = ArenaAllocate(work, p, width, sizeof *mark);

  PetscFunctionBegin;
  k->relabeling.listed = ArenaUpload(work, p, listed, width - own, sizeof *listed);
  k->place = mark;
  Zero(team, p, mark, width * sizeof *mark);
  RUN(team, p, MarkGhosts, CombsOf(k->entries), .relabeling = k->relabeling, .column = k->column, .mark = mark,
      .entries = k->entries);
  PetscCall(ListMarks(work, p, mark, width, NULL, count, used));
  if (team->executor[p]->failure) *count = 0;
  for (int64_t *u = *used; u < *used + *count; u++) *u = *u < own ? old->first[p] + *u : listed[*u - own];
  PetscFunctionReturn(0);
}

static PetscErrorCode RelabelPart(Arena *arena, const Numbering *old, int p, CsrMatrix *m)
{
  Team *team = arena->team;
  Csr *a = &m->part[p];
  RenumberColumnsArgs k = {.relabeling = {old->first[p], m->columns->first[p], NULL, old->count[p], a->owned},
                           .column = a->colidx,
                           .entries = a->nnz};
  int64_t *used = old->listed.index[p];
  int count = a->nnz ? old->listed.count[p] : 0, *place;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  if (!old->lists_the_ghosts) PetscCall(FindUsed(work, old, p, &k, &count, &used));
  PetscCall(HOST_ARRAY(work, count, &place));
  PetscCall(m->columns->block > 1 ? ListWholeNodes(arena, work, used, count, p, m, place)
                                  : ListDistinct(arena, count, used, place, &m->ghosts.count[p], &m->ghosts.index[p]));
  if (m->ghosts.count[p] >= INT_MAX - a->owned) FailOnLimit(team, p);
  else a->columns += m->ghosts.count[p];
  k.ghost = ArenaUpload(work, p, place, count, sizeof *place);
  TeamRun(team, p, KERNEL_RenumberColumns, CombsOf(a->nnz), &k);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode CsrRelabel(Arena *arena, const Numbering *old, CsrMatrix *m)
{
  PetscFunctionBegin;
  FOR_PARTS (arena->team, p) {
    m->part[p].owned = m->part[p].columns = m->columns->count[p];
    m->ghosts.count[p] = 0;
    if (old->listed.count[p] || old->first[p] != m->columns->first[p] || old->count[p] > m->columns->count[p])
      PetscCall(RelabelPart(arena, old, p, m));
  }
  m->halo = NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode LocalizeIndices(Arena *arena, const Layout *columns, const int n[], PartArrays index, PartArrays *column,
                               Indices *listed)
{
  Team *team = arena->team;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  *column = PartArraysCreate(arena, n, sizeof(int));
  FOR_PARTS (team, p) {
    const int64_t first = columns->first[p], end = first + columns->count[p];
    int *mark = ArenaAllocate(work, p, n[p], sizeof *mark);
    RUN(team, p, MarkForeign, n[p], .index = index.at[p], .first = first, .end = end, .mark = mark);
    PetscCall(ListMarks(arena, p, mark, n[p], index.at[p], &listed->count[p], &listed->index[p]));
    RUN(team, p, LocalizeColumns, n[p], .index = index.at[p], .first = first, .end = end, .place = mark,
        .column = column->at[p]);
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode ExpandIndices(Arena *arena, int p, const Indices *nodes, const Layout *layout, Indices *rows)
{
  const int block = layout->block;
  const bool fits = (int64_t)nodes->count[p] * block < INT_MAX - layout->count[p];

  PetscFunctionBegin;
  if (!fits) FailOnLimit(arena->team, p);
  rows->count[p] = fits ? nodes->count[p] * block : 0;
  PetscCall(HOST_ARRAY(arena, rows->count[p], &rows->index[p]));
  for (int node = 0, i = 0; i < rows->count[p]; node++)
    for (int c = 0; c < block; c++) rows->index[p][i++] = nodes->index[p][node] * block + c;
  PetscFunctionReturn(0);
}

PetscErrorCode CsrUseHalo(Arena *arena, Halo **kept, CsrMatrix *m)
{
  PetscFunctionBegin;
  if (!*kept) PetscCall(HaloCreate(arena, m->columns, &m->ghosts, kept));
  m->halo = *kept;
  PetscFunctionReturn(0);
}

void CsrCreateColumns(Arena *arena, CsrMatrix *m)
{
  FOR_PARTS (arena->team, p) m->part[p].colidx = ArenaAllocate(arena, p, m->part[p].nnz, sizeof(int));
}

void CsrCreateValues(Arena *arena, CsrMatrix *m)
{
  FOR_PARTS (arena->team, p) m->part[p].values = ArenaAllocate(arena, p, m->part[p].nnz, sizeof(double));
}

void CsrReleaseColumns(Arena *arena, CsrMatrix *m)
{
  FOR_PARTS (arena->team, p) {
    ArenaFree(arena, m->part[p].colidx);
    m->part[p].colidx = NULL;
  }
}

void CsrReleaseValues(Arena *arena, CsrMatrix *m)
{
  FOR_PARTS (arena->team, p) {
    ArenaFree(arena, m->part[p].values);
    m->part[p].values = NULL;
  }
}

PetscErrorCode CsrCountNonzeros(const CsrMatrix *m, int64_t *entries)
{
  PetscFunctionBegin;
  *entries = 0;
  FOR_PARTS (m->rows->team, p) *entries += m->part[p].nnz;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, entries, 1, MPI_INT64_T, MPI_SUM, m->rows->team->comm);
  PetscFunctionReturn(0);
}

PartArrays CsrEntryArrays(Arena *arena, const CsrMatrix *m, size_t size)
{
  PartArrays arrays = {{NULL}};
  FOR_PARTS (arena->team, p) arrays.at[p] = ArenaAllocate(arena, p, m->part[p].nnz, size);
  return arrays;
}

PetscErrorCode CsrDuplicate(Arena *arena, const CsrMatrix *m, CsrMatrix *copy)
{
  PetscFunctionBegin;
  *copy = *m;
  FOR_PARTS (arena->team, p) {
    const Csr *from = &m->part[p];
    Csr *to = &copy->part[p];
    *to = CsrPartCreate(arena, p, from->rows, from->owned, from->nnz);
    to->columns = from->columns;
    Copy(arena->team, p, to->rowptr, from->rowptr, (from->rows + (size_t)1) * sizeof(int));
    Copy(arena->team, p, to->colidx, from->colidx, from->nnz * sizeof(int));
    Copy(arena->team, p, to->values, from->values, from->nnz * sizeof(double));
    PetscCall(HOST_ARRAY(arena, m->ghosts.count[p], &copy->ghosts.index[p]));
    PetscCall(PetscArraycpy(copy->ghosts.index[p], m->ghosts.index[p], m->ghosts.count[p]));
  }
  PetscFunctionReturn(0);
}
