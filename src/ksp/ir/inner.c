#include "inner.h"
#include "ksp/cg/cg.h"
#include "ksp/gmres/gmres.h"
#include "pc/mg/yokemg.h"
#include "sys/faults/detector.h"
#include "sys/log.h"
#include <float.h>

/* The system's preconditioner, between the scales. */
static PetscErrorCode PreconditionUnscaled(void *context, const DVec *r, const DVec *z, DotProducts *dots)
{
  const Inner *inner = context;
  const System *s = inner->system;

  PetscFunctionBegin;
  PetscCall(VectorScaleOut(&s->r, &inner->inverse_scale, false, (Term){r, 1}, NULL));
  PetscCall(LinOpApply(&s->m, &s->r, &s->z, NULL));
  PetscCall(VectorScaleIn(z, &inner->inverse_scale, (Term){&s->z, 1}));
  if (dots) PetscCall(VectorDots(z, dots));
  PetscFunctionReturn(0);
}

/* With no hierarchy to take a scale from, the matrix gets a unit diagonal. */
static void ScaleByDiagonal(Inner *inner)
{
  const Layout *layout = inner->system->layout;
  inner->scale = VectorCreate(inner->arena, layout, NULL, FP64);
  inner->inverse_scale = VectorCreate(inner->arena, layout, NULL, FP64);
  SellInvertDiagonal(&inner->system->device_mat->exact, &inner->scale);
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, SquareRoots, layout->count[p], .x = inner->scale.at[p], .root = inner->scale.at[p],
        .inverse = inner->inverse_scale.at[p]);
  inner->scale_in = inner->scale_out = &inner->scale;
  inner->m = (LinOp){PreconditionUnscaled, inner, NULL};
}

static PetscErrorCode ScaleOperators(Inner *inner)
{
  const System *s = inner->system;
  const SellMatrix *exact = &s->device_mat->exact;
  ScaledOp cycle;

  PetscFunctionBegin;
  if (SystemHasCycle(s)) {
    if (s->hierarchy->options.precision == FP64) inner->precision = FP64;
    PetscCall(PCYokeMGGetCycle(s->ksp->pc, inner->precision, false, &cycle));
    inner->cycle = (LoggedOp){cycle.inner, events.cycle};
    inner->m = LinOpFromLogged(&inner->cycle);
    inner->scale_in = cycle.scale_in;
    inner->scale_out = cycle.scale_out;
    if (PCYokeMGGetFinestMatrix(s->ksp->pc, s->device_mat->version, inner->precision, &inner->a))
      PetscFunctionReturn(0);
  } else {
    ScaleByDiagonal(inner);
  }
  Scaling scaling = {.left = inner->scale_in->data};
  PetscCall(HaloExtend(inner->arena, exact->halo, inner->scale_out->data, &scaling.right));
  PetscCall(SellScaledCopy(inner->arena, exact, exact->halo, &scaling, inner->precision, &inner->own));
  inner->a = LinOpFromSell(&inner->own);
  PetscFunctionReturn(0);
}

PetscErrorCode InnerOpen(System *s, Precision precision, Inner *inner)
{
  PetscFunctionBegin;
  *inner = (Inner){.system = s, .precision = SystemMultipliesInPetsc(s) ? FP64 : precision, .a = s->a, .m = s->m};
  PetscCall(ArenaOpen(s->solve, &inner->arena));
  if (!SystemMultipliesInPetsc(s)) PetscCall(ScaleOperators(inner));
  PetscCall(WorkspaceCreate(inner->arena, s->layout, inner->precision, &inner->a, &inner->m,
                            2 + GMRESVectors(MAX_RESTART), &inner->workspace));
  PetscFunctionReturn(0);
}

PetscErrorCode InnerClose(Inner *inner) { return ArenaClose(&inner->arena); }

/* Rounding errors add up like the terms of these sums, at random, so one unsymmetric row in millions still shows. */
PetscErrorCode InnerIsSymmetric(const Inner *inner, bool *symmetric)
{
  const DVec *u[3];
  DotProducts dots[2];

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) PetscCall(WorkspaceGet(&inner->workspace, k, &u[k]));
  for (int k = 0; k < 2; k++) PetscCall(VectorRandomize(u[k], k, NULL));
  for (int k = 0; k < 2; k++) {
    dots[k] = (DotProducts){.u = u[1 - k], .needs_norm = true};
    PetscCall(LinOpApply(&inner->a, u[k], u[2], &dots[k]));
  }
  *symmetric = fabs(dots[0].y_dot_u - dots[1].y_dot_u) <= 10 * FLT_EPSILON * sqrt(dots[0].y_dot_y + dots[1].y_dot_y);
  PetscFunctionReturn(0);
}

static PetscErrorCode Test(Krylov *k)
{
  const double runaway = 1e6;
  InnerSolve *solve = k->context;
  DetectorNextIteration(k->x->layout->team);
  solve->reduction = sqrt(k->r_dot_r) / solve->first_norm;
  if (!(solve->reduction < runaway)) k->status = KRYLOV_BREAKDOWN;
  else if (solve->reduction <= solve->tolerance || k->iterations >= solve->max_iterations) k->status = KRYLOV_STOPPED;
  return 0;
}

/* GMRES does not restart here: the next refinement does that, from the true residual. */
static PetscErrorCode Solve(const Inner *inner, const DVec *r, const DVec *d, InnerSolve *solve)
{
  CG cg = {.k = {.a = &inner->a, .m = &inner->m, .x = d, .r = r, .test = Test, .context = solve}};
  Krylov *k = &cg.k;

  PetscFunctionBegin;
  PetscCall(VectorSet(d, 0));
  PetscCall(VectorNorm(r, &solve->first_norm));
  solve->reduction = solve->first_norm == 0 ? 0 : 1;
  if (solve->first_norm == 0) PetscFunctionReturn(0);
  k->r_dot_r = solve->first_norm * solve->first_norm;
  PetscCall(WorkspaceGet(&inner->workspace, 2, &cg.z));
  PetscCall(WorkspaceGet(&inner->workspace, 3, &cg.w));
  if (solve->type == KSP_YOKEIR_INNER_CG) {
    PetscCall(WorkspaceGet(&inner->workspace, 4, &cg.p));
    PetscCall(CGSolve(&cg));
  } else if (solve->type == KSP_YOKEIR_INNER_GMRES) {
    PetscCall(GMRESSolve(k, PetscMin(solve->max_iterations, MAX_RESTART), false, &inner->workspace, 2));
  } else {
    PetscCall(RichardsonSolve(k, cg.z, cg.w));
  }
  solve->iterations = k->iterations;
  solve->broke_down = k->status != KRYLOV_ITERATING && k->status != KRYLOV_STOPPED;
  PetscFunctionReturn(0);
}

/* A power of two brings the residual into float's range. */
PetscErrorCode InnerCorrect(const Inner *inner, InnerSolve *solve)
{
  const System *s = inner->system;
  DotProducts dots = {.needs_norm = true};
  WeightedNorms norms;
  const DVec *r, *d;

  PetscFunctionBegin;
  PetscCall(WorkspaceGet(&inner->workspace, 0, &r));
  PetscCall(WorkspaceGet(&inner->workspace, 1, &d));
  PetscCall(VectorWeightedNorms(inner->scale_in, &s->r, NULL, &norms));
  const double unit = isnormal(norms.x_1) ? ldexp(1, ilogb(norms.x_1)) : 1;
  if (inner->scale_in) PetscCall(VectorScaleIn(r, inner->scale_in, (Term){&s->r, 1 / unit}));
  else PetscCall(VectorAXPBY(r, (Term){&s->r, 1 / unit}, NO_TERM));
  PetscCall(Solve(inner, r, d, solve));
  if (solve->broke_down && !(solve->reduction <= 1)) PetscFunctionReturn(0);

  PetscCall(VectorScaleOut(&s->z, inner->scale_out, true, (Term){d, unit}, &dots));
  solve->broke_down |= !isfinite(dots.sum);
  if (!isfinite(dots.sum)) PetscFunctionReturn(0);
  if (s->null_space.inner) PetscCall(RemoveNullSpace(&s->null_space, &s->z, &dots));
  PetscCall(VectorAXPBY(&s->x, (Term){&s->x, 1}, (Term){&s->z, 1}));
  PetscFunctionReturn(0);
}
