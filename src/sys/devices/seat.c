#include "seat.h"
#include <stdlib.h>

enum { UNKNOWN = -1, DECIMAL = 10 };

static int NumberIn(const char variable[])
{
  const char *text = getenv(variable);
  char *end = NULL;
  if (!text) return UNKNOWN;
  const long number = strtol(text, &end, DECIMAL);
  return end == text || *end || number < 0 || number > INT_MAX ? UNKNOWN : (int)number;
}

/* Slurm lists all nodes' counts, as in "4(x2),3" for 4, 4 and 3. */
static int SlurmRanks(void)
{
  char *rest = getenv("SLURM_STEP_TASKS_PER_NODE");
  long node = NumberIn("SLURM_NODEID");
  while (rest && node >= 0) {
    const long ranks = strtol(rest, &rest, DECIMAL);
    const long nodes = strncmp(rest, "(x", 2) == 0 ? strtol(rest + 2, &rest, DECIMAL) : 1;
    if (node < nodes) return (int)ranks;
    node -= nodes;
    rest = strchr(rest, ',');
    if (rest) rest++;
  }
  return UNKNOWN;
}

/* Slurm comes last, since an mpiexec that runs under it leaves Slurm's variables to describe its own daemons. */
static void AskLauncher(int *rank, int *ranks)
{
  static const struct {
    const char *rank, *ranks;
  } launchers[] = {{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                   {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
                   {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
                   {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"}};
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(launchers); k++) {
    *rank = NumberIn(launchers[k].rank);
    *ranks = NumberIn(launchers[k].ranks);
    if (*rank != UNKNOWN) return;
  }
  *rank = NumberIn("SLURM_LOCALID");
  *ranks = SlurmRanks();
}

PetscErrorCode SeatFind(MPI_Comm node, Seat *seat)
{
  PetscMPIInt petscs_size, jobs_size;
  int rank, ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(node, &seat->rank));
  PetscCallMPI(MPI_Comm_size(node, &seat->ranks));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &petscs_size));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &jobs_size));
  AskLauncher(&rank, &ranks);
  seat->has_strangers = petscs_size < jobs_size && ranks != seat->ranks;
  seat->job_rank = seat->has_strangers ? rank : seat->rank;
  seat->job_ranks = seat->has_strangers ? PetscMax(ranks, seat->ranks) : seat->ranks;
  if (seat->job_rank == UNKNOWN) PetscCallMPI(MPI_Comm_rank(MPI_COMM_WORLD, &seat->job_rank));
  PetscFunctionReturn(0);
}
