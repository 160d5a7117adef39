#include "import_ranges.h"

PetscErrorCode CsrUploadRanges(Arena *arena, const Layout *rows, const Layout *columns, const Aij *aij,
                               bool values_only, CsrMatrix *m)
{
  Team *team = arena->team;
  int64_t entries[MAX_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) entries[p] = aij->own.start[rows->first[p] + rows->count[p]] - aij->own.start[rows->first[p]];
  if (!values_only) CsrCreate(arena, rows, columns, entries, m);
  PetscCall(TeamCheck(team));
  FOR_PARTS (team, p) {
    const Csr *part = &m->part[p];
    const PetscInt *start = aij->own.start + rows->first[p];
    if (!part->rows) continue;
    if (!values_only) Upload(team, p, part->rowptr, start, (part->rows + (size_t)1) * sizeof(int));
    if (!part->nnz) continue;
    if (!values_only) Upload(team, p, part->colidx, aij->own.column + *start, part->nnz * sizeof(int));
    (aij->values_on_gpu ? Copy : Upload)(team, p, part->values, aij->own.value + *start, part->nnz * sizeof(double));
  }
  if (aij->values_on_gpu) TeamWait(team);
  PetscFunctionReturn(0);
}

PetscErrorCode CsrLocalizeRanges(Arena *arena, const Aij *aij, CsrMatrix *m)
{
  Numbering numbering = NumberingOf(m->columns, (Indices){.count = {0}});
  FOR_PARTS (arena->team, p) {
    const Csr *part = &m->part[p];
    const int before = (int)aij->own.start[m->rows->first[p]];
    if (part->rows && before)
      RUN(arena->team, p, ShiftIndices, part->rows + 1, .from = part->rowptr, .to = part->rowptr, .shift = -before);
    if (!part->nnz) continue;
    numbering.first[p] = 0;
    numbering.count[p] = (int)m->columns->size;
  }
  return CsrRelabel(arena, &numbering, m);
}

void CsrBorrow(Arena *arena, const Layout *rows, const Aij *aij, bool values_only, CsrMatrix *m)
{
  const int cpu = arena->team->count - 1;
  Csr *part = &m->part[cpu];
  if (!values_only) {
    CsrCreate(arena, rows, rows, (int64_t[MAX_PARTS]){0}, m);
    Upload(arena->team, cpu, part->rowptr, aij->own.start, (part->rows + (size_t)1) * sizeof(int));
  }
  part->nnz = (int)aij->entries;
  part->colidx = (int *)aij->own.column;
  part->values = (double *)aij->own.value;
}
