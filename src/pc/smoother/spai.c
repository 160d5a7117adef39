/* W is a sparse approximate inverse by least squares; backend/kernels/amg/spai.h has the arithmetic. It needs neither
   symmetry nor a dominant diagonal, and carries an error downstream. It follows couplings across parts too, and needs
   a scale. */
#include "smoother.h"

static PetscErrorCode FindInverse(Arena *work, const SmootherSetup *setup, CsrMatrix *w)
{
  Team *team = work->team;
  const CsrMatrix *a = setup->a;
  CsrMatrix scaled = *a;
  Pattern pattern = {.arena = work};
  SpGEMMPlan rows;

  PetscFunctionBegin;
  CsrBegin(a->rows, a->columns, &pattern, w);
  CsrCreateValues(work, &scaled);
  FOR_PARTS (team, p)
    RUN(team, p, SpaiLength, a->part[p].rows, .a = a->part[p], .scale = setup->scale->at[p],
        .value = scaled.part[p].values, .length = w->part[p].rowptr, .dense_row_limit = setup->dense_row_limit);
  CsrAllocate(work, &pattern, w);
  PetscCall(SpGEMMBegin(work, &scaled, &scaled, &rows));
  FOR_PARTS (team, p) {
    w->part[p].columns = a->part[p].columns;
    RUN(team, p, SpaiRows, a->part[p].rows, .w = w->part[p], .f = rows.part[p],
        .dense_row_limit = setup->dense_row_limit);
  }
  CsrReleaseValues(work, &scaled);
  w->ghosts = a->ghosts;
  w->halo = a->halo;
  PetscFunctionReturn(0);
}

/* The data are W and its transpose. */
static PetscErrorCode SetUp(Smoother *s, const SmootherSetup *setup)
{
  CsrMatrix w, transposed;
  SellMatrix *stored;
  Halo *halo = NULL;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(setup->arena, 2, &stored));
  PetscCall(ArenaOpen(setup->arena, &work));
  PetscCall(FindInverse(work, setup, &w));
  SellStore(setup->arena, setup->arena, &w, NULL, setup->precision, &stored[0]);
  if (setup->transposed) {
    PetscCall(CsrTranspose(work, &w, &transposed));
    PetscCall(CsrUseHalo(setup->arena, &halo, &transposed));
    SellStore(setup->arena, setup->arena, &transposed, NULL, setup->precision, &stored[1]);
  }
  PetscCall(ArenaClose(&work));
  s->data = stored;
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(const Smoother *s, bool transpose, const DVec *y, Term r, Term u, Term v)
{
  return SpMVAdd(y, (const SellMatrix *)s->data + transpose, r, u, v, NO_TERM);
}

static void ListArrays(const void *smoother, Visitor *visitor)
{
  const SellMatrix *stored = ((const Smoother *)smoother)->data;
  for (int t = 0; t < 2 && stored[t].halo; t++) VisitSell(visitor, &stored[t]);
}

const SmootherType spai_smoother = {.name = "spai",
                                    .description = "SPAI",
                                    .setup = SetUp,
                                    .smooth = SmoothByPolynomial,
                                    .relax = Apply,
                                    .arrays = ListArrays,
                                    .takes_batches = true,
                                    .is_approximate_inverse = true};
