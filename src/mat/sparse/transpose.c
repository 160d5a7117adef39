/* The distributed transpose. Each part transposes its own rows, and sends those that were ghost columns to their
   owners. */
#include "rows.h"

static void TransposeParts(Arena *arena, const CsrMatrix *a, CsrMatrix *t)
{
  *t = (CsrMatrix){.rows = a->columns, .columns = a->rows};
  FOR_PARTS (arena->team, p) {
    const Csr *from = &a->part[p];
    Csr *to = &t->part[p];
    *to = CsrPartCreate(arena, p, from->columns, from->rows, from->nnz);
    if (!to->nnz) Zero(arena->team, p, to->rowptr, (to->rows + (size_t)1) * sizeof(int));
    RUN(arena->team, p, Transpose, to->nnz, .a = *from, .t = *to);
  }
}

static PetscErrorCode SendGhostRows(Arena *arena, const CsrMatrix *a, const CsrMatrix *local, Csr received[],
                                    Indices *listed)
{
  Csr rows[MAX_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (arena->team, p) {
    rows[p] = local->part[p];
    rows[p].rows = a->ghosts.count[p];
    if (rows[p].rowptr) rows[p].rowptr += a->part[p].owned;
  }
  PetscCall(SendRows(arena, local, rows, &a->halo->in, &a->halo->out, received, listed));
  PetscFunctionReturn(0);
}

/* Each row has its own entries first, and then those of each sender in turn. One sender names a row only once. */
static void Merge(Arena *arena, Arena *work, const Halo *halo, const CsrMatrix *local, const Csr received[],
                  CsrMatrix *t)
{
  Team *team = arena->team;
  Pattern pattern = {.arena = arena};
  AppendRowsArgs own[MAX_PARTS], others[MAX_PARTS];

  CsrBegin(local->rows, local->columns, &pattern, t);
  FOR_PARTS (team, p) {
    const Neighbours *senders = &halo->out.of[p];
    own[p] = (AppendRowsArgs){.a = local->part[p], .merged = t->part[p]};
    others[p] = (AppendRowsArgs){received[p], t->part[p], halo->sent.at[p],
                                 ArenaAllocate(work, p, received[p].rows, sizeof(int)), 0};
    TeamRun(team, p, KERNEL_AppendLengths, t->part[p].rows, &own[p]);
    for (int k = 0; k < senders->count; k++) {
      AppendLengthsArgs of_sender = others[p];
      of_sender.first = senders->offset[k];
      TeamRun(team, p, KERNEL_AppendLengths, senders->offset[k + 1] - senders->offset[k], &of_sender);
    }
  }
  CsrAllocate(arena, &pattern, t);
  FOR_PARTS (team, p) {
    own[p].merged = others[p].merged = t->part[p];
    TeamRun(team, p, KERNEL_AppendRows, t->part[p].rows, &own[p]);
    TeamRun(team, p, KERNEL_AppendRows, received[p].rows, &others[p]);
  }
}

PetscErrorCode CsrTranspose(Arena *arena, const CsrMatrix *a, CsrMatrix *t)
{
  Team *team = arena->team;
  Csr received[MAX_PARTS];
  Halo *halo = NULL;
  Indices listed = {.count = {0}};
  CsrMatrix local, with_halo = *a;
  Arena *work;
  bool is_local = true;

  PetscFunctionBegin;
  FOR_PARTS (team, p) is_local = is_local && !a->ghosts.count[p];
  PetscCall(AllTrue(team->comm, is_local, &is_local));
  if (is_local) {
    TransposeParts(arena, a, t);
    PetscFunctionReturn(0);
  }
  PetscCall(ArenaOpen(arena, &work));
  TransposeParts(work, a, &local);
  if (!a->halo) PetscCall(CsrUseHalo(work, &halo, &with_halo));
  PetscCall(SendGhostRows(work, &with_halo, &local, received, &listed));
  Merge(arena, work, with_halo.halo, &local, received, t);
  Numbering numbering = NumberingOf(t->columns, listed);
  numbering.lists_the_ghosts = true;
  PetscCall(CsrRelabel(arena, &numbering, t));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
