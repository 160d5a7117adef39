#include "halo.h"
#include "backend/gpu.h"
#include "sys/log.h"
#include "sys/timing/profile.h"

/* Lists the owners of sorted indices, unless `owners` is NULL. Returns their number. */
static int FindOwners(const Layout *layout, int count, const int64_t index[], const Neighbours *owners)
{
  int found = 0;
  for (int at = 0; at < count; found++) {
    const int q = LayoutOwner(layout, index[at]);
    while (at < count && index[at] < layout->start[q + 1]) at++;
    if (!owners) continue;
    owners->part[found] = q;
    owners->offset[found + 1] = at;
  }
  return found;
}

static bool HasLocalNeighbour(const Team *team, const Neighbours *n)
{
  for (int k = 0; k < n->count; k++)
    if (IsLocalPart(team, n->part[k])) return true;
  return false;
}

static bool ReachesOnlyOwnAccelerators(const Team *team, const CommPattern *pattern)
{
  bool only = true;
  FOR_PARTS (team, p)
    for (int k = 0; k < pattern->of[p].count; k++) {
      const int q = pattern->of[p].part[k] - team->first;
      only &= p < team->devices.accelerators && q >= 0 && q < team->devices.accelerators;
    }
  return only;
}

static bool NeedsBuffers(const Halo *halo) { return !halo->is_queued || halo->team->devices.spans_cards; }

/* Parts of one rank exchange by memcpy(), which cannot reach a device, and MPI reaches only the current GPU. */
static CommBuffers *ChooseCommBuffers(const Halo *halo, int p)
{
  Team *team = halo->team;
  const bool all_by_mpi = !HasLocalNeighbour(team, &halo->out.of[p]) && !HasLocalNeighbour(team, &halo->in.of[p]);
  const bool direct = team->settings.gpu_aware_mpi && p < team->devices.accelerators && all_by_mpi;
  if (!direct) return &team->pinned[p];
  const bool reachable = !team->executor[p]->is_gpu || GpuExposeToMpi(team->executor[p]);
  return reachable ? &team->on_device[p] : &team->pinned[p];
}

PetscErrorCode HaloCreate(Arena *arena, const Layout *layout, const Indices *ghosts, Halo **created)
{
  Team *team = arena->team;
  PartArrays wanted = {{NULL}}, requested;
  Arena *work;
  Halo *halo;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, 1, &halo));
  halo->team = team;
  FOR_PARTS (team, p) {
    PetscCall(NeighboursCreate(arena, FindOwners(layout, ghosts->count[p], ghosts->index[p], NULL), &halo->in.of[p]));
    (void)FindOwners(layout, ghosts->count[p], ghosts->index[p], &halo->in.of[p]);
  }
  PetscCall(CommPatternInvert(arena, &halo->in, &halo->out));
  halo->is_queued = ReachesOnlyOwnAccelerators(team, &halo->in) && ReachesOnlyOwnAccelerators(team, &halo->out);
  PetscCall(ArenaOpen(arena, &work));
  FOR_PARTS (team, p) wanted.at[p] = ghosts->index[p];
  PetscCall(Exchange(work, &halo->in, wanted, &halo->out, sizeof(int64_t), &requested));
  FOR_PARTS (team, p) {
    const int count = CommPatternTotal(&halo->out, p);
    int *sent;
    PetscCall(HOST_ARRAY(work, count, &sent));
    for (int i = 0; i < count; i++) sent[i] = (int)(((const int64_t *)requested.at[p])[i] - layout->first[p]);
    halo->sent.at[p] = ArenaUpload(arena, p, sent, count, sizeof *sent);
    halo->ghosts += ghosts->count[p];
    halo->busy |= count || ghosts->count[p];
    halo->owned[p] = layout->count[p];
    halo->width[p] = layout->count[p] + ghosts->count[p];
    halo->buffers[p] = ChooseCommBuffers(halo, p);
    if (NeedsBuffers(halo)) CommBuffersReserve(team->executor[p], halo->buffers[p], count, ghosts->count[p]);
  }
  PetscCall(ArenaClose(&work));
  PetscCall(TeamCheck(team));
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &halo->ghosts, 1, MPI_INT64_T, MPI_SUM, team->comm);
  *created = halo;
  PetscFunctionReturn(0);
}

/* A row of a batch travels as 2^shift words. */
static int ShiftFor(int bytes) { return bytes > 8 ? __builtin_ctz(bytes / 8) : 0; }

/* Packs so many of the entries that part p sends. */
static void PackEntries(const Halo *halo, int p, const void *x, int bytes, int first, int count, void *to)
{
  if (halo->team->executor[p]->failure) return;
  RUN(halo->team, p, Pack, count << ShiftFor(bytes), .buffer = to, .x = x, .index = (int *)halo->sent.at[p] + first,
      .bytes = PetscMin(bytes, 8), .shift = ShiftFor(bytes));
}

/* Each part writes to its receivers once they have finished with their last ghosts: on one card to the ghosts
   themselves, and otherwise to their pinned buffers, which every card can reach. */
static void PackForNeighbours(const Halo *halo, PartArrays x, int bytes)
{
  Team *team = halo->team;
  FOR_PARTS (team, p)
    if (halo->in.of[p].count) Mark(team, p);
  FOR_PARTS (team, p)
    for (int k = 0; k < halo->out.of[p].count; k++) {
      const Neighbours *n = &halo->out.of[p];
      const int q = n->part[k] - team->first;
      if (team->executor[q]->failure) continue;
      char *ghosts =
          NeedsBuffers(halo) ? halo->buffers[q]->in.memory : (char *)x.at[q] + (size_t)halo->owned[q] * bytes;
      Follow(team, p, q);
      PackEntries(halo, p, x.at[p], bytes, n->offset[k], NeighbourItems(n, k),
                  ghosts + (size_t)CommPatternOffset(&halo->in, q, team->first + p) * bytes);
    }
}

static void FollowSenders(const Halo *halo)
{
  FOR_PARTS (halo->team, p)
    for (int k = 0; k < halo->in.of[p].count; k++) Follow(halo->team, p, halo->in.of[p].part[k] - halo->team->first);
}

PetscErrorCode HaloPack(const Halo *halo, PartArrays x, int bytes)
{
  Team *team = halo->team;

  PetscFunctionBegin;
  if (halo->is_queued) PackForNeighbours(halo, x, bytes);
  for (int p = 0; halo->busy && p < team->count; p++) {
    if (!halo->is_queued)
      PackEntries(halo, p, x.at[p], bytes, 0, CommPatternTotal(&halo->out, p), halo->buffers[p]->out.memory);
    if (!halo->is_queued || halo->out.of[p].count) Mark(team, p);
  }
  if (halo->ghosts) PetscCall(ProfileBarrier(team, BARRIER_EXCHANGE));
  PetscFunctionReturn(0);
}

PetscErrorCode HaloSend(const Halo *halo, int bytes)
{
  Team *team = halo->team;
  PartArrays send = {{NULL}}, recv = {{NULL}};

  PetscFunctionBegin;
  if (halo->is_queued) PetscFunctionReturn(0);
  PetscCall(PetscLogEventBegin(events.exchange, 0, 0, 0, 0));
  FOR_PARTS (team, p) {
    send.at[p] = halo->buffers[p]->out.memory;
    recv.at[p] = halo->buffers[p]->in.memory;
  }
  TeamWaitForMarks(team); /* by then the last unpacking is done too */
  PetscCall(ExchangeBegin(team, &halo->out, send, &halo->in, recv, bytes));
  PetscCall(PetscLogEventEnd(events.exchange, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode HaloUnpack(const Halo *halo, PartArrays x, int bytes)
{
  Team *team = halo->team;

  PetscFunctionBegin;
  if (!halo->busy) PetscFunctionReturn(0);
  PetscCall(PetscLogEventBegin(events.exchange, 0, 0, 0, 0));
  if (halo->is_queued) FollowSenders(halo);
  else PetscCall(ExchangeEnd(team));
  ProfileArrival(team);
  for (int p = 0; NeedsBuffers(halo) && p < team->count; p++)
    RUN(team, p, Unpack, CommPatternTotal(&halo->in, p) << ShiftFor(bytes), .x = x.at[p],
        .buffer = halo->buffers[p]->in.memory, .owned = halo->owned[p] << ShiftFor(bytes), .bytes = PetscMin(bytes, 8));
  PetscCall(PetscLogEventEnd(events.exchange, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode HaloExchange(const Halo *halo, PartArrays x, int bytes)
{
  PetscFunctionBegin;
  PetscCall(HaloPack(halo, x, bytes));
  PetscCall(HaloSend(halo, bytes));
  PetscCall(HaloUnpack(halo, x, bytes));
  PetscFunctionReturn(0);
}

PetscErrorCode HaloTraffic(const Halo *halo, Traffic *most)
{
  PetscFunctionBegin;
  *most = (Traffic){0, 0};
  FOR_PARTS (halo->team, p)
    *most =
        (Traffic){fmax(most->messages, halo->out.of[p].count), fmax(most->entries, CommPatternTotal(&halo->out, p))};
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, halo->team->comm);
  PetscFunctionReturn(0);
}

PetscErrorCode HalosWidenForBatches(Team *team)
{
  FOR_PARTS (team, p) {
    CommBuffersWiden(team->executor[p], &team->pinned[p], BATCH);
    CommBuffersWiden(team->executor[p], &team->on_device[p], BATCH);
  }
  return TeamCheck(team);
}

PetscErrorCode HaloExtend(Arena *arena, const Halo *halo, PartArrays x, PartArrays *extended)
{
  PetscFunctionBegin;
  *extended = x;
  FOR_PARTS (halo->team, p) {
    if (halo->width[p] == halo->owned[p]) continue;
    extended->at[p] = ArenaAllocate(arena, p, halo->width[p], sizeof(double));
    RUN(halo->team, p, AXPBY, halo->owned[p], .precision = FP64, .y = extended->at[p], .u = x.at[p], .a = 1);
  }
  PetscCall(HaloExchange(halo, *extended, sizeof(double)));
  PetscFunctionReturn(0);
}
