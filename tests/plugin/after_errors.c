/* A solve that raises an error leaves the KSP as the program set it.
   ranks: 1 3 */
#include "solves.h"

static const char *const solvers[] = {TEST_YOKE, "-ksp_type yokeir -pc_type yokemg", "-ksp_type cg -pc_type yokemg",
                                      "-ksp_type yokecg -pc_type jacobi"};

static PetscErrorCode FailOften(KSP ksp, TestSystem *system)
{
  PetscBool has_guess;

  PetscFunctionBeginUser;
  for (int again = 0; again < 4; again++) {
    PetscCall(VecSet(system->b, NAN));
    EXPECT_ERROR(KSPSolve(ksp, system->b, system->x), "");
    PetscCall(KSPGetInitialGuessNonzero(ksp, &has_guess));
    EXPECT(!has_guess, "the KSP has a guess after error %d", again);
  }
  PetscCall(TestSystemRefresh(system));
  PetscFunctionReturn(0);
}

/* Zeroed rows make yokemg lend the KSP a guess. */
static PetscErrorCode SolvesAgainWithAnyMethod(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 24}}, &system));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(solvers); k++) {
    if (k == 0) PetscCall(MatZeroRows(system.A, 3, (PetscInt[]){0, 1, 2}, 1, NULL, NULL));
    if (k == 3) PetscCall(MatZeroRowsColumns(system.A, 3, (PetscInt[]){0, 1, 2}, 1, NULL, NULL));
    PetscCall(TestSolver(system.A, system.A, &ksp, "%s -ksp_error_if_not_converged", solvers[k]));
    PetscCall(FailOften(ksp, &system));
    PetscCall(VecSet(system.x, NAN));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 150);
    PetscCall(FailOften(ksp, &system));
    PetscCall(TestSetOptions(ksp, "-ksp_type bcgs -pc_type sor"));
    PetscCall(VecSet(system.x, NAN));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 150);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

#if PETSC_VERSION_LT(3, 24, 0)
static int calls;

static PetscErrorCode CountCall(PC pc, KSP ksp)
{
  (void)pc, (void)ksp;
  calls++;
  return 0;
}

static PetscErrorCode CallsTheProgramsPreSolve(void)
{
  static const char *const types[] = {PCYOKEMG, PCYOKESMOOTHER};
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {10, 10}}, &system));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type cg -pc_type %s", types[k]));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetPreSolve(pc, CountCall));
    calls = 0;
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(calls == 1, "%s called it %d times", types[k], calls);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}
#else
static PetscErrorCode CallsTheProgramsPreSolve(void)
{
  PetscFunctionBeginUser;
  SKIP("this PETSc has no PCSetPreSolve()");
}
#endif

TEST_MAIN(CASE(SolvesAgainWithAnyMethod), CASE(CallsTheProgramsPreSolve))
