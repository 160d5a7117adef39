#include "operator.h"
#include "log.h"

static void LayOut(Scope *scope, const Matrix *m, Precision precision, Operator *op)
{
  Team *team = scope->team;
  int slices[MOST_PARTS] = {0}, steps[MOST_PARTS], indices[MOST_PARTS];

  FOR_PARTS (team, p) slices[p] = Slices(m->part[p].rows);
  const Field step_start = FieldCreate(scope, slices, sizeof(int)),
              index_start = FieldCreate(scope, slices, sizeof(int));
  *op = (Operator){.halo = m->halo};
  FOR_PARTS (team, p) {
    op->part[p] = (Sliced){.rows = m->part[p].rows,
                           .columns = m->part[p].columns,
                           .slices = slices[p],
                           .step_start = step_start.at[p],
                           .index_start = index_start.at[p],
                           .precision = precision};
    RUN(team, p, SliceShape, slices[p], .a = m->part[p], .m = op->part[p]);
    RUN(team, p, SliceWidth, slices[p], .m = op->part[p]);
  }
  FieldScan(team, step_start, slices, steps);
  FieldScan(team, index_start, slices, indices);
  FOR_PARTS (team, p) {
    op->part[p].steps = steps[p];
    op->part[p].value = PartArray(scope, p, (int64_t)SLICE * steps[p], precision);
    op->part[p].index = PartArray(scope, p, (int64_t)SLICE * indices[p], sizeof(int));
    op->bytes += (double)SLICE * steps[p] * precision + ((double)SLICE * indices[p] + 2.0 * slices[p]) * sizeof(int);
    op->flops += 2.0 * m->part[p].entries;
  }
}

void OperatorStore(Scope *scope, const Matrix *m, const Scaling *scaling, Precision precision, Operator *op)
{
  const Scaling s = scaling ? *scaling : (Scaling){.invert_left = false};
  if (!op->halo) LayOut(scope, m, precision, op);
  FOR_PARTS (scope->team, p)
    RUN(scope->team, p, SliceFill, op->part[p].slices, .a = m->part[p], .m = op->part[p], .left = s.left.at[p],
        .right = s.right.at[p], .invert_left = s.invert_left, .invert_right = s.invert_right);
}

static const void *At(Term term, int p) { return term.field ? term.field->at[p] : NULL; }

static PetscErrorCode Apply(const Operator *op, Term x, const Term term[3], const Field *y, bool dot)
{
  Team *team = op->halo->team;
  const Precision precision = op->part[0].precision;
  int terms = 0, streams = 1;

  PetscFunctionBegin;
  for (int t = 0; t < 3; t++) terms += term[t].field != NULL, streams += term[t].field && term[t].field != x.field;
  PetscCall(HaloExchange(op->halo, *x.field, precision));
  PetscCall(LogWork(op->flops, op->bytes));
  FOR_PARTS (team, p) {
    const Sliced *m = &op->part[p];
    RUN(team, p, SlicedProduct, m->slices, .m = *m, .y = y->at[p], .x = At(x, p), .alpha = x.factor,
        .u = At(term[0], p), .a = term[0].factor, .v = At(term[1], p), .b = term[1].factor, .w = At(term[2], p),
        .c = term[2].factor, .dot = dot);
    PetscCall(LogWork(2.0 * (terms + dot) * m->rows, ((double)streams * m->rows + m->columns) * precision));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode OperatorApply(const Operator *op, Term x, Term u, Term v, Term w, const Field *y)
{
  return Apply(op, x, (Term[]){u, v, w}, y, false);
}

PetscErrorCode OperatorApplyDot(const Operator *op, const Field *x, Term u, const Field *y, double *dot)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(Apply(op, (Term){x, 1}, (Term[]){u, NO_TERM, NO_TERM}, y, true));
  PetscCall(TeamSum(op->halo->team, sum));
  *dot = sum[0];
  PetscFunctionReturn(0);
}
