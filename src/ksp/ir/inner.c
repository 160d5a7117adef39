#include "inner.h"
#include "pc/mg/yokemg.h"
#include <float.h>

/* With no hierarchy to take a scale from, the matrix gets a unit diagonal. */
static void ScaleByDiagonal(Inner *inner)
{
  const Layout *layout = inner->layout;
  inner->scale_in = inner->scale_out = PartArraysCreate(inner->arena, layout->count, sizeof(double));
  inner->inverse_scale = PartArraysCreate(inner->arena, layout->count, sizeof(double));
  SellInvertDiagonal(&inner->system->device_mat->exact, &inner->scale_in);
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, SquareRoots, layout->count[p], .x = inner->scale_in.at[p], .root = inner->scale_in.at[p],
        .inverse = inner->inverse_scale.at[p]);
}

static PetscErrorCode StoreMatrix(Inner *inner)
{
  const DeviceMat *device_mat = inner->system->device_mat;
  const Hierarchy *h = inner->hierarchy;
  Scaling scaling = {.left = inner->scale_in};

  PetscFunctionBegin;
  if (h && h->version == device_mat->version && !h->finest.end && !h->boundary.had_columns &&
      h->method.precision == inner->precision) {
    inner->a = &h->finest.a[0];
  } else {
    PetscCall(HaloExtend(inner->arena, device_mat->matrix.halo, inner->scale_out, &scaling.right));
    SellScaledCopy(inner->arena, &device_mat->exact, device_mat->exact.halo, &scaling, inner->precision, &inner->own);
    inner->a = &inner->own;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode InnerOpen(System *s, Precision precision, Inner *inner)
{
  PetscFunctionBegin;
  *inner = (Inner){.system = s, .layout = s->layout, .precision = FP64};
  PetscCall(ArenaOpen(s->solve, &inner->arena));
  PetscCall(HOST_ARRAY(inner->arena, INNER_VECTORS, &inner->vectors));
  if (SystemMultipliesInPetsc(s)) PetscFunctionReturn(0);
  inner->hierarchy = s->petsc_preconditions ? NULL : s->hierarchy;
  inner->precision = inner->hierarchy && s->hierarchy->method.precision == FP64 ? FP64 : precision;
  if (inner->hierarchy && inner->precision == FP64) PetscCall(PCYokeMGWiden(s->ksp->pc));
  if (inner->hierarchy) inner->scale_in = inner->hierarchy->scale_in, inner->scale_out = inner->hierarchy->scale_out;
  else ScaleByDiagonal(inner);
  PetscCall(StoreMatrix(inner));
  PetscFunctionReturn(0);
}

PetscErrorCode InnerClose(Inner *inner) { return ArenaClose(&inner->arena); }

const PartArrays *InnerVector(const Inner *inner, int k)
{
  PartArrays *v = &inner->vectors[k];
  if (!v->at[0])
    *v = PartArraysCreate(inner->arena, inner->a ? inner->a->halo->width : inner->layout->count,
                          PrecisionBytes(inner->precision));
  return v;
}

/* A power of two brings the residual into float's range. */
PetscErrorCode InnerLoad(Inner *inner)
{
  const PartArrays *scale = inner->a ? &inner->scale_in : NULL;
  const PartArrays *r = &inner->system->r;
  double norms[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorScaledNorms(inner->layout, scale, r, NULL, norms));
  inner->unit = isnormal(norms[0]) ? ldexp(1, ilogb(norms[0])) : 1;
  const Term scaled = {r, 1 / inner->unit};
  if (scale) PetscCall(VectorScaleIn(inner->layout, scale, scaled, inner->precision, InnerVector(inner, 0)));
  else PetscCall(VectorCombine(inner->layout, FP64, 0, scaled, NO_TERM, InnerVector(inner, 0)));
  PetscFunctionReturn(0);
}

PetscErrorCode InnerCorrect(const Inner *inner, bool *finite)
{
  System *s = inner->system;
  Output d = {.z = &s->z};

  PetscFunctionBegin;
  PetscCall(VectorScaleOut(s->layout, inner->a ? &inner->scale_out : NULL, true, inner->precision,
                           (Term){InnerVector(inner, 1), inner->unit}, &d));
  *finite = isfinite(d.z_sum);
  if (!*finite) PetscFunctionReturn(0);
  PetscCall(SystemRemoveNullSpace(s, &d));
  PetscCall(VectorCombine(s->layout, FP64, 0, (Term){&s->x, 1}, (Term){&s->z, 1}, &s->x));
  PetscFunctionReturn(0);
}

PetscErrorCode InnerMultiply(const Inner *inner, const PartArrays *x, const PartArrays *y, double *dot)
{
  if (inner->a && inner->a != &inner->own) return HierarchyMultiply(inner->hierarchy, x, y, dot);
  return inner->a ? SpMVDot(inner->a, x, NO_TERM, y, dot) : SystemMultiply(inner->system, x, y, dot);
}

PetscErrorCode InnerPrecondition(const Inner *inner, const PartArrays *r, const PartArrays *z)
{
  const PartArrays *weight = inner->a ? &inner->inverse_scale : NULL;
  System *s = inner->system;

  PetscFunctionBegin;
  if (inner->hierarchy) {
    PetscCall(HierarchyApplyScaled(inner->hierarchy, inner->precision, r, z));
  } else {
    PetscCall(VectorScaleOut(s->layout, weight, false, inner->precision, (Term){r, 1}, &(Output){.z = &s->r}));
    PetscCall(SystemPrecondition(s, &s->r, 0, &(Output){.z = weight ? &s->z : z}));
    if (weight) PetscCall(VectorScaleIn(s->layout, weight, (Term){&s->z, 1}, inner->precision, z));
  }
  PetscFunctionReturn(0);
}

/* Rounding errors add up like the terms of these sums, at random, so one unsymmetric row in millions still shows. */
PetscErrorCode InnerIsSymmetric(const Inner *inner, bool *symmetric)
{
  const PartArrays *u = InnerVector(inner, 0), *v = InnerVector(inner, 1), *w = InnerVector(inner, 2);
  const Precision precision = inner->precision;
  double forward[SUMS], backward[SUMS], unused;

  PetscFunctionBegin;
  PetscCall(VectorRandomize(inner->layout, precision, 0, NULL, u));
  PetscCall(VectorRandomize(inner->layout, precision, 1, NULL, v));
  PetscCall(InnerMultiply(inner, u, w, &unused));
  PetscCall(VectorDots(inner->layout, precision, w, v, NULL, forward));
  PetscCall(InnerMultiply(inner, v, w, &unused));
  PetscCall(VectorDots(inner->layout, precision, w, u, NULL, backward));
  *symmetric = fabs(forward[1] - backward[1]) <= 10 * FLT_EPSILON * sqrt(forward[0] + backward[0]);
  PetscFunctionReturn(0);
}
