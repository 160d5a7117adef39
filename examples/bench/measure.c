#include "measure.h"
#include "host_memory.h"
#include <yoke.h>

/* The time at which the slowest rank gets here. */
static PetscErrorCode Clock(MPI_Comm comm, PetscLogDouble *now)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(comm));
  PetscCall(PetscTime(now));
  PetscFunctionReturn(0);
}

/* Yoke counts the bytes of its own kernels only, so the count is whole only if they did the whole iteration. */
static PetscErrorCode CountsEveryByte(KSP ksp, PetscBool *counts)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, counts, KSPYOKECG, KSPYOKE, ""));
  if (*counts) PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, counts, PCYOKEMG, PCJACOBI, PCNONE, ""));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(KSP ksp, Vec b, Vec x, Measurement *result)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)ksp);
  PetscLogDouble start, ready, done, gpu_peak, cpu_peak, moved_in_setup, moved;
  PetscBool counted;

  PetscFunctionBeginUser;
  PetscCall(YokeResetUsage());
  const double resident = HostMemoryStart();
  PetscCall(Clock(comm, &start));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  PetscCall(Clock(comm, &ready));
  PetscCall(YokeGetUsage(NULL, NULL, &moved_in_setup));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(Clock(comm, &done));
  PetscCall(YokeGetUsage(&gpu_peak, &cpu_peak, &moved));

  /* Memory that Yoke kept from an earlier solver and used again shows only in its own count. */
  const double growth = HostMemoryPeak() - resident;
  double bytes[3] = {growth < cpu_peak ? cpu_peak : growth, gpu_peak, moved - moved_in_setup};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 3, MPI_DOUBLE, MPI_SUM, comm));
  PetscCall(CountsEveryByte(ksp, &counted));
  result->host_peak = bytes[0];
  result->gpu_peak = bytes[1] > 0 ? bytes[1] : NAN;
  result->moved = counted ? bytes[2] : NAN;
  result->setup = ready - start;
  result->solve = done - ready;
  PetscFunctionReturn(0);
}

/* The factor 2 allows for the rounding between a recurrence's residual and the true one. */
static PetscErrorCode Judge(KSP ksp, Mat A, Vec b, Vec x, Measurement *result)
{
  Vec r;
  PetscReal rtol, atol, residual, norm;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &norm));
  PetscCall(VecDestroy(&r));
  PetscCall(VecGetSize(b, &result->rows));
  PetscCall(KSPGetTolerances(ksp, &rtol, &atol, NULL, NULL));
  PetscCall(KSPGetIterationNumber(ksp, &result->iterations));
  PetscCall(KSPGetConvergedReason(ksp, &result->reason));
  result->residual = norm > 0 ? residual / norm : residual;
  result->right = result->reason > 0 && residual <= 2 * PetscMax(rtol * norm, atol) ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(0);
}

static PetscErrorCode MeasureOnce(const Solver *solver, Mat A, PetscBool is_symmetric, Vec b, Measurement *result)
{
  PetscReal history[MAX_HISTORY];
  KSP ksp;
  Vec x;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  PetscCall(VecSet(x, 0)); /* touches its pages, off the clock */
  PetscCall(SolverCreateKSP(solver, A, is_symmetric, &ksp));
  PetscCall(KSPSetResidualHistory(ksp, history, MAX_HISTORY, PETSC_TRUE));
  PetscCall(Solve(ksp, b, x, result));
  PetscCall(KSPGetResidualHistory(ksp, NULL, &result->recorded));
  for (PetscInt k = 0; k < result->recorded; k++)
    result->history[k] = history[0] > 0 ? (float)(history[k] / history[0]) : 0;
  PetscCall(Judge(ksp, A, b, x, result));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

PetscErrorCode Measure(const Solver *solver, Mat A, PetscBool is_symmetric, Vec b, PetscInt repeat, Measurement *best)
{
  PetscFunctionBeginUser;
  PetscCall(MeasureOnce(solver, A, is_symmetric, b, best));
  for (PetscInt k = 1; k < repeat && best->right; k++) {
    Measurement next;
    PetscCall(MeasureOnce(solver, A, is_symmetric, b, &next));
    next.host_peak = best->host_peak = fmax(best->host_peak, next.host_peak);
    next.gpu_peak = best->gpu_peak = fmax(best->gpu_peak, next.gpu_peak);
    if (!next.right || next.setup + next.solve < best->setup + best->solve) *best = next;
  }
  PetscFunctionReturn(0);
}
