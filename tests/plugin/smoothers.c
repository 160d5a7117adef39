/* yokesmoother, alone and on the levels of PETSc's multigrid.
   ranks: 1 3 */
#include "solves.h"

#define SMOOTHER "-pc_type yokesmoother -pc_yokesmoother_type %s "

static const char *const types[] = {"jacobi", "chebyshev", "gauss_seidel"};

static PetscErrorCode Elasticity(TestSystem *system)
{
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(2, 6, &A, &coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemCreate(A, system));
  PetscFunctionReturn(0);
}

static PetscErrorCode JacobiDividesByTheRowsNorms(void)
{
  PetscInt first, end;
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 3, .idle_rank = true}, &system));
  PetscCall(MatGetOwnershipRange(system.A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscScalar *value;
    PetscInt length;
    PetscReal l1 = 0;
    PetscCall(MatGetRow(system.A, i, &length, NULL, &value));
    for (PetscInt e = 0; e < length; e++) l1 += PetscAbsScalar(value[e]);
    PetscCall(MatRestoreRow(system.A, i, &length, NULL, &value));
    PetscCall(VecSetValue(system.b, i, l1, INSERT_VALUES));
  }
  PetscCall(VecAssemblyBegin(system.b));
  PetscCall(VecAssemblyEnd(system.b));
  PetscCall(VecPointwiseMult(system.b, system.b, system.solution));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly -pc_type yokesmoother"));
  EXPECT(outcome.error < 1e-14, "%s", outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Each block has zeros on its diagonal, so it needs pivoting, and no point smoother could take it. */
static PetscErrorCode BlocksAreInverted(void)
{
  enum { BLOCK = 4, NODES = 30 };
  PetscInt first, end;
  TestSystem system;
  TestOutcome outcome;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MatCreateBAIJ(PETSC_COMM_WORLD, BLOCK, PETSC_DECIDE, PETSC_DECIDE, BLOCK * NODES, BLOCK * NODES, 1, NULL, 0,
                          NULL, &A));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    for (PetscInt j = i - i % BLOCK; j < i - i % BLOCK + BLOCK; j++)
      PetscCall(
          MatSetValue(A, i, j, i == j ? 0 : TestNoise(3, i, j) + 4 * ((j - i + BLOCK) % BLOCK == 1), INSERT_VALUES));
  PetscCall(TestAssemble(A));
  PetscCall(TestSystemCreate(A, &system));
  for (int k = 0; k < 3; k += 2) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly " SMOOTHER, types[k]));
    EXPECT(outcome.error < 1e-13, "%s", outcome.text);
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type gmres -pc_yokesmoother_block 0 " SMOOTHER, types[k]));
    EXPECT_REASON(outcome, KSP_DIVERGED_PC_FAILED);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* v.(M u) = u.(M' v), where M' is M itself if the matrix is symmetric. */
static PetscErrorCode CheckTranspose(TestSystem *system, const char type[], bool symmetric)
{
  PetscScalar forward, backward;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, SMOOTHER "-pc_yokesmoother_sweeps 3", type));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCApply(pc, system->b, system->x));
  PetscCall(VecDot(system->solution, system->x, &forward));
  PetscCall((symmetric ? PCApply : PCApplyTranspose)(pc, system->solution, system->x));
  PetscCall(VecDot(system->b, system->x, &backward));
  EXPECT(PetscAbsScalar(forward - backward) <= 1e-11 * PetscAbsScalar(forward),
         "%s gives %.15e one way and %.15e the other", type, forward, backward);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsSymmetricOrTransposes(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    PetscCall(Elasticity(&system));
    PetscCall(CheckTranspose(&system, types[k], true));
    PetscCall(TestSystemDestroy(&system));
    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 5}, &system));
    PetscCall(CheckTranspose(&system, types[k], false));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* A monitor makes KSPRICHARDSON apply the PC once for each iteration. */
static PetscErrorCode Ignore(KSP ksp, PetscInt iteration, PetscReal norm, void *context)
{
  return (void)ksp, (void)iteration, (void)norm, (void)context, 0;
}

static PetscErrorCode TakesAllSweepsInOneCall(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(Elasticity(&system));
  for (int k = 0; k < 6; k++) {
    PetscCall(
        TestSolver(system.A, system.A, &ksp,
                   "-ksp_type richardson -ksp_norm_type none -ksp_max_it 4 -ksp_initial_guess_nonzero %d " SMOOTHER,
                   k % 2, types[k / 2]));
    for (int monitored = 0; monitored < 2; monitored++) {
      PetscCall(TestFillWithNoise(4, system.x));
      if (monitored) PetscCall(KSPMonitorSet(ksp, Ignore, NULL, NULL));
      PetscCall(TestSolve(ksp, &system, &outcome));
      if (!monitored) EXPECT_REASON(outcome, KSP_CONVERGED_ITS);
      if (!monitored) PetscCall(VecCopy(system.x, system.solution));
    }
    EXPECT(outcome.error < 1e-12 && outcome.iterations == 4, "%s against the single call", outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode ALongIterationTellsTheTruth(void)
{
  TestSystem system;
  TestOutcome outcome;
  Mat A;

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 6; seed++) {
    PetscReal norm;
    PetscCall(TestRandomMatrix(seed, &A));
    PetscCall(MatNorm(A, NORM_INFINITY, &norm));
    PetscCall(MatShift(A, 0.1 * norm));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type richardson -ksp_rtol 1e-12 " SMOOTHER, types[seed % 3]));
    EXPECT_SOLVED(outcome, 400);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 40}}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type richardson -ksp_max_it 40 -pc_type yokesmoother"));
  EXPECT_REASON(outcome, KSP_DIVERGED_ITS);
  PetscCall(TestSetEntry(system.A, 5, 5, NAN));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type richardson -ksp_max_it 2 -pc_type yokesmoother"));
  EXPECT_REASON(outcome, KSP_DIVERGED_PC_FAILED);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* With no test, 200 sweeps are as good as a solve. */
static PetscErrorCode RichardsonSolvesAmatsSystem(void)
{
  static const char *const tests[] = {"", "-ksp_norm_type none -ksp_max_it 200"};
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  Mat P;

  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) {
    const bool reuses = k % 2;
    PetscCall(TestSystemOnGrid((TestGrid){.points = {16, 16}}, &system));
    PetscCall(MatShift(system.A, 1));
    PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &P));
    PetscCall(TestSolver(system.A, reuses ? system.A : P, &ksp,
                         "-ksp_type richardson -pc_type yokesmoother -ksp_reuse_preconditioner %d %s", reuses,
                         tests[k / 2]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(MatShift(system.A, 0.5));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 200);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&P));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* Gauss-Seidel and Chebyshev must each beat Jacobi. */
static PetscErrorCode SmoothsTheLevelsOfGAMG(void)
{
  TestOutcome outcome[3];
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int k = 0; k < 3; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp,
                         "-ksp_type cg -pc_type gamg -mg_levels_ksp_type richardson -mg_levels_pc_type yokesmoother "
                         "-mg_levels_pc_yokesmoother_type %s",
                         types[k]));
    for (int again = 0; again < 2; again++) {
      PetscCall(MatScale(system.A, 5));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome[k]));
      EXPECT_SOLVED(outcome[k], k ? outcome[0].iterations - 3 : 35);
    }
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSolveOnce(&system, &outcome[0], "-ksp_type cg -pc_type gamg -mg_levels_pc_type yokesmoother"));
  EXPECT_SOLVED(outcome[0], 25);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(JacobiDividesByTheRowsNorms), CASE(BlocksAreInverted), CASE(IsSymmetricOrTransposes),
          CASE(TakesAllSweepsInOneCall), CASE(ALongIterationTellsTheTruth), CASE(RichardsonSolvesAmatsSystem),
          CASE(SmoothsTheLevelsOfGAMG))
