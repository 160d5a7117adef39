#include "triple_product.h"

/* One of so many runs of each part's rows, with only the ghosts that it uses. The values stay m's. */
static PetscErrorCode TakeBatch(Scope *scope, Scope *work, const Matrix *m, int batch, int batches, Matrix *taken)
{
  Team *team = scope->team;
  int64_t count[MOST_PARTS];
  Layout *rows;

  PetscFunctionBegin;
  *taken = *m;
  FOR_PARTS (team, p) {
    const Csr *all = &m->part[p];
    Csr *some = &taken->part[p];
    const int first = (int)((int64_t)all->rows * batch / batches),
              end = (int)((int64_t)all->rows * (batch + 1) / batches);
    int before = 0, through = 0;
    if (end > first) Download(team, p, &before, all->start + first, sizeof before);
    if (end > first) Download(team, p, &through, all->start + end, sizeof through);
    count[p] = some->rows = end - first, some->entries = PetscMax(through - before, 0);
    some->start = PartArray(work, p, some->rows, sizeof(int));
    some->column = PartArray(work, p, some->entries, sizeof(int));
    if (team->executor[p]->failure) continue;
    RUN(team, p, ShiftIndices, some->rows + 1, .from = all->start + first, .to = some->start, .shift = -before);
    Copy(team, p, some->column, all->column + before, some->entries * sizeof(int));
    some->value += before;
  }
  PetscCall(LayoutCreate(scope, count, 1, &rows));
  taken->rows = rows;
  const Numbering numbering = NumberingOf(m->columns, m->ghosts);
  PetscCall(MatrixRelabel(work, &numbering, taken));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyBatch(Scope *scope, const Matrix *r, const Matrix *a, const Matrix *p,
                                    TriplePatterns *patterns, int batch, Matrix *c)
{
  Halo *halo[2] = {NULL};
  Matrix some, half, ragged = *a;
  Scope *work;

  PetscFunctionBegin;
  ragged.is_ragged = true;
  patterns->half[batch].scope = patterns->whole[batch].scope = patterns->scope;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(TakeBatch(scope, work, r, batch, patterns->batches, &some));
  PetscCall(MatrixUseHalo(work, &halo[0], &some));
  PetscCall(MatrixProduct(work, &some, INT_MAX, &ragged, &patterns->half[batch], &half));
  PetscCall(MatrixUseHalo(work, &halo[1], &half));
  PetscCall(MatrixProduct(scope, &half, INT_MAX, p, &patterns->whole[batch], c));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* Lays one part's batches end to end, and their ghosts too. */
static PetscErrorCode Join(Scope *scope, Scope *work, const Matrix batch[], int batches, int p, Csr *c, Indices *listed)
{
  Team *team = scope->team;
  int64_t entries = 0, columns = c->owned;

  PetscFunctionBegin;
  for (int b = 0; b < batches; b++) entries += batch[b].part[p].entries, columns += batch[b].ghosts.count[p];
  if (PetscMax(entries, columns) >= INT_MAX) FailOnLimit(team, p), entries = 0;
  c->start = PartArray(scope, p, c->rows, sizeof(int));
  c->column = PartArray(scope, p, entries, sizeof(int));
  c->value = PartArray(scope, p, entries, sizeof(double));
  if (team->executor[p]->failure) PetscFunctionReturn(0);
  PetscCall(HOST_ARRAY(work, columns - c->owned, &listed->index[p]));
  for (int b = 0, row = 0; b < batches; b++) {
    const Csr *from = &batch[b].part[p];
    RUN(team, p, ShiftIndices, from->rows + 1, .from = from->start, .to = c->start + row, .shift = c->entries);
    RUN(team, p, ShiftIndices, from->entries, .from = from->column, .to = c->column + c->entries, .least = c->owned,
        .shift = listed->count[p]);
    Copy(team, p, c->value + c->entries, from->value, from->entries * sizeof(double));
    for (int g = 0; g < batch[b].ghosts.count[p]; g++)
      listed->index[p][listed->count[p]++] = batch[b].ghosts.index[p][g];
    row += from->rows, c->entries += from->entries;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixTripleProduct(Scope *scope, const Matrix *r, const Matrix *a, const Matrix *p,
                                   TriplePatterns *patterns, Matrix *c)
{
  Indices listed = {.count = {0}};
  Matrix batch[MOST_BATCHES];
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  for (int b = 0; b < patterns->batches; b++) PetscCall(MultiplyBatch(work, r, a, p, patterns, b, &batch[b]));
  *c = (Matrix){.rows = r->rows, .columns = p->columns};
  FOR_PARTS (scope->team, q) {
    c->part[q] = (Csr){.rows = c->rows->count[q], .owned = c->columns->count[q]};
    PetscCall(Join(scope, work, batch, patterns->batches, q, &c->part[q], &listed));
  }
  const Numbering numbering = NumberingOf(c->columns, listed);
  PetscCall(MatrixRelabel(scope, &numbering, c));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
