/* The distributed SpGEMM. Each part fetches the rows of b that match its ghost columns of a, and then works alone. */
#include "vec/indices.h"
#include "sys/log.h"
#include "rows.h"

static PetscErrorCode FetchRows(Arena *arena, const Halo *halo, const CsrMatrix *b, HostRows fetched[])
{
  Team *team = arena->team;
  int count[MAX_PARTS] = {0}, entries[MAX_PARTS];
  Csr picked[MAX_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) count[p] = CommPatternTotal(team, &halo->out, p);
  const PartArrays start = PartArraysCreate(arena, count, sizeof(int));
  FOR_PARTS (team, p) {
    picked[p] = (Csr){.rows = count[p], .rowptr = start.at[p]};
    RUN(team, p, PickedLength, count[p], .a = b->part[p], .picked = picked[p], .index = halo->sent.at[p]);
  }
  PartArraysScan(team, start, count, entries);
  FOR_PARTS (team, p) {
    picked[p].colidx = ArenaAllocate(arena, p, entries[p], sizeof(int));
    picked[p].values = ArenaAllocate(arena, p, entries[p], sizeof(double));
    RUN(team, p, PickRows, count[p], .a = b->part[p], .picked = picked[p], .index = halo->sent.at[p]);
  }
  PetscCall(SendRows(arena, b, picked, &halo->out, &halo->in, fetched));
  PetscFunctionReturn(0);
}

/* The fetched rows keep b's numbers for the columns that b has, and the others are listed behind its ghosts. */
static PetscErrorCode UploadFetched(Arena *arena, const CsrMatrix *b, int p, const HostRows *fetched, Csr *below,
                                    Indices *listed)
{
  const int entries = fetched->rowptr[fetched->rows], owned = b->part[p].owned, ghosts = b->ghosts.count[p];
  int64_t *used, *list;
  int *column, *number, distinct, length = ghosts;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, entries, &column));
  PetscCall(ListDistinct(arena, entries, fetched->colidx, column, &distinct, &used));
  PetscCall(HOST_ARRAY(arena, distinct, &number));
  PetscCall(HOST_ARRAY(arena, (size_t)ghosts + distinct, &list));
  for (int g = 0; g < ghosts; g++) list[g] = b->ghosts.index[p][g];
  for (int i = 0, g = 0; i < distinct; i++) {
    const int64_t own = used[i] - b->columns->first[p];
    while (g < ghosts && list[g] < used[i]) g++;
    if (own >= 0 && own < owned) number[i] = (int)own;
    else if (g < ghosts && list[g] == used[i]) number[i] = owned + g;
    else if (length >= INT_MAX - 1 - owned) FailOnLimit(arena->team, p);
    else {
      number[i] = owned + length;
      list[length++] = used[i];
    }
  }
#pragma omp parallel for num_threads(ThreadsOnHost(arena->team, entries)) schedule(static)
  for (int e = 0; e < entries; e++) column[e] = number[column[e]];
  listed->count[p] = length;
  listed->index[p] = list;
  *below = (Csr){.rows = fetched->rows, .nnz = entries};
  below->rowptr = ArenaUpload(arena, p, fetched->rowptr, fetched->rows + (int64_t)1, sizeof(int));
  below->colidx = ArenaUpload(arena, p, column, entries, sizeof(int));
  below->values = ArenaUpload(arena, p, fetched->values, entries, sizeof(double));
  PetscFunctionReturn(0);
}

PetscErrorCode SpGEMMBegin(Arena *arena, const CsrMatrix *a, const CsrMatrix *b, SpGEMMPlan *product)
{
  Indices listed = b->ghosts;
  HostRows fetched[MAX_PARTS];

  PetscFunctionBegin;
  if (a->halo->ghosts) PetscCall(FetchRows(arena, a->halo, b, fetched));
  FOR_PARTS (arena->team, p) {
    product->part[p] = (Factors){.a = a->part[p], .b = b->part[p]};
    if (a->halo->ghosts) PetscCall(UploadFetched(arena, b, p, &fetched[p], &product->part[p].below, &listed));
  }
  product->numbering = NumberingOf(b->columns, listed);
  PetscFunctionReturn(0);
}

PetscErrorCode SpGEMM(Arena *arena, const CsrMatrix *a, int dense_row_limit, const CsrMatrix *b, Pattern *pattern,
                      CsrMatrix *c)
{
  Team *team = arena->team;
  SpGEMMRowsArgs k[MAX_PARTS];
  SpGEMMPlan product;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(SpGEMMBegin(work, a, b, &product));
  CsrBegin(a->rows, b->columns, pattern, c);
  c->is_ragged = b->is_ragged;
  FOR_PARTS (team, p) {
    c->part[p].columns += product.numbering.listed.count[p];
    k[p] = (SpGEMMRowsArgs){.f = product.part[p],
                            .c = c->part[p],
                            .use = a->use.at[p],
                            .dense_row_limit = dense_row_limit,
                            .run = b->is_ragged ? 1 : b->columns->block,
                            .a_block = a->rows->block,
                            .b_block = b->rows->block};
    if (!pattern->known) TeamRun(team, p, KERNEL_SpGEMMLength, a->part[p].rows, &k[p]);
  }
  CsrAllocate(arena, pattern, c);
  FOR_PARTS (team, p) {
    k[p].c = c->part[p];
    TeamRun(team, p, KERNEL_SpGEMMRows, a->part[p].rows, &k[p]);
    /* An estimate, from the mean length of b's rows. */
    PetscCall(LogWork(2.0 * a->part[p].nnz * b->part[p].nnz / PetscMax(b->part[p].rows, 1), 0));
  }
  PetscCall(CsrRelabel(arena, &product.numbering, c));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
