/* yokeir reaches double's accuracy with corrections in float, whatever the matrix's symmetry.
   ranks: 1 3 */
#include "solves.h"

#define REFINE "-ksp_type yokeir -pc_type yokemg "

static const char *const inner_types[] = {"auto", "cycles", "cg", "gmres"};

typedef struct {
  TestOutcome outcome;
  KSPYokeIRInnerType type;
  KSPYokeIRPrecision precision;
  PetscInt iterations; /* the inner ones */
  PetscReal residual;  /* by PETSc's product, relative to b */
} Refined;

static PetscErrorCode Refine(TestSystem *system, const char options[], const char more[], Refined *refined)
{
  PetscReal norm;
  KSP ksp;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, REFINE "%s %s", options, more));
  PetscCall(TestSolve(ksp, system, &refined->outcome));
  PetscCall(KSPYokeIRGetInnerSolve(ksp, &refined->type, &refined->precision, &refined->iterations));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDuplicate(system->b, &r));
  PetscCall(MatResidual(system->A, system->b, system->x, r));
  PetscCall(VecNorm(r, NORM_2, &refined->residual));
  PetscCall(VecNorm(system->b, NORM_2, &norm));
  refined->residual /= norm;
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(0);
}

static PetscErrorCode GoesPastWhatFloatCan(void)
{
  TestSystem system;
  Refined r;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {16, 15, 14}}, &system));
  for (int type = KSP_YOKEIR_INNER_CYCLES; type <= KSP_YOKEIR_INNER_GMRES; type++) {
    PetscCall(Refine(&system,
                     "-ksp_rtol 1e-12 -ksp_max_it 1 -ksp_yokeir_inner_rtol 1e-13 -ksp_yokeir_inner_max_it 100 "
                     "-ksp_yokeir_inner_type",
                     inner_types[type], &r));
    EXPECT(r.residual > 1e-9 && r.residual < 1e-4, "%s; the inner solver alone left %g", r.outcome.text, r.residual);
    PetscCall(Refine(&system, "-ksp_rtol 1e-12 -ksp_norm_type unpreconditioned -ksp_yokeir_inner_type",
                     inner_types[type], &r));
    EXPECT_SOLVED(r.outcome, 5);
    EXPECT(r.residual <= 1e-12, "%s; the residual is %g", r.outcome.text, r.residual);
    EXPECT((int)r.type == type && r.precision == KSP_YOKEIR_PRECISION_SINGLE, "%s; it ended otherwise", r.outcome.text);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode ChoosesBySymmetry(void)
{
  static const char *const pcs[] = {"yokemg", "yokemg -pc_yokemg_precision double", "jacobi", "none"};
  TestSystem system;
  Refined r;

  PetscFunctionBeginUser;
  for (int windy = 0; windy < 2; windy++) {
    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 50 * windy, .idle_rank = windy}, &system));
    for (int k = 0; k < 4; k++) {
      PetscCall(Refine(&system, "-pc_type", pcs[k], &r));
      EXPECT_SOLVED(r.outcome, k < 2 ? 4 : 20);
      EXPECT(r.type == (windy ? KSP_YOKEIR_INNER_GMRES : KSP_YOKEIR_INNER_CG), "%s by %s", r.outcome.text,
             inner_types[r.type]);
      EXPECT(k >= 2 || r.iterations <= 30, "%s, and %d inner ones", r.outcome.text, (int)r.iterations);
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* A long chain's condition number is beyond float. */
static PetscErrorCode RaisesThePrecisionWhenItStagnates(void)
{
  TestSystem system;
  Refined r;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {200000}, .decades = 2}, &system));
  PetscCall(Refine(&system, "-ksp_rtol 1e-6", "", &r));
  EXPECT(r.outcome.reason > 0 && r.outcome.error < 1e-4 && r.outcome.iterations <= 10, "%s", r.outcome.text);
  EXPECT(r.precision == KSP_YOKEIR_PRECISION_DOUBLE, "%s, all in float", r.outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode StopsWhereDoubleStagnates(void)
{
  TestSystem system;
  Refined r;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(Refine(&system, "-ksp_rtol 1e-25", "", &r));
  EXPECT_REASON(r.outcome, KSP_DIVERGED_BREAKDOWN);
  EXPECT(r.outcome.error < 1e-12 && r.outcome.iterations < 40, "%s", r.outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesSingularAndPenalizedSystems(void)
{
  MatNullSpace constant;
  TestSystem system;
  Refined r;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .neumann = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constant));
  PetscCall(MatSetNullSpace(A, constant));
  PetscCall(MatNullSpaceDestroy(&constant));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(Refine(&system, "", "", &r));
  EXPECT_SOLVED(r.outcome, 4);
  PetscCall(TestSystemDestroy(&system));
  for (int windy = 0; windy < 2; windy++) {
    PetscCall(TestDiffusion((TestGrid){TEST_CUBE, .wind = 5 * windy}, &A));
    PetscCall(TestPenalize(A, 132, 1e30));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(Refine(&system, "", "", &r));
    EXPECT_SOLVED(r.outcome, 10);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CallsPetscForWhatItLacks(void)
{
  TestSystem system;
  TestOutcome outcome;
  Mat transposed, hidden;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 5}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokeir -pc_type bjacobi"));
  EXPECT_SOLVED(outcome, 6);
  PetscCall(MatTranspose(system.A, MAT_INITIAL_MATRIX, &transposed));
  PetscCall(MatCreateTranspose(transposed, &hidden));
  PetscCall(TestSolver(hidden, system.A, &ksp, REFINE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 4);
  PetscCall(KSPSetOperators(ksp, transposed, transposed));
  PetscCall(KSPSolveTranspose(ksp, system.b, system.x));
  PetscCall(TestDistance(system.x, system.solution, &outcome.error));
  EXPECT(outcome.error <= 1e-7, "the transposed solve is %g off", outcome.error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&hidden));
  PetscCall(MatDestroy(&transposed));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode FollowsChangesAndSurvivesNaN(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 5}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, REFINE));
  PetscCall(VecSet(system.b, 0));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT(outcome.reason > 0 && !outcome.iterations, "%s for b = 0", outcome.text);
  PetscCall(VecSet(system.b, NAN));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT(outcome.reason < 0, "%s for NaN", outcome.text);
  for (int reuse = 0; reuse < 2; reuse++) {
    PetscCall(KSPSetReusePreconditioner(ksp, reuse ? PETSC_TRUE : PETSC_FALSE));
    PetscCall(MatShift(system.A, 3));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 4);
  }
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 0);
  EXPECT_ERROR(KSPYokeIRSetInnerTolerances(ksp, 2, PETSC_DECIDE), "above 0 and below 1");
  EXPECT_ERROR(KSPYokeIRSetInnerTolerances(ksp, PETSC_DECIDE, 0), "at least 1 iteration");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesRandomMatrices(void)
{
  TestSystem system;
  Refined r;
  Mat A;

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 6; seed++) {
    PetscCall(TestRandomMatrix(seed, &A));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestFillWithNoise(seed, system.x));
    PetscCall(VecShift(system.x, 0.5));
    PetscCall(MatDiagonalScale(A, system.x, NULL));
    PetscCall(MatScale(A, seed % 2 ? -1e-60 : 1e60));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(Refine(&system, "", "", &r));
    EXPECT_SOLVED(r.outcome, 12);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(GoesPastWhatFloatCan), CASE(ChoosesBySymmetry), CASE(RaisesThePrecisionWhenItStagnates),
          CASE(StopsWhereDoubleStagnates), CASE(TakesSingularAndPenalizedSystems), CASE(CallsPetscForWhatItLacks),
          CASE(FollowsChangesAndSurvivesNaN), CASE(SolvesRandomMatrices))
