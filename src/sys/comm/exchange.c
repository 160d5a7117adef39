#include "exchange.h"
#include <string.h>

PetscErrorCode NeighboursCreate(Arena *arena, int count, Neighbours *neighbours)
{
  PetscFunctionBegin;
  neighbours->count = count;
  PetscCall(HOST_ARRAY(arena, count, &neighbours->part));
  PetscCall(HOST_ARRAY(arena, count + 1, &neighbours->offset));
  PetscFunctionReturn(0);
}

static int Amount(const Neighbours *n, int k) { return n->offset[k + 1] - n->offset[k]; }
static bool IsLocal(const Team *team, int q) { return team->rank_of[q] == team->rank; }

/* What ranks tell each other: a table of amounts, by receiving part and then by sending part. */
typedef struct {
  PetscMPIInt count, *rank;
  int *amount;
} Notices;

static int *AmountIn(const Team *team, const Notices *notices, int notice, int to, int from)
{
  return notices->amount + ((size_t)notice * team->device_count + to) * team->device_count + from;
}

static PetscErrorCode WriteNotices(Arena *work, const CommPattern *out, Notices *notices)
{
  const Team *team = work->team;
  PetscInt count = 0, at;

  PetscFunctionBegin;
  FOR_PARTS (team, p) count += out->of[p].count;
  PetscCall(HOST_ARRAY(work, count, &notices->rank));
  count = 0;
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count; k++) notices->rank[count++] = team->rank_of[out->of[p].part[k]];
  PetscCall(PetscSortRemoveDupsMPIInt(&count, notices->rank));
  notices->count = (PetscMPIInt)count;
  PetscCall(HOST_ARRAY(work, (size_t)count * team->device_count * team->device_count, &notices->amount));
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count; k++) {
      const int q = out->of[p].part[k], rank = team->rank_of[q];
      PetscCall(PetscFindMPIInt(rank, count, notices->rank, &at));
      *AmountIn(team, notices, (int)at, q - team->first_of[rank], p) = Amount(&out->of[p], k);
    }
  PetscFunctionReturn(0);
}

/* The notices come in any order. */
static PetscErrorCode ReadNotices(Arena *arena, Arena *work, const Notices *notices, CommPattern *in)
{
  Team *team = arena->team;
  PetscMPIInt *order;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, notices->count, &order));
  for (int k = 0; k < notices->count; k++) order[k] = k;
  if (notices->count) PetscCall(PetscSortMPIIntWithArray(notices->count, notices->rank, order));
  FOR_PARTS (team, p) {
    Neighbours *n = &in->of[p];
    int64_t total = 0;
    PetscCall(NeighboursCreate(arena, notices->count * team->device_count, n));
    n->count = 0;
    for (int k = 0; k < notices->count; k++)
      for (int from = 0; from < team->device_count; from++) {
        const int amount = *AmountIn(team, notices, order[k], p, from);
        if (!amount) continue;
        total += amount;
        n->part[n->count++] = team->first_of[notices->rank[k]] + from;
        n->offset[n->count] = (int)PetscMin(total, INT_MAX);
      }
    if (total >= INT_MAX) FailOnLimit(team, p);
  }
  PetscFunctionReturn(0);
}

/* PETSc's call spins while it waits, so the ranks first meet in one that yields. */
PetscErrorCode CommPatternInvert(Arena *arena, const CommPattern *out, CommPattern *in)
{
  Team *team = arena->team;
  Notices sent, received;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(WriteNotices(work, out, &sent));
  COLLECT(MPI_Ibarrier, team->comm);
  PetscCall(PetscCommBuildTwoSided(team->comm, team->device_count * team->device_count, MPI_INT, sent.count, sent.rank,
                                   sent.amount, &received.count, &received.rank, &received.amount));
  const PetscErrorCode error = ReadNotices(arena, work, &received, in);
  PetscCall(PetscFree(received.rank));
  PetscCall(PetscFree(received.amount));
  PetscCall(error);
  PetscCall(ArenaClose(&work));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

static char *Address(void *buffer, const Neighbours *n, int k, int bytes)
{
  return (char *)buffer + (size_t)n->offset[k] * bytes; /* NOLINT(clang-analyzer-core.*): see CommPatternTotal() */
}

/* Where this rank's part q receives from its part p. */
static char *LocalAddress(const Team *team, PartArrays recv, const CommPattern *in, int p, int q, int bytes)
{
  int k = 0;
  while (in->of[q].part[k] != team->first + p) k++;
  return Address(recv.at[q], &in->of[q], k, bytes);
}

/* One core would copy a large halo no faster than a network does, so all threads share the work. */
static void CopyMessage(const Team *team, char *to, const char *from, size_t bytes)
{
  const int pieces = bytes < (size_t)128 << 10 ? 1 : team->settings.threads;
#pragma omp parallel for num_threads(pieces) schedule(static)
  for (int piece = 0; piece < pieces; piece++) {
    const size_t first = bytes * piece / pieces, end = bytes * (piece + 1) / pieces;
    memcpy(to + first, from + first, end - first);
  }
}

/* Starts the messages between ranks. The tag names the receiving part, and a rank's parts send in their order. */
static PetscErrorCode Post(Team *team, const CommPattern *out, PartArrays send, const CommPattern *in, PartArrays recv,
                           int bytes)
{
  const int words = PetscMax(bytes / 8, 1);
  MPI_Datatype type = bytes >= 8 ? MPI_UINT64_T : bytes == 4 ? MPI_UINT32_T : MPI_UINT8_T;

  PetscFunctionBegin;
  team->posted = 0;
  FOR_PARTS (team, p)
    for (int k = 0; k < in->of[p].count; k++) {
      const Neighbours *n = &in->of[p];
      if (IsLocal(team, n->part[k]) || !Amount(n, k)) continue;
      PetscCallMPI(MPI_Irecv(Address(recv.at[p], n, k, bytes), words * Amount(n, k), type, team->rank_of[n->part[k]],
                             team->tag[p], team->comm, &team->requests[team->posted++]));
    }
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count; k++) {
      const Neighbours *n = &out->of[p];
      const int q = n->part[k], rank = team->rank_of[q];
      if (rank == team->rank || !Amount(n, k)) continue;
      PetscCallMPI(MPI_Isend(Address(send.at[p], n, k, bytes), words * Amount(n, k), type, rank,
                             team->tag[q - team->first_of[rank]], team->comm, &team->requests[team->posted++]));
    }
  PetscFunctionReturn(0);
}

PetscErrorCode ExchangeBegin(Team *team, const CommPattern *out, PartArrays send, const CommPattern *in,
                             PartArrays recv, int bytes)
{
  PetscFunctionBegin;
  PetscCall(Post(team, out, send, in, recv, bytes));
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count; k++) {
      const Neighbours *n = &out->of[p];
      if (IsLocal(team, n->part[k]))
        CopyMessage(team, LocalAddress(team, recv, in, p, n->part[k] - team->first, bytes),
                    Address(send.at[p], n, k, bytes), (size_t)Amount(n, k) * bytes);
    }
  PetscFunctionReturn(0);
}

PetscErrorCode ExchangeEnd(Team *team) { return Await(team->posted, team->requests); }

/* An array on the host for each part's items. */
static PetscErrorCode HostBuffers(Arena *arena, const CommPattern *pattern, int bytes, PartArrays *buffers)
{
  PetscFunctionBegin;
  *buffers = (PartArrays){{NULL}};
  FOR_PARTS (arena->team, p)
    PetscCall(ArenaHostMemory(arena, (size_t)CommPatternTotal(pattern, p) * bytes, &buffers->at[p]));
  PetscFunctionReturn(0);
}

PetscErrorCode Exchange(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                        PartArrays *recv)
{
  PetscFunctionBegin;
  PetscCall(HostBuffers(arena, in, bytes, recv));
  PetscCall(ExchangeBegin(arena->team, out, send, in, *recv, bytes));
  PetscCall(ExchangeEnd(arena->team));
  PetscFunctionReturn(0);
}

/* Between two parts of this rank. */
static void Move(const Team *team, int q, void *to, int p, const void *from, size_t bytes)
{
  const Executor *receiver = team->executor[q], *sender = team->executor[p];
  if (receiver->failure || sender->failure) return;
  if (!sender->is_gpu) Upload(team, q, to, from, bytes);
  else if (!receiver->is_gpu) Download(team, p, to, from, bytes);
  else Copy(team, q, to, from, bytes);
}

/* Only messages between ranks get room on the host. The others keep their places in the list, with no items. */
static PetscErrorCode KeepRemote(Arena *arena, const CommPattern *all, CommPattern *remote)
{
  const Team *team = arena->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    const Neighbours *n = &all->of[p];
    Neighbours *kept = &remote->of[p];
    PetscCall(NeighboursCreate(arena, n->count, kept));
    for (int k = 0; k < n->count; k++) {
      kept->part[k] = n->part[k];
      kept->offset[k + 1] = kept->offset[k] + (IsLocal(team, n->part[k]) ? 0 : Amount(n, k));
    }
  }
  PetscFunctionReturn(0);
}

PetscErrorCode ExchangeOnParts(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                               PartArrays *recv)
{
  Team *team = arena->team;
  CommPattern remote_out, remote_in;
  PartArrays host_out, host_in;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(KeepRemote(work, out, &remote_out));
  PetscCall(KeepRemote(work, in, &remote_in));
  PetscCall(HostBuffers(work, &remote_out, bytes, &host_out));
  PetscCall(HostBuffers(work, &remote_in, bytes, &host_in));
  *recv = (PartArrays){{NULL}};
  FOR_PARTS (team, p) recv->at[p] = ArenaAllocate(arena, p, CommPatternTotal(in, p), bytes);
  TeamWait(team);
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count && !team->executor[p]->failure; k++) {
      const Neighbours *n = &out->of[p];
      const int q = n->part[k] - team->first;
      const size_t size = (size_t)Amount(n, k) * bytes;
      const char *message = Address(send.at[p], n, k, bytes);
      if (!IsLocal(team, n->part[k]))
        Download(team, p, Address(host_out.at[p], &remote_out.of[p], k, bytes), message, size);
      else if (recv->at[q]) Move(team, q, LocalAddress(team, *recv, in, p, q, bytes), p, message, size);
    }
  PetscCall(Post(team, &remote_out, host_out, &remote_in, host_in, bytes));
  PetscCall(ExchangeEnd(team));
  FOR_PARTS (team, p)
    for (int k = 0; k < in->of[p].count && recv->at[p]; k++)
      Upload(team, p, Address(recv->at[p], &in->of[p], k, bytes), Address(host_in.at[p], &remote_in.of[p], k, bytes),
             (size_t)Amount(&remote_in.of[p], k) * bytes);
  PetscCall(ArenaClose(&work));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}
