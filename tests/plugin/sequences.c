/* Many solves with one matrix, or with one that changes.
   ranks: 1 3 */
#include "solves.h"

#define NO_LAG "-ksp_type yoke -pc_type yokemg -pc_yokemg_lag_tolerance 0 "

/* Solves, and expects to be as quick as a fresh solver. */
static PetscErrorCode ExpectAsFresh(KSP ksp, TestSystem *system, int kept)
{
  TestOutcome outcome, fresh;
  char text[64];

  PetscFunctionBeginUser;
  PetscCall(TestSystemRefresh(system));
  PetscCall(TestSolve(ksp, system, &outcome));
  PetscCall(TestSolveOnce(system, &fresh, NO_LAG));
  EXPECT_SOLVED(outcome, 1.15 * fresh.iterations + 1);
  PetscCall(PetscSNPrintf(text, sizeof text, "kept the interpolation: %d", kept));
  EXPECT_VIEW(ksp, kept ? text : "kept the interpolation", kept > 0);
  PetscFunctionReturn(0);
}

/* By classical, advective and aggregated levels. A mass term that grows is borne, and one that goes away is not. */
static PetscErrorCode KeepsTheInterpolationWhileItSuits(void)
{
  TestSystem system;
  Vec coordinates;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    if (k < 2) PetscCall(TestDiffusion((TestGrid){.points = {50, 44}, .eddy = 4 * k}, &A));
    else PetscCall(TestElasticity(2, 16, &A, &coordinates));
    if (k == 2) PetscCall(TestGiveModes(A, coordinates));
    if (k == 2) PetscCall(VecDestroy(&coordinates));
    PetscCall(MatShift(A, 0.02));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestSolver(A, A, &ksp, NO_LAG "-pc_yokemg_reuse_interpolation 1"));
    PetscCall(ExpectAsFresh(ksp, &system, 0));
    PetscCall(MatShift(A, 0.02));
    PetscCall(ExpectAsFresh(ksp, &system, 1));
    PetscCall(MatShift(A, -0.04));
    PetscCall(ExpectAsFresh(ksp, &system, 1));
    PetscCall(MatScale(A, 3));
    PetscCall(ExpectAsFresh(ksp, &system, 2));
    PetscCall(TestSetOptions(ksp, "-pc_yokemg_reuse_interpolation 0"));
    PetscCall(MatScale(A, 3));
    PetscCall(ExpectAsFresh(ksp, &system, 2));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsItWhileASmallMassTermShrinks(void)
{
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 44}}, &system));
  PetscCall(MatShift(system.A, 0.01));
  PetscCall(TestSolver(system.A, system.A, &ksp, NO_LAG));
  PetscCall(KSPSetUp(ksp));
  PetscCall(MatShift(system.A, -0.009));
  PetscCall(ExpectAsFresh(ksp, &system, 1));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RenewsItForNewJumps(void)
{
  TestSystem system;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 44}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, NO_LAG));
  PetscCall(KSPSetUp(ksp));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {50, 44}, .contrast = k ? 1000 : 0.2}, &A));
    PetscCall(MatCopy(A, system.A, SAME_NONZERO_PATTERN));
    PetscCall(MatDestroy(&A));
    PetscCall(ExpectAsFresh(ksp, &system, 1));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The third solution lies in the span of the first two. */
static PetscErrorCode StartsFromPetscsGuesses(void)
{
  static const char *const methods[] = {"yokecg", "yokegmres", "yokeir"}, *const guesses[] = {"fischer", "pod"};
  TestOutcome outcome;
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {30, 28}}, &system));
  for (int k = 0; k < 6; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-pc_type yokemg -ksp_type %s -ksp_guess_type %s", methods[k / 2],
                         guesses[k % 2]));
    for (int solve = 0; solve < 3; solve++) {
      PetscCall(TestFillWithNoise(0, system.solution));
      PetscCall(VecShift(system.solution, solve));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 25);
    }
    EXPECT(outcome.cycles <= 5, "%s", outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(KeepsTheInterpolationWhileItSuits), CASE(KeepsItWhileASmallMassTermShrinks), CASE(RenewsItForNewJumps),
          CASE(StartsFromPetscsGuesses))
