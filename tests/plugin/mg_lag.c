/* New values keep the coarse levels while those still serve, and no longer.
   ranks: 1 3
   alone: gpu */
#include "solves.h"

#define PLAIN .points = {16, 15, 14}, .decades = 1
#define KEPT "set-ups that kept the coarse levels"

/* Two solvers that see the same matrices. The second computes all its levels again each time. */
typedef struct {
  TestSystem system;
  KSP ksp[2];
  TestOutcome outcome[2];
} Rivals;

/* The first may take a fifth more cycles, and one. */
static PetscErrorCode Compete(Rivals *r)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemRefresh(&r->system));
  for (int k = 0; k < 2; k++) PetscCall(TestSolve(r->ksp[k], &r->system, &r->outcome[k]));
  const TestOutcome *lagging = &r->outcome[0], *renewed = &r->outcome[1];
  EXPECT(lagging->reason > 0 && lagging->error < 1e-5 && lagging->cycles <= 1.2 * renewed->cycles + 1, "%s, but %s",
         lagging->text, renewed->text);
  PetscFunctionReturn(0);
}

/* Takes over A. */
static PetscErrorCode RivalsCreate(Mat A, const char options[], Rivals *r)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &r->system));
  for (int k = 0; k < 2; k++)
    PetscCall(TestSolver(A, A, &r->ksp[k], TEST_YOKE "%s %s", options, k ? "-pc_yokemg_lag_tolerance 0" : ""));
  PetscCall(Compete(r));
  PetscFunctionReturn(0);
}

static PetscErrorCode RivalsOnGrid(TestGrid grid, const char options[], Rivals *r)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion(grid, &A));
  PetscCall(RivalsCreate(A, options, r));
  PetscFunctionReturn(0);
}

static PetscErrorCode RivalsDestroy(Rivals *r)
{
  PetscFunctionBeginUser;
  EXPECT_VIEW(r->ksp[1], KEPT, false);
  for (int k = 0; k < 2; k++) PetscCall(KSPDestroy(&r->ksp[k]));
  PetscCall(TestSystemDestroy(&r->system));
  PetscFunctionReturn(0);
}

static PetscErrorCode AddDiffusion(Mat A, double factor, TestGrid grid)
{
  Mat other;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion(grid, &other));
  PetscCall(MatAXPY(A, factor, other, SAME_NONZERO_PATTERN));
  PetscCall(TestAssemble(A)); /* or PETSc 3.18 takes a parallel matrix for unchanged */
  PetscCall(MatDestroy(&other));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsThemForSmallChanges(void)
{
  static const char *const options[] = {"",
                                        "-pc_yokemg_coarsening aggregation",
                                        "-pc_yokemg_precision double -pc_yokemg_cycle w",
                                        "-pc_yokemg_max_levels 2",
                                        "-ksp_type cg",
                                        "-ksp_type yokeir"};
  Rivals r;

  PetscFunctionBeginUser;
  for (unsigned k = 0; k < PETSC_STATIC_ARRAY_LENGTH(options); k++) {
    const TestGrid grid = {PLAIN, .idle_rank = k == 1, .wind = k == 5 ? 3 : 0};
    PetscCall(RivalsOnGrid(grid, options[k], &r));
    for (unsigned seed = 1; seed <= 2; seed++) {
      PetscCall(AddDiffusion(r.system.A, 0.01, (TestGrid){PLAIN, .idle_rank = grid.idle_rank, .seed = seed}));
      PetscCall(Compete(&r));
    }
    PetscCall(MatScale(r.system.A, -1e40));
    PetscCall(Compete(&r));
    EXPECT_VIEW(r.ksp[0], KEPT ": 3", true);
    PetscCall(RivalsDestroy(&r));
  }
  PetscFunctionReturn(0);
}

/* Each of these is a small change to the finest level's rows. The last shows only in the last level's inverse. */
static PetscErrorCode SeesChangesToSmoothErrors(void)
{
  static const struct {
    bool neumann;
    double before, added;
  } shifts[] = {{false, 0, 0.02}, {false, 0.02, -0.02}, {true, 1e-7, 1e-4}};
  Rivals r;
  Mat A;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(shifts); k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {60, 50}, .neumann = shifts[k].neumann}, &A));
    PetscCall(MatShift(A, shifts[k].before));
    PetscCall(RivalsCreate(A, "-ksp_rtol 1e-12", &r));
    PetscCall(MatShift(A, shifts[k].added));
    PetscCall(Compete(&r));
    EXPECT_VIEW(r.ksp[0], KEPT, false);
    PetscCall(RivalsDestroy(&r));
  }
  PetscFunctionReturn(0);
}

/* No step is large, but they add up. */
static PetscErrorCode MeasuresFromTheLastRenewal(void)
{
  enum { STEPS = 12 };
  char all[64];
  Rivals r;

  PetscFunctionBeginUser;
  PetscCall(RivalsOnGrid((TestGrid){PLAIN}, "", &r));
  for (int step = 0; step < STEPS; step++) {
    PetscCall(AddDiffusion(r.system.A, 0.015, (TestGrid){PLAIN, .seed = 1}));
    PetscCall(Compete(&r));
    if (!step) EXPECT_VIEW(r.ksp[0], KEPT ": 1", true);
  }
  PetscCall(PetscSNPrintf(all, sizeof all, KEPT ": %d", STEPS));
  EXPECT_VIEW(r.ksp[0], all, false);
  PetscCall(RivalsDestroy(&r));
  PetscFunctionReturn(0);
}

/* Changes of any size, to the conductances and to the mass term. */
static PetscErrorCode NeverCostsManyCycles(void)
{
  enum { SEEDS = 8 };
  int kept = 0;
  Rivals r;

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < SEEDS; seed++) {
    TestGrid grid = {.points = {14, seed % 2 ? 13 : 70, seed % 2 ? 12 : 0}, .decades = seed % 3, .seed = seed};
    PetscCall(RivalsOnGrid(grid, seed % 4 == 3 ? "-pc_yokemg_coarsening aggregation" : "", &r));
    for (int step = 0; step < 4; step++) {
      grid.seed += SEEDS;
      PetscCall(AddDiffusion(r.system.A, pow(10, -4 * TestNoise(seed, step, 0)), grid));
      PetscCall(MatShift(r.system.A, pow(10, -1 - 5 * TestNoise(seed, step, 1))));
      PetscCall(Compete(&r));
    }
    bool has = false;
    PetscCall(TestViewHas(r.ksp[0], KEPT, &has));
    kept += has;
    PetscCall(RivalsDestroy(&r));
  }
  EXPECT(2 * kept >= SEEDS, "only %d of %d solvers ever kept their levels", kept, SEEDS);
  PetscFunctionReturn(0);
}

/* A splitting costs memory, so only the first change that is too large begins to keep it. */
static PetscErrorCode KeepsTheCoarseningOnceThatIsWanted(void)
{
  Rivals r;

  PetscFunctionBeginUser;
  PetscCall(RivalsOnGrid((TestGrid){PLAIN}, "-pc_yokemg_lag_tolerance 1e-3", &r));
  for (int step = 0; step < 3; step++) {
    PetscCall(AddDiffusion(r.system.A, 0.02, (TestGrid){PLAIN, .seed = 1}));
    PetscCall(Compete(&r));
  }
  EXPECT_VIEW(r.ksp[0], KEPT, false);
  EXPECT_VIEW(r.ksp[0], "set-ups: 4, of which 2 kept the coarsening", true);
  EXPECT_VIEW(r.ksp[1], "set-ups: 4, of which 3 kept the coarsening", true);
  PetscCall(RivalsDestroy(&r));
  PetscFunctionReturn(0);
}

/* The first modes come from wrong coordinates. */
static PetscErrorCode TakesNewModes(void)
{
  Vec coordinates, noise;
  Rivals r;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(3, 6, &A, &coordinates));
  PetscCall(VecDuplicate(coordinates, &noise));
  PetscCall(TestFillWithNoise(1, noise));
  PetscCall(TestGiveModes(A, noise));
  PetscCall(RivalsCreate(A, "", &r));
  for (int again = 0; again < 2; again++) {
    PetscCall(TestGiveModes(A, coordinates));
    PetscCall(MatShift(A, 1e-8));
    PetscCall(Compete(&r));
    EXPECT_VIEW(r.ksp[0], KEPT, again);
  }
  PetscCall(RivalsDestroy(&r));
  PetscCall(VecDestroy(&noise));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

/* Rounding to halves changes the energy of a slender bar's bending far more than these values do. */
static PetscErrorCode KeepsThemForASolidInHalves(void)
{
  Vec coordinates;
  Rivals r;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestSolid((TestBar){.dimension = 3, .width = 6, .length = 30}, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(RivalsCreate(A, "-pc_yokemg_precision half -pc_yokemg_effort low", &r));
  PetscCall(MatScale(A, 1.5));
  PetscCall(Compete(&r));
  EXPECT_VIEW(r.ksp[0], "half", true);
  EXPECT_VIEW(r.ksp[0], KEPT, true);
  PetscCall(RivalsDestroy(&r));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

/* A system without modes could be advective at a higher effort, but not a symmetric one. */
static PetscErrorCode KeepsThemForAStrongerSmoother(void)
{
  TestOutcome outcome;
  TestSystem system;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {30, 28}}, &A));
  PetscCall(TestCoupleTwoFields(&A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-pc_yokemg_effort low"));
  PetscCall(KSPSetUp(ksp));
  PetscCall(TestSetOptions(ksp, "-pc_yokemg_effort medium"));
  PetscCall(MatScale(A, 2));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, 20);
  EXPECT_VIEW(ksp, "smoother: FSAI", true);
  EXPECT_VIEW(ksp, "kept the coarse levels: 1", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(KeepsThemForAStrongerSmoother), CASE(KeepsThemForSmallChanges), CASE(SeesChangesToSmoothErrors),
          CASE(MeasuresFromTheLastRenewal), CASE(NeverCostsManyCycles), CASE(KeepsTheCoarseningOnceThatIsWanted),
          CASE(TakesNewModes), CASE(KeepsThemForASolidInHalves))
