/* The V-, W- and F-cycles. */
#include "pc/smoother/chebyshev.h"
#include "pc/amg/coarse/dense.h"
#include "sys/timing/profile.h"
#include "sys/faults/detector.h"

/* What is the same on all levels of one cycle. */
typedef struct {
  Team *team;
  const CoarseSolver *coarse_solver;
  Precision vectors;
  bool transpose;
} Cycling;

static void Enter(const Cycling *c, int depth) { ProfileLabel(c->team, "level", depth); }

/* y = M x + u */
static PetscErrorCode Multiply(const Cycling *c, const SellMatrix *m, Term x, Term u, const PartArrays *y)
{
  return SpMV(m, c->vectors, x, u, NO_TERM, NO_TERM, y);
}

/* Restriction ignores the rows that nothing interpolates to, so a check of the whole cycle cannot see a fault in their
   residual. It does no harm there, but it tells of a bad device. So a small level's residual keeps its second copy. */
static PetscErrorCode Residual(const Cycling *c, const Level *level, Term x, const PartArrays *residual)
{
  enum { SMALL = 1000000 };
  const bool relaxed = WatchIsRelaxed(c->team);

  PetscFunctionBegin;
  DetectorSkipRedundancy(c->team, relaxed && level->entries > SMALL);
  PetscCall(Multiply(c, &level->a[c->transpose], (Term){x.field, -x.factor}, (Term){&level->b, 1}, residual));
  DetectorSkipRedundancy(c->team, relaxed);
  PetscFunctionReturn(0);
}

/* Of a level's two work vectors, one that does not hold x. */
static const PartArrays *Spare(const Level *level, Term x) { return x.field == &level->x ? &level->y : &level->x; }

/* Chebyshev's polynomial is small only on the real interval. Jacobi's steps also damp the disc around it, in which the
   spectrum of an unsymmetric M-matrix lies. A single step does best if it is a long one. */
static double Weight(const Level *level, int k)
{
  const double jacobi = level->degree == 1 ? 1.75 : 1.6;
  return (level->uses_chebyshev ? ChebyshevWeight(k) : jacobi) / level->radius;
}

/* An iterate is a vector times a factor. So the first step from zero, a multiple of b, costs nothing. */
static PetscErrorCode Smooth(const Cycling *c, const Level *level, Term *x)
{
  Term previous = NO_TERM;

  PetscFunctionBegin;
  for (int k = 0; k < level->degree; k++) {
    const double momentum = level->uses_chebyshev ? ChebyshevMomentum(k) : 0, weight = Weight(level, k);
    const Term b = {&level->b, weight}, next = x->field ? (Term){Spare(level, *x), 1} : b;
    if (x->field)
      PetscCall(SpMV(&level->a[c->transpose], c->vectors, (Term){x->field, -weight * x->factor},
                     (Term){x->field, (1 + momentum) * x->factor}, (Term){previous.field, -momentum * previous.factor},
                     b, next.field));
    previous = *x, *x = next;
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveLast(const Cycling *c, const Level *level, Term *x)
{
  *x = (Term){&level->x, 1};
  if (level->end == END_DENSELY) return SolveDensely(level, c->vectors, c->transpose);
  return CoarseSolve(c->coarse_solver, c->vectors, c->transpose, &level->b, &level->x);
}

/* Brings x nearer to the solution of A x = level->b. */
static PetscErrorCode Cycle(const Cycling *c, const Level *level, int depth, Shape shape, Term *x)
{
  const Transfer *transfer = level->transfer;

  PetscFunctionBegin;
  if (level->end) {
    PetscCall(SolveLast(c, level, x));
    PetscFunctionReturn(0);
  }
  PetscCall(Smooth(c, level, x));
  if (transfer) {
    const PartArrays *residual = Spare(level, *x), *corrected = residual;
    Term correction = NO_TERM;
    PetscCall(Residual(c, level, *x, residual));
    Enter(c, depth + 1);
    PetscCall(Multiply(c, &transfer->restriction, (Term){residual, 1}, NO_TERM, &transfer->coarse.b));
    PetscCall(Cycle(c, &transfer->coarse, depth + 1, shape, &correction));
    if (shape != V_CYCLE && !transfer->coarse.end)
      PetscCall(Cycle(c, &transfer->coarse, depth + 1, shape == W_CYCLE ? W_CYCLE : V_CYCLE, &correction));
    Enter(c, depth);
    PetscCall(Multiply(c, &transfer->interpolation, correction, *x, corrected));
    *x = (Term){corrected, 1};
  }
  PetscCall(Smooth(c, level, x));
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyCycle(const Hierarchy *h, Precision vectors, bool transpose, Term *x)
{
  const Cycling c = {h->finest.layout->team, &h->coarse_solver, vectors, transpose};
  *x = NO_TERM;
  return Cycle(&c, &h->finest, 0, h->method.shape, x);
}
