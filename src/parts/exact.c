#include "exact.h"

void ExactShape(Scope *scope, const Matrix *m, Operator *op, Origins *origins)
{
  OperatorLayOut(scope, m, DOUBLE, op);
  FOR_PARTS (scope->team, p) {
    origins->present.at[p] = PartArray(scope, p, op->part[p].steps, sizeof(uint32_t));
    origins->place.at[p] = PartArray(scope, p, op->border[p].pattern.entries, sizeof(int));
  }
  OperatorFill(scope, m, NULL, origins, op);
}

static void Move(const Operator *op, const Origins *origins, const Matrix *m, bool to_rows)
{
  Team *team = op->halo->team;
  FOR_PARTS (team, p) {
    const MoveEntriesArgs k = {m->part[p],           op->part[p], op->border[p], origins->present.at[p],
                               origins->place.at[p], to_rows};
    TeamRun(team, p, KERNEL_MoveEntries, SLICE * k.m.slices, &k);
    TeamRun(team, p, KERNEL_MoveBorderEntries, k.border.pattern.rows, &k);
  }
}

void ExactFill(Scope *values, const Matrix *m, const Origins *origins, Operator *op)
{
  FOR_PARTS (values->team, p) op->part[p].value = PartArray(values, p, (int64_t)SLICE * op->part[p].steps, DOUBLE);
  Move(op, origins, m, false);
}

void ExactRestore(const Operator *op, const Origins *origins, const Matrix *m) { Move(op, origins, m, true); }

static int *CopyInts(Scope *scope, int p, const int *from, int64_t count)
{
  int *to = PartArray(scope, p, count, sizeof(int));
  if (to) Copy(scope->team, p, to, from, count * sizeof(int));
  return to;
}

void ExactScale(Scope *scope, const Operator *exact, const Halo *halo, const Scaling *scaling, Precision precision,
                Operator *op)
{
  *op = *exact;
  op->halo = halo;
  FOR_PARTS (scope->team, p) {
    Sliced *m = &op->part[p];
    Border *b = &op->border[p];
    const int64_t values = (int64_t)SLICE * m->steps;
    m->step_start = CopyInts(scope, p, m->step_start, m->slices + 1);
    m->index_start = CopyInts(scope, p, m->index_start, m->slices + 1);
    m->index = CopyInts(scope, p, m->index, (int64_t)SLICE * m->indices);
    m->value = PartArray(scope, p, values, m->precision = precision);
    RUN(scope->team, p, ScaleSlices, SLICE * m->slices, .from = exact->part[p], .to = *m,
        .scales = ScalesOn(scaling, p));
    op->bytes -= (double)(values + b->pattern.entries) * (DOUBLE - precision);
    if (!b->pattern.rows) continue;
    b->row = CopyInts(scope, p, b->row, b->pattern.rows);
    b->pattern.start = CopyInts(scope, p, b->pattern.start, b->pattern.rows + (int64_t)1);
    b->pattern.column = CopyInts(scope, p, b->pattern.column, b->pattern.entries);
    b->value = PartArray(scope, p, b->pattern.entries, b->precision = precision);
    RUN(scope->team, p, ScaleBorder, b->pattern.rows, .from = exact->border[p], .to = *b,
        .scales = ScalesOn(scaling, p));
  }
}

void ExactInvertDiagonal(const Operator *op, const Field *inverse)
{
  FOR_PARTS (op->halo->team, p)
    RUN(op->halo->team, p, InvertDiagonal, op->part[p].rows, .m = op->part[p], .weight = inverse->at[p]);
}
