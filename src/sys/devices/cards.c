#define _POSIX_C_SOURCE 200809L
#include "cards.h"
#include "affinity.h"
#include "model/crc32.h"
#include <unistd.h>

static Seat own_seat;
static int card_files;

/* The node's ranks that see the same cards as this one. */
static struct {
  PetscMPIInt rank, ranks;
  int *socket;
} peers;

/* A launcher hides cards from a rank by its environment, or by a control group that denies it their files. */
static int HashOfVisibleCards(void)
{
  enum { MAX_MINOR_NUMBERS = 255 };
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  uint32_t hash = visible ? Crc32(0, visible, strlen(visible) + 1) : 0;
  for (int minor = 0; minor < MAX_MINOR_NUMBERS; minor++) {
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/nvidia%d", minor);
    if (access(path, R_OK | W_OK) != 0) continue;
    hash = Crc32(hash, path, strlen(path) + 1);
    card_files += !visible || *visible;
  }
  return (int)(hash & INT_MAX);
}

PetscErrorCode CardsInitialize(MPI_Comm node, const Seat *seat, const Cores *cores)
{
  const int socket = SocketOfCores("/sys", cores);
  MPI_Comm comm;

  PetscFunctionBegin;
  own_seat = *seat;
  card_files = 0;
  PetscCallMPI(MPI_Comm_split(node, HashOfVisibleCards(), 0, &comm));
  PetscCallMPI(MPI_Comm_rank(comm, &peers.rank));
  PetscCallMPI(MPI_Comm_size(comm, &peers.ranks));
  PetscCall(PetscMalloc1(peers.ranks, &peers.socket));
  PetscCallMPI(MPI_Allgather(&socket, 1, MPI_INT, peers.socket, 1, MPI_INT, comm));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscFunctionReturn(0);
}

PetscErrorCode CardsFinalize(void) { return PetscFree(peers.socket); }

int CountCardFiles(void) { return card_files; }

bool IsFirstOnItsCards(void) { return peers.rank == 0; }

bool IsSameCard(const Card *a, const Card *b)
{
  return a->instance == b->instance && memcmp(&a->identity, &b->identity, sizeof a->identity) == 0;
}

int CardOfProgram(const Settings *s)
{
  return s->device == YOKE_DEVICE_CPU || s->gpu_count || s->stand_ins ? NO_GPU : GpuOfProgram();
}

/* Ranks take cards near their sockets. If the node also has ranks that are not PETSc's, they take the cards in turn
   instead. That spreads them evenly whichever cards the others see, and however the job's ranks are divided. */
static int DefaultCard(const CardCandidates *offer)
{
  int socket[MAX_CARDS], dealt[MAX_CARDS];
  if (own_seat.has_strangers) return own_seat.job_rank % offer->count;
  for (int g = 0; g < offer->count; g++) socket[g] = SocketOfCard("/sys", offer->card[g].identity.address);
  DealCards(peers.ranks, peers.socket, offer->count, socket, dealt);
  return dealt[RunOfRank(peers.rank, peers.ranks, offer->count)];
}

static void AddCard(const Settings *s, int device, CardCandidates *offer)
{
  Card *card = &offer->card[offer->count++];
  *card = (Card){.device = device, .instances = 1};
  for (Card *earlier = offer->card; earlier < card; earlier++) {
    if (earlier->device != device) continue;
    earlier->instances++;
    card->instances++;
    card->instance++;
  }
  if (s->stand_ins || !GpuIdentify(device, &card->identity)) memcpy(card->identity.uuid, &device, sizeof device);
}

/* The listed GPUs go, in order, to runs of consecutive ranks. Only with a list may a rank take several. */
static void OfferList(const Settings *s, int present, CardCandidates *offer)
{
  const int count = s->stand_ins ? s->stand_ins : s->gpu_count;
  offer->first = RunOfRank(s->node_rank, s->node_ranks, count);
  offer->end = PetscMax(offer->first + 1, RunOfRank(s->node_rank + 1, s->node_ranks, count));
  if (offer->end - offer->first >= MAX_PARTS) {
    (void)snprintf(offer->why, sizeof offer->why, "one rank drives at most %d GPUs", MAX_PARTS - 1);
    return;
  }
  for (int g = 0; g < count && !s->stand_ins; g++) {
    if (s->gpus[g] < present) continue;
    (void)snprintf(offer->why, sizeof offer->why, "-yoke_gpus names GPU %d, but the last one here is %d", s->gpus[g],
                   present - 1);
    return;
  }
  for (int g = 0; g < count; g++) AddCard(s, s->stand_ins ? g : s->gpus[g], offer);
}

static void OfferAll(const Settings *s, int present, int program_gpu, CardCandidates *offer)
{
  for (int g = 0; g < PetscMin(present, MAX_CARDS); g++) AddCard(s, g, offer);
  offer->first = program_gpu != NO_GPU && program_gpu < offer->count ? program_gpu : DefaultCard(offer);
  offer->end = offer->first + 1;
}

void CardsFindCandidates(const Settings *s, int program_gpu, CardCandidates *offer)
{
  int present = s->stand_ins;
  memset(offer, 0, sizeof *offer);
  if (s->spares_gpu) return;
  if (!s->stand_ins && s->device != YOKE_DEVICE_CPU) present = GpuCount(offer->why, sizeof offer->why);
  if (present > 0 && (s->gpu_count || s->stand_ins)) OfferList(s, present, offer);
  else if (present > 0) OfferAll(s, present, program_gpu, offer);
  offer->has_unusable_gpus = present != 0 && !offer->count;
}
