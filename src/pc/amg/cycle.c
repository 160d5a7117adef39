#include "cycle.h"

static PetscErrorCode Smooth(const Level *level, Side side, const Sweep *sweep, Term *x)
{
  const Smoother *smoother = &level->smoother[sweep->transpose ? POST - side : side];
  return smoother->type->smooth(smoother, sweep, x);
}

/* Brings x nearer to the solution of A x = b, and leaves it in `out` if that is given. */
static PetscErrorCode Cycle(const Level *level, CycleShape shape, bool t, const DVec *b, const DVec *out, Term *x)
{
  const DVec *work = level->vectors[KindOf(b)].work;
  const Sweep before = {b, work, NULL, t}, after = {b, work, out, t};
  const Level *coarse = Coarser(level);

  PetscFunctionBegin;
  if (level->direct) {
    *x = (Term){out ? out : work, 1};
    PetscCall(LinOpApply(&level->solver[t], b, x->vector, NULL));
    PetscFunctionReturn(0);
  }
  PetscCall(Smooth(level, PRE, &before, x));
  if (coarse) {
    const DVec *r = SweepTarget(&before, *x, false), *coarse_b = &coarse->vectors[KindOf(b)].b;
    Term e = NO_TERM;
    PetscCall(SpMV(r, &level->a[t], (Term){x->vector, -x->factor}, (Term){b, 1})); /* r = b - A x */
    PetscCall(SpMV(coarse_b, &level->transfer->restriction[t], (Term){r, 1}, NO_TERM));
    PetscCall(Cycle(coarse, shape, t, coarse_b, NULL, &e));
    if (shape != V_CYCLE && !coarse->direct)
      PetscCall(Cycle(coarse, shape == W_CYCLE ? W_CYCLE : V_CYCLE, t, coarse_b, NULL, &e));
    PetscCall(SpMV(r, &level->transfer->interpolation[t], e, *x)); /* x + P e, in r's place */
    *x = (Term){r, 1};
  }
  if (level->correction.apply)
    PetscCall(level->correction.apply(level->correction.context, t, b, SweepTarget(&before, *x, false), x));
  PetscCall(Smooth(level, POST, &after, x));
  PetscFunctionReturn(0);
}

typedef struct {
  const Hierarchy *h;
  bool transpose;
  const DVec *b, *y;
} Application;

static PetscErrorCode RunCycle(void *context)
{
  const Application *k = context;
  return Cycle(&k->h->finest, k->h->options.shape, k->transpose, k->b, k->y, &(Term){NULL, 0});
}

/* The parts that do all of a cycle's work without a wait, if there are such. */
static PartRange SelfContainedParts(const Hierarchy *h)
{
  const Devices *devices = &h->finest.layout->team->devices;
  const int sole = LayoutSolePart(h->finest.layout);
  const PartRange none = {0, 0}, parts = sole >= 0              ? (PartRange){sole, sole + 1}
                                         : devices->spans_cards ? none
                                                                : (PartRange){0, devices->accelerators};
  for (const Level *level = &h->finest; level; level = Coarser(level)) {
    int64_t rows = 0;
    for (int p = parts.first; p < parts.end; p++) rows += level->layout->count[p];
    if (rows < level->layout->size || level->correction.apply || level->direct == SOLVED_IN_PETSC) return none;
  }
  return parts;
}

/* A graph knows its vectors, so it serves only the hierarchy's own. */
static PetscErrorCode CycleFromZero(Hierarchy *h, bool transpose, const DVec *b, const DVec *y, DotProducts *dots)
{
  const VectorKind kind = KindOf(b);
  const bool has_graph = b == &h->finest.vectors[kind].b && y == &h->out[kind];
  Application k = {h, transpose, b, y};

  PetscFunctionBegin;
  PetscCall(has_graph ? GraphRun(h->scales, SelfContainedParts(h), &h->graph[kind][transpose], RunCycle, &k)
                      : RunCycle(&k));
  if (dots) PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(void *h, const DVec *b, const DVec *y, DotProducts *dots)
{
  return CycleFromZero(h, false, b, y, dots);
}

static PetscErrorCode ApplyTranspose(void *h, const DVec *b, const DVec *y, DotProducts *dots)
{
  return CycleFromZero(h, true, b, y, dots);
}

LinOp LinOpFromCycle(Hierarchy *h, bool transpose)
{
  return (LinOp){transpose ? ApplyTranspose : Apply, h, h->finest.width};
}

ScaledOp ScaledCycle(const Hierarchy *h, LinOp inner, Precision precision, bool transpose)
{
  const bool swaps = transpose && HasTwoScales(h);
  return (ScaledOp){.inner = inner,
                    .scale_in = swaps ? &h->scale_out : &h->scale_in,
                    .scale_out = swaps ? &h->scale_in : &h->scale_out,
                    .in = &h->finest.vectors[precision].b,
                    .out = &h->out[precision],
                    .scalars = h->scalars,
                    .is_symmetric = !HasTwoScales(h)};
}
