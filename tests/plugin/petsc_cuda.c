/* On a PETSc with CUDA, what is on the GPU stays there.
   ranks: 1 2
   devices: gpu */
#include "solves.h"

static PetscErrorCode ExpectOnlyOnGPU(Vec v, const char what[], const TestOutcome *outcome)
{
  PetscOffloadMask valid;

  PetscFunctionBeginUser;
  PetscCall(VecGetOffloadMask(v, &valid));
  EXPECT(valid == PETSC_OFFLOAD_GPU, "%s; %s is also on the host", outcome->text, what);
  PetscFunctionReturn(0);
}

static double BytesToHost(void)
{
#if PetscDefined(HAVE_DEVICE) && PetscDefined(USE_LOG)
  return petsc_gtoc_sz;
#else
  return NAN;
#endif
}

/* The values change on the GPU alone, so stale ones on the host would give a wrong answer. */
static PetscErrorCode Solve(const char options[], bool stays)
{
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestDiffusion((TestGrid){.points = {30, 28, 26}, .decades = 1}, &A));
  PetscCall(MatConvert(A, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &A));
  PetscCall(TestSystemCreate(A, &system));
  PetscCall(TestSolver(A, A, &ksp, "%s", options));
  for (int again = 0; again < 2; again++) {
    PetscCall(MatScale(A, 3));
    PetscCall(TestSystemRefresh(&system));
    const double before = BytesToHost();
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 30);
    EXPECT((BytesToHost() - before < 1000) == stays, "%s; PETSc sent %g bytes to the host", outcome.text,
           BytesToHost() - before);
    if (stays) PetscCall(ExpectOnlyOnGPU(system.b, "b", &outcome));
    if (stays) PetscCall(ExpectOnlyOnGPU(system.x, "x", &outcome));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Two parts on the GPU: one for each of two ranks, or both for one. */
static PetscErrorCode UsesVectorsAndMatricesInPlace(void)
{
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  if (!PetscDefined(HAVE_CUDA)) SKIP("this PETSc has no CUDA");
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  for (int parts = ranks; parts <= 2; parts++) {
    PetscCall(PetscOptionsSetValue(NULL, "-yoke_gpus", parts == 1 ? "0" : "0,0"));
    PetscCall(Solve(TEST_YOKE, true));
    PetscCall(Solve("-ksp_type yokeir -pc_type yokemg", true));
    if (ranks == 1) PetscCall(Solve("-ksp_type cg -pc_type yokemg", true));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode GoesThroughTheHostForTheCPUsRows(void)
{
  PetscFunctionBeginUser;
  if (!PetscDefined(HAVE_CUDA)) SKIP("this PETSc has no CUDA");
  PetscCall(Solve(TEST_YOKE "-ksp_yokecg_cpu_share 0.3", false));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(UsesVectorsAndMatricesInPlace), CASE(GoesThroughTheHostForTheCPUsRows))
