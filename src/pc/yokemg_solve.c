/* What PCYOKEMG does around a KSP's solve, and when its cycles falter in one. */
#include "advice.h"
#include "yokemg_data.h"

/* Marks a KSP that had no guess of its own. The PC cannot keep that, since it may serve another KSP in between. */
#define LENT_GUESS "Yoke_lent_guess"

/* With the boundary rows solved, the residual stays zero there, and the method sees only the others. */
static PetscErrorCode SolveBoundary(PC_YokeMG *mg, KSP ksp, Vec b, Vec x)
{
  const Boundary *boundary = &mg->hierarchy.boundary;
  const PetscScalar *right;
  PetscScalar *guess;
  bool is_zero = ksp->guess_zero;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(b, &right));
  for (int k = 0; k < boundary->count; k++) is_zero &= right[boundary->row[k]] == 0;
  PetscCall(Everywhere(mg->team->comm, is_zero, &is_zero));
  if (!is_zero) {
    if (ksp->guess_zero) PetscCall(VecSet(x, 0));
    PetscCall(VecGetArray(x, &guess));
    for (int k = 0; k < boundary->count; k++) guess[boundary->row[k]] = boundary->inverse[k] * right[boundary->row[k]];
    PetscCall(VecRestoreArray(x, &guess));
    if (ksp->guess_zero) PetscCall(PetscObjectCompose((PetscObject)ksp, LENT_GUESS, (PetscObject)x));
    ksp->guess_zero = PETSC_FALSE;
  }
  PetscCall(VecRestoreArrayRead(b, &right));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakeBackGuess(KSP ksp)
{
  PetscObject lent;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)ksp, LENT_GUESS, &lent));
  if (lent) ksp->guess_zero = PETSC_TRUE;
  if (lent) PetscCall(PetscObjectCompose((PetscObject)ksp, LENT_GUESS, NULL));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGRevealZeroGuess(PC pc, KSP ksp)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg && mg->solve.hides_zero_guess) ksp->guess_zero = PETSC_TRUE;
  PetscFunctionReturn(0);
}

PetscErrorCode PCPreSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x)
{
  PC_YokeMG *mg = pc->data;
  PetscBool is_cg, is_kin, is_refinement, is_yokes;
  MatNullSpace space;

  PetscFunctionBegin;
  PetscCall(TakeBackGuess(ksp)); /* of a solve that ended in an error */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_cg, KSPYOKECG, KSPCG, KSPFCG, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_kin, KSPGROPPCG, KSPPIPECG, KSPPIPECGRR, KSPPIPEFCG, KSPCR,
                                      KSPPIPECR, KSPMINRES, KSPSYMMLQ, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPYOKEIR, &is_refinement));
  mg->solve =
      (Solving){.is_cg = is_cg, .wants_symmetry = is_cg || is_kin, .norm = ksp->normtype, .advice = mg->solve.advice};
  PetscCall(PCSetUp(pc)); /* if the values changed with no KSPSetOperators(), PETSc has not yet */
  if (!mg->hierarchy.ready) PetscFunctionReturn(0);
  /* PETSc would take the last solve's reason for a failure of this set-up. */
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(PCSetFailedReason(pc, PC_NOERROR));
  PetscCall(MatGetNullSpace(pc->mat, &space));
  if (mg->hierarchy.boundary.is_listed && (mg->solve.wants_symmetry || is_refinement) && !space &&
      !ksp->transpose_solve)
    PetscCall(SolveBoundary(mg, ksp, b, x));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_yokes, KSPYOKECG, KSPYOKEIR, ""));
  mg->solve.hides_zero_guess = is_yokes && ksp->guess_zero && !ksp->guess_knoll;
  if (mg->solve.hides_zero_guess) ksp->guess_zero = PETSC_FALSE;
  PetscFunctionReturn(0);
}

PetscErrorCode PCPostSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x)
{
  PC_YokeMG *mg = pc->data;
  const char *advice = NULL;
  PetscBool advises_itself;

  PetscFunctionBegin;
  (void)x;
  PetscCall(TakeBackGuess(ksp));
  PetscCall(PCYokeMGRevealZeroGuess(pc, ksp));
  if (mg->solve.has_risen && ksp->reason < 0) mg->needs_double = false; /* it was not the cure */
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPYOKECG, &advises_itself));
  if (mg->solve.wants_symmetry && !advises_itself) PetscCall(AdviseOnFailure(ksp, b, &advice));
  PetscCall(GiveAdvice(ksp, advice, &mg->solve.advice));
  mg->solve.is_cg = mg->solve.hides_zero_guess = false;
  PetscFunctionReturn(0);
}

/* In conjugate gradients r.z keeps its sign, and falls, though not in every iteration. */
bool PCYokeMGFalters(PC pc, double r_dot_z)
{
  enum { PATIENCE = 50 };
  PC_YokeMG *mg = pc->data;
  Solving *solve = &mg->solve;
  if (!solve->is_cg || mg->hierarchy.method.precision == DOUBLE) return false;
  const bool turned =
      !mg->hierarchy.has_both_signs && r_dot_z != 0 && solve->mark != 0 && (r_dot_z < 0) != (solve->mark < 0);
  if (solve->mark == 0 || 4 * fabs(r_dot_z) < fabs(solve->mark)) solve->mark = r_dot_z, solve->idle = 0;
  return !isfinite(r_dot_z) || turned || ++solve->idle > PATIENCE;
}

PetscErrorCode PCYokeMGRaisePrecision(PC pc, const Layout *layout, const Field *r, bool *risen)
{
  PC_YokeMG *mg = pc->data;
  double norms[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorScaledNorms(layout, NULL, r, NULL, norms));
  *risen = isfinite(norms[0]) && mg->hierarchy.method.precision == SINGLE;
  if (!*risen) PetscFunctionReturn(0);
  PetscCall(PetscInfo(pc, "The cycle falters in single precision; setting it up again in double\n"));
  mg->needs_double = mg->solve.has_risen = true;
  PetscCall(pc->ops->setup(pc));
  PetscFunctionReturn(0);
}
