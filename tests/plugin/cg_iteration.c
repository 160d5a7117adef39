/* yokecg iterates, reports and stops as KSPCG does.
   ranks: 1 3 */
#include "solves.h"

/* Those that stay on the executor, and one for which yokecg calls PETSc. */
static const struct {
  const char *options;
  PetscReal match;
} pcs[] = {
    {"-pc_type jacobi", TEST_DOUBLE_MATCH},
    {"-pc_type none", TEST_DOUBLE_MATCH},
    {"-pc_type sor", TEST_DOUBLE_MATCH},
    {"-pc_type yokemg", TEST_FLOAT_MATCH},
    {"-pc_type yokemg -pc_yokemg_precision double", TEST_DOUBLE_MATCH},
};
static const int pc_count = PETSC_STATIC_ARRAY_LENGTH(pcs);
static const char *const norms[] = {"preconditioned", "unpreconditioned", "natural", "none -ksp_max_it 4"};

/* Compares the two under every preconditioner, each time from the guess in x. */
static PetscErrorCode AgreeOn(TestSystem *system, const char options[], KSPConvergedReason due)
{
  TestPair pair;
  Vec guess;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(system->x, &guess));
  PetscCall(VecCopy(system->x, guess));
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestPairCreate(system->A, system->A, &pair, "%s -ksp_rtol 1e-6 %s", pcs[k].options, options));
    EXPECT_AGREEMENT(&pair, system, pcs[k].match);
    EXPECT_REASON(pair.outcome, due);
    PetscCall(TestPairDestroy(&pair));
    PetscCall(VecCopy(guess, system->x));
  }
  PetscCall(VecDestroy(&guess));
  PetscFunctionReturn(0);
}

static PetscErrorCode AgreeInEveryNorm(TestGrid grid, bool guess)
{
  TestSystem system;
  char options[128];

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid(grid, &system));
  PetscCall(TestFillWithNoise(1, system.x));
  for (int k = 0; k < 4; k++) {
    PetscCall(
        PetscSNPrintf(options, sizeof options, "-ksp_initial_guess_nonzero %d -ksp_norm_type %s", guess, norms[k]));
    PetscCall(AgreeOn(&system, options, k < 3 ? KSP_CONVERGED_RTOL : KSP_DIVERGED_ITS));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode MatchesFromZero(void) { return AgreeInEveryNorm((TestGrid){TEST_CUBE}, false); }

static PetscErrorCode MatchesFromAGuessWithAnIdleRank(void)
{
  return AgreeInEveryNorm((TestGrid){TEST_CUBE, .idle_rank = true}, true);
}

/* Under yokemg nothing clears x beforehand. */
static PetscErrorCode IgnoresWhatWasInXAndKeepsTheGuessZero(void)
{
  TestOutcome first, outcome;
  TestSystem system;
  PetscBool nonzero;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int method = 0; method < TEST_METHODS; method++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg", test_methods[method]));
    PetscCall(VecSet(system.x, 0));
    PetscCall(TestSolve(ksp, &system, &first));
    for (int k = 0; k < 2; k++) { /* from the solution, and from infinities */
      if (k) PetscCall(VecSetValue(system.x, 0, INFINITY, INSERT_VALUES));
      PetscCall(VecAssemblyBegin(system.x));
      PetscCall(VecAssemblyEnd(system.x));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 30);
      EXPECT(outcome.cycles == first.cycles, "%s; at first %s", outcome.text, first.text);
    }
    PetscCall(KSPSolve(ksp, system.x, system.x)); /* which PETSc allows only from zero */
    PetscCall(KSPGetInitialGuessNonzero(ksp, &nonzero));
    EXPECT(!nonzero, "%s now takes a guess", test_methods[method]);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The variants differ from the plain diagonal only where a row's largest entry lies off it, as in D A D, or where it is
   negative. */
static PetscErrorCode HonoursJacobisOptions(void)
{
  static const char *const variants[] = {"", "-pc_jacobi_type rowmax", "-pc_jacobi_type rowsum", "-pc_jacobi_abs"};
  TestSystem system;
  TestPair pair;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestFillWithNoise(1, system.x));
  PetscCall(VecScale(system.x, 3));
  PetscCall(VecExp(system.x));
  PetscCall(MatDiagonalScale(system.A, system.x, system.x));
  for (int flipped = 0; flipped < 2; flipped++) {
    if (flipped) PetscCall(TestSetEntry(system.A, 700, 700, -1000));
    PetscCall(TestSystemRefresh(&system));
    for (int k = 0; k < 4; k++) {
      PetscCall(TestPairCreate(system.A, system.A, &pair, "-pc_type jacobi %s -ksp_max_it 4", variants[k]));
      EXPECT_AGREEMENT(&pair, &system, TEST_DOUBLE_MATCH);
      PetscCall(TestPairDestroy(&pair));
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode StopsForTheSameReasons(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(AgreeOn(&system, "-ksp_rtol 1e-2", KSP_CONVERGED_RTOL));
  PetscCall(AgreeOn(&system, "-ksp_rtol 1e-30 -ksp_atol 1e-3", KSP_CONVERGED_ATOL));
  PetscCall(AgreeOn(&system, "-ksp_max_it 2", KSP_DIVERGED_ITS));
  PetscCall(AgreeOn(&system, "-ksp_max_it 2 -ksp_converged_maxits", KSP_CONVERGED_ITS));
  PetscCall(VecSet(system.x, 1e3));
  PetscCall(AgreeOn(&system, "-ksp_initial_guess_nonzero -ksp_divtol 10", KSP_DIVERGED_DTOL));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode NoticesAnIndefiniteMatrix(void)
{
  TestSystem system;
  TestPair pair;
  Mat definite;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &definite));
  PetscCall(MatShift(system.A, -3));
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestPairCreate(system.A, definite, &pair, "%s", pcs[k].options));
    EXPECT_AGREEMENT(&pair, &system, pcs[k].match);
    EXPECT_REASON(pair.outcome, KSP_DIVERGED_INDEFINITE_MAT);
    PetscCall(TestPairDestroy(&pair));
  }
  PetscCall(MatDestroy(&definite));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Small integers make b - Ax exactly zero, in any order of summation. */
static PetscErrorCode NeedsNoIterationForAZeroResidual(void)
{
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {12, 11, 10}}, &system));
  for (int k = 0; k < pc_count; k++) {
    for (int guess = 0; guess < 2; guess++) {
      PetscCall(VecSet(system.solution, 3 * guess));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(VecSet(system.x, 3));
      PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokecg %s -ksp_atol 0 -ksp_initial_guess_nonzero %d",
                              pcs[k].options, guess));
      EXPECT_SOLVED(outcome, 0);
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The bad number is on one rank alone. In the matrix, the preconditioner may be the first to meet it. */
static PetscErrorCode RecoversFromNanAndInf(void)
{
  const PetscScalar bad[] = {NAN, INFINITY};
  TestSystem system;
  TestOutcome good, outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {12, 11, 10}}, &system));
  for (int k = 0; k < pc_count; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg %s", pcs[k].options));
    PetscCall(TestSolve(ksp, &system, &good));
    for (int j = 0; j < 2; j++) {
      PetscCall(VecSetValue(system.b, 700, bad[j], INSERT_VALUES));
      PetscCall(VecAssemblyBegin(system.b));
      PetscCall(VecAssemblyEnd(system.b));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_REASON(outcome, KSP_DIVERGED_NANORINF);
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, good.iterations);

      PetscCall(TestSetEntry(system.A, 700, 701, bad[j]));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT(outcome.reason == KSP_DIVERGED_NANORINF || outcome.reason == KSP_DIVERGED_PC_FAILED, "%s", outcome.text);
      PetscCall(TestSetEntry(system.A, 700, 701, -1));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, good.iterations);
    }
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* In the unpreconditioned norm, `norm` is that of b - Ax for the x and the residual that the solver hands out. */
static PetscErrorCode Inspect(KSP ksp, PetscInt iteration, PetscReal norm, void *calls)
{
  Mat A;
  Vec b, x, residual, built;
  PetscReal true_norm, distance;
  PetscInt told;

  PetscFunctionBeginUser;
  PetscCall(KSPGetIterationNumber(ksp, &told));
  EXPECT(iteration == *(PetscInt *)calls && told == iteration, "call %d was for iteration %d, and the solver said %d",
         (int)*(PetscInt *)calls, (int)iteration, (int)told);
  ++*(PetscInt *)calls;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetRhs(ksp, &b));
  PetscCall(VecDuplicate(b, &residual));
  PetscCall(VecDuplicate(b, &built));
  PetscCall(KSPBuildSolution(ksp, iteration % 2 ? NULL : built, &x));
  PetscCall(MatResidual(A, b, x, residual));
  PetscCall(VecNorm(residual, NORM_2, &true_norm));
  EXPECT(PetscAbsReal(true_norm - norm) <= 1e-6 * norm, "at iteration %d the built solution leaves %.9e, not %.9e",
         (int)iteration, true_norm, norm);
  PetscCall(VecDestroy(&built));
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &built));
  PetscCall(TestDistance(built, residual, &distance));
  EXPECT(distance <= 1e-6, "at iteration %d the built residual is off by %.1e", (int)iteration, distance);
  PetscCall(VecDestroy(&built));
  PetscCall(VecDestroy(&residual));
  PetscFunctionReturn(0);
}

static PetscErrorCode StopAtThree(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason, void *calls)
{
  PetscFunctionBeginUser;
  PetscCall(Inspect(ksp, iteration, norm, calls));
  *reason = iteration == 3 ? KSP_CONVERGED_HAPPY_BREAKDOWN : KSP_CONVERGED_ITERATING;
  PetscFunctionReturn(0);
}

static PetscErrorCode ShowsItsStateToCallbacks(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int k = 0; k < 2 * pc_count; k++) {
    const bool monitor = k % 2;
    PetscInt calls = 0;

    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg %s -ksp_norm_type unpreconditioned -ksp_rtol 1e-4",
                         pcs[k / 2].options));
    if (monitor) PetscCall(KSPMonitorSet(ksp, Inspect, &calls, NULL));
    else PetscCall(KSPSetConvergenceTest(ksp, StopAtThree, &calls, NULL));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_REASON(outcome, monitor ? KSP_CONVERGED_RTOL : KSP_CONVERGED_HAPPY_BREAKDOWN);
    EXPECT(calls == outcome.iterations + 1, "%s; there were %d calls", outcome.text, (int)calls);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode EstimatesTheSameSpectrum(void)
{
  enum { STEPS = 4 };
  TestSystem system;
  TestPair pair;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int k = 0; k < pc_count; k++) {
    PetscReal values[2][STEPS + 2] = {{0}}, imaginary[STEPS]; /* the eigenvalues, then the extreme singular values */
    PetscInt count[2];

    PetscCall(TestPairCreate(system.A, system.A, &pair, "%s -ksp_max_it %d", pcs[k].options, STEPS));
    for (int j = 0; j < 2; j++) PetscCall(KSPSetComputeEigenvalues(pair.both[j], PETSC_TRUE));
    EXPECT_AGREEMENT(&pair, &system, pcs[k].match);
    for (int j = 0; j < 2; j++) {
      PetscCall(KSPComputeEigenvalues(pair.both[j], STEPS, values[j], imaginary, &count[j]));
      PetscCall(KSPComputeExtremeSingularValues(pair.both[j], &values[j][STEPS], &values[j][STEPS + 1]));
    }
    EXPECT(count[0] == STEPS && count[1] == STEPS, "%s; there are %d eigenvalues", pair.outcome.text, (int)count[1]);
    for (int i = 0; i < STEPS + 2; i++) {
      EXPECT(PetscAbsReal(values[1][i] - values[0][i]) <= pcs[k].match * values[0][i],
             "%s; value %d is %.9e, and KSPCG's %.9e", pair.outcome.text, i, values[1][i], values[0][i]);
    }
    PetscCall(TestPairDestroy(&pair));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(MatchesFromZero), CASE(MatchesFromAGuessWithAnIdleRank), CASE(IgnoresWhatWasInXAndKeepsTheGuessZero),
          CASE(HonoursJacobisOptions), CASE(StopsForTheSameReasons), CASE(NoticesAnIndefiniteMatrix),
          CASE(NeedsNoIterationForAZeroResidual), CASE(RecoversFromNanAndInf), CASE(ShowsItsStateToCallbacks),
          CASE(EstimatesTheSameSpectrum))
