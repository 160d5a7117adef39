#include "conveyor.h"
#include <string.h>

PetscErrorCode ShipmentStow(const Team *team, Shipment *shipment, int64_t total[])
{
  Shipment *all;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(team->node_ranks, &all));
  COLLECT(MPI_Iallgather, shipment, sizeof *all, MPI_BYTE, all, sizeof *all, MPI_BYTE, team->devices.node);
  FOR_PARTS (team, p) total[p] = 0;
  for (int c = 0; c < shipment->count; c++) shipment->cargo[c].offset = 0;
  for (int rank = 0; rank < team->node_ranks; rank++)
    for (const Cargo *theirs = all[rank].cargo; theirs < all[rank].cargo + all[rank].count; theirs++) {
      if (team->rank_of[theirs->part] == team->rank) total[theirs->part - team->first] += theirs->count;
      for (int c = 0; c < shipment->count && rank < team->node_rank; c++)
        if (shipment->cargo[c].part == theirs->part) shipment->cargo[c].offset += theirs->count;
    }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(0);
}

typedef struct {
  Team *team;
  Direction direction;
  size_t item_bytes;
  Handler *handler;
  const void *context;
  Field field;
} Transport;

/* The head of a slot says what its items are. */
typedef struct {
  int cargo, part;
  int64_t first, count, offset;
} Chunk;

enum { HEAD_BYTES = 256 };

static void Handle(const Transport *t, const Chunk *chunk, char *items)
{
  const int threads = ThreadsOnHost(t->team, chunk->count);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++) {
    const int64_t first = chunk->count * thread / threads, end = chunk->count * (thread + 1) / threads;
    if (end > first)
      t->handler(t->context, chunk->cargo, chunk->first + first, end - first, items + first * t->item_bytes);
  }
}

/* The items after `chunk` that fit a slot; none when the accelerators' cargoes are done. */
static Chunk NextChunk(const Transport *t, const Shipment *shipment, Chunk chunk)
{
  const int64_t room = (int64_t)((t->team->ring.slot_bytes - HEAD_BYTES) / t->item_bytes);
  chunk.first += chunk.count, chunk.count = 0;
  while (chunk.cargo < shipment->count - 1 && chunk.first == shipment->cargo[chunk.cargo].count)
    chunk.cargo++, chunk.first = 0;
  if (chunk.cargo == shipment->count - 1) return chunk;
  const Cargo *cargo = &shipment->cargo[chunk.cargo];
  return (Chunk){chunk.cargo, cargo->part, chunk.first, PetscMin(room, cargo->count - chunk.first),
                 cargo->offset + chunk.first};
}

/* Queues the copies between this turn's slots and this rank's parts. Returns whether any rank had items. */
static bool CopySlots(const Transport *t)
{
  const Team *team = t->team;
  bool any = false;
  for (int rank = 0; rank < team->node_ranks; rank++) {
    char *slot = RingSlot(&team->ring, rank, team->ring.turn);
    Chunk chunk;
    memcpy(&chunk, slot, sizeof chunk);
    any |= chunk.count > 0;
    if (!chunk.count || team->rank_of[chunk.part] != team->rank) continue;
    Executor *executor = team->executor[chunk.part - team->first];
    char *on_part = (char *)t->field.at[chunk.part - team->first] + chunk.offset * t->item_bytes,
         *items = slot + HEAD_BYTES;
    executor->memory->copy(executor, t->direction == TO_PARTS ? on_part : items,
                           t->direction == TO_PARTS ? items : on_part, chunk.count * t->item_bytes);
  }
  return any;
}

/* In each turn the copies of the last one end before the barrier, so after it their slots are free, or full. */
static PetscErrorCode PassThroughRing(const Transport *t, const Shipment *shipment)
{
  Team *team = t->team;
  Ring *ring = &team->ring;
  Chunk last = {.count = 0};

  PetscFunctionBegin;
  if (!ring->memory) PetscCall(RingOpen(&team->devices, team->settings.threads, ring));
  for (bool any = true; any; ring->turn = !ring->turn) {
    const Chunk chunk = NextChunk(t, shipment, last);
    char *slot = RingSlot(ring, team->node_rank, ring->turn);
    memcpy(slot, &chunk, sizeof chunk);
    if (t->direction == TO_PARTS) Handle(t, &chunk, slot + HEAD_BYTES);
    TeamWait(team);
    PetscCallMPI(MPI_Win_sync(ring->window));
    COLLECT(MPI_Ibarrier, team->devices.node);
    PetscCallMPI(MPI_Win_sync(ring->window));
    any = CopySlots(t);
    if (t->direction == FROM_PARTS) Handle(t, &last, RingSlot(ring, team->node_rank, !ring->turn) + HEAD_BYTES);
    last = chunk;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode Convey(Team *team, Direction direction, const Shipment *shipment, size_t item_bytes, Handler *handler,
                      const void *context, Field field)
{
  const Transport t = {team, direction, item_bytes, handler, context, field};
  const int last = shipment->count - 1, cpu = team->count - 1;

  PetscFunctionBegin;
  if (team->node_ranks > 1 || team->devices.accelerators) PetscCall(PassThroughRing(&t, shipment));
  if (!team->executor[cpu]->failure)
    Handle(&t, &(Chunk){.cargo = last, .count = shipment->cargo[last].count},
           (char *)field.at[cpu] + shipment->cargo[last].offset * item_bytes);
  PetscFunctionReturn(0);
}
