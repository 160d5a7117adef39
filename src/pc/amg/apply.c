/* The way into a cycle and out of it, and the algorithm-based checks around it. */
#include "hierarchy.h"
#include "sys/log.h"
#include "sys/timing/profile.h"
#include "sys/faults/detector.h"

/* Of the sums' terms. A hundred roundings in float stay well below it. */
#define CHECK_TOLERANCE 2e-5

static PetscErrorCode Check(const Layout *layout, const Adjoint *adjoint, Precision vectors, const PartArrays *x,
                            Term y)
{
  Sides sides;

  PetscFunctionBegin;
  PetscCall(AdjointSides(layout, adjoint, vectors, x, y, &sides));
  if (sides.has_finite_input && IsUpset(sides.out - sides.in, sides.size, CHECK_TOLERANCE))
    DetectorFlagFault(layout->team);
  PetscFunctionReturn(0);
}

/* One check of the whole stands in for a second copy of each kernel. */
static PetscErrorCode CheckedCycle(const Hierarchy *h, Precision vectors, bool transpose, Term *x)
{
  const Layout *layout = h->finest.layout;
  const bool checks = DetectorUsesAbft(layout->team) && h->adjoint.is_usable && !transpose;

  PetscFunctionBegin;
  DetectorSkipRedundancy(layout->team, checks);
  PetscCall(HierarchyCycle(h, vectors, transpose, x));
  DetectorSkipRedundancy(layout->team, false);
  if (checks) PetscCall(Check(layout, &h->adjoint, vectors, &h->finest.b, *x));
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyMultiply(const Hierarchy *h, const PartArrays *x, const PartArrays *y, double *dot)
{
  const Layout *layout = h->finest.layout;
  const bool checks = DetectorUsesAbft(layout->team) && h->product_adjoint.is_usable;

  PetscFunctionBegin;
  DetectorSkipRedundancy(layout->team, checks);
  PetscCall(SpMVDot(&h->finest.a[0], x, NO_TERM, y, dot));
  DetectorSkipRedundancy(layout->team, false);
  if (checks) PetscCall(Check(layout, &h->product_adjoint, h->method.precision, x, (Term){y, 1}));
  PetscFunctionReturn(0);
}

/* A linear map of the finest level's b. */
typedef PetscErrorCode Map(const Hierarchy *h, Precision vectors, bool transpose, Term *x);

static PetscErrorCode FinestProduct(const Hierarchy *h, Precision vectors, bool transpose, Term *x)
{
  *x = (Term){&h->finest.x, 1};
  return SpMV(&h->finest.a[transpose], vectors, (Term){&h->finest.b, 1}, NO_TERM, NO_TERM, NO_TERM, x->field);
}

/* With no transposes at hand it takes the map for symmetric. A random vector then shows whether the check can serve. */
static PetscErrorCode FindAdjoint(Hierarchy *h, Map *map, Adjoint *adjoint)
{
  const Layout *layout = h->finest.layout;
  const Precision precision = h->method.precision;
  Term x = NO_TERM;
  Sides sides;

  PetscFunctionBegin;
  *adjoint =
      (Adjoint){.v = PartArraysCreate(h->scales, layout->count, PrecisionBytes(precision)), .precision = precision};
  PetscCall(AdjointWeightsInto(layout, precision, &h->finest.b));
  PetscCall(map(h, precision, h->has_transpose, &x));
  PetscCall(VectorCombine(layout, precision, 0, x, NO_TERM, &adjoint->v));
  PetscCall(VectorRandomize(layout, precision, 1, NULL, &h->finest.b));
  PetscCall(map(h, precision, false, &x));
  PetscCall(AdjointSides(layout, adjoint, precision, &h->finest.b, x, &sides));
  adjoint->is_usable = !IsUpset(sides.out - sides.in, sides.size, CHECK_TOLERANCE / 8);
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyFindAdjoints(Hierarchy *h)
{
  PetscFunctionBegin;
  PetscCall(FindAdjoint(h, HierarchyCycle, &h->adjoint));
  if (!h->finest.end) PetscCall(FindAdjoint(h, FinestProduct, &h->product_adjoint));
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyApply(const Hierarchy *h, Precision vectors, bool transpose, const PartArrays *r, double size,
                              Output *output)
{
  const Level *finest = &h->finest;
  const bool swaps = transpose && HasTwoScales(h);
  const PartArrays *in = swaps ? &h->scale_out : &h->scale_in, *out = swaps ? &h->scale_in : &h->scale_out;
  double norms[SUMS];
  Term x = NO_TERM;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.cycle, 0, 0, 0, 0));
  if (!isnormal(size) || HasTwoScales(h)) {
    PetscCall(VectorScaledNorms(finest->layout, in, r, NULL, norms));
    size = norms[0];
  }
  /* A power of two brings the right-hand side into float's range, and changes no digit of the result. */
  const int exponent = isnormal(size) ? ilogb(size) : 0;
  ProfileLabel(finest->layout->team, "level", 0);
  PetscCall(VectorScaleIn(finest->layout, in, (Term){r, ldexp(1, -exponent)}, vectors, &finest->b));
  PetscCall(CheckedCycle(h, vectors, transpose, &x));
  if (output->meanwhile) PetscCall(output->meanwhile(output->context));
  x.factor = ldexp(x.factor, exponent);
  PetscCall(VectorScaleOut(finest->layout, out, true, vectors, x, output));
  PetscCall(PetscLogEventEnd(events.cycle, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyApplyScaled(const Hierarchy *h, Precision vectors, const PartArrays *r, const PartArrays *z)
{
  const Level *finest = &h->finest;
  Term x = NO_TERM;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.cycle, 0, 0, 0, 0));
  PetscCall(VectorCombine(finest->layout, vectors, 0, (Term){r, 1}, NO_TERM, &finest->b));
  PetscCall(CheckedCycle(h, vectors, false, &x));
  PetscCall(VectorCombine(finest->layout, vectors, 0, x, NO_TERM, z));
  TeamWait(finest->layout->team);
  PetscCall(PetscLogEventEnd(events.cycle, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}
