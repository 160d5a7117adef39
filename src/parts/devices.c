#include "devices.h"
#include "gpu.h"
#include "log.h"
#include "sockets.h"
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

/* Open MPI and MPICH have this extension. Any other MPI is taken at the user's word. */
int MPIX_Query_cuda_support(void) __attribute__((weak));

bool MpiLacksCuda(void) { return MPIX_Query_cuda_support && !MPIX_Query_cuda_support(); }

/* What a rank would use, and after the opening what came of it. */
typedef struct {
  int count, device[MOST_PARTS], instance[MOST_PARTS], on_card[MOST_PARTS];
  GpuIdentity first;
  char text[256]; /* the first one's name, or why there is none */
} Claim;

static Executor *FindGpu(GpuRequest request, int instance, char *why, size_t size)
{
  for (const OpenGpu *gpu = open_gpus; gpu; gpu = gpu->next)
    if (gpu->request.device == request.device && gpu->instance == instance && gpu->request.threads == request.threads &&
        gpu->request.sms == request.sms && gpu->request.memory == request.memory)
      return gpu->executor;
  OpenGpu *gpu = malloc(sizeof *gpu);
  Executor *executor = gpu ? GpuExecutorOpen(&request, why, size) : NULL;
  if (!executor) {
    free(gpu);
    return NULL;
  }
  *gpu = (OpenGpu){open_gpus, executor, request, instance};
  open_gpus = gpu;
  return executor;
}

/* Listed GPUs go to the runs of ranks in their order, and only then may a rank take several. */
static Claim ClaimGpus(const Settings *s)
{
  Claim claim = {.count = 0};
  const int present = s->stand_ins                   ? s->stand_ins
                      : s->device == YOKE_DEVICE_CPU ? 0
                                                     : GpuCount(claim.text, sizeof claim.text);
  const bool listed = s->gpu_count && !s->stand_ins;
  const int all = listed ? s->gpu_count : present, first = RunOfRank(s->node_rank, s->node_ranks, all);
  const int end =
      listed || s->stand_ins ? PetscMax(first + 1, RunOfRank(s->node_rank + 1, s->node_ranks, all)) : first + 1;
  if (!present) return claim;
  for (int g = 0; listed && g < all; g++) {
    if (s->gpus[g] < present) continue;
    (void)snprintf(claim.text, sizeof claim.text, "-yoke_gpus names GPU %d, but the last one here is %d", s->gpus[g],
                   present - 1);
    return claim;
  }
  if (end - first >= MOST_PARTS) {
    (void)snprintf(claim.text, sizeof claim.text, "one rank drives at most %d GPUs", MOST_PARTS - 1);
    return claim;
  }
  for (int g = first; g < end; g++, claim.count++) {
    claim.device[claim.count] = listed ? s->gpus[g] : s->stand_ins ? g : NearCard(s->node_rank, s->node_ranks, present);
    claim.on_card[claim.count] = !listed;
    for (int other = 0; listed && other < all; other++) {
      claim.instance[claim.count] += other < g && s->gpus[other] == s->gpus[g];
      claim.on_card[claim.count] += s->gpus[other] == s->gpus[g];
    }
  }
  if (s->stand_ins || !GpuIdentify(claim.device[0], &claim.first)) memcpy(claim.first.uuid, claim.device, sizeof(int));
  return claim;
}

static Executor *OpenAccelerator(const Settings *s, Claim *claim, int p)
{
  const int64_t memory = s->gpu_memory ? PetscMax(1, s->gpu_memory / claim->on_card[p]) : 0;
  (void)snprintf(claim->text, sizeof claim->text, "the host is out of memory");
  if (!s->stand_ins)
    return FindGpu((GpuRequest){claim->device[p], s->threads, s->gpu_sms, memory}, claim->instance[p], claim->text,
                   sizeof claim->text);
  Executor *executor = CpuExecutorOpen(s->threads);
  if (!executor) return NULL;
  executor->limit = memory;
  (void)snprintf(executor->name, sizeof executor->name, "CPU in place of GPU %d", claim->device[p]);
  return executor;
}

static void CloseCpus(Devices *d)
{
  for (int p = 0; p < MOST_PARTS; p++) {
    if (d->executor[p] && !d->executor[p]->is_gpu) d->executor[p]->memory->close(d->executor[p]);
    d->executor[p] = NULL;
  }
  d->accelerators = 0;
}

static void OpenAccelerators(const Settings *s, Claim *claim, Devices *d)
{
  for (int p = 0; p < claim->count; p++) {
    d->on_card[p] = claim->on_card[p];
    d->executor[p] = OpenAccelerator(s, claim, p);
    if (!d->executor[p]) claim->count = 0, CloseCpus(d);
  }
  d->accelerators = claim->count;
  if (claim->count) (void)snprintf(claim->text, sizeof claim->text, "%s", d->executor[0]->name);
}

/* Leaves in `claim` what came of the leader's. */
static PetscErrorCode ShareOut(const Settings *s, Claim *claim, Devices *d)
{
  PetscMPIInt rank, ranks;
  Claim *all;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(d->node, &rank));
  PetscCallMPI(MPI_Comm_size(d->node, &ranks));
  PetscCall(PetscMalloc1(ranks, &all));
  PetscCallMPI(MPI_Allgather(claim, sizeof *claim, MPI_BYTE, all, sizeof *claim, MPI_BYTE, d->node));
  d->leader = rank;
  for (int r = rank - 1; r >= 0 && claim->count == 1; r--)
    if (all[r].count == 1 && all[r].instance[0] == claim->instance[0] &&
        !memcmp(&all[r].first, &claim->first, sizeof claim->first))
      d->leader = r;
  if (d->leader == rank) OpenAccelerators(s, claim, d);
  PetscCallMPI(MPI_Allgather(claim, sizeof *claim, MPI_BYTE, all, sizeof *claim, MPI_BYTE, d->node));
  *claim = all[d->leader];
  PetscCall(PetscFree(all));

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

PetscErrorCode DevicesOpen(MPI_Comm comm, const Settings *settings, Devices *d)
{
  Claim claim = ClaimGpus(settings);

  PetscFunctionBegin;
  *d = (Devices){.accelerators = 0};
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &d->node));
  PetscCall(ShareOut(settings, &claim, d));
  d->uses_gpu = claim.count && !settings->stand_ins;
  if (!claim.count && settings->device == YOKE_DEVICE_GPU) {
    Append(d, "-yoke_device gpu finds no usable GPU: ", claim.text, "");
    PetscFunctionReturn(0);
  }
  if (d->uses_gpu && settings->gpu_aware_mpi && MpiLacksCuda()) {
    CloseCpus(d);
    Append(d, "-yoke_gpu_aware_mpi needs an MPI that supports CUDA, and this one says that it does not", "", "");
    PetscFunctionReturn(0);
  }
  Executor *cpu = d->executor[d->accelerators] = CpuExecutorOpen(settings->threads);
  if (!cpu) {
    CloseCpus(d);
    Append(d, "the host is out of memory", "", "");
    PetscFunctionReturn(0);
  }
  d->on_card[d->accelerators] = 1;
  for (int p = 0; p <= d->accelerators; p++) d->executor[p]->tally = LogTally(d->executor[p]->is_gpu);

  if (claim.count) Append(d, "", claim.text, "; ");
  for (int p = 1; p < d->accelerators; p++) Append(d, "", d->executor[p]->name, "; ");
  Append(d, "", cpu->name, "");
  if (!claim.count && settings->device == YOKE_DEVICE_AUTO) Append(d, " (no GPU: ", claim.text, ")");
  PetscFunctionReturn(0);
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
  while (open_gpus) {
    OpenGpu *gpu = open_gpus;
    open_gpus = gpu->next;
    gpu->executor->memory->close(gpu->executor);
    free(gpu);
  }
}
