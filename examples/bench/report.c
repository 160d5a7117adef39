#include "report.h"
#include <stdbool.h>
#include <yoke.h>

PetscErrorCode ReportMachine(PetscInt repeat, double *peak)
{
  const bool is_given = *peak > 0;
  MPI_Comm comm = PETSC_COMM_WORLD;
  char name[256];
  YokeDevice device;
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(YokeGetDeviceInUse(comm, &device, name, sizeof name));
  if (!is_given) PetscCall(YokeMeasureBandwidth(comm, device, peak));
  PetscCall(PetscPrintf(comm, "Yoke runs on: %s\n", name));
  PetscCall(PetscPrintf(comm, "Peak bandwidth there, %s: %.1f GB/s\n",
                        is_given ? "as given" : "measured by a streaming read", *peak / 1e9));
  PetscCall(PetscPrintf(comm, "MPI ranks: %d. GAMG and hypre use one core for each.\n", ranks));
  if (repeat > 1) PetscCall(PetscPrintf(comm, "Times are of the fastest of %" PetscInt_FMT " runs.\n", repeat));
  if (device == YOKE_DEVICE_GPU)
    PetscCall(PetscPrintf(comm, "The start of the GPU's context is off the clock; every transfer is on it.\n"));
  PetscFunctionReturn(0);
}

PetscErrorCode ReportSystem(const char name[], Mat A)
{
  MatInfo info;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, NULL));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n%s: %" PetscInt_FMT " rows, %.0f nonzeros\n", name, rows, info.nz_used));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %-8s %10s %10s %10s %10s %9s %8s %8s %7s %7s  %s\n", "solver", "set-up ms",
                        "solve ms", "total ms", "iterations", "residual", "host MB", "GPU MB", "GB/s", "% peak",
                        "answer"));
  PetscFunctionReturn(0);
}

static PetscErrorCode PrintOrDash(int width, double value)
{
  PetscFunctionBeginUser;
  if (isnan(value)) PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %*s", width, "-"));
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %*.1f", width, value));
  PetscFunctionReturn(0);
}

PetscErrorCode ReportSolver(const Solver *solver, const Measurement *result, double peak)
{
  const double bandwidth = result->moved / result->solve;
  const char *fault = result->reason > 0 ? "WRONG" : KSPConvergedReasons[result->reason];

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %-8s %10.1f %10.1f %10.1f %10" PetscInt_FMT " %9.1e", solver->name,
                        1e3 * result->setup, 1e3 * result->solve, 1e3 * (result->setup + result->solve),
                        result->iterations, (double)result->residual));
  PetscCall(PrintOrDash(8, result->host_peak / 1e6));
  PetscCall(PrintOrDash(8, result->gpu_peak / 1e6));
  PetscCall(PrintOrDash(7, bandwidth / 1e9));
  PetscCall(PrintOrDash(7, 100 * bandwidth / peak));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %s\n", result->right ? "ok" : fault));
  PetscFunctionReturn(0);
}

PetscErrorCode ReportGrowth(const Solver *solver, const Measurement *from, const Measurement *to)
{
  PetscFunctionBeginUser;
  if (!from->right || !to->right) PetscFunctionReturn(0);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "  growth of %s from the size before: rows x%.2f, iterations x%.2f, time x%.2f\n", solver->name,
                        (double)to->rows / (double)from->rows, (double)to->iterations / (double)from->iterations,
                        (to->setup + to->solve) / (from->setup + from->solve)));
  PetscFunctionReturn(0);
}

static double Total(const Measurement *result) { return result->right ? result->setup + result->solve : INFINITY; }

PetscErrorCode ReportWinner(PetscInt count, const Solver solvers[], const Measurement results[], PetscBool is_symmetric)
{
  MPI_Comm comm = PETSC_COMM_WORLD;
  PetscInt best = 0, next = -1;

  PetscFunctionBeginUser;
  for (PetscInt s = 1; s < count; s++)
    if (Total(&results[s]) < Total(&results[best])) best = s;
  for (PetscInt s = 0; s < count; s++)
    if (s != best && results[s].right && (next < 0 || Total(&results[s]) < Total(&results[next]))) next = s;
  if (!count || !results[best].right) {
    PetscCall(PetscPrintf(comm, "No solver has found the answer. Yoke's troubleshooting.md may tell why.\n"));
    PetscFunctionReturn(0);
  }
  PetscCall(PetscPrintf(comm, "Fastest: %s", solvers[best].name));
  if (next >= 0)
    PetscCall(PetscPrintf(comm, ", %.1f times as fast as %s", Total(&results[next]) / Total(&results[best]),
                          solvers[next].name));
  PetscCall(PetscPrintf(comm, ". To use it, with any options that you gave it here:\n    "));
  PetscCall(SolverPrintOptions(&solvers[best], is_symmetric));
  PetscCall(PetscPrintf(comm, "\n"));
  PetscFunctionReturn(0);
}
