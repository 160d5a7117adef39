#include "rap.h"

/* Gives a view of one batch of each part's rows, which shares m's columns and values. */
static PetscErrorCode TakeBatch(Arena *arena, Arena *work, const CsrMatrix *m, int batch, int batches, CsrMatrix *taken)
{
  Team *team = arena->team;
  int64_t count[MAX_PARTS];
  Layout *rows;

  PetscFunctionBegin;
  *taken = *m;
  taken->is_batch = true;
  FOR_PARTS (team, p) {
    const Csr *all = &m->part[p];
    Csr *some = &taken->part[p];
    const int first = (int)((int64_t)all->rows * batch / batches),
              end = (int)((int64_t)all->rows * (batch + 1) / batches);
    int before = 0, through = 0;
    if (end > first) Download(team, p, &before, all->rowptr + first, sizeof before);
    if (end > first) Download(team, p, &through, all->rowptr + end, sizeof through);
    count[p] = some->rows = end - first;
    some->nnz = PetscMax(through - before, 0);
    some->rowptr = ArenaAllocate(work, p, some->rows, sizeof(int));
    if (team->executor[p]->failure) continue;
    RUN(team, p, ShiftIndices, some->rows + 1, .from = all->rowptr + first, .to = some->rowptr, .shift = -before);
    some->colidx += before;
    some->values += before;
  }
  PetscCall(LayoutCreate(arena, count, 1, &rows));
  taken->rows = rows;
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyBatch(Arena *arena, const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p,
                                    TriplePatterns *patterns, int batch, CsrMatrix *c)
{
  CsrMatrix some, ra, ragged = *a;
  Halo *halo = NULL;
  Arena *work;

  PetscFunctionBegin;
  ragged.is_ragged = true;
  patterns->ra[batch].arena = patterns->rap[batch].arena = patterns->arena;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(TakeBatch(arena, work, r, batch, patterns->batches, &some));
  PetscCall(SpGEMM(work, &some, INT_MAX, &ragged, &patterns->ra[batch], &ra));
  if (!r->halo->ghosts && !a->halo->ghosts) ra.halo = a->halo;
  else PetscCall(CsrUseHalo(work, &halo, &ra));
  PetscCall(SpGEMM(arena, &ra, INT_MAX, p, &patterns->rap[batch], c));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* Concatenates one part's batches, with each one's ghosts behind the last one's. Their columns are freed before its
 * values are allocated, to lower the peak. */
static void Join(Arena *arena, Arena *work, const CsrMatrix batch[], int batches, int p, Csr *c)
{
  Team *team = arena->team;
  int64_t before[MAX_BATCHES + 1] = {0};

  for (int b = 0; b < batches; b++) before[b + 1] = before[b] + batch[b].part[p].nnz;
  if (before[batches] >= INT_MAX) FailOnLimit(team, p);
  else c->nnz = (int)before[batches];
  c->rowptr = ArenaAllocate(arena, p, c->rows, sizeof(int));
  c->colidx = ArenaAllocate(arena, p, c->nnz, sizeof(int));
  for (int b = 0, row = 0, ghosts = 0; b < batches && c->colidx; row += batch[b++].part[p].rows) {
    const Csr *from = &batch[b].part[p];
    RUN(team, p, ShiftIndices, from->rows + 1, .from = from->rowptr, .to = c->rowptr + row, .shift = (int)before[b]);
    RUN(team, p, ShiftIndices, from->nnz, .from = from->colidx, .to = c->colidx + before[b], .shift = ghosts,
        .least = c->owned);
    ghosts += batch[b].ghosts.count[p];
    ArenaFree(work, from->colidx);
  }
  c->values = ArenaAllocate(arena, p, c->nnz, sizeof(double));
  for (int b = 0; b < batches && c->values; b++)
    Copy(team, p, c->values + before[b], batch[b].part[p].values, batch[b].part[p].nnz * sizeof(double));
}

static PetscErrorCode ListGhosts(Arena *work, const CsrMatrix batch[], int batches, int p, int owned, Indices *listed)
{
  int64_t count = 0;

  PetscFunctionBegin;
  listed->count[p] = 0;
  for (int b = 0; b < batches; b++) count += batch[b].ghosts.count[p];
  const bool fits = count < INT_MAX - owned;
  if (!fits) FailOnLimit(work->team, p);
  PetscCall(HOST_ARRAY(work, count, &listed->index[p]));
  for (int b = 0; b < batches && fits; b++)
    for (int g = 0; g < batch[b].ghosts.count[p]; g++)
      listed->index[p][listed->count[p]++] = batch[b].ghosts.index[p][g];
  PetscFunctionReturn(0);
}

PetscErrorCode BatchedRAP(Arena *arena, const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p,
                          TriplePatterns *patterns, CsrMatrix *c)
{
  CsrMatrix batch[MAX_BATCHES];
  Indices listed = {.count = {0}};
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  for (int b = 0; b < patterns->batches; b++) PetscCall(MultiplyBatch(work, r, a, p, patterns, b, &batch[b]));
  *c = (CsrMatrix){.rows = r->rows, .columns = p->columns};
  FOR_PARTS (arena->team, q) {
    c->part[q] = (Csr){.rows = c->rows->count[q], .owned = c->columns->count[q], .columns = c->columns->count[q]};
    PetscCall(ListGhosts(work, batch, patterns->batches, q, c->part[q].owned, &listed));
    Join(arena, work, batch, patterns->batches, q, &c->part[q]);
  }
  const Numbering numbering = NumberingOf(c->columns, listed);
  PetscCall(CsrRelabel(arena, &numbering, c));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
