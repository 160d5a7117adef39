#include "cg.h"

static PetscErrorCode Precondition(CG *cg, const DVec *w)
{
  cg->z_dots = (DotProducts){.u = cg->k.r, .v = w, .needs_norm = cg->needs_z_norm};
  cg->has_z = true;
  return LinOpApply(cg->k.m, cg->k.r, cg->z, &cg->z_dots);
}

PetscErrorCode CGPrecondition(CG *cg) { return cg->has_z ? 0 : Precondition(cg, cg->has_direction ? cg->w : NULL); }

/* For a definite system r.z and p.Ap are never zero, and keep their signs. */
static KrylovStatus Check(const CG *cg, double now, double before, KrylovStatus if_indefinite)
{
  const bool changed_sign = cg->has_direction && !cg->allows_both_signs && (now < 0) != (before < 0);
  if (!isfinite(now)) return KRYLOV_NOT_FINITE;
  return now == 0 || changed_sign ? if_indefinite : KRYLOV_ITERATING;
}

/* The same as Step(), where the product has left p.Ap on the device. A step that fails has the length 0. */
static PetscErrorCode StepOnDevice(CG *cg, double rho, double *p_dot_w)
{
  Krylov *k = &cg->k;
  Team *team = k->x->layout->team;
  const DeriveScalarsArgs length = {STEP_LENGTH, rho, cg->has_direction && !cg->allows_both_signs ? cg->p_dot_w : 0,
                                    NULL, NULL};
  Scalar alpha[2];

  PetscFunctionBegin;
  PetscCall(ScalarsDerive(k->x->layout, length, cg->scalars, 0, alpha));
  const double *of_product = TeamDeferSums(team);
  PetscCall(VectorCGUpdate(k->x, k->r, alpha[0], cg->p, cg->w,
                           cg->looks_ahead ? ScaledOpExpect(cg->scaled) : (ScaledCopy){NULL, NULL, 0}));
  const double *of_update = TeamDeferSums(team);
  PetscCall(cg->looks_ahead ? Precondition(cg, cg->w) : TeamCheck(team));
  *p_dot_w = of_product[0];
  k->status = Check(cg, *p_dot_w, cg->p_dot_w, KRYLOV_INDEFINITE_MAT);
  k->r_dot_r = of_update[0];
  PetscFunctionReturn(0);
}

/* w = A p, alpha = rho / p.w, x += alpha p, r -= alpha w */
static PetscErrorCode Step(CG *cg, double rho, double *p_dot_w)
{
  Krylov *k = &cg->k;
  DotProducts w_dots = {.u = cg->p, .may_defer = cg->scaled != NULL};

  PetscFunctionBegin;
  PetscCall(LinOpApply(k->a, cg->p, cg->w, &w_dots));
  cg->has_z = false;
  if (w_dots.is_deferred) {
    PetscCall(StepOnDevice(cg, rho, p_dot_w));
    PetscFunctionReturn(0);
  }
  *p_dot_w = w_dots.y_dot_u;
  k->status = Check(cg, *p_dot_w, cg->p_dot_w, KRYLOV_INDEFINITE_MAT);
  if (!k->status) PetscCall(KrylovUpdate(k, rho / *p_dot_w, cg->p, cg->w));
  PetscFunctionReturn(0);
}

/* Polak and Ribière's beta, -z.Ap / p.Ap, bears a preconditioner that rounding has made slightly unsymmetric and
   nonlinear (Notay, 2000). */
PetscErrorCode CGSolve(CG *cg)
{
  Krylov *k = &cg->k;
  double p_dot_w = 0;

  PetscFunctionBegin;
  while (!k->status) {
    PetscCall(CGPrecondition(cg)); /* z = M r */
    const double rho = cg->z_dots.y_dot_u;
    k->status = fabs(rho) <= cg->least_rho ? KRYLOV_VANISHED : Check(cg, rho, cg->rho, KRYLOV_INDEFINITE_PC);
    if (k->status) break;

    cg->beta = cg->has_direction ? -cg->z_dots.y_dot_v / cg->p_dot_w : 0;
    PetscCall(VectorAXPBY(cg->p, (Term){cg->z, 1},
                          cg->has_direction ? (Term){cg->p, cg->beta} : NO_TERM)); /* p = z + beta p */
    PetscCall(Step(cg, rho, &p_dot_w));
    if (k->status) break;

    cg->rho_ratio = cg->has_direction ? rho / cg->rho : 0;
    cg->rho = rho;
    cg->p_dot_w = p_dot_w;
    cg->alpha = rho / p_dot_w;
    cg->has_direction = true;
    k->iterations++;
    PetscCall(k->test(k));
  }
  PetscFunctionReturn(0);
}
