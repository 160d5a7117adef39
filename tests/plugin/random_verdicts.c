/* Badly conditioned systems at random: islands, units, penalties, empty rows and changes between solves. Each must be
   solved, and as well as PETSc's cg with gamg solves it, by the measure of a refined LU. -seeds N tries more.
   ranks: 1 3 */
#include "reference.h"

static const char *const solvers[] = {TEST_YOKE, "-ksp_type yokeir -pc_type yokemg", "-ksp_type cg -pc_type yokemg",
                                      "-ksp_type cg -pc_type gamg"};
enum { PEER = TEST_METHODS, SOLVERS };

static double Draw(unsigned seed, int what) { return TestNoise(seed, -9, what); }

typedef struct {
  unsigned seed;
  double contrast, rtol;
  PetscInt empty_row; /* or -1 */
  bool has_units;
  TestSystem system;
} Trial;

static PetscErrorCode MakeMatrix(Trial *t, Mat *A)
{
  const unsigned seed = t->seed;
  const PetscInt edge = seed % 4 ? 16 + (PetscInt)(30 * Draw(seed, 0)) : 11;
  const TestGrid grid = {.points = {edge, edge + 1, seed % 4 ? 0 : edge},
                         .decades = 2 * Draw(seed, 1),
                         .contrast = t->contrast,
                         .islands = (int)(seed % 5),
                         .seed = seed};
  Vec units;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion(grid, A));
  if (Draw(seed, 2) < 0.3) PetscCall(TestPenalize(*A, edge, pow(10, 15 + 15 * Draw(seed, 3))));
  t->empty_row = Draw(seed, 4) < 0.3 ? edge + 1 : -1;
  if (t->empty_row >= 0) PetscCall(MatZeroRowsColumns(*A, 1, &t->empty_row, 0, NULL, NULL));
  t->has_units = Draw(seed, 5) < 0.3;
  PetscCall(TestRandomUnits(*A, seed, t->has_units ? 2 : 0, &units));
  PetscCall(VecScale(units, pow(10, 20 * Draw(seed, 6) - 10)));
  PetscCall(MatDiagonalScale(*A, units, units));
  PetscCall(VecDestroy(&units));
  PetscFunctionReturn(0);
}

/* The reference gets a 1 in the empty row, of a copy. */
static PetscErrorCode MakeSolution(Trial *t)
{
  TestSystem copy = t->system;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(t->system.A, MAT_COPY_VALUES, &copy.A));
  PetscCall(TestFillWithNoise(t->seed, copy.b));
  PetscCall(VecSetOption(copy.b, VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE));
  PetscCall(VecSetValue(copy.b, t->empty_row, 0, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(copy.b));
  PetscCall(VecAssemblyEnd(copy.b));
  PetscCall(TestSetEntry(copy.A, t->empty_row, t->empty_row, 1));
  PetscCall(TestSolveExactly(&copy));
  PetscCall(MatDestroy(&copy.A));
  PetscFunctionReturn(0);
}

/* The tolerance and the rounding of the stiff rows each bound what can be asked. A peer that does far better shows that
   they do not. */
static PetscErrorCode Judge(Trial *t, KSP ksp[SOLVERS])
{
  const double by_tolerance = 100 * t->rtol, by_rounding = 1e-13 * t->contrast;
  TestOutcome outcome, peer;

  PetscFunctionBeginUser;
  PetscCall(MakeSolution(t));
  PetscCall(TestSolve(ksp[PEER], &t->system, &peer));
  const double allowed = by_tolerance + fmin(by_rounding, peer.reason > 0 ? 1000 * peer.error : 1);
  /* PETSc's cg trusts its one norm. On islands in random units that misleads it under gamg and yokemg alike. */
  for (int k = 0; k < (t->has_units ? TEST_PETSC_CG : PEER); k++) {
    PetscCall(TestSolve(ksp[k], &t->system, &outcome));
    EXPECT(outcome.reason > 0 && outcome.error <= allowed, "seed %u, contrast %.0e: %s, beside %s", t->seed,
           t->contrast, outcome.text, peer.text);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Try(unsigned seed)
{
  Trial t = {.seed = seed, .contrast = pow(10, 4 + 7.5 * Draw(seed, 7)), .rtol = seed % 2 ? 1e-5 : 1e-8};
  KSP ksp[SOLVERS];
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(MakeMatrix(&t, &A));
  PetscCall(TestSystemCreate(A, &t.system));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(A));
  PetscCall(MatScale(A, 4));
  for (int k = 0; k < SOLVERS; k++) PetscCall(TestSolver(A, A, &ksp[k], "%s -ksp_rtol %g", solvers[k], t.rtol));
  PetscCall(Judge(&t, ksp));
  PetscCall(MatRetrieveValues(A));
  PetscCall(Judge(&t, ksp));
  for (int k = 0; k < SOLVERS; k++) PetscCall(KSPDestroy(&ksp[k]));
  PetscCall(TestSystemDestroy(&t.system));
  PetscFunctionReturn(0);
}

static PetscErrorCode EveryConvergedAnswerIsRight(void)
{
  PetscInt seeds = 20;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (unsigned seed = 0; seed < (unsigned)seeds; seed++) PetscCall(Try(seed));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(EveryConvergedAnswerIsRight))
