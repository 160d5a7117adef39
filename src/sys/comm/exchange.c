#include "exchange.h"
#include <string.h>

static char *Address(void *buffer, const Neighbours *n, int k, int bytes)
{
  return (char *)buffer + (size_t)n->offset[k] * bytes; /* NOLINT(clang-analyzer-core.*): see CommPatternTotal() */
}

/* Where this rank's part q receives from its part p. */
static char *LocalAddress(const Team *team, PartArrays recv, const CommPattern *in, int p, int q, int bytes)
{
  return (char *)recv.at[q] + (size_t)CommPatternOffset(in, q, team->first + p) * bytes;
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
      if (IsLocalPart(team, n->part[k]) || !NeighbourItems(n, k)) continue;
      PetscCallMPI(MPI_Irecv(Address(recv.at[p], n, k, bytes), words * NeighbourItems(n, k), type,
                             team->rank_of[n->part[k]], team->tag[p], team->comm, &team->requests[team->posted++]));
    }
  FOR_PARTS (team, p)
    for (int k = 0; k < out->of[p].count; k++) {
      const Neighbours *n = &out->of[p];
      const int q = n->part[k], rank = team->rank_of[q];
      if (rank == team->rank || !NeighbourItems(n, k)) continue;
      PetscCallMPI(MPI_Isend(Address(send.at[p], n, k, bytes), words * NeighbourItems(n, k), type, rank,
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
      if (IsLocalPart(team, n->part[k]))
        CopyMessage(team, LocalAddress(team, recv, in, p, n->part[k] - team->first, bytes),
                    Address(send.at[p], n, k, bytes), (size_t)NeighbourItems(n, k) * bytes);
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
      kept->offset[k + 1] = kept->offset[k] + (IsLocalPart(team, n->part[k]) ? 0 : NeighbourItems(n, k));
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
      const size_t size = (size_t)NeighbourItems(n, k) * bytes;
      const char *message = Address(send.at[p], n, k, bytes);
      if (!IsLocalPart(team, n->part[k]))
        Download(team, p, Address(host_out.at[p], &remote_out.of[p], k, bytes), message, size);
      else if (recv->at[q]) Move(team, q, LocalAddress(team, *recv, in, p, q, bytes), p, message, size);
    }
  PetscCall(Post(team, &remote_out, host_out, &remote_in, host_in, bytes));
  PetscCall(ExchangeEnd(team));
  FOR_PARTS (team, p)
    for (int k = 0; k < in->of[p].count && recv->at[p]; k++)
      Upload(team, p, Address(recv->at[p], &in->of[p], k, bytes), Address(host_in.at[p], &remote_in.of[p], k, bytes),
             (size_t)NeighbourItems(&remote_in.of[p], k) * bytes);
  PetscCall(ArenaClose(&work));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}
