/* When multigrid takes its methods for advection, and what they must cope with.
   ranks: 1 3 */
#include "solves.h"

#define GMRES "-ksp_type yoke -pc_type yokemg "

static PetscErrorCode Expect(TestSystem *system, const char options[], int iterations, const char text[])
{
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, GMRES "%s", options));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, iterations);
  EXPECT_VIEW(ksp, text, true);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode HasNoCliffFromDiffusionToTransport(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  for (int decade = -2; decade <= 6; decade++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 40}, .wind = pow(10, decade)}, &system));
    PetscCall(Expect(&system, "", 24, decade > 3 ? "coarsening: advective" : "coarsening: classical"));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* Beyond a cell Peclet number of 1 the matrix has no dominant diagonal. */
static PetscErrorCode SolvesCentralDifferences(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  for (int k = 0; k < 5; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {60, 56}, .eddy = 0.5 * (1 << k), .idle_rank = k == 3}, &system));
    PetscCall(Expect(&system, k % 2 ? "-ksp_yoke_cpu_share 0.3" : "", 40,
                     k > 3   ? "smoother: SPAI"
                     : k > 1 ? "coarsening: advective"
                             : "skew part"));
    if (k == 3) PetscCall(Expect(&system, "-ksp_type gmres", 40, "smoother: SPAI"));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CoarsensFieldsApart(void)
{
  TestSystem system;
  Vec units;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {50, 40}, .eddy = 4}, &A));
  PetscCall(TestCoupleTwoFields(&A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(Expect(&system, "", 30, "levels coarsened by function"));
  PetscCall(MatCreateVecs(A, &units, NULL));
  PetscCall(VecStrideSet(units, 0, 1));
  PetscCall(VecStrideSet(units, 1, 100));
  PetscCall(MatDiagonalScale(A, units, units));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(Expect(&system, "-ksp_rtol 1e-13", 40, "levels coarsened by function"));
  PetscCall(VecDestroy(&units));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* A stiff exchange between two species, and a fast rotation. */
static PetscErrorCode KeepsTightNodesWhole(void)
{
  static const PetscScalar reactions[][4] = {{100, -300, -100, 300}, {0, 20, -20, 0}, {0, 20, -20, 0}};
  TestSystem system;
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {40, 36}, .wind = 0.5}, &A));
    PetscCall(TestAddReaction(&A, reactions[k]));
    if (k == 2) PetscCall(TestHideBlocks(&A, false));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(Expect(&system, "", 30, "nodes: kept whole"));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CopesWithALongRowAndANullSpace(void)
{
  TestOutcome outcome;
  TestSystem system;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {50, 40}, .eddy = 3}, &A));
  PetscCall(TestAddLongRow(A, 1500));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(Expect(&system, "", 40, "coarsening: advective"));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 40}, .eddy = 3, .neumann = true}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, GMRES));
  EXPECT(outcome.reason > 0 && outcome.iterations <= 40, "%s", outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode AppliesItsTranspose(void)
{
  PetscScalar forth, back;
  TestSystem system;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {30, 28}, .eddy = 4}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type gmres -pc_type yokemg -pc_yokemg_precision double"));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCApply(pc, system.b, system.x));
  PetscCall(VecDot(system.x, system.solution, &forth));
  PetscCall(PCApplyTranspose(pc, system.solution, system.x));
  PetscCall(VecDot(system.x, system.b, &back));
  EXPECT(fabs(forth / back - 1) < 1e-9, "the two products are %.12g and %.12g", forth, back);
  EXPECT_VIEW(ksp, "smoother: SPAI", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* As Newton's method does, which starts from rest. */
static PetscErrorCode FollowsNewValues(void)
{
  static const double eddies[] = {0, 4, 4.01, 6, 0, 0.01};
  TestOutcome outcome;
  TestSystem system;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 38}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, GMRES));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(eddies); k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {40, 38}, .eddy = eddies[k]}, &A));
    PetscCall(MatCopy(A, system.A, SAME_NONZERO_PATTERN));
    PetscCall(MatDestroy(&A));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 40);
    EXPECT_VIEW(ksp, "coarsening: advective", eddies[k] > 1);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The middle conducts so well that the matrix as a whole seems to have diffusion enough. */
static PetscErrorCode RaisesTheEffortWhereTheCheapMethodCrawls(void)
{
  TestSystem system;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {70, 66}, .contrast = 100, .eddy = 9}, &system));
  PetscCall(Expect(&system, "-ksp_gmres_restart 10", 70, "effort: medium, since"));
  PetscCall(Expect(&system, "-ksp_gmres_restart 10 -ksp_pc_side left", 70, "effort: medium, since"));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &A));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestCoupleTwoFields(&A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(Expect(&system, "-ksp_gmres_restart 10", 70, "set-ups: 2, of which 0 kept"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode CanBeForcedOnASymmetricMatrix(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 38}, .decades = 1}, &system));
  PetscCall(Expect(&system, "-pc_yokemg_coarsening advective", 20, "method: CG"));
  PetscCall(Expect(&system, "-pc_yokemg_smoother spai", 20, "smoother: FSAI"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(HasNoCliffFromDiffusionToTransport), CASE(SolvesCentralDifferences), CASE(CoarsensFieldsApart),
          CASE(KeepsTightNodesWhole), CASE(CopesWithALongRowAndANullSpace), CASE(AppliesItsTranspose),
          CASE(FollowsNewValues), CASE(RaisesTheEffortWhereTheCheapMethodCrawls), CASE(CanBeForcedOnASymmetricMatrix))
