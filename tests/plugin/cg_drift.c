/* Before it reports convergence, yokecg compares its recurrence with b - Ax.
   ranks: 1 3 */
#include "solves.h"

static const char *const pcs[] = {"jacobi", "sor", "yokemg"};
static const int pc_count = PETSC_STATIC_ARRAY_LENGTH(pcs);
static const char *const norms[] = {"preconditioned", "unpreconditioned", "natural"};

enum { FACE = 12 * 11, SPOILED_ROW = 700 };

/* A matrix whose products, from the first spoiled one to the last, are wrong in one row. */
typedef struct {
  Mat A;
  int products, first_spoiled, last_spoiled;
} Fault;

static PetscErrorCode MultiplyWithFault(Mat shell, Vec x, Vec y)
{
  Fault *fault;
  PetscInt first, end;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(shell, &fault));
  PetscCall(MatMult(fault->A, x, y));
  fault->products++;
  if (fault->products < fault->first_spoiled || fault->products > fault->last_spoiled) PetscFunctionReturn(0);
  PetscCall(VecGetOwnershipRange(y, &first, &end));
  PetscCall(VecGetArray(y, &values));
  if (first <= SPOILED_ROW && SPOILED_ROW < end) values[SPOILED_ROW - first] *= 1 + TestNoise(0, fault->products, 0);
  PetscCall(VecRestoreArray(y, &values));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveWithFault(TestSystem *system, Fault fault, const char type[], const char pc[],
                                     const char norm[], TestOutcome *outcome)
{
  Mat shell;
  KSP ksp;
  PetscInt rows;

  PetscFunctionBeginUser;
  fault.A = system->A;
  PetscCall(MatGetLocalSize(system->A, &rows, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, &fault, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))MultiplyWithFault));
  PetscCall(TestSolver(shell, system->A, &ksp, "-ksp_type %s -pc_type %s -ksp_norm_type %s", type, pc, norm));
  PetscCall(TestSolve(ksp, system, outcome));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&shell));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsNotFooled(PetscScalar penalty, int norm_count, Fault fault)
{
  TestSystem system;
  TestOutcome plain, outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  if (penalty != 0) PetscCall(TestPenalize(system.A, FACE, penalty));
  PetscCall(TestSystemRefresh(&system));
  for (int k = 0; k < pc_count; k++) {
    for (int n = 0; n < norm_count; n++) {
      PetscCall(SolveWithFault(&system, fault, KSPCG, pcs[k], norms[n], &plain));
      EXPECT(plain.reason > 0 && plain.error > 1e-6, "the fault is meant to fool KSPCG, but %s", plain.text);
      PetscCall(SolveWithFault(&system, fault, KSPYOKECG, pcs[k], norms[n], &outcome));
      if (fault.last_spoiled == INT_MAX) EXPECT_REASON(outcome, KSP_DIVERGED_BREAKDOWN);
      else EXPECT_SOLVED(outcome, 3 * plain.iterations);
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode CatchesOneWrongProduct(void)
{
  return IsNotFooled(0, 3, (Fault){.first_spoiled = 2, .last_spoiled = 2});
}

/* Unless rows are scaled, rounding in the penalty rows hides any fault in the others. */
static PetscErrorCode CatchesAWrongProductBesidePenaltyRows(void)
{
  return IsNotFooled(1e30, 1, (Fault){.first_spoiled = 2, .last_spoiled = 2});
}

/* The check is spoiled too, so the solver can only give up. */
static PetscErrorCode FailsWhenProductsStayWrong(void)
{
  return IsNotFooled(0, 1, (Fault){.first_spoiled = 2, .last_spoiled = INT_MAX});
}

/* PETSc's own convergence test, counting its claims. Each one but the last was taken back. */
typedef struct {
  void *test;
  int count;
} Claims;

static PetscErrorCode CountClaims(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                  void *context)
{
  Claims *claims = context;

  PetscFunctionBeginUser;
  PetscCall(KSPConvergedDefault(ksp, iteration, norm, reason, claims->test));
  claims->count += *reason > 0;
  PetscFunctionReturn(0);
}

/* Where only rounding parts the recurrence from b - Ax, yokecg converges, and is no less accurate than KSPCG. It may
   carry on only where that mends an answer which KSPCG leaves wrong. */
static PetscErrorCode RaisesNoAlarm(TestSystem *system, PetscScalar guess, const char options[])
{
  TestOutcome outcome[2];
  Claims claims;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(KSPConvergedDefaultCreate(&claims.test));
  for (int k = 0; k < pc_count; k++) {
    for (int j = 0; j < 2; j++) {
      claims.count = 0;
      PetscCall(TestFillWithNoise(1, system->x));
      PetscCall(VecScale(system->x, guess));
      PetscCall(TestSolver(system->A, system->A, &ksp, "-ksp_type %s -pc_type %s %s", j ? KSPYOKECG : KSPCG, pcs[k],
                           options));
      PetscCall(KSPSetConvergenceTest(ksp, CountClaims, &claims, NULL));
      PetscCall(TestSolve(ksp, system, &outcome[j]));
      PetscCall(KSPDestroy(&ksp));
    }
    const PetscReal allowed = (claims.count == 1 ? 30 : 1e-2) * outcome[0].error;
    EXPECT(outcome[1].reason > 0 && outcome[1].error <= allowed, "%s, with %d claims, but %s", outcome[1].text,
           claims.count, outcome[0].text);
  }
  PetscCall(KSPConvergedDefaultDestroy(PETSC_VERSION_LT(3, 24, 0) ? claims.test : (void *)&claims.test));
  PetscFunctionReturn(0);
}

static PetscErrorCode AcceptsTightTolerances(void)
{
  static const TestGrid grids[] = {{TEST_CUBE}, {.points = {40, 40}, .decades = 2}};
  TestSystem system;
  char options[128];

  PetscFunctionBeginUser;
  for (int g = 0; g < 2; g++) {
    PetscCall(TestSystemOnGrid(grids[g], &system));
    for (int k = 0; k < 4; k++) {
      PetscCall(
          PetscSNPrintf(options, sizeof options, "-ksp_rtol 1e-%d -ksp_norm_type %s", 15 - k, norms[(k + g) % 3]));
      PetscCall(RaisesNoAlarm(&system, 0, options));
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode AcceptsPenaltyRows(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestPenalize(system.A, FACE, 1e30));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(RaisesNoAlarm(&system, 0, "-ksp_rtol 1e-6"));
  PetscCall(RaisesNoAlarm(&system, 0, "-ksp_rtol 1e-14"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The larger guess leaves rounding in x that is far above the tolerance, once x itself has become small. */
static PetscErrorCode AcceptsALargeGuess(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(RaisesNoAlarm(&system, 1e3, "-ksp_initial_guess_nonzero -ksp_divtol 1e30"));
  PetscCall(RaisesNoAlarm(&system, 1e10, "-ksp_initial_guess_nonzero -ksp_divtol 1e30"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(CatchesOneWrongProduct), CASE(CatchesAWrongProductBesidePenaltyRows), CASE(FailsWhenProductsStayWrong),
          CASE(AcceptsTightTolerances), CASE(AcceptsPenaltyRows), CASE(AcceptsALargeGuess))
