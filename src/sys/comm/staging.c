#include "staging.h"
#include <stdatomic.h>
#include <string.h>

PetscErrorCode TransferPlanSetOffsets(const Team *team, TransferPlan *plan, int64_t total[])
{
  TransferPlan *all;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(team->node_ranks, &all));
  COLLECT(MPI_Iallgather, plan, sizeof *all, MPI_BYTE, all, sizeof *all, MPI_BYTE, team->devices.node);
  FOR_PARTS (team, p) total[p] = 0;
  for (int c = 0; c < plan->count; c++) plan->segment[c].offset = 0;
  for (int rank = 0; rank < team->node_ranks; rank++)
    for (const Segment *theirs = all[rank].segment; theirs < all[rank].segment + all[rank].count; theirs++) {
      if (IsLocalPart(team, theirs->part)) total[theirs->part - team->first] += theirs->count;
      for (int c = 0; c < plan->count && rank < team->node_rank; c++)
        if (plan->segment[c].part == theirs->part) plan->segment[c].offset += theirs->count;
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
  PartArrays arrays;
} Transport;

/* The head of a slot says what its items are. */
typedef struct {
  int segment, part;
  int64_t first, count, offset;
} Chunk;

enum { HEAD_BYTES = 256, LEAST_FOR_THREADS = 1 << 14 };

static void Handle(const Transport *t, const Chunk *chunk, char *items)
{
  const int threads = chunk->count < LEAST_FOR_THREADS ? 1 : t->team->settings.threads;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++) {
    const int64_t first = chunk->count * thread / threads, end = chunk->count * (thread + 1) / threads;
    if (end > first)
      t->handler(t->context, chunk->segment, chunk->first + first, end - first, items + first * t->item_bytes);
  }
}

/* Returns as many of the items after `chunk` as fit a slot, or none once the accelerators' segments are done. */
static Chunk NextChunk(const Transport *t, const TransferPlan *plan, Chunk chunk)
{
  const int64_t room = (int64_t)((t->team->ring.slot_bytes - HEAD_BYTES) / t->item_bytes);
  chunk.first += chunk.count;
  chunk.count = 0;
  while (chunk.segment < plan->count - 1 && chunk.first == plan->segment[chunk.segment].count) {
    chunk.segment++;
    chunk.first = 0;
  }
  if (chunk.segment == plan->count - 1) return chunk;
  const Segment *segment = &plan->segment[chunk.segment];
  return (Chunk){chunk.segment, segment->part, chunk.first, PetscMin(room, segment->count - chunk.first),
                 segment->offset + chunk.first};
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
    if (!chunk.count || !IsLocalPart(team, chunk.part)) continue;
    Executor *executor = team->executor[chunk.part - team->first];
    char *on_part = (char *)t->arrays.at[chunk.part - team->first] + chunk.offset * t->item_bytes,
         *items = slot + HEAD_BYTES;
    executor->memory->copy(executor, t->direction == TO_PARTS ? on_part : items,
                           t->direction == TO_PARTS ? items : on_part, chunk.count * t->item_bytes);
  }
  return any;
}

/* The rank in the node that holds the part. */
static int HolderOf(const Team *team, int part)
{
  int rank = 0;
  while (team->node_member[rank] != team->rank_of[part]) rank++;
  return rank;
}

/* Where the ring is not shared: gives every rank this turn's heads, and sends the slots that have just been filled to
   the ranks that will read them. On the way from the parts those are the last turn's. */
static PetscErrorCode RelaySlots(const Transport *t, const Chunk *own)
{
  const Team *team = t->team;
  const Ring *ring = &team->ring;
  const bool to_parts = t->direction == TO_PARTS;
  MPI_Comm node = team->devices.node;
  MPI_Request *requests;
  Chunk *heads;
  int posted = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(team->node_ranks, &heads, team->node_ranks, &requests));
  COLLECT(MPI_Iallgather, own, sizeof *own, MPI_BYTE, heads, sizeof *own, MPI_BYTE, node);
  for (int rank = 0; rank < team->node_ranks; rank++) {
    char *slot = RingSlot(ring, rank, to_parts ? ring->turn : !ring->turn);
    Chunk chunk;
    memcpy(RingSlot(ring, rank, ring->turn), &heads[rank], sizeof *heads);
    memcpy(&chunk, slot, sizeof chunk);
    const int holder = chunk.count ? HolderOf(team, chunk.part) : rank, bytes = (int)(chunk.count * t->item_bytes);
    const int from = to_parts ? rank : holder, to = to_parts ? holder : rank;
    if (from == to) continue;
    if (team->node_rank == from)
      PetscCallMPI(MPI_Isend(slot + HEAD_BYTES, bytes, MPI_BYTE, to, 0, node, &requests[posted]));
    if (team->node_rank == to)
      PetscCallMPI(MPI_Irecv(slot + HEAD_BYTES, bytes, MPI_BYTE, from, 0, node, &requests[posted]));
    if (team->node_rank == from || team->node_rank == to) posted++;
  }
  PetscCall(Await(posted, requests));
  PetscCall(PetscFree2(heads, requests));
  PetscFunctionReturn(0);
}

/* Afterwards each rank sees what the others have put in the slots that concern it. */
static PetscErrorCode Meet(const Transport *t, const Chunk *own)
{
  const Team *team = t->team;

  PetscFunctionBegin;
  if (team->ring.is_shared) {
    atomic_thread_fence(memory_order_seq_cst);
    COLLECT(MPI_Ibarrier, team->devices.node);
    atomic_thread_fence(memory_order_seq_cst);
  } else if (team->node_ranks > 1) {
    PetscCall(RelaySlots(t, own));
  }
  PetscFunctionReturn(0);
}

/* In each turn the copies of the last one end before the ranks meet, so after that their slots are free, or full. */
static PetscErrorCode PassThroughRing(const Transport *t, const TransferPlan *plan)
{
  Team *team = t->team;
  Ring *ring = &team->ring;
  Chunk last = {.count = 0};

  PetscFunctionBegin;
  if (!ring->memory) PetscCall(RingOpen(&team->devices, team->settings.threads, ring));
  for (bool any = true; any; ring->turn = !ring->turn) {
    const Chunk chunk = NextChunk(t, plan, last);
    char *slot = RingSlot(ring, team->node_rank, ring->turn);
    memcpy(slot, &chunk, sizeof chunk);
    if (t->direction == TO_PARTS) Handle(t, &chunk, slot + HEAD_BYTES);
    TeamWait(team);
    PetscCall(Meet(t, &chunk));
    any = CopySlots(t);
    if (t->direction == FROM_PARTS) Handle(t, &last, RingSlot(ring, team->node_rank, !ring->turn) + HEAD_BYTES);
    last = chunk;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode StagedCopy(Team *team, Direction direction, const TransferPlan *plan, size_t item_bytes,
                          Handler *handler, const void *context, PartArrays arrays)
{
  const Transport t = {team, direction, item_bytes, handler, context, arrays};
  const int last = plan->count - 1, cpu = team->count - 1;

  PetscFunctionBegin;
  if (team->node_ranks > 1 || team->devices.accelerators) PetscCall(PassThroughRing(&t, plan));
  if (!team->executor[cpu]->failure)
    Handle(&t, &(Chunk){.segment = last, .count = plan->segment[last].count},
           (char *)arrays.at[cpu] + plan->segment[last].offset * item_bytes);
  PetscFunctionReturn(0);
}
