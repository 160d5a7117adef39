/* Flexible conjugate gradients, as in ksp/cg/cg.c. */
#include "lockstep.h"
#include "pc/amg/batch_cycle.h"

/* numerator / denominator in the columns that go on, and 0 in the others. */
static ByColumn Ratios(Lockstep *l, double sign, ByColumn numerator, ByColumn denominator)
{
  ByColumn ratio = AllColumns(0);
  for (int c = 0; c < BATCH; c++) {
    if (l->state[c] != COLUMN_ITERATING) continue;
    if (denominator.of[c] != 0) ratio.of[c] = sign * numerator.of[c] / denominator.of[c];
    if (denominator.of[c] == 0 || !isfinite(ratio.of[c])) l->state[c] = COLUMN_FAILED, ratio.of[c] = 0;
  }
  return ratio;
}

static ByColumn Roots(ByColumn square)
{
  for (int c = 0; c < BATCH; c++) square.of[c] = sqrt(fabs(square.of[c]));
  return square;
}

/* z = M r, with z.r and z.w. If the cycle has its input already, z stays in the cycle's own batch. */
static PetscErrorCode Precondition(Lockstep *l, WeightedBatch input, WeightedBatch *z, BatchDots *dots)
{
  PetscFunctionBegin;
  *dots = (BatchDots){.u = &l->r, .v = &l->w};
  if (input.weight) {
    PetscCall(BatchCycleOnInput(l->hierarchy, input, z));
    PetscCall(BatchWeigh(l->r.layout, NULL, z->weight, true, z->term, dots));
  } else {
    PetscCall(LockstepPrecondition(l, &l->r, &l->z, dots));
  }
  PetscFunctionReturn(0);
}

/* The passes over the batches take a third of the time. So the cycle's scalings join their neighbours, and x takes each
   step only when p is next read. */
PetscErrorCode LockstepCG(Lockstep *l, BatchDots dots)
{
  const KSPNormType norm = l->system->ksp->normtype;
  const ByColumn one = AllColumns(1);
  WeightedBatch z = {{&l->z, one}, NULL}, input = {.weight = NULL};
  BatchDots w_dots = {.u = &l->p, .y_dot_u = one};
  ByColumn alpha = one, r_dot_r;

  PetscFunctionBegin;
  if (l->hierarchy && !l->system->null_space.inner) input = BatchCycleInput(l->hierarchy, l->precision, l->unit);
  if (norm == KSP_NORM_UNPRECONDITIONED) PetscCall(LockstepPrecondition(l, &l->r, &l->z, &dots));
  for (const DVec *x = NULL; LockstepGoesOn(l); x = &l->x) {
    if (norm == KSP_NORM_UNPRECONDITIONED && x) PetscCall(Precondition(l, input, &z, &dots));
    PetscCall(BatchCGDirection(x, alpha, &l->p, Ratios(l, -1, dots.y_dot_v, w_dots.y_dot_u), z));
    PetscCall(LockstepMultiply(l, &l->w, (Term){&l->p, 1}, NO_TERM));
    PetscCall(BatchWeigh(l->w.layout, NULL, NULL, false, (BatchTerm){&l->w, one}, &w_dots));
    alpha = Ratios(l, 1, dots.y_dot_u, w_dots.y_dot_u);
    PetscCall(BatchCGResidual(&l->r, alpha, &l->w, input, &r_dot_r));
    if (norm != KSP_NORM_UNPRECONDITIONED) PetscCall(Precondition(l, input, &z, &dots));
    LockstepReport(l, Roots(norm == KSP_NORM_UNPRECONDITIONED ? r_dot_r
                            : norm == KSP_NORM_NATURAL        ? dots.y_dot_u
                                                              : dots.y_dot_y));
  }
  PetscCall(BatchAdd(&l->x, (BatchTerm[SUMS]){{&l->x, one}, {&l->p, alpha}}, NULL, NULL, NULL));
  PetscFunctionReturn(0);
}
