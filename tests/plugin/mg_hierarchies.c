/* yokemg with the interpolations of others, with PETSc's solvers on its last level, and in each shape of cycle.
   ranks: 1 3 */
#include "solves.h"
#include <petscdmda.h>

/* -div grad u = f in each of `fields` components. The boundary lies just outside the grid. */
static PetscErrorCode GridSystem(PetscInt points, PetscInt fields, DM *dm, TestSystem *system)
{
  DMDALocalInfo grid;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, points, points,
                         PETSC_DECIDE, PETSC_DECIDE, fields, 1, NULL, NULL, dm));
  PetscCall(DMSetUp(*dm));
  PetscCall(DMCreateMatrix(*dm, &A));
  PetscCall(DMDAGetLocalInfo(*dm, &grid));
  for (PetscInt k = 0; k < grid.xm * grid.ym * fields; k++) {
    const MatStencil row = {.i = grid.xs + k / fields % grid.xm, .j = grid.ys + k / fields / grid.xm, .c = k % fields};
    PetscCall(MatSetValuesStencil(A, 1, &row, 1, &row, &(PetscScalar){4}, INSERT_VALUES));
    for (int side = 0; side < 4; side++) {
      const MatStencil next = {
          .i = row.i + (side == 0) - (side == 1), .j = row.j + (side == 2) - (side == 3), .c = row.c};
      if (next.i >= 0 && next.i < points && next.j >= 0 && next.j < points)
        PetscCall(MatSetValuesStencil(A, 1, &row, 1, &next, &(PetscScalar){-1}, INSERT_VALUES));
    }
  }
  PetscCall(TestAssemble(A));
  PetscCall(TestSystemCreate(A, system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveOnGrid(PetscInt points, PetscInt fields, TestLevels *levels)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(GridSystem(points, fields, &dm, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-pc_yokemg_hierarchy dm"));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetDM(pc, dm));
  for (int again = 0; again < 2; again++) {
    PetscCall(MatShift(system.A, 0.01 * again));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 25);
  }
  PetscCall(TestGetLevels(ksp, levels));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* 51 points halve once, and the rest is algebraic. */
static PetscErrorCode TakesTheGridsOfADM(void)
{
  TestLevels levels;

  PetscFunctionBeginUser;
  for (PetscInt fields = 1; fields <= 2; fields++) {
    PetscCall(SolveOnGrid(65, fields, &levels));
    EXPECT(levels.rows[1] == 33L * 33 * fields && levels.rows[2] == 17L * 17 * fields, "the levels are not the grid's");
    PetscCall(SolveOnGrid(51, fields, &levels));
    EXPECT(levels.rows[1] == 26L * 26 * fields && levels.rows[levels.count - 1] <= 64, "coarsening did not go on");
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesAMissingOrForeignDM(void)
{
  TestSystem system, other;
  KSP ksp;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(GridSystem(33, 1, &dm, &other));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-pc_yokemg_hierarchy dm"));
  EXPECT_ERROR(KSPSetUp(ksp), "needs a DM");
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetDM(pc, dm));
  EXPECT_ERROR(KSPSetUp(ksp), "another problem");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(DMDestroy(&dm));
  PetscCall(TestSystemDestroy(&other));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The first coarse level must be that of the peer itself, under the same options. */
static PetscErrorCode CompareWithPeer(TestSystem *system, const char peer[], const char options[])
{
  TestOutcome outcome;
  TestLevels levels;
  PetscInt count, columns;
  Mat *interpolation;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE "-pc_yokemg_hierarchy %s %s", peer, options));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, 40);
  PetscCall(TestGetLevels(ksp, &levels));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSolver(system->A, system->A, &ksp, "-pc_type %s %s", peer, options));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetInterpolations(pc, &count, &interpolation));
  PetscCall(MatGetSize(interpolation[count - 2], NULL, &columns));
  EXPECT(levels.rows[1] == columns, "%s; level 1 has %d rows, not %d", outcome.text, (int)levels.rows[1], (int)columns);
  for (PetscInt k = 0; k < count - 1; k++) PetscCall(MatDestroy(&interpolation[k]));
  PetscCall(PetscFree(interpolation));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode TakesGAMGs(void)
{
  TestSystem system;
  TestOutcome outcome;
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .idle_rank = true}, &system));
  PetscCall(CompareWithPeer(&system, "gamg", ""));
  PetscCall(CompareWithPeer(&system, "gamg", "-pc_gamg_threshold 0.1"));
  PetscCall(TestSetEntry(system.A, 7, 7, NAN));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-pc_yokemg_hierarchy gamg"));
  EXPECT(outcome.reason < 0, "%s for a NaN", outcome.text);
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestElasticity(3, 5, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(CompareWithPeer(&system, "gamg", ""));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* On one rank this matrix is large enough to be renumbered. */
static PetscErrorCode TakesHypres(void)
{
  TestSystem system;
  Mat A;

  PetscFunctionBeginUser;
  if (!PetscDefined(HAVE_HYPRE)) SKIP("this PETSc has no hypre");
  PetscCall(TestDiffusion((TestGrid){.points = {150, 140}}, &A));
  PetscCall(TestShuffle(&A, NULL));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(CompareWithPeer(&system, "hypre", ""));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* With one level, the coarse solver is the whole preconditioner. */
static PetscErrorCode EndsInPetscsSolver(void)
{
  MatNullSpace constant;
  TestSystem system;
  TestOutcome outcome;
  TestLevels levels;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 5, .idle_rank = true}, &system));
  PetscCall(
      TestSolver(system.A, system.A, &ksp,
                 "-ksp_type preonly -pc_type yokemg -pc_yokemg_max_levels 1 -pc_yokemg_coarse_pc_type redundant"));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 1);
  PetscCall(MatMultTranspose(system.A, system.solution, system.b));
  PetscCall(KSPSolveTranspose(ksp, system.b, system.x));
  PetscCall(TestDistance(system.x, system.solution, &outcome.error));
  EXPECT(outcome.error < 1e-10, "the transposed solve is %g off", outcome.error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));

  PetscCall(TestDiffusion((TestGrid){.points = {20, 19, 18}, .neumann = true}, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constant));
  PetscCall(MatSetNullSpace(A, constant));
  PetscCall(MatNullSpaceDestroy(&constant));
  PetscCall(TestSystemCreate(A, &system));
  for (int k = 0; k < 2 + PetscDefined(HAVE_HYPRE); k++) {
    static const char *const solvers[] = {"pc_type redundant", "ksp_type cg -pc_yokemg_coarse_pc_type jacobi",
                                          "pc_type hypre"};
    PetscCall(TestSolver(A, A, &ksp, "-ksp_type %s -pc_type yokemg -pc_yokemg_coarse_%s", k ? "yokecg" : "yokeir",
                         solvers[k]));
    for (int again = 0; again < 2; again++) {
      PetscCall(MatScale(A, 3));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, 25);
    }
    PetscCall(TestGetLevels(ksp, &levels));
    EXPECT(levels.rows[levels.count - 1] > 64 && levels.rows[levels.count - 1] <= 1000, "%s; wrong levels",
           outcome.text);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Each does more work than the last, and on many levels V leaves more than the others. */
static PetscErrorCode CyclesDiffer(void)
{
  static const char *const shapes[] = {"v", "f", "w"};
  PetscLogDouble bytes[3];
  TestOutcome outcome[3];
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {120, 110}, .decades = 2}, &system));
  for (int k = 0; k < 3; k++) {
    PetscCall(YokeResetUsage());
    PetscCall(
        TestSolveOnce(&system, &outcome[k], TEST_YOKE "-pc_yokemg_aggressive_levels 0 -pc_yokemg_cycle %s", shapes[k]));
    EXPECT_SOLVED(outcome[k], k ? outcome[0].iterations - 1 : 40);
    PetscCall(YokeGetUsage(NULL, NULL, &bytes[k]));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &bytes[k], 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
    bytes[k] /= outcome[k].iterations + 1;
    EXPECT(!k || bytes[k] > 1.02 * bytes[k - 1], "%s; a cycle moves no more than the last shape's", outcome[k].text);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(TakesTheGridsOfADM), CASE(RefusesAMissingOrForeignDM), CASE(TakesGAMGs), CASE(TakesHypres),
          CASE(EndsInPetscsSolver), CASE(CyclesDiffer))
