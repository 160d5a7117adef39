#include "reuse.h"
#include "pc/amg/coarsen/common.h"

static PetscErrorCode Profile(const LevelSetup *fine, const DVec *profile, bool compares, double moved[SUMS])
{
  const CsrMatrix *a = &fine->a;
  const DVec direction = VectorColumn(profile, 0), excess = VectorColumn(profile, 1);
  DVec mode = {.layout = NULL};
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(fine->arena, &work));
  const DVec noise = VectorCreate(work, a->rows, a->halo->width, FP64);
  PetscCall(VectorRandomize(&noise, 0, NULL));
  PetscCall(VectorExchange(a->halo, &noise));
  if (fine->modes.columns) {
    const DVec first = VectorColumn(&fine->modes, 0);
    PetscCall(VectorWithGhosts(work, a->halo, &first, &mode));
  }
  FOR_PARTS (work->team, p)
    RUN(work->team, p, ProfileRows, a->part[p].rows, .a = a->part[p], .noise = noise.at[p], .mode = mode.at[p],
        .direction = direction.at[p], .excess = excess.at[p], .compares = compares);
  if (compares) PetscCall(TeamSum(work->team, moved));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode KeptTransfersBegin(Arena *parent, const LevelSetup *fine, KeptTransfers *kept)
{
  PetscFunctionBegin;
  PetscCall(ArenaOpen(parent, &kept->arena));
  kept->profile = VectorCreateColumns(kept->arena, fine->a.rows, NULL, FP32, 2);
  PetscCall(Profile(fine, &kept->profile, false, NULL));
  PetscFunctionReturn(0);
}

/* Replaces v by a copy, unless there is no vector. */
static PetscErrorCode Duplicate(Arena *arena, DVec *v)
{
  const DVec old = *v;

  PetscFunctionBegin;
  if (!old.layout) PetscFunctionReturn(0);
  *v = VectorCreateColumns(arena, old.layout, old.stride, old.precision, old.columns);
  for (int c = 0; c < old.columns; c++) {
    const DVec from = VectorColumn(&old, c), to = VectorColumn(v, c);
    PetscCall(VectorCopy(&to, &from));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode HandDown(Arena *arena, const LevelSetup *from, LevelSetup *to)
{
  PetscFunctionBegin;
  *to = *from;
  to->arena = arena;
  PetscCall(Duplicate(arena, &to->modes));
  PetscCall(Duplicate(arena, &to->functions));
  PetscFunctionReturn(0);
}

PetscErrorCode KeptTransfersStore(const CsrMatrix *p, const CsrMatrix *r, const LevelSetup *coarse, KeptTransfers *kept)
{
  PetscFunctionBegin;
  PetscCall(CsrDuplicate(kept->arena, p, &kept->p));
  PetscCall(CsrDuplicate(kept->arena, r, &kept->r));
  PetscCall(HandDown(kept->arena, coarse, &kept->coarse));
  PetscFunctionReturn(0);
}

PetscErrorCode KeptTransfersSuit(const KeptTransfers *kept, const LevelSetup *fine, bool *suit)
{
  double moved[SUMS];

  PetscFunctionBegin;
  PetscCall(Profile(fine, &kept->profile, true, moved));
  *suit = !TooManyStale(moved[0], fine->a.rows->size);
  PetscFunctionReturn(0);
}

PetscErrorCode KeptTransfersRecall(const KeptTransfers *kept, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse)
{
  *p = kept->p;
  *r = kept->r;
  return HandDown(coarse->arena, &kept->coarse, coarse);
}
