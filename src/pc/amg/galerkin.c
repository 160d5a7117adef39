#include "galerkin.h"
#include "mat/import/split.h"

/* Batches save memory, and each costs a few waits, so a matrix has one for every so many entries. Across parts each
   also fetches rows, so there they are kept for a card that is short of memory. A CPU is slowed by their wide rows. */
static PetscErrorCode CountBatches(const CsrMatrix *r, const CsrMatrix *p, const LevelSetup *fine, int *batches)
{
  enum { BATCH_ENTRIES = 1 << 22 };
  const CsrMatrix *a = &fine->a;
  bool has_room = false;

  PetscFunctionBegin;
  *batches =
      a->rows->team->device_count == 1 ? 1 : (int)PetscClipInterval(fine->entries / BATCH_ENTRIES, 1, MAX_BATCHES);
  if (*batches > 1 && (r->halo->ghosts || a->halo->ghosts || p->halo->ghosts))
    PetscCall(HasMemoryToSpare(a, &has_room));
  if (has_room) *batches = 1;
  PetscFunctionReturn(0);
}

static PetscErrorCode FindMagnitudes(const CsrMatrix *r, LevelSetup *fine, LevelSetup *coarse)
{
  Team *team = fine->arena->team;
  PartArrays magnitude;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(fine->arena, &work));
  PetscCall(HaloExtend(work, r->halo, fine->magnitude.data, &magnitude));
  coarse->magnitude = VectorCreate(coarse->arena, r->rows, NULL, FP64);
  FOR_PARTS (team, p)
    RUN(team, p, CoarseMagnitude, r->part[p].rows, .restriction = r->part[p], .fine = magnitude.at[p],
        .coarse = coarse->magnitude.at[p]);
  PetscCall(ArenaClose(&work));
  VectorFree(fine->arena, &fine->magnitude);
  PetscFunctionReturn(0);
}

PetscErrorCode GalerkinProduct(Arena *kept, Galerkin *g, bool may_batch, const CsrMatrix *r, const CsrMatrix *p,
                               LevelSetup *fine, LevelSetup *coarse)
{
  CsrMatrix ap;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(FindMagnitudes(r, fine, coarse));
  PetscCall(ArenaOpen(fine->arena, &work));
  g->ap.arena = g->batched.arena = kept ? kept : work;
  g->rap.arena = kept ? kept : coarse->arena;
  if (may_batch && !g->batched.batches) PetscCall(CountBatches(r, p, fine, &g->batched.batches));
  if (g->batched.batches > 1) {
    PetscCall(BatchedRAP(coarse->arena, r, &fine->a, p, &g->batched, &coarse->a));
  } else {
    PetscCall(SpGEMM(work, &fine->a, fine->dense_row_limit, p, &g->ap, &ap));
    PetscCall(SpGEMM(coarse->arena, r, INT_MAX, &ap, &g->rap, &coarse->a));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
