#include "cg.h"

PetscErrorCode CGPrecondition(CG *cg)
{
  PetscFunctionBegin;
  if (cg->has_z) PetscFunctionReturn(0);
  cg->z_dots = (DotProducts){.u = cg->k.r, .v = cg->has_direction ? cg->w : NULL, .needs_norm = cg->needs_z_norm};
  PetscCall(LinOpApply(cg->k.m, cg->k.r, cg->z, &cg->z_dots));
  cg->has_z = true;
  PetscFunctionReturn(0);
}

/* For a definite system r.z and p.Ap are never zero, and keep their signs. */
static KrylovStatus Check(const CG *cg, double now, double before, KrylovStatus if_indefinite)
{
  const bool changed_sign = cg->has_direction && !cg->allows_both_signs && (now < 0) != (before < 0);
  if (!isfinite(now)) return KRYLOV_NOT_FINITE;
  return now == 0 || changed_sign ? if_indefinite : KRYLOV_ITERATING;
}

/* Polak and Ribière's beta, -z.Ap / p.Ap, bears a preconditioner that rounding has made slightly unsymmetric and
   nonlinear (Notay, 2000). */
PetscErrorCode CGSolve(CG *cg)
{
  Krylov *k = &cg->k;

  PetscFunctionBegin;
  while (!k->status) {
    PetscCall(CGPrecondition(cg)); /* z = M r */
    const double rho = cg->z_dots.y_dot_u;
    k->status = fabs(rho) <= cg->least_rho ? KRYLOV_VANISHED : Check(cg, rho, cg->rho, KRYLOV_INDEFINITE_PC);
    if (k->status) break;

    const Term beta_p = cg->has_direction ? (Term){cg->p, -cg->z_dots.y_dot_v / cg->p_dot_w} : NO_TERM;
    DotProducts w_dots = {.u = cg->p};
    PetscCall(VectorAXPBY(cg->p, (Term){cg->z, 1}, beta_p)); /* p = z + beta p */
    PetscCall(LinOpApply(k->a, cg->p, cg->w, &w_dots));      /* w = A p */
    k->status = Check(cg, w_dots.y_dot_u, cg->p_dot_w, KRYLOV_INDEFINITE_MAT);
    if (k->status) break;

    cg->rho_ratio = cg->has_direction ? rho / cg->rho : 0;
    cg->rho = rho;
    cg->p_dot_w = w_dots.y_dot_u;
    cg->alpha = rho / cg->p_dot_w;
    PetscCall(VectorCGUpdate(k->x, k->r, cg->alpha, cg->p, cg->w, &k->r_dot_r)); /* x += alpha p, r -= alpha w */
    cg->has_direction = true;
    cg->has_z = false;
    k->iterations++;
    PetscCall(k->test(k));
  }
  PetscFunctionReturn(0);
}
