#include "sell_csr.h"

PetscErrorCode SellShapeFromCsr(Arena *arena, const CsrMatrix *m, SellMatrix *op, Origins *origins)
{
  Arena *shape;

  PetscFunctionBegin;
  PetscCall(ArenaCreate(arena->team, &shape));
  PetscCall(ArenaShare(arena, shape));
  SellLayOut(shape, m, FP64, op);
  op->shape = shape;
  FOR_PARTS (arena->team, p) {
    origins->present.at[p] = ArenaAllocate(arena, p, op->part[p].steps, sizeof(uint32_t));
    origins->place.at[p] = ArenaAllocate(arena, p, op->offdiag[p].pattern.nnz, sizeof(int));
  }
  SellFill(shape, m, NULL, origins, op);
  PetscFunctionReturn(0);
}

static void Move(const SellMatrix *op, const Origins *origins, const CsrMatrix *m, bool to_rows)
{
  Team *team = op->halo->team;
  FOR_PARTS (team, p) {
    const MoveEntriesArgs k = {m->part[p],           op->part[p], op->offdiag[p], origins->present.at[p],
                               origins->place.at[p], to_rows};
    TeamRun(team, p, KERNEL_MoveEntries, SLICE * k.m.slices, &k);
    TeamRun(team, p, KERNEL_MoveOffDiagEntries, k.offdiag.pattern.rows, &k);
  }
}

void SellValuesFromCsr(Arena *values, const CsrMatrix *m, const Origins *origins, SellMatrix *op)
{
  FOR_PARTS (values->team, p)
    op->part[p].value = ArenaAllocate(values, p, (int64_t)SLICE * op->part[p].steps, sizeof(double));
  Move(op, origins, m, false);
}

void SellToCsr(const SellMatrix *op, const Origins *origins, const CsrMatrix *m) { Move(op, origins, m, true); }

PetscErrorCode SellScaledCopy(Arena *arena, const SellMatrix *exact, const Halo *halo, const Scaling *scaling,
                              Precision precision, SellMatrix *op)
{
  PetscFunctionBegin;
  PetscCall(ArenaShare(arena, exact->shape));
  *op = *exact;
  op->halo = halo;
  FOR_PARTS (arena->team, p) {
    Sell *m = &op->part[p];
    OffDiag *b = &op->offdiag[p];
    const int64_t values = (int64_t)SLICE * m->steps;
    m->precision = b->precision = precision;
    m->value = ArenaAllocate(arena, p, values, PrecisionBytes(precision));
    RUN(arena->team, p, ScaleSlices, SLICE * m->slices, .from = exact->part[p], .to = *m,
        .scales = ScalesOn(scaling, p));
    op->bytes -= (double)(values + b->pattern.nnz) * (PrecisionBytes(FP64) - PrecisionBytes(precision));
    if (!b->pattern.rows) continue;
    b->value = ArenaAllocate(arena, p, b->pattern.nnz, PrecisionBytes(precision));
    RUN(arena->team, p, ScaleOffDiag, b->pattern.rows, .from = exact->offdiag[p], .to = *b,
        .scales = ScalesOn(scaling, p));
  }
  PetscFunctionReturn(0);
}

void SellInvertDiagonal(const SellMatrix *op, const DVec *inverse)
{
  FOR_PARTS (op->halo->team, p)
    RUN(op->halo->team, p, InvertDiagonal, op->part[p].rows, .m = op->part[p], .weight = inverse->at[p]);
}
