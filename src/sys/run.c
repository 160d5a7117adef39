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

typedef struct {
  Team *team;
  const int *n;
  const char *arguments;
  size_t size;
  KernelId kernel;
} Launches;

static void Launch(void *context, int p)
{
  const Launches *l = context;
  TeamRun(l->team, p, l->kernel, l->n[p], l->arguments + p * l->size);
}

/* OpenMP's threads drive the GPUs, since a new thread would wait for a core while they spin. */
void TeamRunTogether(Team *team, KernelId kernel, const int n[], const void *arguments, size_t size)
{
  enum { LEAST_ON_CPU = 10000 };
  const int cpu = team->count - 1;
  Launches launches = {team, n, arguments, size, kernel};
  Errands *errands = &team->executor[cpu]->errands;
  int gpus = 0;
  FOR_PARTS (team, p) gpus += n[p] > 0 && team->executor[p]->is_gpu && !TeamWatchesKernels(team);
  if (gpus && n[cpu] >= LEAST_ON_CPU && !team->executor[cpu]->failure) {
    *errands = (Errands){cpu, Launch, &launches};
  } else if (gpus > 1) {
#pragma omp parallel for num_threads(team->settings.threads) schedule(static, 1)
    for (int p = 0; p < cpu; p++) Launch(&launches, p);
  } else {
    for (int p = 0; p < cpu; p++) Launch(&launches, p);
  }
  Launch(&launches, cpu);
  *errands = (Errands){.count = 0};
}

/* Hashes while it waits, except during profiling, which times the waits themselves. Most waits of a set-up are over
   sooner than the threads could start and stop. */
static void DigestUntil(const Team *team, bool (*is_over)(void *), void *context)
{
  const double brief = 25e-6, begin = MPI_Wtime();
  if (!team->digest || team->profiler) return;
  while (MPI_Wtime() - begin < brief)
    if (is_over(context)) return;
  DigestAdvance(team->digest, team->settings.threads, is_over, context);
}

static bool IsIdle(void *executor) { return ((Executor *)executor)->memory->is_idle(executor); }

static bool IsPastMark(void *executor) { return ((Executor *)executor)->memory->is_past_mark(executor); }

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

void TeamWaitForMarks(const Team *team)
{
  FOR_PARTS (team, p) {
    DigestUntil(team, IsPastMark, team->executor[p]);
    team->executor[p]->memory->wait_for_mark(team->executor[p]);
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

const double *TeamDeferSums(Team *team)
{
  memcpy(team->ran_for[team->deferred], team->ran, sizeof team->ran);
  FOR_PARTS (team, p) team->executor[p]->sums += SUMS;
  return team->totals[team->deferred++];
}

/* Failures and faults are counted behind the slots. */
PetscErrorCode TeamSum(Team *team, double sum[SUMS])
{
  enum { FAILURES, FAULTS };
  (void)TeamDeferSums(team);
  const int slots = team->deferred;
  double total[SUM_SLOTS + 1][SUMS], *trouble = total[slots];
  MPI_Request request;

  PetscFunctionBegin;
  memset(total, 0, (slots + 1) * sizeof *total);
  team->deferred = 0;
  TeamWait(team);
  FOR_PARTS (team, p) {
    Executor *executor = team->executor[p];
    executor->sums -= (ptrdiff_t)slots * SUMS;
    for (int slot = 0; slot < slots; slot++)
      for (int s = 0; s < SUMS && team->ran_for[slot][p]; s++) total[slot][s] += executor->sums[slot * SUMS + s];
    if (executor->failure) trouble[FAILURES]++;
    trouble[FAULTS] += *executor->fault_flag;
    *executor->fault_flag = 0;
  }
  PetscCall(ProfileBarrier(team, BARRIER_SUM));
  PetscCallMPI(MPI_Iallreduce(MPI_IN_PLACE, total, (slots + 1) * SUMS, MPI_DOUBLE, MPI_SUM, team->comm, &request));
  DigestUntil(team, IsComplete, &request);
  PetscCall(Await(1, &request));
  ProfileArrival(team);
  memcpy(team->totals, total, (slots - 1) * sizeof *total);
  memcpy(sum, total[slots - 1], sizeof *total);
  if (trouble[FAULTS] > 0 && team->detector) team->detector->has_fault = true;
  if (trouble[FAILURES] > 0) PetscCall(ReportFailure(team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamCheck(Team *team)
{
  double unused[SUMS];
  return TeamSum(team, unused);
}
