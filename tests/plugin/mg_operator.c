/* yokemg is a fixed linear operator, which PETSc's own solvers can use, alone or nested.
   ranks: 1 3 */
#include "solves.h"

static const char *const coarsenings[] = {"classical", "aggregation"};
static const struct {
  const char *name;
  PetscReal rounding;
} precisions[] = {{"single", 2e-5}, {"double", 1e-12}};

/* GMRES and BiCGStab never look at b - Ax again, so they are right only if the cycle is linear to double's rounding. */
static PetscErrorCode WorksUnderPetscsSolvers(void)
{
  static const struct {
    const char *type;
    int iterations;
    bool unsymmetric_too;
  } solvers[] = {{"cg", 20, false},  {"gmres", 20, true}, {"fgmres", 20, true},
                 {"bcgs", 15, true}, {"bicg", 25, true},  {"richardson", 50, true}};
  TestSystem system;
  TestOutcome outcome;

  PetscFunctionBeginUser;
  for (int windy = 0; windy < 2; windy++) {
    PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .wind = 5 * windy, .idle_rank = windy}, &system));
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(solvers); k++) {
      if (windy && !solvers[k].unsymmetric_too) continue;
      PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg", solvers[k].type));
      EXPECT_SOLVED(outcome, solvers[k].iterations);
    }
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

/* In the energy norm. Jacobi would leave nearly all of a smooth error. */
static PetscErrorCode OneCycleRemovesMostOfTheError(void)
{
  TestSystem system;
  TestOutcome outcome;
  PetscScalar before, after;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 50}}, &system));
  PetscCall(VecSet(system.b, 1));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type cg -pc_type jacobi"));
  PetscCall(VecCopy(system.x, system.solution));
  PetscCall(VecDot(system.solution, system.b, &before));
  PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type preonly -pc_type yokemg"));
  PetscCall(VecAXPY(system.x, -1, system.solution));
  PetscCall(MatMult(system.A, system.x, system.b));
  PetscCall(VecDot(system.x, system.b, &after));
  EXPECT(after <= 0.09 * before, "%s; the error's energy went from %g to %g", outcome.text, before, after);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Checks that M (2u - 3v) = 2 Mu - 3 Mv and v.(Mu) = u.(M'v), where M' is M itself if the matrix is symmetric. */
static PetscErrorCode CheckAlgebra(KSP ksp, bool symmetric, PetscReal rounding)
{
  enum { U, V, MU, MV, WORK, COUNT };
  PC pc;
  Vec *w;
  PetscScalar forward, backward, uu, vv;
  PetscReal distance;
  const char *options;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectGetName((PetscObject)ksp, &options));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(KSPCreateVecs(ksp, COUNT, &w, 0, NULL));
  for (int k = 0; k < COUNT; k++) PetscCall(TestFillWithNoise(k, w[k])); /* outputs must be overwritten */
  PetscCall(VecShift(w[U], -0.5));
  PetscCall(PCApply(pc, w[U], w[MU]));
  PetscCall(PCApply(pc, w[V], w[MV]));
  PetscCall(PCApplyTranspose(pc, w[V], w[WORK]));
  PetscCall(VecDot(w[U], w[MU], &uu));
  PetscCall(VecDot(w[V], w[MV], &vv));
  PetscCall(VecDot(w[V], w[MU], &forward));
  PetscCall(VecDot(w[U], w[WORK], &backward));
  EXPECT(uu > 0 && vv > 0, "[%s] is not positive: %g, %g", options, uu, vv);
  EXPECT(PetscAbsScalar(forward - backward) <= rounding * PetscSqrtReal(uu * vv),
         "[%s] gives %.15e one way and %.15e transposed", options, forward, backward);
  PetscCall(TestDistance(w[WORK], w[MV], &distance));
  EXPECT(symmetric ? distance <= rounding : distance > 1e-2, "[%s] is %.1e from its transpose", options, distance);

  PetscCall(VecAXPBY(w[U], -3, 2, w[V]));
  PetscCall(VecAXPBY(w[MU], -3, 2, w[MV]));
  PetscCall(PCApply(pc, w[U], w[WORK]));
  PetscCall(TestDistance(w[WORK], w[MU], &distance));
  EXPECT(distance <= rounding, "[%s] is %.1e from linear", options, distance);
  PetscCall(VecDestroyVecs(COUNT, &w));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckEveryVariant(Mat A, bool symmetric)
{
  KSP ksp;

  PetscFunctionBeginUser;
  for (int k = 0; k < 8; k++) {
    static const char *const smoothers[] = {"jacobi", "jacobi", "block_jacobi", "gauss_seidel"};
    PetscCall(TestSolver(A, A, &ksp,
                         "-pc_type yokemg -pc_yokemg_coarsening %s -pc_yokemg_precision %s -pc_yokemg_smoother %s",
                         coarsenings[k / 2 % 2], precisions[k % 2].name, smoothers[k / 2]));
    PetscCall(CheckAlgebra(ksp, symmetric, precisions[k % 2].rounding));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode IsLinearAndSymmetric(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {16, 15, 14}, .decades = 1}, &A));
  PetscCall(CheckEveryVariant(A, true));
  PetscFunctionReturn(0);
}

/* Each node is held by a stiff spring in a random direction. Only a smoother that inverts its block sees past that. */
static PetscErrorCode TurnedNodes(Mat *A)
{
  PetscInt first, end, size;
  Mat plain, turn;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {14, 13}}, &plain));
  PetscCall(TestCoupleTwoFields(&plain));
  PetscCall(MatGetOwnershipRange(plain, &first, &end));
  PetscCall(MatGetSize(plain, &size, NULL));
  PetscCall(MatDuplicate(plain, MAT_DO_NOT_COPY_VALUES, &turn));
  for (PetscInt i = first; i < end; i += 2) {
    const double angle = 3 * TestNoise(1, i, 0), c = cos(angle), s = sin(angle), stiffness = 1e4;
    const PetscInt node[] = {i, i + 1};
    const PetscScalar block[] = {stiffness * c * c, stiffness * c * s, stiffness * c * s, stiffness * s * s};
    PetscCall(MatSetValues(turn, 2, node, 2, node, block, INSERT_VALUES));
  }
  PetscCall(TestAssemble(turn));
  PetscCall(MatAXPY(plain, 1, turn, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroy(&turn));
  *A = plain;
  PetscFunctionReturn(0);
}

static PetscErrorCode BlockSmoothersSeeWholeNodes(void)
{
  static const char *const smoothers[] = {"block_jacobi", "gauss_seidel"};
  TestOutcome point, outcome;
  TestSystem system;
  KSP ksp;
  Mat A = NULL;

  PetscFunctionBeginUser;
  PetscCall(TurnedNodes(&A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolveOnce(&system, &point, TEST_YOKE "-pc_yokemg_smoother jacobi"));
  for (int k = 0; k < 2; k++) {
    PetscCall(TestSolver(A, A, &ksp, TEST_YOKE "-pc_yokemg_smoother %s", smoothers[k]));
    for (int round = 0; round < 3; round++) { /* the later ones let the coarse levels lag */
      PetscCall(MatScale(A, 1.01));
      PetscCall(TestSystemRefresh(&system));
      PetscCall(TestSolve(ksp, &system, &outcome));
      EXPECT_SOLVED(outcome, PetscMin(20, point.iterations / 3));
    }
    EXPECT_VIEW(ksp, k ? "smoother: symmetric Gauss-Seidel" : "smoother: Chebyshev on block l1-Jacobi", true);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode TransposesWhenUnsymmetric(void)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {16, 15, 14}, .decades = 1, .wind = 5}, &A));
  PetscCall(CheckEveryVariant(A, false));
  PetscFunctionReturn(0);
}

/* Each is held to the same nest with exact inner solves. */
static PetscErrorCode WorksInsideOtherPreconditioners(void)
{
  static const struct {
    const char *outer, *inner;
  } nests[] = {
      {"bjacobi", "sub"}, {"asm -pc_asm_type basic -pc_asm_local_blocks 2", "sub"}, {"fieldsplit", "fieldsplit"}};
  TestSystem system;
  TestOutcome exact, outcome;
  Mat A;
  Vec coordinates;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    const bool fields = k == 2;

    if (fields) {
      PetscCall(TestElasticity(2, 14, &A, &coordinates));
      PetscCall(VecDestroy(&coordinates));
    } else {
      PetscCall(TestDiffusion((TestGrid){.points = {16, 15, 14}, .idle_rank = k == 0}, &A));
    }
    PetscCall(TestSystemCreate(A, &system));
    PetscCall(TestSolveOnce(&system, &exact, "-ksp_type gcr -ksp_gcr_restart 200 -pc_type %s -%s_pc_type %s",
                            nests[k].outer, nests[k].inner, fields ? "redundant" : "lu"));
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type gcr -ksp_gcr_restart 200 -pc_type %s -%s_pc_type yokemg",
                            nests[k].outer, nests[k].inner));
    EXPECT_SOLVED(outcome, 2 * exact.iterations + 20);
    PetscCall(TestSolveOnce(&system, &outcome,
                            "-ksp_type gcr -ksp_gcr_restart 200 -pc_type %s -%s_pc_type yokemg -%s_ksp_type yokecg",
                            nests[k].outer, nests[k].inner, nests[k].inner));
    EXPECT_SOLVED(outcome, exact.iterations + 5);
    PetscCall(TestSystemDestroy(&system));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveAside(KSP outer, PetscInt iteration, PetscReal norm, void *inner)
{
  Vec b, x;

  PetscFunctionBeginUser;
  (void)norm;
  if (iteration != 1) PetscFunctionReturn(0);
  PetscCall(KSPGetRhs(outer, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(KSPSolve(inner, b, x));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

/* Zeroed rows make the PC lend each KSP a guess for its solve. */
static PetscErrorCode ServesASolveInsideAnother(void)
{
  static const PetscInt rows[] = {0, 1, 2, 3};
  TestSystem system;
  TestOutcome outcome;
  PetscBool has_guess;
  KSP ksp[2];
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(MatZeroRows(system.A, 4, rows, 1, NULL, NULL));
  PetscCall(TestSystemRefresh(&system));
  for (int method = 0; method < TEST_METHODS; method++) {
    for (int k = 0; k < 2; k++)
      PetscCall(TestSolver(system.A, system.A, &ksp[k], "-ksp_type %s -pc_type yokemg", test_methods[method]));
    PetscCall(KSPGetPC(ksp[0], &pc));
    PetscCall(KSPSetPC(ksp[1], pc));
    PetscCall(KSPMonitorSet(ksp[0], SolveAside, ksp[1], NULL));
    PetscCall(TestSolve(ksp[0], &system, &outcome));
    EXPECT_SOLVED(outcome, 25);
    for (int k = 0; k < 2; k++) {
      PetscCall(KSPGetInitialGuessNonzero(ksp[k], &has_guess));
      EXPECT(!has_guess, "%s left the %s KSP with a guess", test_methods[method], k ? "inner" : "outer");
      PetscCall(KSPDestroy(&ksp[k]));
    }
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ServesASolveInsideAnother), CASE(WorksUnderPetscsSolvers), CASE(OneCycleRemovesMostOfTheError),
          CASE(IsLinearAndSymmetric), CASE(BlockSmoothersSeeWholeNodes), CASE(TransposesWhenUnsymmetric),
          CASE(WorksInsideOtherPreconditioners))
