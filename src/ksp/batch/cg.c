/* Flexible conjugate gradients, as in ksp/cg/cg.c. */
#include "lockstep.h"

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

PetscErrorCode LockstepCG(Lockstep *l, BatchDots dots)
{
  const KSPNormType norm = l->system->ksp->normtype;
  const ByColumn one = AllColumns(1);
  ByColumn p_dot_w[SUMS] = {one}, r_dot_r[SUMS];

  PetscFunctionBegin;
  for (bool has_direction = false; LockstepGoesOn(l); has_direction = true) {
    if (norm == KSP_NORM_UNPRECONDITIONED) {
      dots = (BatchDots){.u = &l->r, .v = has_direction ? &l->w : NULL};
      PetscCall(LockstepPrecondition(l, &l->r, &l->z, &dots));
    }
    const BatchTerm beta_p = {has_direction ? &l->p : NULL, Ratios(l, -1, dots.y_dot_v, p_dot_w[0])};
    PetscCall(BatchAdd(&l->p, (BatchTerm[SUMS]){{&l->z, one}, beta_p}, NULL, NULL, NULL));
    PetscCall(LockstepMultiply(l, &l->w, (Term){&l->p, 1}, NO_TERM));
    PetscCall(BatchAdd(NULL, (BatchTerm[SUMS]){{&l->w, one}}, NULL, (const DVec *[SUMS]){&l->p}, p_dot_w));
    PetscCall(BatchAdd(&l->x, (BatchTerm[SUMS]){{&l->x, one}, {&l->p, Ratios(l, 1, dots.y_dot_u, p_dot_w[0])}}, NULL,
                       NULL, NULL));
    PetscCall(BatchAdd(&l->r, (BatchTerm[SUMS]){{&l->r, one}, {&l->w, Ratios(l, -1, dots.y_dot_u, p_dot_w[0])}}, NULL,
                       (const DVec *[SUMS]){&l->r}, r_dot_r));
    if (norm != KSP_NORM_UNPRECONDITIONED) {
      dots = (BatchDots){.u = &l->r, .v = &l->w};
      PetscCall(LockstepPrecondition(l, &l->r, &l->z, &dots));
    }
    LockstepReport(l, Roots(norm == KSP_NORM_UNPRECONDITIONED ? r_dot_r[0]
                            : norm == KSP_NORM_NATURAL        ? dots.y_dot_u
                                                              : dots.y_dot_y));
  }
  PetscFunctionReturn(0);
}
