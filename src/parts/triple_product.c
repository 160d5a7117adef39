#include "triple_product.h"

/* One of so many runs of each part's rows. The columns and values stay m's. */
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
    if (team->executor[p]->failure) continue;
    RUN(team, p, ShiftIndices, some->rows + 1, .from = all->start + first, .to = some->start, .shift = -before);
    some->column += before, some->value += before;
  }
  PetscCall(LayoutCreate(scope, count, 1, &rows));
  taken->rows = rows;
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyBatch(Scope *scope, const Matrix *r, const Matrix *a, const Matrix *p,
                                    TriplePatterns *patterns, int batch, Matrix *c)
{
  Matrix some, half, ragged = *a;
  Scope *work;

  PetscFunctionBegin;
  ragged.is_ragged = true;
  patterns->half[batch].scope = patterns->whole[batch].scope = patterns->scope;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(TakeBatch(scope, work, r, batch, patterns->batches, &some));
  PetscCall(MatrixProduct(work, &some, INT_MAX, &ragged, &patterns->half[batch], &half));
  half.halo = a->halo;
  PetscCall(MatrixProduct(scope, &half, INT_MAX, p, &patterns->whole[batch], c));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* Lays one part's batches end to end. Their columns are freed before its values are made. */
static void Join(Scope *scope, Scope *work, const Matrix batch[], int batches, int p, Csr *c)
{
  Team *team = scope->team;
  int64_t before[MOST_BATCHES + 1] = {0};

  for (int b = 0; b < batches; b++) before[b + 1] = before[b] + batch[b].part[p].entries;
  if (before[batches] >= INT_MAX) FailOnLimit(team, p);
  else c->entries = (int)before[batches];
  c->start = PartArray(scope, p, c->rows, sizeof(int));
  c->column = PartArray(scope, p, c->entries, sizeof(int));
  for (int b = 0, row = 0; b < batches && c->column; row += batch[b++].part[p].rows) {
    const Csr *from = &batch[b].part[p];
    RUN(team, p, ShiftIndices, from->rows + 1, .from = from->start, .to = c->start + row, .shift = (int)before[b]);
    Copy(team, p, c->column + before[b], from->column, from->entries * sizeof(int));
    PartRelease(work, from->column);
  }
  c->value = PartArray(scope, p, c->entries, sizeof(double));
  for (int b = 0; b < batches && c->value; b++)
    Copy(team, p, c->value + before[b], batch[b].part[p].value, batch[b].part[p].entries * sizeof(double));
}

PetscErrorCode MatrixTripleProduct(Scope *scope, const Matrix *r, const Matrix *a, const Matrix *p,
                                   TriplePatterns *patterns, Matrix *c)
{
  Matrix batch[MOST_BATCHES];
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  for (int b = 0; b < patterns->batches; b++) PetscCall(MultiplyBatch(work, r, a, p, patterns, b, &batch[b]));
  *c = (Matrix){.rows = r->rows, .columns = p->columns};
  FOR_PARTS (scope->team, q) {
    c->part[q] = (Csr){.rows = c->rows->count[q], .owned = c->columns->count[q], .columns = c->columns->count[q]};
    Join(scope, work, batch, patterns->batches, q, &c->part[q]);
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
