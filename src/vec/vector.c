#include "vector.h"
#include "sys/log.h"

DVec VectorCreateColumns(Arena *arena, const Layout *layout, const int width[], Precision precision, int columns)
{
  DVec v = {.layout = layout, .precision = precision, .columns = columns};
  FOR_PARTS (layout->team, p) v.stride[p] = width ? width[p] : layout->count[p];
  v.data = PartArraysCreate(arena, v.stride, (size_t)columns * PrecisionBytes(precision));
  return v;
}

DVec VectorCreate(Arena *arena, const Layout *layout, const int width[], Precision precision)
{
  return VectorCreateColumns(arena, layout, width, precision, 1);
}

DVec VectorColumn(const DVec *v, int column)
{
  DVec one = *v;
  one.columns = 1;
  FOR_PARTS (v->layout->team, p)
    if (v->at[p]) one.at[p] = (char *)v->at[p] + (size_t)column * v->stride[p] * PrecisionBytes(v->precision);
  return one;
}

void VectorFree(Arena *arena, DVec *v)
{
  PartArraysFree(arena, &v->data);
  v->layout = NULL;
}

/* The bytes of an entry, or 0 if v is NULL. */
static int Bytes(const DVec *v) { return v ? PrecisionBytes(v->precision) : 0; }

/* The bytes are for one row. Each entry that is moved counts as a flop. */
static PetscErrorCode Log(const DVec *y, int bytes)
{
  double rows = 0;
  FOR_PARTS (y->layout->team, p) rows += y->layout->count[p];
  return LogWork(rows * bytes / PrecisionBytes(y->precision), rows * bytes);
}

static PetscErrorCode Combine(const DVec *y, double shift, Term u, Term v)
{
  FOR_PARTS (y->layout->team, p)
    RUN(y->layout->team, p, AXPBY, y->layout->count[p], .precision = y->precision, .y = y->at[p], .shift = shift,
        .u = VectorOn(u.vector, p), .a = u.factor, .v = VectorOn(v.vector, p), .b = v.factor);
  return Log(y, Bytes(y) + Bytes(u.vector) + Bytes(v.vector));
}

PetscErrorCode VectorAXPBY(const DVec *y, Term u, Term v) { return Combine(y, 0, u, v); }
PetscErrorCode VectorCopy(const DVec *y, const DVec *x) { return Combine(y, 0, (Term){x, 1}, NO_TERM); }
PetscErrorCode VectorSet(const DVec *y, double value) { return Combine(y, value, NO_TERM, NO_TERM); }
PetscErrorCode VectorShift(const DVec *y, double shift) { return Combine(y, shift, (Term){y, 1}, NO_TERM); }

PetscErrorCode VectorRandomize(const DVec *y, int seed, const DVec *size)
{
  const Layout *layout = y->layout;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, Randomize, layout->count[p], .precision = y->precision, .y = y->at[p],
        .size = VectorOn(size, p), .first = seed * layout->size + layout->first[p]);
  return Log(y, Bytes(y) + Bytes(size));
}

static PetscErrorCode SumDots(Team *team, DotProducts *dots)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(TeamSum(team, sum));
  *dots = (DotProducts){dots->u, dots->v, dots->needs_norm, sum[1], sum[2], sum[0], sum[3]};
  PetscFunctionReturn(0);
}

PetscErrorCode VectorDots(const DVec *y, DotProducts *dots)
{
  Team *team = y->layout->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, Dots, y->layout->count[p], .precision = y->precision, .x = y->at[p], .u = VectorOn(dots->u, p),
        .v = VectorOn(dots->v, p));
  PetscCall(Log(y, Bytes(y) + Bytes(dots->u) + Bytes(dots->v)));
  PetscCall(SumDots(team, dots));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorNorm(const DVec *y, double *norm)
{
  DotProducts dots = {.needs_norm = true};

  PetscFunctionBegin;
  PetscCall(VectorDots(y, &dots));
  *norm = sqrt(dots.y_dot_y);
  PetscFunctionReturn(0);
}

PetscErrorCode VectorWeightedNorms(const DVec *weight, const DVec *x, const DVec *u, WeightedNorms *norms)
{
  Team *team = x->layout->team;
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, ScaledNorms, x->layout->count[p], .weight = VectorOn(weight, p), .x = x->at[p], .u = VectorOn(u, p));
  PetscCall(Log(x, Bytes(x) + Bytes(weight) + Bytes(u)));
  PetscCall(TeamSum(team, sum));
  *norms = (WeightedNorms){sum[0], sqrt(sum[1]), sqrt(sum[2]), sqrt(sum[3])};
  PetscFunctionReturn(0);
}

PetscErrorCode VectorCGUpdate(const DVec *x, const DVec *r, double alpha, const DVec *p, const DVec *w, double *r_dot_r)
{
  Team *team = x->layout->team;
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, part)
    RUN(team, part, CGUpdate, x->layout->count[part], .precision = x->precision, .x = x->at[part], .r = r->at[part],
        .p = p->at[part], .w = w->at[part], .alpha = alpha);
  PetscCall(Log(x, 6 * Bytes(x)));
  PetscCall(TeamSum(team, sum));
  *r_dot_r = sum[0];
  PetscFunctionReturn(0);
}

PetscErrorCode VectorOrthogonalize(const DVec *w, const Term term[SUMS], const DVec *const next[SUMS], double sum[SUMS])
{
  Team *team = w->layout->team;
  int bytes = Bytes(w) + Bytes(term[0].vector);

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    OrthogonalizeArgs k = {.precision = w->precision, .w = w->at[p]};
    for (int s = 0; s < SUMS; s++) {
      k.term[s] = (term[s].vector ? term[s].vector : w)->at[p];
      k.factor[s] = term[s].factor;
      k.next[s] = (next[s] ? next[s] : w)->at[p];
    }
    TeamRun(team, p, KERNEL_Orthogonalize, w->layout->count[p], &k);
  }
  for (int s = 0; s < SUMS; s++) bytes += Bytes(term[s].vector) + Bytes(next[s]);
  PetscCall(Log(w, bytes));
  PetscCall(TeamSum(team, sum));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorScaleIn(const DVec *y, const DVec *weight, Term x)
{
  FOR_PARTS (y->layout->team, p)
    RUN(y->layout->team, p, Rescale, y->layout->count[p], .precision = y->precision, .y = y->at[p],
        .weight = weight->at[p], .x = x.vector->at[p], .factor = x.factor);
  return Log(y, Bytes(y) + Bytes(weight) + Bytes(x.vector));
}

PetscErrorCode VectorScaleOut(const DVec *y, const DVec *weight, bool is_unsigned, Term x, DotProducts *dots)
{
  Team *team = y->layout->team;
  DotProducts unwanted = {.u = NULL};

  PetscFunctionBegin;
  if (!dots) dots = &unwanted;
  FOR_PARTS (team, p)
    RUN(team, p, ScaleOut, y->layout->count[p], .precision = x.vector->precision, .unsigned_weight = is_unsigned,
        .z = y->at[p], .x = x.vector->at[p], .weight = VectorOn(weight, p), .r = VectorOn(dots->u, p),
        .w = VectorOn(dots->v, p), .factor = x.factor);
  const int x_bytes = x.vector == dots->u ? 0 : Bytes(x.vector);
  PetscCall(Log(y, Bytes(y) + Bytes(weight) + Bytes(dots->u) + Bytes(dots->v) + x_bytes));
  PetscCall(SumDots(team, dots));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorExchange(const Halo *halo, const DVec *v)
{
  PetscFunctionBegin;
  for (int c = 0; c < v->columns; c++) PetscCall(HaloExchange(halo, VectorColumn(v, c).data, Bytes(v)));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorWithGhosts(Arena *arena, const Halo *halo, const DVec *own, DVec *wide)
{
  PetscFunctionBegin;
  *wide = VectorCreateColumns(arena, own->layout, halo->width, FP64, own->columns);
  for (int m = 0; m < own->columns; m++) {
    const DVec from = VectorColumn(own, m), to = VectorColumn(wide, m);
    PetscCall(VectorCopy(&to, &from));
  }
  PetscCall(VectorExchange(halo, wide));
  PetscFunctionReturn(0);
}
