/* What a PETSc with CUDA keeps on the GPU is read there. A stand-in plays the GPU, and mocks play that PETSc;
   plugin/petsc_cuda.c has the real ones.
   devices: cpu */
#include "mat/import/in_place.h"
#include "accelerators.h"
#include "mock.h"
#include "sys/team.h"
#include "solves.h"
#include <petsc/private/petscimpl.h>

MOCK(VecIsOnGPU);
MOCK(MatIsOnGPU);
MOCK(MatValuesOnGPU);
MOCK(AwaitPetscsGPU);

static Mat on_gpu;
static int vectors_asked_for, waits;

PetscErrorCode Mock_VecIsOnGPU(Vec v, bool to_write, bool *is)
{
  (void)v, (void)to_write;
  vectors_asked_for++;
  *is = true;
  return 0;
}

PetscErrorCode Mock_MatIsOnGPU(Mat mat, bool *is)
{
  (void)mat;
  *is = true;
  return 0;
}

PetscErrorCode Mock_MatValuesOnGPU(Mat mat, const PetscScalar *value[])
{
  (void)mat;
  return MatSeqAIJGetArrayRead(on_gpu, value);
}

PetscErrorCode Mock_AwaitPetscsGPU(void)
{
  waits++;
  return 0;
}

/* The host's values are stale, so reading them gives a wrong answer. */
static PetscErrorCode ReadsValuesAndVectorsWhereTheyLie(void)
{
  TestSystem system;
  TestOutcome outcome;
  Team *team = NULL;
  Mat on_host;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(MatDuplicate(system.A, MAT_COPY_VALUES, &on_host));
  on_gpu = system.A;
  PetscCall(TestSolver(on_host, on_host, &ksp, TEST_YOKE "-ksp_yokecg_cpu_share 0"));
  PetscCall(TeamJoin(PetscObjectComm((PetscObject)ksp), &team));
  team->executor[0]->is_gpu = true;
  for (int again = 0; again < 2; again++) {
    PetscCall(MatShift(on_gpu, 1));
    PetscCall(PetscObjectStateIncrease((PetscObject)on_host));
    PetscCall(TestSystemRefresh(&system));
    vectors_asked_for = waits = 0;
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 20);
    EXPECT(vectors_asked_for == 2 && waits == 2, "%d vectors were read or written in place, after %d waits",
           vectors_asked_for, waits);
  }
  team->executor[0]->is_gpu = false;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TeamRelease(&team));
  PetscCall(MatDestroy(&on_host));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ReadsValuesAndVectorsWhereTheyLie))
