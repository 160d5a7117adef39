#define _GNU_SOURCE
#include "sockets.h"
#include "balance/partition.h"
#include "gpu.h"

static int *rank_socket;

static int FirstNumber(const char path[])
{
  FILE *file = fopen(path, "r");
  char text[32], *end = text;
  if (!file) return -1;
  const long number = fgets(text, sizeof text, file) ? strtol(text, &end, 10) : -1;
  (void)fclose(file);
  return end == text ? -1 : (int)number;
}

static int SocketOfCore(const char root[], int core)
{
  char path[PETSC_MAX_PATH_LEN];
  (void)snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/topology/physical_package_id", root, core);
  return FirstNumber(path);
}

int SocketOfCores(const char root[], const cpu_set_t *cores)
{
  int socket = -1;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (!CPU_ISSET(core, cores)) continue;
    const int own = SocketOfCore(root, core);
    if (own < 0 || (socket >= 0 && own != socket)) return -1;
    socket = own;
  }
  return socket;
}

/* Where the firmware does not say, Linux lists all cores for every card. Then they are all alike, which is right. */
int SocketOfCard(const char root[], const char address[])
{
  char path[PETSC_MAX_PATH_LEN];
  (void)snprintf(path, sizeof path, "%s/bus/pci/devices/%s/local_cpulist", root, address);
  return SocketOfCore(root, FirstNumber(path));
}

PetscErrorCode SocketsInitialize(MPI_Comm node, const cpu_set_t *cores)
{
  const int socket = SocketOfCores("/sys", cores);
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(node, &ranks));
  PetscCall(PetscMalloc1(ranks, &rank_socket));
  PetscCallMPI(MPI_Allgather(&socket, 1, MPI_INT, rank_socket, 1, MPI_INT, node));
  PetscFunctionReturn(0);
}

PetscErrorCode SocketsFinalize(void) { return PetscFree(rank_socket); }

int NearCard(int rank, int ranks, int cards)
{
  int card_socket[MOST_CARDS], dealt[MOST_CARDS];
  cards = PetscMin(cards, MOST_CARDS);
  for (int g = 0; g < cards; g++) {
    GpuIdentity card;
    card_socket[g] = GpuIdentify(g, &card) ? SocketOfCard("/sys", card.address) : -1;
  }
  DealCards(ranks, rank_socket, cards, card_socket, dealt);
  return dealt[RunOfRank(rank, ranks, cards)];
}
