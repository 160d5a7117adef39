/* What PCYOKEMG does around a KSP's solve, and when its cycles stagnate in one. */
#include "pc/advice.h"
#include "data.h"
#include "yokemg.h"

/* The name under which a KSP keeps its own method while SolveInPetsc() stands in for it. */
#define OWN_METHOD "YokeOwnMethod_C"

/* Marks a KSP whose zero guess is hidden from PETSc. The PC cannot keep that, since it may serve another KSP in
   between. */
#define HIDDEN_ZERO_GUESS "YokeHiddenZeroGuess"

/* With the Dirichlet rows solved, the residual stays zero there, and the method sees only the others. */
PetscErrorCode PCYokeMGSolveDirichletRows(PC pc, KSP ksp, Vec rhs, Vec solution, PetscBool *guess_zero)
{
  const PetscScalar *b;
  PetscScalar *x;
  MatNullSpace space;
  PC_YokeMG *mg;
  bool is_zero = *guess_zero;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  PetscCall(MatGetNullSpace(pc->mat, &space));
  if (!mg || !mg->hierarchy.ready || !mg->hierarchy.dirichlet.layout || space || ksp->transpose_solve)
    PetscFunctionReturn(0);
  const DirichletRows *list = &mg->dirichlet;
  PetscCall(VecGetArrayRead(rhs, &b));
  for (int k = 0; k < list->count; k++) is_zero &= b[list->row[k]] == 0;
  PetscCall(AllTrue(mg->team->comm, is_zero, &is_zero));
  if (!is_zero) {
    if (*guess_zero) PetscCall(VecSet(solution, 0));
    PetscCall(VecGetArray(solution, &x));
    for (int k = 0; k < list->count; k++) x[list->row[k]] = list->inverse[k] * b[list->row[k]];
    PetscCall(VecRestoreArray(solution, &x));
    *guess_zero = PETSC_FALSE;
  }
  PetscCall(VecRestoreArrayRead(rhs, &b));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGRevealZeroGuess(PC pc, KSP ksp)
{
  PetscObject mark = NULL;
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) PetscCall(PetscObjectQuery((PetscObject)ksp, HIDDEN_ZERO_GUESS, &mark));
  if (mark) ksp->guess_zero = PETSC_TRUE;
  PetscFunctionReturn(0);
}

static PetscErrorCode RestoreOwnMethod(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp, OWN_METHOD, &ksp->ops->solve));
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, OWN_METHOD, NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunOwnMethod(KSP ksp)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(RestoreOwnMethod(ksp));
  PetscCall(PCYokeMGGetData(ksp->pc, &mg));
  if (mg && mg->solve.wants_symmetry)
    PetscCall(PCYokeMGSolveDirichletRows(ksp->pc, ksp, ksp->vec_rhs, ksp->vec_sol, &ksp->guess_zero));
  PetscCall(ksp->ops->solve(ksp));
  if (mg) PetscCall(PCYokeMGJudgePetscsSolve(ksp->pc, ksp));
  PetscFunctionReturn(0);
}

/* Stands in for one of PETSc's methods, for one solve. PCPostSolve() could not do this: it is not called after an
   error, and comes after the reason has been printed. */
static PetscErrorCode SolveInPetsc(KSP ksp)
{
  const PetscBool guess_zero = ksp->guess_zero;

  PetscFunctionBegin;
  const PetscErrorCode error = RunOwnMethod(ksp);
  ksp->guess_zero = guess_zero;
  if (error) PetscCall(KSPAbandonSolve(ksp));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode PrepareSolve(PC pc, KSP ksp)
{
  PC_YokeMG *mg = pc->data;
  PetscBool is_cg, is_kin, is_yokes;
  bool is_outdated;

  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)ksp, HIDDEN_ZERO_GUESS, NULL));
  PetscCall(PCCallProgramsPreSolve(pc, ksp));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_cg, KSPYOKE, KSPYOKECG, KSPCG, KSPFCG, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_kin, KSPGROPPCG, KSPPIPECG, KSPPIPECGRR, KSPPIPEFCG, KSPCR,
                                      KSPPIPECR, KSPMINRES, KSPSYMMLQ, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_yokes, KSPYOKE, KSPYOKECG, KSPYOKEGMRES, KSPYOKEIR, ""));
  mg->solve =
      (Solving){.is_cg = is_cg, .wants_symmetry = is_cg || is_kin, .norm = ksp->normtype, .advice = mg->solve.advice};
  PetscCall(PCYokeMGNoticeChanges(pc, &is_outdated));
  PetscCall(PCSetUp(pc)); /* if the values changed with no KSPSetOperators(), PETSc has not yet */
  if (!(is_cg && is_yokes && pc->mat == pc->pmat)) PetscCall(PCYokeMGProbe(pc, ksp));
  if (!mg->hierarchy.ready) PetscFunctionReturn(0);
  /* PETSc would take the last solve's reason for a failure of this set-up. */
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(PCSetFailedReason(pc, PC_NOERROR));
  if (is_yokes && ksp->guess_zero && !ksp->guess_knoll) {
    PetscCall(PetscObjectCompose((PetscObject)ksp, HIDDEN_ZERO_GUESS, (PetscObject)ksp->vec_sol));
    ksp->guess_zero = PETSC_FALSE;
  }
  if (is_yokes || ksp->ops->solve == SolveInPetsc) PetscFunctionReturn(0);
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, OWN_METHOD, ksp->ops->solve));
  ksp->ops->solve = SolveInPetsc;
  PetscFunctionReturn(0);
}

PetscErrorCode PCPreSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x)
{
  PetscFunctionBegin;
  (void)b, (void)x;
  const PetscErrorCode error = PrepareSolve(pc, ksp);
  if (error) pc->presolvedone--;
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode PCPostSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x)
{
  PC_YokeMG *mg = pc->data;
  const char *advice = NULL;
  PetscBool advises_itself;

  PetscFunctionBegin;
  (void)x;
  if (ksp->ops->solve == SolveInPetsc) PetscCall(RestoreOwnMethod(ksp));
  PetscCall(PCYokeMGRevealZeroGuess(pc, ksp));
  PetscCall(PetscObjectCompose((PetscObject)ksp, HIDDEN_ZERO_GUESS, NULL));
  if (mg->solve.was_promoted && ksp->reason < 0) mg->needs_double = false; /* it was not the cure */
  PetscCall(
      PetscObjectTypeCompareAny((PetscObject)ksp, &advises_itself, KSPYOKE, KSPYOKECG, KSPYOKEGMRES, KSPYOKEIR, ""));
  if (mg->solve.wants_symmetry && !advises_itself && !*mg->solve.objection)
    PetscCall(AdviseOnFailure(ksp, true, false, b, &advice));
  if (!advises_itself) PetscCall(PCYokeMGAskForGradient(pc, ksp, &advice));
  PetscCall(GiveAdvice(ksp, advice, &mg->solve.advice));
  mg->solve.is_cg = false;
  PetscFunctionReturn(0);
}

/* In conjugate gradients r.z keeps its sign, and falls, though not in every iteration. */
bool PCYokeMGStagnates(PC pc, double r_dot_z)
{
  enum { PATIENCE = 50 };
  PC_YokeMG *mg = pc->data;
  Solving *solve = &mg->solve;
  if (!solve->is_cg || mg->hierarchy.options.precision == FP64) return false;
  const bool turned =
      !mg->hierarchy.has_both_signs && r_dot_z != 0 && solve->mark != 0 && (r_dot_z < 0) != (solve->mark < 0);
  if (solve->mark == 0 || 4 * fabs(r_dot_z) < fabs(solve->mark)) {
    solve->mark = r_dot_z;
    solve->idle = 0;
  }
  return !isfinite(r_dot_z) || turned || ++solve->idle > PATIENCE;
}

PetscErrorCode PCYokeMGPromote(PC pc, const DVec *r, bool *promoted)
{
  PC_YokeMG *mg = pc->data;
  WeightedNorms norms;

  PetscFunctionBegin;
  PetscCall(VectorWeightedNorms(NULL, r, NULL, &norms));
  *promoted = isfinite(norms.x_1) && mg->hierarchy.options.precision == FP32;
  if (!*promoted) PetscFunctionReturn(0);
  PetscCall(PetscInfo(pc, "The cycle stagnates in single precision; setting it up again in double\n"));
  mg->needs_double = mg->solve.was_promoted = true;
  PetscCall(pc->ops->setup(pc));
  PetscFunctionReturn(0);
}
