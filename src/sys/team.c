#include "team.h"
#include <string.h>

static Team *teams;
static MPI_Comm lasting[2];

static PetscErrorCode NumberParts(Team *team)
{
  int has_gpu = team->devices.uses_gpu;

  PetscFunctionBegin;
  team->executor = team->devices.executor;
  team->count = team->devices.accelerators + 1;
  PetscCallMPI(MPI_Comm_rank(team->comm, &team->rank));
  PetscCallMPI(MPI_Comm_size(team->comm, &team->ranks));
  PetscCallMPI(MPI_Comm_rank(team->devices.node, &team->node_rank));
  PetscCallMPI(MPI_Comm_size(team->devices.node, &team->node_ranks));
  PetscCall(
      PetscMalloc3(team->ranks, &team->count_of, team->ranks, &team->first_of, team->node_ranks, &team->node_member));
  PetscCallMPI(MPI_Allgather(&team->rank, 1, MPI_INT, team->node_member, 1, MPI_INT, team->devices.node));
  PetscCallMPI(MPI_Allgather(&team->count, 1, MPI_INT, team->count_of, 1, MPI_INT, team->comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &has_gpu, 1, MPI_INT, MPI_LOR, team->comm));
  team->has_gpu = has_gpu;
  for (int rank = 0; rank < team->ranks; rank++) {
    team->first_of[rank] = team->total;
    team->total += team->count_of[rank];
    team->device_count = PetscMax(team->device_count, team->count_of[rank]);
  }
  team->first = team->first_of[team->rank];
  PetscCall(PetscMalloc2(team->total, &team->rank_of, (size_t)2 * team->count * team->total, &team->requests));
  for (int rank = 0; rank < team->ranks; rank++)
    for (int p = 0; p < team->count_of[rank]; p++) team->rank_of[team->first_of[rank] + p] = rank;
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(MPI_Comm comm, const Settings *settings, Team **created)
{
  Devices devices;
  Team *team;

  PetscFunctionBegin;
  PetscCall(DevicesOpen(comm, settings, &devices));
  const PetscErrorCode error = ShareError(comm, devices.executor[0] ? 0 : PETSC_ERR_SUP_SYS, devices.description);
  if (error) PetscCall(DevicesClose(&devices));
  PetscCall(error);
  PetscCall(PetscNew(&team));
  *team = (Team){.settings = *settings, .devices = devices, .next = teams};
  PetscCall(PetscCommDuplicate(comm, &team->comm, NULL));
  for (int p = 0; p < MAX_PARTS; p++) PetscCall(PetscCommGetNewTag(team->comm, &team->tag[p]));
  PetscCall(NumberParts(team));
  FOR_PARTS (team, p) team->on_device[p].on_device = true;
  *created = teams = team;
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Team *team)
{
  Team **link = &teams;

  PetscFunctionBegin;
  while (*link != team) link = &(*link)->next;
  *link = team->next;
  FOR_PARTS (team, p) {
    CommBuffersRelease(team->executor[p], &team->pinned[p]);
    CommBuffersRelease(team->executor[p], &team->on_device[p]);
  }
  PetscCall(RingClose(&team->devices, &team->ring));
  PetscCall(DevicesClose(&team->devices));
  PetscCall(PetscFree3(team->count_of, team->first_of, team->node_member));
  PetscCall(PetscFree2(team->rank_of, team->requests));
  PetscCall(PetscCommDestroy(&team->comm));
  PetscCall(PetscFree(team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamAcquire(MPI_Comm comm, const Settings *settings, Team **team)
{
  Team *found = teams;
  MPI_Comm inner;
  bool exists = false, suits = false;

  PetscFunctionBegin;
  PetscCall(PetscCommDuplicate(comm, &inner, NULL));
  for (;; found = found->next) {
    while (found && (found->comm != inner || memcmp(&found->settings, settings, sizeof *settings) != 0))
      found = found->next;
    PetscCall(AllTrue(comm, found != NULL, &exists));
    if (!found || !exists) break;
    PetscCall(AllTrue(comm, DevicesSuitProgram(&found->devices, settings), &suits));
    if (suits) break;
  }
  PetscCall(PetscCommDestroy(&inner));
  if (!suits) PetscCall(Create(comm, settings, &found));
  if (found) found->references++;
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
  Team *team = *released;

  PetscFunctionBegin;
  *released = NULL;
  if (team && !--team->references && team->comm != lasting[0] && team->comm != lasting[1]) PetscCall(Destroy(team));
  PetscFunctionReturn(0);
}

PetscErrorCode TeamHold(Team *team, Team **held)
{
  PetscFunctionBegin;
  team->references++;
  PetscCall(TeamRelease(held));
  *held = team;
  PetscFunctionReturn(0);
}

PetscErrorCode TeamsInitialize(void)
{
  PetscFunctionBegin;
  PetscCall(PetscCommDuplicate(PETSC_COMM_WORLD, &lasting[0], NULL));
  PetscCall(PetscCommDuplicate(PETSC_COMM_SELF, &lasting[1], NULL));
  PetscFunctionReturn(0);
}

/* The teams of solvers that the program never destroyed are forgotten, as those solvers are. */
PetscErrorCode TeamsFinalize(void)
{
  PetscFunctionBegin;
  for (Team *team = teams, *next; team; team = next) {
    next = team->next;
    if (!team->references) PetscCall(Destroy(team));
  }
  teams = NULL;
  PetscCall(PetscCommDestroy(&lasting[0]));
  PetscCall(PetscCommDestroy(&lasting[1]));
  PetscFunctionReturn(0);
}

/* Ranks that are alike share a line. */
PetscErrorCode TeamView(const Team *team, PetscViewer viewer)
{
  char(*all)[DESCRIPTION_SIZE];

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  Yoke %s\n", YOKE_VERSION));
  PetscCall(PetscMalloc1(team->rank ? 0 : team->ranks, &all));
  PetscCallMPI(MPI_Gather(team->devices.description, DESCRIPTION_SIZE, MPI_CHAR, all, DESCRIPTION_SIZE, MPI_CHAR, 0,
                          team->comm));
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
