#include "galerkin.h"

/* Batches save memory, and each costs a few waits, so a matrix has one for every so many entries. Across parts they
   would fetch more rows than the whole product does. A CPU has memory to spare, and is slowed by their wide rows. */
int CountBatches(const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p, int64_t entries)
{
  enum { BATCH_ENTRIES = 1 << 22 };
  if (a->rows->team->device_count == 1 || r->halo->ghosts || a->halo->ghosts || p->halo->ghosts) return 1;
  return (int)PetscClipInterval(entries / BATCH_ENTRIES, 1, MAX_BATCHES);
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

PetscErrorCode GalerkinProduct(Arena *kept, Galerkin *g, int batches, const CsrMatrix *r, const CsrMatrix *p,
                               LevelSetup *fine, LevelSetup *coarse)
{
  CsrMatrix ap;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(FindMagnitudes(r, fine, coarse));
  PetscCall(ArenaOpen(fine->arena, &work));
  g->ap.arena = g->batched.arena = kept ? kept : work;
  g->rap.arena = kept ? kept : coarse->arena;
  g->batched.batches = batches;
  if (batches > 1) {
    PetscCall(BatchedRAP(coarse->arena, r, &fine->a, p, &g->batched, &coarse->a));
  } else {
    PetscCall(SpGEMM(work, &fine->a, fine->dense_row_limit, p, &g->ap, &ap));
    PetscCall(SpGEMM(coarse->arena, r, INT_MAX, &ap, &g->rap, &coarse->a));
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
