#include "sampler.h"

/* Where a sample lies: its part, and its place there before any renumbering. */
typedef struct {
  int part, index, pixel;
} Address;

enum { ADDRESS_INTS = sizeof(Address) / sizeof(int) };

static PetscErrorCode LocateSamples(Arena *work, const RowDistribution *distribution, int count, const Sample samples[],
                                    Address address[])
{
  int *place = NULL;

  PetscFunctionBegin;
  if (distribution->order && count) PetscCall(HOST_ARRAY(work, distribution->rows, &place));
  for (int k = 0; place && k < distribution->rows; k++) place[distribution->order[k]] = k;
  for (int piece = 0; piece < distribution->pieces.count; piece++) {
    const Segment *segment = &distribution->pieces.segment[piece];
    for (int s = 0; s < count && segment->count; s++) {
      const int within = (place ? place[samples[s].row] : samples[s].row) - distribution->first[piece];
      if (within >= 0 && within < segment->count)
        address[s] = (Address){segment->part, (int)segment->offset + within, samples[s].pixel};
    }
  }
  PetscFunctionReturn(0);
}

/* Sets each range's first item from the counts, and returns their total. */
static int ExclusiveScan(int ranges, const int count[], int first[])
{
  first[0] = 0;
  for (int k = 1; k < ranges; k++) first[k] = first[k - 1] + count[k - 1];
  return first[ranges - 1] + count[ranges - 1];
}

/* Gathers all the addresses on rank 0. On the other ranks `total` is 0. */
static PetscErrorCode GatherAddresses(Arena *work, const RowDistribution *distribution, int count,
                                      const Sample samples[], int *total, Address **address)
{
  const Team *team = work->team;
  const int ints = count * ADDRESS_INTS;
  int *ints_of, *first_of;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, team->ranks, &ints_of));
  PetscCall(HOST_ARRAY(work, team->ranks, &first_of));
  COLLECT(MPI_Igather, &ints, 1, MPI_INT, ints_of, 1, MPI_INT, 0, team->comm);
  *total = ExclusiveScan(team->ranks, ints_of, first_of) / ADDRESS_INTS;
  PetscCall(HOST_ARRAY(work, PetscMax(*total, count), address));
  PetscCall(LocateSamples(work, distribution, count, samples, *address));
  COLLECT(MPI_Igatherv, team->rank ? *address : MPI_IN_PLACE, ints, MPI_INT, *address, ints_of, first_of, MPI_INT, 0,
          team->comm);
  PetscFunctionReturn(0);
}

/* Sorts the addresses by part, which is the order of a buffer, and gives each rank the indices on its parts. */
static PetscErrorCode ScatterIndices(Arena *work, Sampler *sampler, int total, const Address address[], int **index)
{
  const Team *team = sampler->team;
  int *on_part, *next;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, team->total, &on_part));
  PetscCall(HOST_ARRAY(work, team->total, &next));
  PetscCall(HOST_ARRAY(sampler->arena, team->ranks, &sampler->count_of));
  PetscCall(HOST_ARRAY(sampler->arena, team->ranks, &sampler->first_of));
  for (int s = 0; s < total; s++) on_part[address[s].part]++;
  COLLECT(MPI_Ibcast, on_part, team->total, MPI_INT, 0, team->comm);
  for (int q = 0; q < team->total; q++) sampler->count_of[team->rank_of[q]] += on_part[q];
  FOR_PARTS (team, p) sampler->count[p] = on_part[team->first + p];
  (void)ExclusiveScan(team->total, on_part, next);
  (void)ExclusiveScan(team->ranks, sampler->count_of, sampler->first_of);
  sampler->capacity = team->rank ? sampler->count_of[team->rank] : total;
  PetscCall(HOST_ARRAY(work, sampler->capacity, index));
  PetscCall(HOST_ARRAY(sampler->arena, total, &sampler->pixel));
  for (int s = 0; s < total; s++) {
    const int at = next[address[s].part]++;
    (*index)[at] = address[s].index;
    sampler->pixel[at] = address[s].pixel;
  }
  COLLECT(MPI_Iscatterv, *index, sampler->count_of, sampler->first_of, MPI_INT, team->rank ? *index : MPI_IN_PLACE,
          sampler->count_of[team->rank], MPI_INT, 0, team->comm);
  PetscFunctionReturn(0);
}

static void SetUpPart(Arena *work, Sampler *sampler, int p, const int index[])
{
  const Reordering *reordering = &sampler->distribution->reordering;
  Executor *executor = sampler->team->executor[p];
  const int count = sampler->count[p];
  int *arrival = ArenaUpload(reordering->is_used ? work : sampler->arena, p, index, count, sizeof *index);
  sampler->index.at[p] = reordering->is_used ? ArenaAllocate(sampler->arena, p, count, sizeof *index) : arrival;
  if (reordering->is_used)
    RUN(sampler->team, p, Pack, count, .buffer = sampler->index.at[p], .x = reordering->target.at[p], .index = arrival,
        .bytes = sizeof *index);
  sampler->gathered.at[p] = ArenaAllocate(sampler->arena, p, count, sizeof(double));
  sampler->side[p] = executor->is_gpu ? GpuSideStreamOpen(executor) : CpuSideStreamOpen(executor);
}

PetscErrorCode SamplerCreate(RowDistribution *distribution, const Region *region, Sampler **created)
{
  Address *address = NULL;
  int total = 0, *index = NULL;
  Sample *samples;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(PetscNew(created));
  Sampler *sampler = *created;
  *sampler = (Sampler){.is_renumbered = distribution->reordering.is_used, .forwarding = MPI_REQUEST_NULL};
  PetscCall(TeamHold(distribution->team, &sampler->team));
  PetscCall(DistributionHold(distribution, &sampler->distribution));
  PetscCall(ArenaCreate(sampler->team, &sampler->arena));
  PetscCall(ArenaOpen(sampler->arena, &work));
  PetscCall(HOST_ARRAY(work, PetscMin(distribution->rows, region->width * region->height), &samples));
  PetscCall(GatherAddresses(work, distribution, RegionSamples(region, samples), samples, &total, &address));
  PetscCall(ScatterIndices(work, sampler, total, address, &index));
  FOR_PARTS (sampler->team, p) {
    if (sampler->count[p]) SetUpPart(work, sampler, p, index);
    index += sampler->count[p];
  }
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode SamplerDestroy(Sampler **destroyed)
{
  Sampler *sampler = *destroyed;

  PetscFunctionBegin;
  if (!sampler) PetscFunctionReturn(0);
  Executor *first = sampler->team->executor[0];
  PetscCall(Await(1, &sampler->forwarding));
  FOR_PARTS (sampler->team, p)
    if (sampler->side[p]) sampler->side[p]->close(sampler->side[p]);
  if (sampler->pinned) first->memory->unpin(first, sampler->pinned);
  PetscCall(ArenaClose(&sampler->arena));
  PetscCall(DistributionHold(NULL, &sampler->distribution));
  PetscCall(TeamRelease(&sampler->team));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(0);
}

/* Memory that one GPU has pinned is pinned for all of them. */
void SamplerPin(Sampler *sampler, void *memory, size_t bytes)
{
  Executor *first = sampler->team->executor[0];
  if (!sampler->count_of[sampler->team->rank]) return;
  first->memory->pin(first, memory, bytes);
  sampler->pinned = memory;
}

/* The gather is queued with the solver's kernels, so it sees the vector as it is now. */
void SamplerSend(const Sampler *sampler, PartArrays vector, double buffer[])
{
  FOR_PARTS (sampler->team, p) {
    if (!sampler->count[p]) continue;
    RUN(sampler->team, p, Pack, sampler->count[p], .buffer = sampler->gathered.at[p], .x = vector.at[p],
        .index = sampler->index.at[p], .bytes = sizeof(double));
    sampler->side[p]->send(sampler->side[p], buffer, sampler->gathered.at[p], sampler->count[p] * sizeof *buffer);
    buffer += sampler->count[p];
  }
}

PetscErrorCode SamplerForward(Sampler *sampler, double buffer[])
{
  const Team *team = sampler->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    if (sampler->side[p]) sampler->side[p]->wait(sampler->side[p]);
  PetscCallMPI(MPI_Igatherv(team->rank ? buffer : MPI_IN_PLACE, sampler->count_of[team->rank], MPI_DOUBLE, buffer,
                            sampler->count_of, sampler->first_of, MPI_DOUBLE, 0, team->comm, &sampler->forwarding));
  PetscFunctionReturn(0);
}

PetscErrorCode SamplerHasArrived(Sampler *sampler, bool wait, bool *arrived)
{
  int done = 1;

  PetscFunctionBegin;
  if (wait || sampler->team->ranks == 1) PetscCall(Await(1, &sampler->forwarding));
  else PetscCallMPI(MPI_Test(&sampler->forwarding, &done, MPI_STATUS_IGNORE));
  *arrived = done;
  PetscFunctionReturn(0);
}
