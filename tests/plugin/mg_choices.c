/* What yokemg finds out for itself: the functions, the modes and the effort that a matrix needs.
   ranks: 1 3 */
#include "solves.h"

#define PLATE .dimension = 3, .width = 12, .layers = 3, .flatness = 4
#define BEAM .dimension = 3, .width = 4, .length = 90

/* Solves to 1e-8, and gives the cycles that took. The view must have the text, unless that is NULL. */
static PetscErrorCode CountCycles(TestSystem *system, const char method[], const char options[], const char text[],
                                  PetscInt *cycles)
{
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, "%s -pc_type yokemg -ksp_rtol 1e-8 %s", method, options));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT(outcome.reason > 0 && outcome.error < 1e-4, "%s", outcome.text);
  if (text) EXPECT_VIEW(ksp, text, true);
  *cycles = outcome.cycles;
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolidSystem(TestBar bar, bool has_modes, TestSystem *system)
{
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSolid(bar, &A, &coordinates));
  if (has_modes) PetscCall(TestGiveModes(A, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(TestSystemCreate(A, system));
  PetscFunctionReturn(0);
}

static PetscErrorCode FindsMissingModesUnderEveryMethod(void)
{
  TestSystem system;
  PetscInt low, chosen, forced;

  PetscFunctionBeginUser;
  PetscCall(SolidSystem((TestBar){BEAM}, false, &system));
  PetscCall(CountCycles(&system, "-ksp_type yokecg", "-pc_yokemg_effort low", "effort: low, as asked", &low));
  PetscCall(CountCycles(&system, "-ksp_type yokecg", "-pc_yokemg_effort low -pc_yokemg_find_modes 3", "with 6 modes",
                        &forced));
  EXPECT(3 * forced < 2 * low, "%d iterations with found modes, and %d without", (int)forced, (int)low);
  for (int m = 0; m < TEST_METHODS; m++) {
    PetscCall(CountCycles(&system, test_methods[m], "", "modes found by cycling: 3", &chosen));
    EXPECT(3 * chosen < 2 * low, "%s: %d cycles, and %d at low effort", test_methods[m], (int)chosen, (int)low);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsItsChoice(void)
{
  TestOutcome first, second, renewed;
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(SolidSystem((TestBar){BEAM}, false, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "-ksp_rtol 1e-8"));
  PetscCall(TestSolve(ksp, &system, &first));
  EXPECT_VIEW(ksp, "effort: high, since a condition number of", true);
  PetscCall(TestSolve(ksp, &system, &second));
  PetscCall(MatScale(system.A, 2));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(TestSolve(ksp, &system, &renewed));
  EXPECT(second.reason > 0 && second.iterations < first.iterations, "%s, after %d", second.text, (int)first.iterations);
  EXPECT(renewed.reason > 0 && renewed.error < 1e-4 && renewed.iterations <= second.iterations + 1, "%s", renewed.text);
  EXPECT_VIEW(ksp, "modes found by cycling: 3", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode StrengthensTheSmootherForPenalties(void)
{
  TestSystem system;
  PetscInt low, chosen;

  PetscFunctionBeginUser;
  PetscCall(SolidSystem((TestBar){.dimension = 2, .width = 24, .slip = 1e4}, true, &system));
  PetscCall(CountCycles(&system, "-ksp_type yokecg", "-pc_yokemg_effort low", NULL, &low));
  PetscCall(CountCycles(&system, "-ksp_type yokecg", "", "smoother: FSAI", &chosen));
  EXPECT(2 * chosen < low, "%d iterations, and %d at low effort", (int)chosen, (int)low);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* A Pmat that is far from Amat is no fault of the hierarchy's. Nor may a PC change that is to be reused. */
static PetscErrorCode BlamesOnlyItself(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  Mat P;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {30, 30}, .anisotropy = 1e4}, &system));
  PetscCall(TestDiffusion((TestGrid){.points = {30, 30}}, &P));
  PetscCall(TestSolver(system.A, P, &ksp, TEST_YOKE));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT(outcome.iterations > 100, "%s", outcome.text);
  EXPECT_VIEW(ksp, "effort: low", true);
  PetscCall(KSPSetReusePreconditioner(ksp, PETSC_TRUE));
  PetscCall(KSPSetOperators(ksp, system.A, system.A));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_VIEW(ksp, "effort: low", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&P));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* A null mode is no sign of slow convergence. */
static PetscErrorCode LeavesGoodHierarchiesAlone(void)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2 * TEST_METHODS; k++) {
    PetscCall(SolidSystem((TestBar){.dimension = 3, .width = 6, .is_free = k % 2}, true, &system));
    PetscCall(TestSolver(system.A, system.A, &ksp, "%s -pc_type yokemg -ksp_rtol 1e-8", test_methods[k / 2]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.reason > 0, "%s", outcome.text);
    EXPECT_VIEW(ksp, "effort: low", true);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode EnergyStepsHelp(void)
{
  TestSystem system;
  PetscInt one, six;

  PetscFunctionBeginUser;
  PetscCall(SolidSystem((TestBar){PLATE}, true, &system));
  PetscCall(CountCycles(&system, "-ksp_type yokecg", "-pc_yokemg_effort low -pc_yokemg_dense_rows 0", NULL, &one));
  PetscCall(CountCycles(&system, "-ksp_type yokecg",
                        "-pc_yokemg_effort low -pc_yokemg_dense_rows 0 -pc_yokemg_energy_steps 6", "6 steps of energy",
                        &six));
  EXPECT(six < one, "%d iterations after six steps, and %d after one", (int)six, (int)one);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode FindsFunctionsInAnyOrder(void)
{
  TestSystem system;
  TestOutcome outcome;
  const PetscScalar *position;
  PetscInt rows;
  Vec coordinates;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  for (int k = 0; k < 8; k++) {
    const PetscInt dimension = 2 + k % 2;
    const bool by_function = k / 2 % 2, has_coordinates = k / 4;
    PetscCall(TestElasticity(dimension, dimension == 2 ? 16 : 6, &A, &coordinates));
    PetscCall(TestHideBlocks(&A, by_function));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestSolver(A, A, &ksp, TEST_YOKE));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(VecGetLocalSize(coordinates, &rows));
    PetscCall(VecGetArrayRead(coordinates, &position));
    if (has_coordinates) PetscCall(PCSetCoordinates(pc, dimension, rows / dimension, (PetscReal *)position));
    PetscCall(VecRestoreArrayRead(coordinates, &position));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, has_coordinates ? 25 : 65);
    EXPECT_VIEW(ksp, dimension == 2 ? "in the matrix: 2 functions" : "in the matrix: 3 functions", true);
    EXPECT_VIEW(ksp, "one after another", by_function);
    EXPECT_VIEW(ksp, "with 6 modes", has_coordinates && dimension == 3);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&coordinates));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* The lines of a stretched mesh hardly touch each other, and a discontinuous element's rows come in blocks. */
static PetscErrorCode TakesNoScalarForASystem(void)
{
  const TestBricks meshes[] = {{.dimension = 2, .order = 1, .cells = 59, .aspect = 1e4},
                               {.dimension = 2, .order = 2, .cells = 12, .is_discontinuous = true}};
  TestSystem system;
  PetscInt cycles;
  Mat A;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(meshes); k++) {
    PetscCall(TestBrickDiffusion(meshes[k], &A, NULL));
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(CountCycles(&system, "-ksp_type yokecg", "", "coarsening: classical", &cycles));
    PetscCall(
        CountCycles(&system, "-ksp_type yokecg", "-pc_yokemg_smoother block_jacobi", "coarsening: classical", &cycles));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* With a fixed low threshold only the distances can tell the false couplings. */
static PetscErrorCode HeedsDistances(void)
{
  static const char *const coarsenings[] = {"classical", "aggregation"};
  TestOutcome outcome[2];
  TestSystem system;
  PetscReal *position;
  PetscInt rows;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestBrickDiffusion((TestBricks){.dimension = 2, .order = 1, .cells = 24, .aspect = 100}, &A, &position));
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(TestSystemCreate(A, &system));
  for (int k = 0; k < 4; k++) {
    PetscCall(TestSolver(A, A, &ksp,
                         TEST_YOKE
                         "-pc_yokemg_threshold 0.1 -pc_yokemg_effort low -pc_yokemg_max_levels 2 "
                         "-pc_yokemg_coarse_pc_type redundant -pc_yokemg_coarse_eq_limit 1 -pc_yokemg_coarsening %s",
                         coarsenings[k / 2]));
    PetscCall(KSPGetPC(ksp, &pc));
    if (k % 2) PetscCall(PCSetCoordinates(pc, 2, rows, position));
    PetscCall(TestSolve(ksp, &system, &outcome[k % 2]));
    if (k % 2) EXPECT_SOLVED(outcome[1], outcome[0].iterations / 2);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(PetscFree(position));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* The same two levels, with the second inverted on the device and factored by PETSc. */
static PetscErrorCode InvertsTheLastLevelExactly(void)
{
  static const char *const solvers[] = {"-pc_yokemg_dense_rows 900", "-pc_yokemg_coarse_pc_type redundant"};
  TestSystem system;
  TestLevels levels;
  PetscReal distance;
  Vec cycle[2];
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(SolidSystem((TestBar){.dimension = 3, .width = 7, .contrast = 100}, true, &system));
  PetscCall(MatScale(system.A, -1));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDuplicate(system.b, &cycle[k]));
    PetscCall(TestSolver(system.A, system.A, &ksp,
                         "-ksp_type preonly -pc_type yokemg -pc_yokemg_effort low -pc_yokemg_precision double %s",
                         solvers[k]));
    PetscCall(KSPSolve(ksp, system.b, cycle[k]));
    PetscCall(TestGetLevels(ksp, &levels));
    EXPECT(levels.count == 2 && levels.rows[1] > 200, "%d levels, the second of %d rows", (int)levels.count,
           (int)levels.rows[1]);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestDistance(cycle[0], cycle[1], &distance));
  EXPECT(distance < 1e-8, "the cycles differ by %g", distance);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&cycle[k]));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(FindsMissingModesUnderEveryMethod), CASE(KeepsItsChoice), CASE(BlamesOnlyItself),
          CASE(StrengthensTheSmootherForPenalties), CASE(LeavesGoodHierarchiesAlone), CASE(EnergyStepsHelp),
          CASE(FindsFunctionsInAnyOrder), CASE(TakesNoScalarForASystem), CASE(HeedsDistances),
          CASE(InvertsTheLastLevelExactly))
