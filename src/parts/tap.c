#include "tap.h"

/* Where a sample lies: its part, and its place there before any renumbering. */
typedef struct {
  int part, index, label;
} Address;

enum { ADDRESS_INTS = sizeof(Address) / sizeof(int) };

static PetscErrorCode Locate(Scope *work, const Placement *placement, int count, const Sample samples[],
                             Address address[])
{
  int *place = NULL;

  PetscFunctionBegin;
  if (placement->order && count) PetscCall(HOST_ARRAY(work, placement->rows, &place));
  for (int k = 0; place && k < placement->rows; k++) place[placement->order[k]] = k;
  for (int piece = 0; piece < placement->pieces.count; piece++) {
    const Cargo *cargo = &placement->pieces.cargo[piece];
    for (int s = 0; s < count && cargo->count; s++) {
      const int within = (place ? place[samples[s].row] : samples[s].row) - placement->first[piece];
      if (within >= 0 && within < cargo->count)
        address[s] = (Address){cargo->part, (int)cargo->offset + within, samples[s].label};
    }
  }
  PetscFunctionReturn(0);
}

/* Sets each range's first item from the counts, and returns their total. */
static int Stack(int ranges, const int count[], int first[])
{
  int total = 0;
  for (int k = 0; k < ranges; k++) first[k] = total, total += count[k];
  return total;
}

/* Gives rank 0 all the addresses, of which the others get none. Its own stay where they are. */
static PetscErrorCode GatherAddresses(Scope *work, const Placement *placement, int count, const Sample samples[],
                                      int *total, Address **address)
{
  const Team *team = work->team;
  const int ints = count * ADDRESS_INTS;
  int *ints_of, *first_of;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, team->ranks, &ints_of));
  PetscCall(HOST_ARRAY(work, team->ranks, &first_of));
  COLLECT(MPI_Igather, &ints, 1, MPI_INT, ints_of, 1, MPI_INT, 0, team->comm);
  *total = Stack(team->ranks, ints_of, first_of) / ADDRESS_INTS;
  PetscCall(HOST_ARRAY(work, PetscMax(*total, count), address));
  PetscCall(Locate(work, placement, count, samples, *address));
  COLLECT(MPI_Igatherv, team->rank ? *address : MPI_IN_PLACE, ints, MPI_INT, *address, ints_of, first_of, MPI_INT, 0,
          team->comm);
  PetscFunctionReturn(0);
}

/* Sorts the addresses by part, which is the order of a buffer, and gives each rank the indices on its parts. */
static PetscErrorCode DealOut(Scope *work, Tap *tap, int total, const Address address[], int **index)
{
  const Team *team = tap->team;
  int *on_part, *next;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, team->total, &on_part));
  PetscCall(HOST_ARRAY(work, team->total, &next));
  PetscCall(HOST_ARRAY(tap->scope, team->ranks, &tap->count_of));
  PetscCall(HOST_ARRAY(tap->scope, team->ranks, &tap->first_of));
  for (int s = 0; s < total; s++) on_part[address[s].part]++;
  COLLECT(MPI_Ibcast, on_part, team->total, MPI_INT, 0, team->comm);
  for (int q = 0; q < team->total; q++) tap->count_of[team->rank_of[q]] += on_part[q];
  FOR_PARTS (team, p) tap->count[p] = on_part[team->first + p];
  (void)Stack(team->total, on_part, next);
  (void)Stack(team->ranks, tap->count_of, tap->first_of);
  tap->room = team->rank ? tap->count_of[team->rank] : total;
  PetscCall(HOST_ARRAY(work, tap->room, index));
  PetscCall(HOST_ARRAY(tap->scope, total, &tap->label));
  for (int s = 0; s < total; s++) {
    const int at = next[address[s].part]++;
    (*index)[at] = address[s].index, tap->label[at] = address[s].label;
  }
  COLLECT(MPI_Iscatterv, *index, tap->count_of, tap->first_of, MPI_INT, team->rank ? *index : MPI_IN_PLACE,
          tap->count_of[team->rank], MPI_INT, 0, team->comm);
  PetscFunctionReturn(0);
}

static void Equip(Scope *work, Tap *tap, int p, const int index[])
{
  const Renumbering *renumbering = &tap->placement->renumbering;
  Executor *executor = tap->team->executor[p];
  const int count = tap->count[p];
  int *arrival = PartCopy(renumbering->is_used ? work : tap->scope, p, index, count, sizeof *index);
  tap->index.at[p] = renumbering->is_used ? PartArray(tap->scope, p, count, sizeof *index) : arrival;
  if (renumbering->is_used)
    RUN(tap->team, p, Pack, count, .buffer = tap->index.at[p], .x = renumbering->target.at[p], .index = arrival,
        .bytes = sizeof *index);
  tap->gathered.at[p] = PartArray(tap->scope, p, count, sizeof(double));
  tap->side[p] = executor->is_gpu ? GpuSideStreamOpen(executor) : CpuSideStreamOpen(executor);
}

static PetscErrorCode Build(Tap *tap, int count, const Sample samples[])
{
  Address *address = NULL;
  int total = 0, *index = NULL;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeCreate(tap->team, &tap->scope));
  PetscCall(ScopeOpen(tap->scope, &work));
  PetscCall(GatherAddresses(work, tap->placement, count, samples, &total, &address));
  PetscCall(DealOut(work, tap, total, address, &index));
  FOR_PARTS (tap->team, p) {
    if (tap->count[p]) Equip(work, tap, p, index);
    index += tap->count[p];
  }
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode TapCreate(Placement *placement, int count, const Sample samples[], Tap **created)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(created));
  (*created)->forwarding = MPI_REQUEST_NULL;
  (*created)->is_renumbered = placement->renumbering.is_used;
  PetscCall(TeamHold(placement->team, &(*created)->team));
  PetscCall(PlacementHold(placement, &(*created)->placement));
  const PetscErrorCode error = Build(*created, count, samples);
  if (error) PetscCall(TapDestroy(created));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode TapDestroy(Tap **destroyed)
{
  Tap *tap = *destroyed;

  PetscFunctionBegin;
  if (!tap) PetscFunctionReturn(0);
  Executor *first = tap->team->executor[0];
  PetscCall(Await(1, &tap->forwarding));
  FOR_PARTS (tap->team, p)
    if (tap->side[p]) tap->side[p]->close(tap->side[p]);
  if (tap->pinned) first->memory->unpin(first, tap->pinned);
  PetscCall(ScopeClose(&tap->scope));
  PetscCall(PlacementHold(NULL, &tap->placement));
  PetscCall(TeamRelease(&tap->team));
  PetscCall(PetscFree(*destroyed));
  PetscFunctionReturn(0);
}

/* What one GPU has pinned is pinned for all. */
void TapPin(Tap *tap, void *memory, size_t bytes)
{
  Executor *first = tap->team->executor[0];
  if (tap->count_of[tap->team->rank]) first->memory->pin(first, tap->pinned = memory, bytes);
}

/* The gather is queued with the solver's kernels, so it sees the field as it is now. */
void TapSend(const Tap *tap, Field field, double buffer[])
{
  FOR_PARTS (tap->team, p) {
    if (!tap->count[p]) continue;
    RUN(tap->team, p, Pack, tap->count[p], .buffer = tap->gathered.at[p], .x = field.at[p], .index = tap->index.at[p],
        .bytes = DOUBLE);
    tap->side[p]->send(tap->side[p], buffer, tap->gathered.at[p], tap->count[p] * sizeof *buffer);
    buffer += tap->count[p];
  }
}

PetscErrorCode TapForward(Tap *tap, double buffer[])
{
  const Team *team = tap->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    if (tap->side[p]) tap->side[p]->wait(tap->side[p]);
  PetscCallMPI(MPI_Igatherv(team->rank ? buffer : MPI_IN_PLACE, tap->count_of[team->rank], MPI_DOUBLE, buffer,
                            tap->count_of, tap->first_of, MPI_DOUBLE, 0, team->comm, &tap->forwarding));
  PetscFunctionReturn(0);
}

PetscErrorCode TapHasArrived(Tap *tap, bool wait, bool *arrived)
{
  int done = 1;

  PetscFunctionBegin;
  if (wait || tap->team->ranks == 1) PetscCall(Await(1, &tap->forwarding));
  else PetscCallMPI(MPI_Test(&tap->forwarding, &done, MPI_STATUS_IGNORE));
  *arrived = done;
  PetscFunctionReturn(0);
}
