/* A solver's life: later set-ups, repeated runs, neighbours and memory.
   ranks: 1 3
   alone: gpu */
#include "solves.h"
#include <malloc.h>

#define PLAIN .points = {16, 15, 14}, .decades = 1

#define NO_LAG "-pc_yokemg_lag_tolerance 0 "

static const char *const coarsenings[] = {"classical", "aggregation"};

static bool SameLevels(const TestLevels *a, const TestLevels *b) { return !memcmp(a, b, sizeof *a); }

/* A level that kept its old numbers would be off by the factor of 1,000. */
static PetscErrorCode CheckNewValues(Mat A, const char options[])
{
  TestSystem system;
  TestOutcome fresh, outcome;
  TestLevels before, after;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE NO_LAG "-pc_yokemg_coarsening %s", options));
  PetscCall(TestSolve(ksp, &system, &outcome));
  PetscCall(TestGetLevels(ksp, &before));
  EXPECT(before.count > 1, "%s, on one level", outcome.text);
  for (unsigned round = 0; round < 3; round++) {
    PetscCall(MatGetDiagonal(A, system.b));
    PetscCall(TestFillWithNoise(round, system.x));
    PetscCall(VecPointwiseMult(system.x, system.x, system.b));
    PetscCall(VecScale(system.x, 0.02 * round));
    PetscCall(MatDiagonalSet(A, system.x, ADD_VALUES));
    PetscCall(MatScale(A, 1000));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolveOnce(&system, &fresh, TEST_YOKE "-pc_yokemg_coarsening %s", options));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, fresh.iterations + 2);
    PetscCall(TestGetLevels(ksp, &after));
    EXPECT(SameLevels(&before, &after), "%s, and the levels changed size in round %u", outcome.text, round);
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsItsLevelsForNewValues(void)
{
  Mat A;
  Vec coordinates;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(TestDiffusion((TestGrid){PLAIN, .idle_rank = k}, &A));
    PetscCall(CheckNewValues(A, coarsenings[k]));
  }
  PetscCall(TestElasticity(3, 6, &A, &coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(CheckNewValues(A, "auto"));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

/* Makes the grid's couplings thirty times as strong inside balls of the given radius, which repeat every 8 points. */
static PetscErrorCode StiffenBalls(const TestGrid *grid, double radius, Mat A)
{
  const PetscInt *n = grid->points;
  PetscInt first, end;
  Mat before;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &before));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    const PetscScalar *value;
    const PetscInt *column;
    PetscInt count;
    PetscCall(MatGetRow(before, i, &count, &column, &value));
    for (PetscInt e = 0; e < count; e++) {
      const PetscInt low = PetscMin(i, column[e]);
      const int x = (int)(low % n[0] % 8) - 4, y = (int)(low / n[0] % n[1] % 8) - 4,
                z = (int)(low / n[0] / n[1] % 8) - 4;
      if (column[e] == i || x * x + y * y + z * z > radius * radius || (radius < 2 && low > n[0] * n[1] * 8)) continue;
      PetscCall(MatSetValue(A, i, column[e], 29 * value[e], ADD_VALUES));
      PetscCall(MatSetValue(A, i, i, -29 * value[e], ADD_VALUES));
    }
    PetscCall(MatRestoreRow(before, i, &count, &column, &value));
  }
  PetscCall(TestAssemble(A));
  PetscCall(MatDestroy(&before));
  PetscFunctionReturn(0);
}

/* The smallest balls change too few rows for a new coarsening, and the largest too many to keep the old one. */
static PetscErrorCode FollowsAThirtyfoldChange(void)
{
  static const char *const methods[] = {"-pc_yokemg_aggressive_levels 0", "-pc_yokemg_aggressive_levels 1",
                                        "-pc_yokemg_coarsening aggregation"};
  static const double radii[] = {0, 1.5, 3};
  const TestGrid grid = {.points = {24, 24, 24}};
  TestOutcome fresh, outcome;
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  for (int run = 0; run < 18; run++) {
    const int k = run / 2;
    PetscCall(TestSystemOnGrid(grid, &system));
    PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE "%s%s", run % 2 ? NO_LAG : "", methods[k / 3]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    PetscCall(StiffenBalls(&grid, radii[k % 3], system.A));
    PetscCall(TestSystemRefresh(&system));
    PetscCall(TestSolveOnce(&system, &fresh, TEST_YOKE "%s", methods[k / 3]));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(fresh, 40);
    EXPECT_SOLVED(outcome, 1.5 * fresh.iterations);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* Four small balls are under a thousandth of these rows. */
static PetscErrorCode CoarsensAnewForAFewRowsOfMany(void)
{
  const TestGrid grid = {.points = {16, 16, 250}};
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid(grid, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE NO_LAG));
  PetscCall(KSPSetUp(ksp));
  PetscCall(StiffenBalls(&grid, 1.5, system.A));
  PetscCall(KSPSetOperators(ksp, system.A, system.A));
  PetscCall(KSPSetUp(ksp));
  EXPECT_VIEW(ksp, "set-ups: 2, of which 0 kept", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Every level's numbers are recomputed: after other values in between, the first ones give the first cycle again. */
static PetscErrorCode ForgetsOldValues(void)
{
  TestSystem system;
  TestOutcome outcome;
  Mat values[2];
  KSP ksp;

  PetscFunctionBeginUser;
  for (unsigned k = 0; k < 2; k++) PetscCall(TestDiffusion((TestGrid){PLAIN, .seed = k}, &values[k]));
  PetscCall(MatAXPY(values[1], 20, values[0], SAME_NONZERO_PATTERN)); /* or it would rightly coarsen anew */
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){PLAIN}, &system));
    PetscCall(TestSolver(system.A, system.A, &ksp, NO_LAG "-ksp_type preonly -pc_type yokemg -pc_yokemg_coarsening %s",
                         coarsenings[k]));
    PetscCall(KSPSolve(ksp, system.b, system.solution));
    PetscCall(MatCopy(values[1], system.A, SAME_NONZERO_PATTERN));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.error > 1e-2, "new values hardly changed the cycle: %s", outcome.text);
    PetscCall(MatCopy(values[0], system.A, SAME_NONZERO_PATTERN));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT(outcome.error <= 1e-4, "the first cycle did not come back: %s", outcome.text);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(TestSystemDestroy(&system));
  }
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&values[k]));
  PetscFunctionReturn(0);
}

/* Each solver first runs alone. Then all are alive at once, take turns and leave one by one, and no bit may differ. */
static PetscErrorCode GivesTheSameBitsAloneAndInCompany(void)
{
  enum { SOLVERS = 5 };
  static const char *const options[SOLVERS] = {TEST_YOKE, (TEST_YOKE "-pc_yokemg_coarsening aggregation"),
                                               "-ksp_type yokecg -pc_type jacobi", "-ksp_type cg -pc_type yokemg",
                                               "-ksp_type yokeir -pc_type yokemg"};
  TestSystem systems[SOLVERS];
  TestOutcome outcome;
  KSP solvers[SOLVERS];

  PetscFunctionBeginUser;
  for (int k = 0; k < SOLVERS; k++) {
    PetscCall(TestSystemOnGrid((TestGrid){.points = {13 + k, 15, 14}, .decades = 1, .seed = k}, &systems[k]));
    PetscCall(TestSolveOnce(&systems[k], &outcome, "%s", options[k]));
    EXPECT_SOLVED(outcome, 200);
    PetscCall(VecCopy(systems[k].x, systems[k].solution));
  }
  for (int k = 0; k < SOLVERS; k++) {
    PetscCall(TestSolver(systems[k].A, systems[k].A, &solvers[k], "%s", options[k]));
    PetscCall(KSPSetUp(solvers[k]));
  }
  for (int leaving = 0; leaving < SOLVERS; leaving++) {
    for (int k = leaving; k < SOLVERS; k++) {
      PetscCall(TestSolve(solvers[k], &systems[k], &outcome));
      EXPECT(outcome.error == 0, "against its first answer, %s", outcome.text);
    }
    PetscCall(KSPDestroy(&solvers[leaving]));
    PetscCall(TestSystemDestroy(&systems[leaving]));
  }
  PetscFunctionReturn(0);
}

typedef struct {
  PetscLogDouble gpu, cpu;
} Peak;

/* Two set-ups and two solves, by a solver of its own unless one is given. */
static PetscErrorCode PeakOfARound(TestSystem *system, KSP kept, int kind, Peak *peak)
{
  const double shift = kind == 3 ? 0.5 : 1e-3; /* too much for the coarse levels to lag, or not */
  TestOutcome outcome;
  KSP ksp = kept;

  PetscFunctionBeginUser;
  PetscCall(YokeResetUsage());
  if (!kept) PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE "-pc_yokemg_coarsening %s", coarsenings[kind]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatShift(system->A, k ? -shift : shift));
    PetscCall(TestSystemRefresh(system));
    PetscCall(TestSolve(ksp, system, &outcome));
    EXPECT_SOLVED(outcome, 40);
  }
  if (!kept) PetscCall(KSPDestroy(&ksp));
  PetscCall(YokeGetUsage(&peak->gpu, &peak->cpu, NULL));
  PetscFunctionReturn(0);
}

/* The rounds are alike, so one byte that stays behind raises the peak. The first may fill caches. */
static PetscErrorCode HoldsNoMoreMemoryEachRound(void)
{
  TestSystem system;
  Peak second, last;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  for (int kind = 0; kind < 4; kind++) {
    KSP kept = NULL;

    if (kind >= 2) PetscCall(TestSolver(system.A, system.A, &kept, TEST_YOKE));
    for (int round = 0; round < 2; round++) PetscCall(PeakOfARound(&system, kept, kind, &second));
    for (int round = 0; round < 10; round++) PetscCall(PeakOfARound(&system, kept, kind, &last));
    EXPECT(second.gpu + second.cpu > 0, "no memory was counted");
    EXPECT(last.gpu <= second.gpu && last.cpu <= second.cpu, "kind %d grew by %g bytes on the GPU and %g on the CPU",
           kind, last.gpu - second.gpu, last.cpu - second.cpu);
    PetscCall(KSPDestroy(&kept));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);

/* AddressSanitizer has a heap of its own, of which glibc knows nothing. */
static double HeapInUse(void) { return (double)__sanitizer_get_current_allocated_bytes(); }
#else
/* glibc caches 7 freed blocks of each size up to 1,032 bytes, and counts them as in use. Left alone the cache fills
   slowly, which looks like a leak, so it is filled first. */
static double HeapInUse(void)
{
  enum { BLOCKS = 32, LARGEST = 1032 };
  void *volatile blocks[BLOCKS];

  for (size_t size = 24; size <= LARGEST; size += 16) {
    for (int k = 0; k < BLOCKS; k++) blocks[k] = malloc(size);
    for (int k = 0; k < BLOCKS; k++) free(blocks[k]);
  }
  const struct mallinfo2 heap = mallinfo2();
  return (double)(heap.uordblks + heap.hblkhd);
}
#endif

/* MPI's own buffers may grow now and then. A leak would grow the heap in every stretch, by malloc's smallest block
   or more for each round of two levels. */
static PetscErrorCode StaysFlatForAThousandRounds(void)
{
  enum { ROUNDS = 1000, STRETCH = 99, SMALLEST_LEAK = 32 * STRETCH / 11 };
  PetscLogDouble before[2], after[2], heap = -INFINITY, least_growth = INFINITY;
  TestSystem systems[2]; /* of two levels for every eleventh round, and of one for the others */
  TestOutcome outcome;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(TestSystemOnGrid((TestGrid){.points = {9, k ? 1 : 8}}, &systems[k]));
  PetscCall(YokeResetUsage());
  PetscCall(YokeGetUsage(&before[0], &before[1], NULL));
  for (int round = 1; round <= ROUNDS; round++) {
    PetscCall(TestSolveOnce(&systems[round % 11 > 0], &outcome, "-ksp_type %s -pc_type yokemg -ksp_rtol 0.1",
                            test_methods[round % TEST_METHODS]));
    EXPECT(outcome.reason > 0, "round %d: %s", round, outcome.text);
    if (round % STRETCH) continue;
    const PetscLogDouble now = HeapInUse();
    least_growth = PetscMin(least_growth, now - heap);
    heap = now;
  }
  PetscCall(YokeResetUsage());
  PetscCall(YokeGetUsage(&after[0], &after[1], NULL));
  EXPECT(after[0] == before[0] && after[1] == before[1] && 2 * least_growth < SMALLEST_LEAK,
         "the GPU grew by %g bytes, the CPU executor by %g, and the heap by at least %g in each stretch",
         after[0] - before[0], after[1] - before[1], least_growth);
  for (int k = 0; k < 2; k++) PetscCall(TestSystemDestroy(&systems[k]));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(StaysFlatForAThousandRounds), CASE(KeepsItsLevelsForNewValues), CASE(FollowsAThirtyfoldChange),
          CASE(CoarsensAnewForAFewRowsOfMany), CASE(ForgetsOldValues), CASE(GivesTheSameBitsAloneAndInCompany),
          CASE(HoldsNoMoreMemoryEachRound))
