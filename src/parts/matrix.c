#include "matrix.h"
#include "indices.h"

void MatrixBegin(const Layout *rows, const Layout *columns, Pattern *pattern, Matrix *m)
{
  *m = (Matrix){.rows = rows, .columns = columns};
  if (!pattern->known) pattern->start = FieldCreate(pattern->scope, rows->count, sizeof(int));
  FOR_PARTS (rows->team, p)
    m->part[p] = (Csr){.rows = rows->count[p],
                       .owned = columns->count[p],
                       .columns = columns->count[p],
                       .start = pattern->start.at[p]};
}

void MatrixAllocate(Scope *scope, Pattern *pattern, Matrix *m)
{
  if (!pattern->known) FieldScan(scope->team, pattern->start, m->rows->count, pattern->entries);
  pattern->known = true;
  FOR_PARTS (scope->team, p) m->part[p].entries = pattern->entries[p];
  MatrixCreateColumns(scope, m), MatrixCreateValues(scope, m);
}

Numbering NumberingOf(const Layout *columns, Indices listed)
{
  Numbering numbering = {.listed = listed};
  FOR_PARTS (columns->team, p) numbering.first[p] = columns->first[p], numbering.count[p] = columns->count[p];
  return numbering;
}

/* Scans one part's marks, and brings the marked items' labels, or with none their numbers, to the host. */
static PetscErrorCode ListMarks(Scope *scope, int p, int *mark, int n, const int64_t *label, int *count, int64_t **list)
{
  Team *team = scope->team;

  PetscFunctionBegin;
  RUN(team, p, Scan, n + 1, .count = mark);
  Download(team, p, count, mark + n, sizeof *count);
  int64_t *on_part = PartArray(scope, p, *count, sizeof *on_part);
  RUN(team, p, ListMarked, n, .place = mark, .label = label, .list = on_part);
  PetscCall(HOST_ARRAY(scope, *count, list));
  Download(team, p, *list, on_part, *count * sizeof **list);
  PetscFunctionReturn(0);
}

/* The ghosts are the whole nodes of the global indices in use. Gives each of those its new column. */
static PetscErrorCode NumberGhosts(Scope *scope, Scope *work, const int64_t used[], int count, int p, Matrix *m,
                                   int column[])
{
  const int block = m->columns->block;
  int64_t *node_of, *node;
  int nodes;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, count, &node_of));
  for (int i = 0; i < count; i++) node_of[i] = used[i] / block;
  PetscCall(ListDistinct(work, count, node_of, column, &nodes, &node));
  if ((int64_t)nodes * block >= INT_MAX - m->part[p].owned) FailOnLimit(scope->team, p), nodes = count = 0;
  m->ghosts.count[p] = nodes * block;
  m->part[p].columns += nodes * block;
  PetscCall(HOST_ARRAY(scope, nodes * block, &m->ghosts.index[p]));
  for (int i = 0; i < nodes * block; i++) m->ghosts.index[p][i] = node[i / block] * block + i % block;
  for (int i = 0; i < count; i++)
    column[i] = m->part[p].owned + column[i] * block + (int)(used[i] - node_of[i] * block);
  PetscFunctionReturn(0);
}

static PetscErrorCode RelabelPart(Scope *scope, const Numbering *old, int p, Matrix *m)
{
  Team *team = scope->team;
  const Csr *a = &m->part[p];
  const int64_t *listed = old->listed.index[p];
  const int own = old->count[p], width = own + old->listed.count[p];
  int64_t *used;
  int count, *column;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  const Relabeling relabeling = {old->first[p], m->columns->first[p],
                                 PartCopy(work, p, listed, width - own, sizeof *listed), own, a->owned};
  int *mark = PartArray(work, p, width, sizeof *mark);
  Zero(team, p, mark, width * sizeof *mark);
  RUN(team, p, MarkGhosts, a->entries, .relabeling = relabeling, .column = a->column, .mark = mark);
  PetscCall(ListMarks(work, p, mark, width, NULL, &count, &used));
  if (team->executor[p]->failure) count = 0;
  for (int i = 0; i < count; i++) used[i] = used[i] < own ? old->first[p] + used[i] : listed[used[i] - own];
  PetscCall(HOST_ARRAY(work, count, &column));
  PetscCall(NumberGhosts(scope, work, used, count, p, m, column));
  const int *ghost = PartCopy(work, p, column, count, sizeof *column);
  RUN(team, p, RenumberColumns, a->entries, .relabeling = relabeling, .place = mark, .ghost = ghost,
      .column = a->column);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixRelabel(Scope *scope, const Numbering *old, Matrix *m)
{
  PetscFunctionBegin;
  FOR_PARTS (scope->team, p) {
    m->part[p].owned = m->part[p].columns = m->columns->count[p];
    m->ghosts.count[p] = 0;
    if (old->listed.count[p] || old->first[p] != m->columns->first[p] || old->count[p] > m->columns->count[p])
      PetscCall(RelabelPart(scope, old, p, m));
  }
  m->halo = NULL;
  PetscFunctionReturn(0);
}

PetscErrorCode LocalizeIndices(Scope *scope, const Layout *columns, const int n[], Field index, Field *column,
                               Indices *listed)
{
  Team *team = scope->team;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  *column = FieldCreate(scope, n, sizeof(int));
  FOR_PARTS (team, p) {
    const int64_t first = columns->first[p], end = first + columns->count[p];
    int *mark = PartArray(work, p, n[p], sizeof *mark);
    RUN(team, p, MarkForeign, n[p], .index = index.at[p], .first = first, .end = end, .mark = mark);
    PetscCall(ListMarks(scope, p, mark, n[p], index.at[p], &listed->count[p], &listed->index[p]));
    RUN(team, p, LocalizeColumns, n[p], .index = index.at[p], .first = first, .end = end, .place = mark,
        .column = column->at[p]);
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixUseHalo(Scope *scope, Halo **kept, Matrix *m)
{
  PetscFunctionBegin;
  if (!*kept) PetscCall(HaloCreate(scope, m->columns, &m->ghosts, kept));
  m->halo = *kept;
  PetscFunctionReturn(0);
}

void MatrixCreateColumns(Scope *scope, Matrix *m)
{
  FOR_PARTS (scope->team, p) m->part[p].column = PartArray(scope, p, m->part[p].entries, sizeof(int));
}

void MatrixCreateValues(Scope *scope, Matrix *m)
{
  FOR_PARTS (scope->team, p) m->part[p].value = PartArray(scope, p, m->part[p].entries, sizeof(double));
}

void MatrixReleaseColumns(Scope *scope, Matrix *m)
{
  FOR_PARTS (scope->team, p) PartRelease(scope, m->part[p].column), m->part[p].column = NULL;
}

void MatrixReleaseValues(Scope *scope, Matrix *m)
{
  FOR_PARTS (scope->team, p) PartRelease(scope, m->part[p].value), m->part[p].value = NULL;
}

PetscErrorCode MatrixEntries(const Matrix *m, int64_t *entries)
{
  PetscFunctionBegin;
  *entries = 0;
  FOR_PARTS (m->rows->team, p) *entries += m->part[p].entries;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, entries, 1, MPI_INT64_T, MPI_SUM, m->rows->team->comm);
  PetscFunctionReturn(0);
}

Field EntryField(Scope *scope, const Matrix *m, size_t size)
{
  Field field = {{NULL}};
  FOR_PARTS (scope->team, p) field.at[p] = PartArray(scope, p, m->part[p].entries, size);
  return field;
}
