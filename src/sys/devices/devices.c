#include "devices.h"
#include "cards.h"
#include "start.h"
#include "sys/faults/protection.h"
#include "sys/log.h"
#include <stdlib.h>
#include <string.h>

/* A GPU that is named twice is opened twice, so that each part has a stream of its own. */
typedef struct OpenGpu {
  struct OpenGpu *next;
  Executor *executor;
  GpuRequest request;
  int instance;
} OpenGpu;

static OpenGpu *open_gpus;
static bool has_told;

/* Open MPI and MPICH have this extension. Any other MPI is taken at the user's word. */
int MPIX_Query_cuda_support(void) __attribute__((weak));

bool MpiLacksCuda(void) { return MPIX_Query_cuda_support && !MPIX_Query_cuda_support(); }

PetscErrorCode DevicesInitialize(void)
{
  MPI_Comm node;
  Protection protection;
  Settings settings;
  Cores cores;
  Seat seat;
  int threads;

  PetscFunctionBegin;
  ProtectionInitialize();
  PetscCall(ProtectionGet(PETSC_COMM_WORLD, &protection)); /* for -help, and to refuse bad values early */
  PetscCall(CoresOfRank(&cores));
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCall(SeatFind(node, &seat));
  PetscCall(CardsInitialize(node, &seat, &cores));
  PetscCall(CoresShare(node, &seat, &cores, SYSTEM_CGROUPS, &threads));
  PetscCallMPI(MPI_Comm_free(&node));
  SettingsSetDefaults(threads, seat.rank, seat.ranks);
  PetscCall(SettingsGet(PETSC_COMM_WORLD, &settings));
  GpuStartEarly(&settings);
  PetscFunctionReturn(0);
}

/* The cards that a rank asks for, and whether they could be opened. */
typedef struct {
  int count;
  Card card[MAX_PARTS];
  enum { WANTED, OPEN, FAILED } state;
  char text[REASON_SIZE]; /* the first one's name, or why there is none */
} Claim;

/* A rank's private state while it looks for a card. */
typedef struct {
  CardCandidates offer;
  bool has_failed[MAX_CARDS];
  char trouble[2 * REASON_SIZE]; /* the first reason that it does not have what it should, or "" */
} Search;

static Executor *KeepOpen(Executor *executor, GpuRequest request, int instance)
{
  OpenGpu *gpu = executor ? malloc(sizeof *gpu) : NULL;
  if (executor && !gpu) executor->memory->close(executor);
  if (!gpu) return NULL;
  *gpu = (OpenGpu){open_gpus, executor, request, instance};
  open_gpus = gpu;
  return executor;
}

static void FinishStart(void)
{
  GpuRequest request;
  Executor *executor = GpuStartFinish(&request);
  if (executor) (void)KeepOpen(executor, request, 0);
}

static Executor *FindGpu(GpuRequest request, int instance, char *why, size_t size)
{
  for (const OpenGpu *gpu = open_gpus; gpu; gpu = gpu->next)
    if (gpu->request.device == request.device && gpu->instance == instance && gpu->request.threads == request.threads &&
        gpu->request.sms == request.sms && gpu->request.memory == request.memory)
      return gpu->executor;
  return KeepOpen(GpuExecutorOpen(&request, why, size), request, instance);
}

static Executor *OpenAccelerator(const Settings *s, const Card *card, char why[REASON_SIZE])
{
  const int64_t memory = s->gpu_memory ? PetscMax(1, s->gpu_memory / card->instances) : 0;
  (void)snprintf(why, REASON_SIZE, "the host is out of memory");
  if (!s->stand_ins)
    return FindGpu((GpuRequest){card->device, s->threads, s->gpu_sms, memory, false}, card->instance, why, REASON_SIZE);
  Executor *executor = CpuExecutorOpen(s->threads);
  if (!executor) return NULL;
  executor->limit = memory;
  (void)snprintf(executor->name, sizeof executor->name, "CPU in place of GPU %d", card->device);
  return executor;
}

static void CloseCpus(Devices *d)
{
  for (int p = 0; p < MAX_PARTS; p++) {
    if (d->executor[p] && !d->executor[p]->is_gpu) d->executor[p]->memory->close(d->executor[p]);
    d->executor[p] = NULL;
  }
  d->accelerators = 0;
}

static void NoteFailure(Search *search, const Card *card, const char why[REASON_SIZE])
{
  if (*search->trouble) return;
  (void)snprintf(search->trouble, sizeof search->trouble, "GPU %d cannot be used: %s", card->device, why);
}

/* Opens the claimed cards. If any opens, those that fail are dropped from the claim. */
static void OpenAccelerators(const Settings *s, Search *search, Claim *claim, Devices *d)
{
  for (int k = 0; k < claim->count; k++) {
    const Card card = claim->card[k];
    Executor *executor = OpenAccelerator(s, &card, claim->text);
    if (!executor) {
      NoteFailure(search, &card, claim->text);
      continue;
    }
    const int p = d->accelerators++;
    d->executor[p] = executor;
    d->on_card[p] = card.instances;
    claim->card[p] = card;
    d->spans_cards |= card.device != claim->card[0].device;
  }
  claim->state = d->accelerators ? OPEN : FAILED;
  if (claim->state == FAILED) return;
  claim->count = d->accelerators;
  (void)snprintf(claim->text, sizeof claim->text, "%s", d->executor[0]->name);
}

static bool Claims(const Claim *claim, const Card *card)
{
  for (int k = 0; k < claim->count; k++)
    if (IsSameCard(&claim->card[k], card)) return true;
  return false;
}

/* Of the ranks that claim one and the same card, the one that has opened it, or else the first. */
static int LeaderOf(int rank, int ranks, const Claim all[])
{
  int leader = rank;
  if (all[rank].count != 1 || all[rank].state != WANTED) return rank;
  for (int r = 0; r < ranks; r++) {
    if (all[r].count != 1 || !Claims(&all[r], &all[rank].card[0])) continue;
    if (all[r].state == OPEN) return r;
    leader = PetscMin(leader, r);
  }
  return leader;
}

/* How many of the ranks before `end` are left without a card by the last attempt. */
static int CountDisplaced(int end, int ranks, const Claim all[])
{
  int count = 0;
  for (int r = 0; r < end; r++)
    if (all[LeaderOf(r, ranks, all)].state == FAILED) count++;
  return count;
}

static void MarkFailures(int ranks, const Claim all[], Search *search)
{
  for (int g = 0; g < search->offer.count; g++)
    for (int r = 0; r < ranks; r++)
      if (all[r].state == FAILED && Claims(&all[r], &search->offer.card[g])) search->has_failed[g] = true;
}

/* The displaced ranks take in turn the card with the fewest ranks, and of several such the next after their own.
   Returns NULL if all have failed. */
static const Card *NextCard(int rank, int ranks, const Claim all[], const Search *search)
{
  const CardCandidates *offer = &search->offer;
  int load[MAX_CARDS] = {0}, best = -1;
  for (int g = 0; g < offer->count; g++)
    for (int r = 0; r < ranks; r++)
      if (Claims(&all[r], &offer->card[g])) load[g]++;
  for (int turns = CountDisplaced(rank + 1, ranks, all); turns > 0; turns--) {
    best = -1;
    for (int step = 0; step < offer->count; step++) {
      const int g = (offer->end + step) % offer->count;
      if (!search->has_failed[g] && (best < 0 || load[g] < load[best])) best = g;
    }
    if (best >= 0) load[best]++;
  }
  return best < 0 ? NULL : &offer->card[best];
}

static void ClaimAnother(int rank, int ranks, const Claim all[], Search *search, Claim *claim)
{
  const Claim *failed = &all[LeaderOf(rank, ranks, all)];
  const Card *next = NextCard(rank, ranks, all, search);
  NoteFailure(search, &claim->card[0], failed->text);
  *claim = (Claim){.count = 0};
  if (next) claim->card[claim->count++] = *next;
  memcpy(claim->text, failed->text, sizeof claim->text);
}

/* Each round opens the claimed cards, and sends the ranks of those that fail to others. Sets the leader, and leaves its
   text in the claim. */
static PetscErrorCode OpenClaims(const Settings *s, Search *search, Claim *claim, Devices *d)
{
  PetscMPIInt rank, ranks;
  Claim *all;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(d->node, &rank));
  PetscCallMPI(MPI_Comm_size(d->node, &ranks));
  PetscCall(PetscMalloc1(ranks, &all));
  do {
    PetscCallMPI(MPI_Allgather(claim, sizeof *claim, MPI_BYTE, all, sizeof *claim, MPI_BYTE, d->node));
    if (claim->count && claim->state == WANTED && LeaderOf(rank, ranks, all) == rank)
      OpenAccelerators(s, search, claim, d);
    PetscCallMPI(MPI_Allgather(claim, sizeof *claim, MPI_BYTE, all, sizeof *claim, MPI_BYTE, d->node));
    MarkFailures(ranks, all, search);
    d->leader = LeaderOf(rank, ranks, all);
    if (all[d->leader].state == FAILED) ClaimAnother(rank, ranks, all, search, claim);
  } while (CountDisplaced(ranks, ranks, all));
  memcpy(claim->text, all[d->leader].text, sizeof claim->text);
  PetscCall(PetscFree(all));
  PetscFunctionReturn(0);
}

static void DivideCard(int parts, Claim *claim)
{
  claim->count = claim->card[0].instances = parts;
  for (int k = 1; k < parts; k++) {
    claim->card[k] = claim->card[0];
    claim->card[k].instance = k;
  }
}

/* With no GPU, CPU executors hold the parts of a huge matrix. Returns false if there is no memory. */
static bool DivideCpu(const Settings *s, Devices *d)
{
  for (; s->parts > 1 && d->accelerators < s->parts; d->accelerators++) {
    d->on_card[d->accelerators] = s->parts;
    d->executor[d->accelerators] = CpuExecutorOpen(s->threads);
    if (!d->executor[d->accelerators]) return false;
  }
  return true;
}

static PetscErrorCode ShareOut(const Settings *s, Search *search, Claim *claim, Devices *d)
{
  const CardCandidates *offer = &search->offer;
  PetscMPIInt rank;

  PetscFunctionBegin;
  *claim = (Claim){.count = offer->count ? offer->end - offer->first : 0};
  memcpy(claim->card, offer->card + offer->first, claim->count * sizeof *claim->card);
  memcpy(claim->text, offer->why, sizeof claim->text);
  if (claim->count == 1 && s->parts > 1) DivideCard(s->parts, claim);
  if (offer->has_unusable_gpus)
    (void)snprintf(search->trouble, sizeof search->trouble, "no GPU can be used: %s", offer->why);
  PetscCall(OpenClaims(s, search, claim, d));
  d->card = claim->count ? claim->card[0].device : NO_GPU;

  PetscCallMPI(MPI_Comm_rank(d->node, &rank));
  int shared = claim->count && d->leader != rank;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_LOR, d->node));
  if (!shared) {
    PetscCallMPI(MPI_Comm_free(&d->node));
    PetscCallMPI(MPI_Comm_dup(MPI_COMM_SELF, &d->node));
  }
  d->leader = !claim->count ? -1 : shared ? d->leader : 0;
  PetscFunctionReturn(0);
}

static void Append(Devices *d, const char before[], const char text[], const char after[])
{
  const size_t used = strlen(d->description);
  (void)snprintf(d->description + used, DESCRIPTION_SIZE - used, "%s%s%s", before, text, after);
}

/* One rank speaks for all, and once: the first that falls back on the CPU, or else the first that has lost a card. */
static PetscErrorCode TellOfTrouble(MPI_Comm comm, const Settings *s, const char trouble[], const Claim *claim)
{
  enum { ON_CPU, ON_ANOTHER_GPU, UNTROUBLED };
  const bool is_an_error = !claim->count && s->device == YOKE_DEVICE_GPU;
  struct {
    int state, rank;
  } worst = {claim->count ? ON_ANOTHER_GPU : ON_CPU, 0};
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  worst.rank = rank;
  if (!*trouble || is_an_error) worst.state = UNTROUBLED;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MINLOC, comm));
  if (worst.state == UNTROUBLED || worst.rank != rank || has_told) PetscFunctionReturn(0);
  has_told = true;
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR, "Yoke: rank %d runs on %s, because %s\n", PetscGlobalRank,
                         claim->count ? claim->text : "the CPU", trouble));
  PetscFunctionReturn(0);
}

PetscErrorCode DevicesOpen(MPI_Comm comm, const Settings *settings, Devices *d)
{
  Search search = {.trouble = ""};
  Claim claim;

  PetscFunctionBegin;
  if (settings->device != YOKE_DEVICE_CPU) FinishStart();
  *d = (Devices){.program_card = CardOfProgram(settings)};
  CardsFindCandidates(settings, d->program_card, &search.offer);
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &d->node));
  PetscCall(ShareOut(settings, &search, &claim, d));
  PetscCall(TellOfTrouble(comm, settings, search.trouble, &claim));
  d->uses_gpu = claim.count && !settings->stand_ins;
  const bool lacks_gpu = !claim.count && settings->device == YOKE_DEVICE_GPU;
  const bool lacks_mpi = d->uses_gpu && settings->gpu_aware_mpi && MpiLacksCuda();
  const bool can_run = !lacks_gpu && !lacks_mpi && (claim.count || DivideCpu(settings, d));
  Executor *cpu = d->executor[d->accelerators] = can_run ? CpuExecutorOpen(settings->threads) : NULL;
  if (!cpu) {
    CloseCpus(d);
    if (lacks_gpu) Append(d, "-yoke_device gpu finds no usable GPU: ", claim.text, "");
    else if (!lacks_mpi) Append(d, "the host is out of memory", "", "");
    else Append(d, "-yoke_gpu_aware_mpi needs an MPI that supports CUDA, and this one says that it does not", "", "");
    PetscFunctionReturn(0);
  }
  d->on_card[d->accelerators] = 1;
  for (int p = 0; p <= d->accelerators; p++) d->executor[p]->tally = LogTally(d->executor[p]->is_gpu);

  if (claim.count) Append(d, "", claim.text, "; ");
  for (int p = 1; p < claim.count; p++) Append(d, "", d->executor[p]->name, "; ");
  Append(d, "", cpu->name, "");
  if (!claim.count && settings->device == YOKE_DEVICE_AUTO) Append(d, " (no GPU: ", claim.text, ")");
  if (settings->spares_gpu) Append(d, " (too little work for a GPU so far)", "", "");
  PetscFunctionReturn(0);
}

bool DevicesSuitProgram(const Devices *d, const Settings *settings)
{
  const int card = CardOfProgram(settings);
  return card == NO_GPU || card == d->program_card || card == d->card;
}

PetscErrorCode DevicesClose(Devices *d)
{
  PetscFunctionBegin;
  CloseCpus(d);
  PetscCallMPI(MPI_Comm_free(&d->node));
  PetscFunctionReturn(0);
}

void DevicesFinalize(void)
{
  has_told = false;
  FinishStart();
  while (open_gpus) {
    OpenGpu *gpu = open_gpus;
    open_gpus = gpu->next;
    gpu->executor->memory->close(gpu->executor);
    free(gpu);
  }
}
