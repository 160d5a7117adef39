/* Campaigns of injected faults, judged by the true residual and by the known solution. With -seeds 250 and
   -points 24 this is the campaign of docs/faults.md, and prints its table.
   ranks: 1 3
   alone: gpu */
#include "solves.h"

#define RTOL 1e-8

static const char *const modes[] = {"none", "twice", "interleaved", "paired", "checksum"};

typedef struct {
  int solves, injected, detected, right, failed, wrong;
} Tally;

typedef struct {
  TestSystem system;
  KSP ksp;
  Vec residual;
  int seeds;
  PetscBool prints;
} Campaign;

static PetscErrorCode SolveAndMeasure(Campaign *c, TestOutcome *outcome, PetscReal *residual)
{
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(VecSet(c->system.x, 0.5));
  PetscCall(TestSolve(c->ksp, &c->system, outcome));
  PetscCall(MatResidual(c->system.A, c->system.b, c->system.x, c->residual));
  PetscCall(VecNorm(c->residual, NORM_2, residual));
  PetscCall(VecNorm(c->system.b, NORM_2, &size));
  *residual /= size;
  PetscFunctionReturn(0);
}

/* The unpreconditioned norm promises a residual, and the others about the error of a clean solve. */
static PetscErrorCode Try(Campaign *c, bool is_protected, Tally *tally)
{
  PetscInt injected, detected, recovered;
  TestOutcome outcome;
  PetscReal residual;
  KSPNormType norm;

  PetscFunctionBeginUser;
  PetscCall(SolveAndMeasure(c, &outcome, &residual));
  PetscCall(KSPYokeGetFaults(c->ksp, &injected, &detected, &recovered));
  PetscCall(KSPGetNormType(c->ksp, &norm));
  const bool right = norm == KSP_NORM_UNPRECONDITIONED ? residual <= 2 * RTOL : outcome.error <= 100 * RTOL;
  EXPECT(outcome.reason < 0 || right || !is_protected, "solve %d: %s and a residual of %g", tally->solves, outcome.text,
         residual);
  EXPECT(detected <= injected && recovered == detected, "solve %d: %s; injected %d, detected %d, recovered %d",
         tally->solves, outcome.text, (int)injected, (int)detected, (int)recovered);
  tally->solves++, tally->injected += (int)injected, tally->detected += (int)detected;
  tally->right += outcome.reason > 0 && right, tally->wrong += outcome.reason > 0 && !right;
  tally->failed += outcome.reason < 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode Inject(Campaign *c, YokeRedundancy mode, const char what[], YokeFaultTarget target,
                             YokeFaultBit bit, bool faulty)
{
  Tally t = {0};

  PetscFunctionBeginUser;
  for (int k = 0; k < c->seeds * (faulty || !c->prints ? 1 : 4); k++) {
    PetscCall(
        YokeSetFaultInjection(faulty ? 4 * k + 2 * (target == YOKE_FAULT_TARGET_OUTPUT) + (int)bit : -1, target, bit));
    if (!faulty) PetscCall(TestFillWithNoise(k, c->system.solution));
    if (!faulty) PetscCall(VecShift(c->system.solution, k % 2 ? 1 : -0.5));
    if (!faulty) PetscCall(TestSystemRefresh(&c->system));
    PetscCall(Try(c, mode || !faulty, &t));
  }
  if (c->prints)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %-12s %-16s injected %4d detected %4d right %4d diverged %4d wrong %d\n",
                          modes[mode], what, t.injected, t.detected, t.right, t.failed, t.wrong));
  EXPECT(t.injected == (faulty ? t.solves : 0), "%s, %s: %d faults were injected", modes[mode], what, t.injected);
  if (mode || !faulty) EXPECT(t.right == t.solves, "%s, %s: %d of %d were right", modes[mode], what, t.right, t.solves);
  if (faulty && mode && (target == YOKE_FAULT_TARGET_STORED || bit == YOKE_FAULT_BIT_EXPONENT))
    EXPECT(t.detected == t.solves, "%s, %s: %d of %d were detected", modes[mode], what, t.detected, t.solves);
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(TestGrid grid, const char options[], int seeds)
{
  PetscInt asked = seeds, points = 7;
  PetscMPIInt ranks;
  Campaign c;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  asked = PetscMax(1, asked / (ranks * ranks));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &asked, &c.prints));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-points", &points, NULL));
  for (int axis = 0; axis < 3; axis++) grid.points[axis] = points + axis;
  c.seeds = (int)asked;
  PetscCall(TestSystemOnGrid(grid, &c.system));
  PetscCall(VecDuplicate(c.system.b, &c.residual));
  for (YokeRedundancy mode = YOKE_REDUNDANCY_NONE; mode <= YOKE_REDUNDANCY_CHECKSUM; mode++) {
    PetscCall(YokeSetRedundancy(mode));
    PetscCall(TestSolver(c.system.A, c.system.A, &c.ksp, TEST_YOKE "-ksp_rtol %g %s", RTOL, options));
    PetscCall(Inject(&c, mode, "no fault", YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_ANY, false));
    PetscCall(Inject(&c, mode, "output, any bit", YOKE_FAULT_TARGET_OUTPUT, YOKE_FAULT_BIT_ANY, true));
    PetscCall(Inject(&c, mode, "output, exponent", YOKE_FAULT_TARGET_OUTPUT, YOKE_FAULT_BIT_EXPONENT, true));
    PetscCall(Inject(&c, mode, "stored, any bit", YOKE_FAULT_TARGET_STORED, YOKE_FAULT_BIT_ANY, true));
    PetscCall(Inject(&c, mode, "either, exponent", YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_EXPONENT, true));
    PetscCall(KSPDestroy(&c.ksp));
  }
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(YokeSetFaultInjection(-1, YOKE_FAULT_TARGET_ANY, YOKE_FAULT_BIT_ANY));
  PetscCall(VecDestroy(&c.residual));
  PetscCall(TestSystemDestroy(&c.system));
  PetscFunctionReturn(0);
}

static PetscErrorCode UnderMultigrid(void)
{
  return Run((TestGrid){.decades = 2}, "-ksp_norm_type unpreconditioned", 9);
}

static PetscErrorCode InThePreconditionedNorm(void) { return Run((TestGrid){.decades = 1}, "", 9); }

static PetscErrorCode FromAGuessUnderJacobi(void)
{
  return Run((TestGrid){.decades = 1}, "-pc_type jacobi -ksp_norm_type unpreconditioned -ksp_initial_guess_nonzero", 4);
}

static PetscErrorCode UnderRefinement(void)
{
  return Run((TestGrid){.wind = 3}, "-ksp_type yokeir -ksp_norm_type unpreconditioned", 4);
}

TEST_MAIN(CASE(UnderMultigrid), CASE(InThePreconditionedNorm), CASE(FromAGuessUnderJacobi), CASE(UnderRefinement))
