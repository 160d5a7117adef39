#include "vector.h"
#include "sys/log.h"

static void *At(const PartArrays *field, int p) { return field ? field->at[p] : NULL; }

static int Given(const PartArrays *field) { return field != NULL; }

/* Flops and bytes are for one entry. */
static PetscErrorCode Log(const Layout *layout, int flops, int bytes)
{
  double rows = 0;
  FOR_PARTS (layout->team, p) rows += layout->count[p];
  return LogWork(rows * flops, rows * bytes);
}

PetscErrorCode VectorCombine(const Layout *layout, Precision precision, double shift, Term u, Term v,
                             const PartArrays *y)
{
  const int terms = Given(u.field) + Given(v.field);
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, AXPBY, layout->count[p], .precision = precision, .y = y->at[p], .shift = shift,
        .u = At(u.field, p), .a = u.factor, .v = At(v.field, p), .b = v.factor);
  return Log(layout, terms, (1 + terms) * PrecisionBytes(precision));
}

PetscErrorCode VectorRandomize(const Layout *layout, Precision precision, int seed, const PartArrays *size,
                               const PartArrays *y)
{
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, Randomize, layout->count[p], .precision = precision, .y = y->at[p], .size = At(size, p),
        .first = seed * layout->size + layout->first[p]);
  return Log(layout, 0, PrecisionBytes(precision) + Given(size) * (int)sizeof(double));
}

PetscErrorCode VectorDots(const Layout *layout, Precision precision, const PartArrays *x, const PartArrays *u,
                          const PartArrays *v, double sum[SUMS])
{
  const int vectors = 1 + Given(u) + Given(v);

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, Dots, layout->count[p], .precision = precision, .x = x->at[p], .u = At(u, p), .v = At(v, p));
  PetscCall(Log(layout, 2 * vectors, vectors * PrecisionBytes(precision)));
  PetscCall(TeamSum(layout->team, sum));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorScaledNorms(const Layout *layout, const PartArrays *weight, const PartArrays *x,
                                 const PartArrays *u, double sum[SUMS])
{
  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, ScaledNorms, layout->count[p], .weight = At(weight, p), .x = x->at[p], .u = At(u, p));
  PetscCall(Log(layout, u ? 10 : 4, (1 + Given(weight) + Given(u)) * (int)sizeof(double)));
  PetscCall(TeamSum(layout->team, sum));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorAdvance(const Layout *layout, double alpha, const PartArrays *p, const PartArrays *w,
                             const PartArrays *x, const PartArrays *r, double *r_dot_r)
{
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, part)
    RUN(layout->team, part, CGUpdate, layout->count[part], .x = x->at[part], .r = r->at[part], .p = p->at[part],
        .w = w->at[part], .alpha = alpha);
  PetscCall(Log(layout, 6, 6 * (int)sizeof(double)));
  PetscCall(TeamSum(layout->team, sum));
  *r_dot_r = sum[0];
  PetscFunctionReturn(0);
}

PetscErrorCode VectorOrthogonalize(const Layout *layout, Precision precision, const PartArrays *w,
                                   const Term term[SUMS], const PartArrays *const next[SUMS], double sum[SUMS])
{
  int vectors = 1;

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p) {
    OrthogonalizeArgs k = {.precision = precision, .w = w->at[p]};
    for (int s = 0; s < SUMS; s++) {
      k.term[s] = At(term[s].field ? term[s].field : w, p), k.factor[s] = term[s].factor;
      k.next[s] = At(next[s] ? next[s] : w, p);
    }
    TeamRun(layout->team, p, KERNEL_Orthogonalize, layout->count[p], &k);
  }
  for (int s = 0; s < SUMS; s++) vectors += Given(term[s].field) + Given(next[s]);
  PetscCall(Log(layout, 2 * vectors, (vectors + Given(term[0].field)) * PrecisionBytes(precision)));
  PetscCall(TeamSum(layout->team, sum));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorScaleIn(const Layout *layout, const PartArrays *weight, Term x, Precision precision,
                             const PartArrays *y)
{
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, Rescale, layout->count[p], .precision = precision, .y = y->at[p], .weight = weight->at[p],
        .x = x.field->at[p], .factor = x.factor);
  return Log(layout, 2, 2 * (int)sizeof(double) + PrecisionBytes(precision));
}

PetscErrorCode VectorScaleOut(const Layout *layout, const PartArrays *weight, bool unsigned_weight, Precision precision,
                              Term x, Output *output)
{
  const int dots = 1 + Given(output->r) + Given(output->w);
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, ScaleOut, layout->count[p], .precision = precision, .unsigned_weight = unsigned_weight,
        .z = output->z->at[p], .x = x.field->at[p], .weight = At(weight, p), .r = At(output->r, p),
        .w = At(output->w, p), .factor = x.factor);
  PetscCall(Log(layout, 2 + 2 * dots,
                (dots + Given(weight)) * (int)sizeof(double) + (x.field == output->r ? 0 : PrecisionBytes(precision))));
  PetscCall(TeamSum(layout->team, sum));
  output->z_dot_z = sum[0], output->z_dot_r = sum[1], output->z_dot_w = sum[2], output->z_sum = sum[3];
  PetscFunctionReturn(0);
}
