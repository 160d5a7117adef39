/* Running kernels on a team, and learning what came of them. */
#include "digest.h"
#include "log.h"
#include "sys/timing/profile.h"
#include "sys/faults/detector.h"
#include <string.h>

PetscErrorCode ShareError(MPI_Comm comm, int error, char message[DESCRIPTION_SIZE])
{
  PetscMPIInt rank, ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscMPIInt witness = error ? rank : ranks;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &witness, 1, MPI_INT, MPI_MIN, comm);
  if (witness == ranks) PetscFunctionReturn(0);
  PetscCallMPI(MPI_Bcast(&error, 1, MPI_INT, witness, comm));
  PetscCallMPI(MPI_Bcast(message, DESCRIPTION_SIZE, MPI_CHAR, witness, comm));
  SETERRQ(comm, (PetscErrorCode)error, "Yoke, rank %d: %s", witness, message);
}

static void Dispatch(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  if (team->detector && DetectorRunKernel(team->detector, p, kernel, n, arguments)) return;
  if (team->profiler) ProfileKernel(team, p, kernel, n, arguments);
  else team->executor[p]->kernel[kernel](team->executor[p], n, arguments);
}

static PetscErrorCode DispatchAndLog(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = team->executor[p];

  PetscFunctionBegin;
  executor->memory->wait(executor);
  PetscCall(PetscLogEventBegin(events.kernel[kernel], 0, 0, 0, 0));
  Dispatch(team, p, kernel, n, arguments);
  executor->memory->wait(executor);
  PetscCall(PetscLogEventEnd(events.kernel[kernel], 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

void TeamRun(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = team->executor[p];
  team->ran[p] = n > 0 && !executor->failure;
  if (!team->ran[p]) return;
  if (!team->settings.log_kernels || team->profiler) Dispatch(team, p, kernel, n, arguments);
  else if (DispatchAndLog(team, p, kernel, n, arguments))
    ExecutorFail(executor, FAILURE_LIMIT, "PETSc's log", "it failed");
}

/* Hashes while it waits, except during profiling, which times the waits themselves. */
static void DigestUntil(const Team *team, bool (*is_over)(void *), void *context)
{
  if (team->digest && !team->profiler) DigestAdvance(team->digest, team->settings.threads, is_over, context);
}

static bool IsIdle(void *executor) { return ((Executor *)executor)->memory->is_idle(executor); }

/* An error shows again in the wait that follows. */
static bool IsComplete(void *request)
{
  int complete = 0;
  return MPI_Request_get_status(*(MPI_Request *)request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS || complete;
}

void TeamWait(const Team *team)
{
  FOR_PARTS (team, p) {
    DigestUntil(team, IsIdle, team->executor[p]);
    team->executor[p]->memory->wait(team->executor[p]);
  }
}

/* Raises the error on all ranks. An executor that only lacked memory is fit for other work afterwards. */
static PetscErrorCode ReportFailure(Team *team)
{
  static const int errors[] = {
      [FAILURE_MEMORY] = PETSC_ERR_MEM, [FAILURE_LIMIT] = PETSC_ERR_SUP, [FAILURE_DEVICE] = PETSC_ERR_GPU};
  char message[DESCRIPTION_SIZE] = "";
  int error = 0, full = 0;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    Executor *executor = team->executor[p];
    if (executor->failure && !error) {
      error = errors[executor->failure];
      PetscCall(PetscSNPrintf(message, sizeof message, "%s: %s", executor->name, executor->message));
    }
    full |= executor->failure == FAILURE_MEMORY && p < team->devices.accelerators;
    if (executor->failure != FAILURE_DEVICE) executor->failure = FAILURE_NONE;
  }
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &full, 1, MPI_INT, MPI_LOR, team->comm);
  team->accelerator_was_full = full;
  PetscCall(ShareError(team->comm, error, message));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamSum(Team *team, double sum[SUMS])
{
  enum { FAILURES = SUMS, FAULTS, COUNT };
  double total[COUNT] = {0};
  MPI_Request request;

  PetscFunctionBegin;
  TeamWait(team);
  FOR_PARTS (team, p) {
    for (int s = 0; s < SUMS && team->ran[p]; s++) total[s] += team->executor[p]->sums[s];
    if (team->executor[p]->failure) total[FAILURES]++;
    total[FAULTS] += *team->executor[p]->fault_flag;
    *team->executor[p]->fault_flag = 0;
  }
  PetscCall(ProfileBarrier(team, BARRIER_SUM));
  PetscCallMPI(MPI_Iallreduce(MPI_IN_PLACE, total, COUNT, MPI_DOUBLE, MPI_SUM, team->comm, &request));
  DigestUntil(team, IsComplete, &request);
  PetscCall(Await(1, &request));
  ProfileArrival(team);
  memcpy(sum, total, SUMS * sizeof *sum);
  if (total[FAULTS] > 0 && team->detector) team->detector->has_fault = true;
  if (total[FAILURES] > 0) PetscCall(ReportFailure(team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamCheck(Team *team)
{
  double unused[SUMS];
  return TeamSum(team, unused);
}
