/* yokegmres against PETSc's GMRES, and the choices that yoke makes.
   ranks: 1 3 */
#include "solves.h"

#define WINDY .points = {24, 22}, .decades = 1, .wind = 20

enum { HISTORY = 400 };

static PetscErrorCode Watch(KSP ksp, PetscInt iteration, PetscReal norm, void *system)
{
  const TestSystem *s = system;
  PetscReal true_norm, size;
  Vec x, r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(s->b, &r));
  PetscCall(KSPBuildSolution(ksp, NULL, &x));
  PetscCall(MatResidual(s->A, s->b, x, r));
  PetscCall(VecNorm(r, NORM_2, &true_norm));
  PetscCall(VecNorm(s->b, NORM_2, &size));
  EXPECT(fabs(true_norm - norm) <= 1e-12 * size, "norm %d is %g, and the solution's %g", (int)iteration, norm,
         true_norm);
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveWithHistory(TestSystem *system, const char type[], const char options[], PetscReal history[],
                                       TestOutcome *outcome)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, "-ksp_type %s -ksp_gmres_modifiedgramschmidt %s", type, options));
  PetscCall(KSPSetResidualHistory(ksp, history, HISTORY, PETSC_TRUE));
  PetscCall(TestSolve(ksp, system, outcome));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* Up to the first restart, where PETSc may log a norm twice. */
static PetscErrorCode HasPetscsHistory(void)
{
  static const char *const options[] = {
      "-pc_type jacobi -ksp_norm_type unpreconditioned -ksp_gmres_restart 200",
      "-pc_type bjacobi -ksp_norm_type preconditioned -ksp_gmres_restart 12",
      "-pc_type yokemg -pc_yokemg_precision double -ksp_pc_side right -ksp_gmres_restart 12",
      "-pc_type yokemg -pc_yokemg_precision double -ksp_pc_side left"};
  PetscReal history[2][HISTORY];
  TestOutcome ours, theirs;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(options); k++) {
    PetscCall(SolveWithHistory(&system, "gmres", options[k], history[0], &theirs));
    PetscCall(SolveWithHistory(&system, "yokegmres", options[k], history[1], &ours));
    EXPECT_SOLVED(ours, theirs.iterations + 1);
    for (int i = 0; i < PetscMin(12, ours.iterations); i++)
      EXPECT(fabs(history[1][i] / history[0][i] - 1) < 1e-4, "%s: norm %d is %g, not %g", options[k], i, history[1][i],
             history[0][i]);
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode ShowsMonitorsTheIterate(void)
{
  TestOutcome plain, watched;
  TestSystem system;
  PetscInt restart;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokegmres -pc_type yokemg -ksp_yoke_cpu_share 0.3"));
  PetscCall(KSPGMRESSetRestart(ksp, 5));
  PetscCall(KSPGMRESGetRestart(ksp, &restart));
  EXPECT(restart == 5, "the restart is %d", (int)restart);
  PetscCall(TestSolve(ksp, &system, &plain));
  PetscCall(KSPMonitorSet(ksp, Watch, &system, NULL));
  PetscCall(TestSolve(ksp, &system, &watched));
  EXPECT_SOLVED(plain, 40);
  EXPECT_SOLVED(watched, plain.iterations + 1);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectChoice(TestSystem *system, const char options[], const char method[])
{
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, "-ksp_type yoke -ksp_gmres_restart 200 %s", options));
  for (int solve = 0; solve < 2; solve++) {
    PetscCall(TestSolve(ksp, system, &outcome));
    EXPECT_SOLVED(outcome, 300);
    EXPECT_VIEW(ksp, method, true);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode ChoosesByTheSystem(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 22}}, &system));
  PetscCall(ExpectChoice(&system, "-pc_type yokemg", "method: CG"));
  PetscCall(ExpectChoice(&system, "-pc_type jacobi", "method: CG"));
  PetscCall(ExpectChoice(&system, "-pc_type sor", "method: CG"));
  PetscCall(ExpectChoice(&system, "-pc_type sor -pc_sor_local_forward", "not symmetric"));
  PetscCall(MatShift(system.A, -0.12));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(ExpectChoice(&system, "-pc_type yokemg", "proved indefinite"));
  PetscCall(ExpectChoice(&system, "-pc_type jacobi -ksp_norm_type unpreconditioned", "proved indefinite"));
  PetscCall(TestSystemDestroy(&system));
  PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
  PetscCall(ExpectChoice(&system, "-pc_type yokemg", "not symmetric"));
  PetscCall(TestPenalize(system.A, 24, 1e30));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(ExpectChoice(&system, "-pc_type jacobi", "not symmetric"));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Under the unpreconditioned norm, penalty rows are all that the first iterations see. */
static PetscErrorCode IsNotMisledByPenalties(void)
{
  TestOutcome outcome;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
  PetscCall(TestPenalize(system.A, 24, 1e12));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type yokegmres -pc_type yokemg"));
  EXPECT_SOLVED(outcome, 60);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode GivesEachFailureItsReason(void)
{
  static const char *const types[] = {"yokegmres", "yoke"};
  TestOutcome outcome;
  TestSystem system;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_max_it 2", types[k]));
    EXPECT(outcome.reason == KSP_DIVERGED_ITS && outcome.iterations == 2, "%s", outcome.text);
    PetscCall(TestSolveOnce(
        &system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_max_it 40 -ksp_norm_type none -ksp_convergence_test skip",
        types[k]));
    EXPECT(outcome.reason > 0 && outcome.error < 1e-9, "%s", outcome.text);
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg -ksp_rtol 1e-25", types[k]));
    EXPECT(outcome.reason == KSP_DIVERGED_BREAKDOWN && outcome.error < 1e-9, "%s", outcome.text);
    PetscCall(TestSetEntry(system.A, 5, 5, NAN));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", types[k]));
    EXPECT(outcome.reason < 0, "%s", outcome.text);
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type none -ksp_norm_type unpreconditioned", types[k]));
    EXPECT(outcome.reason < 0, "%s", outcome.text);
    PetscCall(TestSystemDestroy(&system));
    PetscCall(TestSystemOnGrid((TestGrid){.points = {24, 22}, .neumann = true}, &system));
    PetscCall(VecShift(system.b, 1));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", types[k]));
    EXPECT(outcome.reason < 0, "%s", outcome.text);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RecoversFromFaults(void)
{
  TestOutcome outcome;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){WINDY}, &system));
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_TWICE));
  for (int seed = 0; seed < 8; seed++) {
    PetscCall(YokeSetFaultInjection(seed, YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_EXPONENT));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", seed % 2 ? "yoke" : "yokegmres"));
    EXPECT_SOLVED(outcome, 40);
  }
  PetscCall(YokeSetFaultInjection(-1, YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_ANY));
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(HasPetscsHistory), CASE(ShowsMonitorsTheIterate), CASE(ChoosesByTheSystem), CASE(IsNotMisledByPenalties),
          CASE(GivesEachFailureItsReason), CASE(RecoversFromFaults))
