/* Matrices whose rows the parts number anew.
   ranks: 1 3 */
#include "accelerators.h"
#include "ksp/cg/data.h"
#include "solves.h"

#define GRID .points = {42, 40, 38}, .decades = 1

static PetscErrorCode ExpectRenumbered(KSP ksp, bool due)
{
  KSP_YokeCG *cg;

  PetscFunctionBeginUser;
  PetscCall(KSPYokeCGGetData(ksp, &cg));
  EXPECT(cg->solver.system.distribution->reordering.is_used == due, "the rows were %srenumbered", due ? "not " : "");
  PetscFunctionReturn(0);
}

/* Then again with new values, which differ from row to row, and from a guess. */
static PetscErrorCode SolveTwice(Mat A, const char options[], bool renumbered, PetscInt most, PetscInt *iterations)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "%s", options));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, most);
  PetscCall(ExpectRenumbered(ksp, renumbered));
  *iterations = outcome.iterations;
  PetscCall(TestFillWithNoise(7, system.b));
  PetscCall(MatDiagonalSet(A, system.b, ADD_VALUES));
  PetscCall(TestSystemRefresh(&system));
  PetscCall(TestSolve(ksp, &system, &outcome));
  EXPECT_SOLVED(outcome, most);
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(KSPSolve(ksp, system.b, system.x));
  PetscCall(KSPGetIterationNumber(ksp, &outcome.iterations));
  EXPECT(outcome.iterations <= 1, "from its own answer it took %d iterations", (int)outcome.iterations);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesAShuffledGridAsTheGrid(void)
{
  static const char *const options[] = {"-ksp_yokecg_cpu_share 0", "-ksp_yokecg_cpu_share 0 -pc_type jacobi"};
  PetscInt ordered = 0, shuffled = 0;
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(TestDiffusion((TestGrid){GRID}, &A));
    PetscCall(SolveTwice(A, options[k], false, 400, &ordered));
    PetscCall(TestDiffusion((TestGrid){GRID}, &A));
    PetscCall(TestShuffle(&A, NULL));
    PetscCall(SolveTwice(A, options[k], true, ordered + 3 + ordered / 10, &shuffled));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsNodesTogether(void)
{
  PetscInt iterations;
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestElasticity(2, 130, &A, &coordinates));
  PetscCall(TestShuffle(&A, coordinates));
  PetscCall(TestGiveModes(A, coordinates));
  PetscCall(SolveTwice(A, "-ksp_yokecg_cpu_share 0", true, 45, &iterations));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

static PetscErrorCode RenumbersBothSidesOfASplit(void)
{
  PetscInt iterations;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestDiffusion((TestGrid){.points = {46, 44, 42}}, &A));
  PetscCall(TestShuffle(&A, NULL));
  PetscCall(SolveTwice(A, "-ksp_yokecg_cpu_share 0.3", true, 25, &iterations));
  PetscFunctionReturn(0);
}

static PetscErrorCode SortsRowsOfUnevenLength(void)
{
  PetscInt iterations;
  Mat A;

  PetscFunctionBeginUser;
  for (int is_shuffled = 0; is_shuffled < 2; is_shuffled++) {
    PetscCall(TestBrickDiffusion((TestBricks){.dimension = 2, .order = 3, .cells = 83}, &A, NULL));
    if (is_shuffled) PetscCall(TestShuffle(&A, NULL));
    PetscCall(SolveTwice(A, "-ksp_yokecg_cpu_share 0", true, 25, &iterations));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SortsRowsOfUnevenLength), CASE(SolvesAShuffledGridAsTheGrid), CASE(KeepsNodesTogether),
          CASE(RenumbersBothSidesOfASplit))
