/* The distributed SpGEMM. Each part fetches the rows of b that match its ghost columns of a, and then works alone. */
#include "sys/log.h"
#include "rows.h"

static PetscErrorCode FetchRows(Arena *arena, const Halo *halo, const CsrMatrix *b, Csr fetched[], Indices *listed)
{
  Team *team = arena->team;
  int count[MAX_PARTS] = {0}, entries[MAX_PARTS];
  Csr picked[MAX_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) count[p] = CommPatternTotal(&halo->out, p);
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
  PetscCall(SendRows(arena, b, picked, &halo->out, &halo->in, fetched, listed));
  PetscFunctionReturn(0);
}

PetscErrorCode SpGEMMBegin(Arena *arena, const CsrMatrix *a, const CsrMatrix *b, SpGEMMPlan *product)
{
  Indices listed = b->ghosts;
  Csr fetched[MAX_PARTS] = {{0}};

  PetscFunctionBegin;
  if (a->halo->ghosts) PetscCall(FetchRows(arena, a->halo, b, fetched, &listed));
  FOR_PARTS (arena->team, p) product->part[p] = (Factors){a->part[p], b->part[p], fetched[p]};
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
  }
  if (!pattern->known) TeamRunTogether(team, KERNEL_SpGEMMLength, a->rows->count, k, sizeof *k);
  CsrAllocate(arena, pattern, c);
  FOR_PARTS (team, p) {
    k[p].c = c->part[p];
    /* An estimate, from the mean length of b's rows. */
    PetscCall(LogWork(2.0 * a->part[p].nnz * b->part[p].nnz / PetscMax(b->part[p].rows, 1), 0));
  }
  TeamRunTogether(team, KERNEL_SpGEMMRows, a->rows->count, k, sizeof *k);
  product.numbering.lists_the_ghosts = !a->use.at[0] && !a->is_batch;
  PetscCall(CsrRelabel(arena, &product.numbering, c));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
