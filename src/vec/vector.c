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
    RUN(y->layout->team, p, AXPBY, y->layout->count[p] * (y->is_batch ? BATCH : 1), .precision = y->precision,
        .y = y->at[p], .shift = shift, .u = VectorOn(u.vector, p), .a = u.factor, .v = VectorOn(v.vector, p),
        .b = v.factor);
  return Log(y, RowBytes(y) + RowBytes(u.vector) + RowBytes(v.vector));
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
  return Log(y, RowBytes(y) + RowBytes(size));
}

static PetscErrorCode SumDots(Team *team, DotProducts *dots)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(TeamSum(team, sum));
  dots->y_dot_y = sum[0];
  dots->y_dot_u = sum[1];
  dots->y_dot_v = sum[2];
  dots->sum = sum[3];
  PetscFunctionReturn(0);
}

PetscErrorCode VectorDots(const DVec *y, DotProducts *dots)
{
  Team *team = y->layout->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, Dots, y->layout->count[p], .precision = y->precision, .x = y->at[p], .u = VectorOn(dots->u, p),
        .v = VectorOn(dots->v, p));
  PetscCall(Log(y, RowBytes(y) + RowBytes(dots->u) + RowBytes(dots->v)));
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

static PetscErrorCode QueueNorms(const DVec *weight, const DVec *x, const DVec *u)
{
  FOR_PARTS (x->layout->team, p)
    RUN(x->layout->team, p, ScaledNorms, x->layout->count[p], .weight = VectorOn(weight, p), .x = x->at[p],
        .u = VectorOn(u, p));
  return Log(x, RowBytes(x) + RowBytes(weight) + RowBytes(u));
}

PetscErrorCode VectorWeightedNorms(const DVec *weight, const DVec *x, const DVec *u, WeightedNorms *norms)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(QueueNorms(weight, x, u));
  PetscCall(TeamSum(x->layout->team, sum));
  *norms = (WeightedNorms){sum[0], sqrt(sum[1]), sqrt(sum[2]), sqrt(sum[3])};
  PetscFunctionReturn(0);
}

PartArrays ScalarsCreate(Arena *arena)
{
  PartArrays room = {{NULL}};
  FOR_PARTS (arena->team, p) room.at[p] = ArenaAllocate(arena, p, SCALARS, sizeof(double));
  return room;
}

PetscErrorCode ScalarsDerive(const Layout *layout, DeriveScalarsArgs formula, PartArrays room, int first,
                             Scalar result[2])
{
  Team *team = layout->team;
  const int p = LayoutSolePart(layout);
  double sum[SUMS], value[2] = {0};

  PetscFunctionBegin;
  result[0] = result[1] = (Scalar){0, NULL};
  if (!KeepsScalars(layout)) {
    PetscCall(TeamSum(team, sum));
    formula.sum = sum;
    formula.result = value;
    DeriveScalars(&formula, 0);
    for (int k = 0; k < 2; k++) result[k].value = value[k];
  } else if (p >= 0 && room.at[p]) {
    formula.sum = team->executor[p]->sums;
    formula.result = (double *)room.at[p] + first;
    TeamRun(team, p, KERNEL_DeriveScalars, 1, &formula);
    for (int k = 0; k < 2; k++) result[k].at = formula.result + k;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode VectorUnit(const DVec *weight, const DVec *x, PartArrays room, Scalar unit[2])
{
  PetscFunctionBegin;
  PetscCall(QueueNorms(weight, x, NULL));
  PetscCall(ScalarsDerive(x->layout, (DeriveScalarsArgs){.formula = UNIT}, room, 0, unit));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorCGUpdate(const DVec *x, const DVec *r, Scalar alpha, const DVec *p, const DVec *w, ScaledCopy copy)
{
  Team *team = x->layout->team;
  FOR_PARTS (team, part)
    RUN(team, part, CGUpdate, x->layout->count[part], .precision = x->precision, .x = x->at[part], .r = r->at[part],
        .p = p->at[part], .w = w->at[part], .alpha = alpha,
        .next = {copy.y ? copy.y->precision : FP64,
                 VectorOn(copy.y, part),
                 VectorOn(copy.weight, part),
                 NULL,
                 {copy.factor, NULL}});
  return Log(x, 6 * RowBytes(x) + RowBytes(copy.y) + RowBytes(copy.weight));
}

/* One pass over w and up to SUMS of the n vectors. The factors may be NULL. */
static PetscErrorCode RunOnGroup(KernelId kernel, const DVec *w, double own, int n, const DVec *const v[],
                                 const double factor[])
{
  n = PetscMin(n, SUMS);
  FOR_PARTS (w->layout->team, p) {
    MultiAXPYArgs k = {.precision = w->precision, .w = w->at[p], .own = own};
    for (int s = 0; s < SUMS; s++) {
      k.term[s] = (s < n ? v[s] : w)->at[p];
      k.factor[s] = s < n && factor ? factor[s] : 0;
    }
    TeamRun(w->layout->team, p, kernel, w->layout->count[p], &k);
  }
  return Log(w, (n + (factor ? 2 : 1)) * RowBytes(w));
}

PetscErrorCode VectorMultiDot(const DVec *w, int n, const DVec *const v[], double dot[])
{
  DotProducts last = {.u = w};
  const double *total = NULL;

  PetscFunctionBegin;
  for (int first = 0; first < n; first += SUMS) { /* w fills up the last group */
    PetscCall(RunOnGroup(KERNEL_MultiDot, w, 0, n - 1 - first, v + first, NULL));
    const double *slot = TeamDeferSums(w->layout->team);
    if (!first) total = slot;
  }
  PetscCall(VectorDots(v[n - 1], &last));
  for (int k = 0; k < n; k++) dot[k] = total[k];
  dot[n] = dot[n - 1];
  dot[n - 1] = last.y_dot_u;
  dot[n + 1] = last.y_dot_y;
  PetscFunctionReturn(0);
}

PetscErrorCode VectorMultiAXPY(const DVec *w, double own, int n, const DVec *const v[], const double factor[])
{
  PetscFunctionBegin;
  for (int first = 0; first < n; first += SUMS)
    PetscCall(RunOnGroup(KERNEL_MultiAXPY, w, first ? 1 : own, n - first, v + first, factor + first));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorScaleInBy(const DVec *y, const DVec *weight, const DVec *x, Scalar factor)
{
  FOR_PARTS (y->layout->team, p)
    RUN(y->layout->team, p, Rescale, y->layout->count[p], .precision = y->precision, .y = y->at[p],
        .weight = weight->at[p], .x = x->at[p], .factor = factor);
  return Log(y, RowBytes(y) + RowBytes(weight) + RowBytes(x));
}

PetscErrorCode VectorScaleIn(const DVec *y, const DVec *weight, Term x)
{
  return VectorScaleInBy(y, weight, x.vector, (Scalar){x.factor, NULL});
}

PetscErrorCode VectorScaleOutBy(const DVec *y, const DVec *weight, bool is_unsigned, const DVec *x, Scalar factor,
                                Scalar shift, DotProducts *dots)
{
  Team *team = x->layout->team;
  const DVec *u = dots ? dots->u : NULL, *v = dots ? dots->v : NULL;

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, ScaleOut, x->layout->count[p], .precision = x->precision, .unsigned_weight = is_unsigned,
        .z = VectorOn(y, p), .x = x->at[p], .weight = VectorOn(weight, p), .r = VectorOn(u, p), .w = VectorOn(v, p),
        .factor = factor, .shift = shift);
  PetscCall(Log(y ? y : x, RowBytes(y) + RowBytes(weight) + RowBytes(u) + RowBytes(v) + (x == u ? 0 : RowBytes(x))));
  if (dots) PetscCall(SumDots(team, dots));
  PetscFunctionReturn(0);
}

PetscErrorCode VectorScaleOut(const DVec *y, const DVec *weight, bool is_unsigned, Term x, DotProducts *dots)
{
  return VectorScaleOutBy(y, weight, is_unsigned, x.vector, (Scalar){x.factor, NULL}, (Scalar){0, NULL}, dots);
}

PetscErrorCode VectorExchange(const Halo *halo, const DVec *v)
{
  PetscFunctionBegin;
  for (int c = 0; c < v->columns; c++) PetscCall(HaloExchange(halo, VectorColumn(v, c).data, RowBytes(v)));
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
