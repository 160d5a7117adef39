/* Ranks get the cards of their own socket. */
#include "sys/devices/affinity.h"
#include "model/partition.h"
#include "files.h"
#include "backend/gpu.h"
#include "harness.h"
#include "matrices.h"
#include <sys/stat.h>

static int SocketOfTwo(int a, int b)
{
  Cores cores = {{false}};
  cores.has[a] = true;
  cores.has[b] = true;
  return SocketOfCores("sys", &cores);
}

static PetscErrorCode ReadsTheLayout(void)
{
  PetscFunctionBeginUser;
  PetscCall(MakeFile("sys/devices/system/cpu/cpu0/topology/physical_package_id", "0\n"));
  PetscCall(MakeFile("sys/devices/system/cpu/cpu16/topology/physical_package_id", "1\n"));
  PetscCall(MakeFile("sys/devices/system/cpu/cpu48/topology/physical_package_id", "1\n"));
  PetscCall(MakeFile("sys/bus/pci/devices/0000:1b:00.0/local_cpulist", "0-15,32-47\n"));
  PetscCall(MakeFile("sys/bus/pci/devices/0000:9a:00.0/local_cpulist", "16-31,48-63\n"));
  PetscCall(MakeFile("sys/bus/pci/devices/0000:db:00.0/local_cpulist", "\n"));
  EXPECT(SocketOfTwo(0, 0) == 0 && SocketOfTwo(16, 48) == 1, "a bound rank is misplaced");
  EXPECT(SocketOfTwo(0, 16) == -1, "a rank on both sockets has one");
  EXPECT(SocketOfTwo(16, 17) == -1, "a rank with an unknown core has a socket");
  EXPECT(SocketOfCard("sys", "0000:1b:00.0") == 0 && SocketOfCard("sys", "0000:9a:00.0") == 1, "a card is misplaced");
  EXPECT(SocketOfCard("sys", "0000:db:00.0") == -1, "a card with no cores has a socket");
  EXPECT(SocketOfCard("sys", "0000:00:00.0") == -1, "an unlisted card has a socket");
  PetscFunctionReturn(0);
}

static PetscErrorCode FindsTheRealCard(void)
{
  struct stat folder;
  GpuIdentity card;

  PetscFunctionBeginUser;
  if (!GpuIdentify(0, &card)) SKIP("there is no GPU");
  if (stat("/sys/bus/pci/drivers/nvidia", &folder)) SKIP("Linux does not list the driver's cards here");
  EXPECT(SocketOfCard("/sys", card.address) >= 0, "%s has no socket", card.address);
  PetscFunctionReturn(0);
}

/* A socket's runs and cards can be paired until either gives out. */
static PetscErrorCode AsManyAsCanBeAreNear(void)
{
  enum { SOCKETS = 4, MAX_RANKS = 20 };

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 2000; seed++) {
    const int ranks = 1 + (int)seed % MAX_RANKS, cards = 1 + (int)(8 * TestNoise(seed, 0, 0));
    int rank_socket[MAX_RANKS], card_socket[MAX_CARDS] = {0}, dealt[MAX_CARDS], uses[MAX_CARDS] = {0};
    int runs_on[SOCKETS] = {0}, cards_on[SOCKETS] = {0}, near = 0, near_before = 0, due = 0, moved = 0;
    for (int r = 0; r < ranks; r++) rank_socket[r] = (int)((SOCKETS + 1) * TestNoise(seed, 1, r)) - 1;
    for (int g = 0; g < cards; g++) card_socket[g] = (int)((SOCKETS + 1) * TestNoise(seed, 2, g)) - 1;
    DealCards(ranks, rank_socket, cards, card_socket, dealt);

    for (int g = 0; g < cards; g++) {
      EXPECT(!uses[dealt[g]]++, "seed %u: card %d is dealt twice", seed, dealt[g]);
      moved += dealt[g] != g;
      if (card_socket[g] >= 0) cards_on[card_socket[g]]++;
    }
    for (int r = 0; r < ranks; r++) {
      const int run = RunOfRank(r, ranks, cards), socket = rank_socket[r];
      if (socket < 0 || (r && run == RunOfRank(r - 1, ranks, cards))) continue;
      runs_on[socket]++, near += card_socket[dealt[run]] == socket, near_before += card_socket[run] == socket;
    }
    for (int s = 0; s < SOCKETS; s++) due += PetscMin(runs_on[s], cards_on[s]);
    EXPECT(near == due, "seed %u: %d runs are near their cards, and %d could be", seed, near, due);
    EXPECT(moved <= 2 * (near - near_before), "seed %u: %d cards moved for a gain of %d", seed, moved,
           near - near_before);
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ReadsTheLayout), CASE(FindsTheRealCard), CASE(AsManyAsCanBeAreNear))
