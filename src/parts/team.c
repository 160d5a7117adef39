#include "team.h"
#include "log.h"
#include <string.h>

static Team *teams;

/* Returns the error of the first rank that has one on all ranks. */
static PetscErrorCode ShareError(MPI_Comm comm, int error, char message[DESCRIPTION_SIZE])
{
  PetscMPIInt rank, ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscMPIInt witness = error ? rank : ranks;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &witness, 1, MPI_INT, MPI_MIN, comm));
  if (witness == ranks) PetscFunctionReturn(0);
  PetscCallMPI(MPI_Bcast(&error, 1, MPI_INT, witness, comm));
  PetscCallMPI(MPI_Bcast(message, DESCRIPTION_SIZE, MPI_CHAR, witness, comm));
  SETERRQ(comm, (PetscErrorCode)error, "Yoke, rank %d: %s", witness, message);
}

static PetscErrorCode NumberParts(Team *team)
{
  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(team->comm, &team->rank));
  PetscCallMPI(MPI_Comm_size(team->comm, &team->ranks));
  PetscCall(PetscMalloc2(team->ranks, &team->count_of, team->ranks, &team->first_of));
  PetscCallMPI(MPI_Allgather(&team->count, 1, MPI_INT, team->count_of, 1, MPI_INT, team->comm));
  for (int rank = 0; rank < team->ranks; rank++) {
    team->first_of[rank] = team->total;
    team->total += team->count_of[rank];
  }
  team->first = team->first_of[team->rank];
  PetscCall(PetscMalloc2(team->total, &team->rank_of, (size_t)2 * team->count * team->total, &team->requests));
  for (int rank = 0; rank < team->ranks; rank++)
    for (int p = 0; p < team->count_of[rank]; p++) team->rank_of[team->first_of[rank] + p] = rank;
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(MPI_Comm comm, const Settings *settings, Team **created)
{
  Team opened = {.settings = *settings, .references = 1, .next = teams};

  PetscFunctionBegin;
  DevicesOpen(settings, &opened.count, opened.executor, opened.description);
  const PetscErrorCode error = ShareError(comm, opened.count ? 0 : PETSC_ERR_SUP_SYS, opened.description);
  if (error) DevicesClose(opened.count, opened.executor);
  PetscCall(error);
  PetscCall(PetscCommDuplicate(comm, &opened.comm, &opened.tag));
  PetscCall(NumberParts(&opened));
  PetscCall(PetscNew(created));
  **created = opened;
  teams = *created;
  PetscFunctionReturn(0);
}

PetscErrorCode TeamAcquire(MPI_Comm comm, const Settings *settings, Team **team)
{
  Team *found = teams;

  PetscFunctionBegin;
  while (found && (found->comm != comm || memcmp(&found->settings, settings, sizeof *settings) != 0))
    found = found->next;
  int everywhere = found != NULL;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_LAND, comm));
  if (found && everywhere) found->references++;
  else PetscCall(Create(comm, settings, &found));
  *team = found;
  PetscFunctionReturn(0);
}

PetscErrorCode TeamJoin(MPI_Comm comm, Team **team)
{
  Settings settings;

  PetscFunctionBegin;
  if (*team) PetscFunctionReturn(0);
  PetscCall(SettingsGet(comm, &settings));
  PetscCall(TeamAcquire(comm, &settings, team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamRelease(Team **released)
{
  Team *team = *released, **link = &teams;

  PetscFunctionBegin;
  *released = NULL;
  if (!team || --team->references) PetscFunctionReturn(0);
  while (*link != team) link = &(*link)->next;
  *link = team->next;
  FOR_PARTS (team, p) {
    team->executor[p]->memory->release_shared(team->executor[p], team->outbox[p].memory);
    team->executor[p]->memory->release_shared(team->executor[p], team->inbox[p].memory);
  }
  DevicesClose(team->count, team->executor);
  PetscCall(PetscFree2(team->count_of, team->first_of));
  PetscCall(PetscFree2(team->rank_of, team->requests));
  PetscCall(PetscCommDestroy(&team->comm));
  PetscCall(PetscFree(team));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunAndLog(Executor *executor, KernelId kernel, int n, const void *arguments)
{
  PetscFunctionBegin;
  executor->memory->wait(executor);
  PetscCall(PetscLogEventBegin(events.kernel[kernel], 0, 0, 0, 0));
  executor->kernel[kernel](executor, n, arguments);
  executor->memory->wait(executor);
  PetscCall(PetscLogEventEnd(events.kernel[kernel], 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

void TeamRun(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = team->executor[p];
  team->ran[p] = n > 0 && !executor->failure;
  if (!team->ran[p]) return;
  if (!team->settings.log_kernels) executor->kernel[kernel](executor, n, arguments);
  else if (RunAndLog(executor, kernel, n, arguments)) ExecutorFail(executor, FAILURE_LIMIT, "PETSc's log", "it failed");
}

void TeamWait(const Team *team)
{
  FOR_PARTS (team, p) team->executor[p]->memory->wait(team->executor[p]);
}

/* An executor that only lacked memory is fit for other work once its failure has been told. */
static PetscErrorCode ReportFailure(const Team *team)
{
  static const int errors[] = {
      [FAILURE_MEMORY] = PETSC_ERR_MEM, [FAILURE_LIMIT] = PETSC_ERR_SUP, [FAILURE_DEVICE] = PETSC_ERR_GPU};
  char message[DESCRIPTION_SIZE] = "";
  int error = 0;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    Executor *executor = team->executor[p];
    if (executor->failure && !error) {
      error = errors[executor->failure];
      PetscCall(PetscSNPrintf(message, sizeof message, "%s: %s", executor->name, executor->message));
    }
    if (executor->failure != FAILURE_DEVICE) executor->failure = FAILURE_NONE;
  }
  PetscCall(ShareError(team->comm, error, message));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamSum(Team *team, double sum[SUMS])
{
  double total[SUMS + 1] = {0};

  PetscFunctionBegin;
  TeamWait(team);
  FOR_PARTS (team, p) {
    for (int s = 0; s < SUMS && team->ran[p]; s++) total[s] += team->executor[p]->sums[s];
    total[SUMS] += team->executor[p]->failure != FAILURE_NONE;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, total, SUMS + 1, MPI_DOUBLE, MPI_SUM, team->comm));
  memcpy(sum, total, SUMS * sizeof *sum);
  if (total[SUMS] > 0) PetscCall(ReportFailure(team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamCheck(Team *team)
{
  TeamWait(team);
  return ReportFailure(team);
}

/* Ranks that are alike share a line. */
PetscErrorCode TeamView(const Team *team, PetscViewer viewer)
{
  char(*all)[DESCRIPTION_SIZE];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(team->rank ? 0 : team->ranks, &all));
  PetscCallMPI(
      MPI_Gather(team->description, DESCRIPTION_SIZE, MPI_CHAR, all, DESCRIPTION_SIZE, MPI_CHAR, 0, team->comm));
  for (int first = 0, end = 0; !team->rank && first < team->ranks; first = end) {
    char ranks[64] = "";
    while (end < team->ranks && !strcmp(all[first], all[end])) end++;
    if (end - first > 1) PetscCall(PetscSNPrintf(ranks, sizeof ranks, ", on ranks %d to %d", first, end - 1));
    else if (team->ranks > 1) PetscCall(PetscSNPrintf(ranks, sizeof ranks, ", on rank %d", first));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  device: %s%s\n", all[first], ranks));
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(0);
}
