/* Yoke under the names of PETSc's own types.
   ranks: 1 3 */
#include "solves.h"

static PetscErrorCode Replace(void)
{
  static const char *const names[] = {"hypre", "GAMG", "cg", "gmres"};

  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) PetscCall(YokeReplace(names[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSolver(const char options[], const char ksp_type[], bool is_yokes)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "%s", options));
  for (int solve = 0; solve < 2; solve++) {
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 200);
    EXPECT_VIEW(ksp, ksp_type, true);
    EXPECT_VIEW(ksp, "yokemg stands in", is_yokes);
    PetscCall(KSPSetFromOptions(ksp));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsOffByDefault(void) { return ExpectSolver("-ksp_type cg -pc_type gamg", "type: cg", false); }

static PetscErrorCode AnswersToTheNames(void)
{
  PetscFunctionBeginUser;
  PetscCall(Replace());
  PetscCall(ExpectSolver("-ksp_type cg -pc_type gamg", "type: yokecg", true));
  PetscCall(
      ExpectSolver("-ksp_type gmres -ksp_gmres_restart 7 -pc_type hypre -pc_hypre_type boomeramg", "restart: 7", true));
  PetscCall(ExpectSolver("-ksp_type gmres -pc_type hypre", "PRECONDITIONED norm", true));
  EXPECT_ERROR(YokeReplace("ilu"), "hypre, gamg, cg and gmres");
  PetscFunctionReturn(0);
}

static PetscErrorCode LeavesTheRestToPetsc(void)
{
  PetscFunctionBeginUser;
  PetscCall(Replace());
  PetscCall(ExpectSolver("-ksp_type cg -pc_type sor", "type: cg", false));
  PetscCall(ExpectSolver("-ksp_type chebyshev -ksp_chebyshev_esteig 0,0.5,0,1.2 -pc_type gamg", "type: gmres", true));
  PetscCall(ExpectSolver("-ksp_type cg -pc_type gamg -pc_yokemg_hierarchy gamg", "interpolations taken over", true));
  if (PetscDefined(HAVE_HYPRE))
    PetscCall(ExpectSolver("-ksp_type gmres -pc_type hypre -pc_hypre_type parasails", "ParaSails", false));
  PetscFunctionReturn(0);
}

/* PCMG's calls take any PC's data for their own. */
static PetscErrorCode BearsCallsForGamg(void)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(Replace());
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCGAMGSetNSmooths(pc, 1));
  EXPECT_ERROR(PCMGSetNumberSmooth(pc, 2), "levels");
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(IsOffByDefault), CASE(AnswersToTheNames), CASE(LeavesTheRestToPetsc), CASE(BearsCallsForGamg))
