#include "exchange.h"
#include <string.h>

PetscErrorCode CommPatternCreate(Arena *arena, CommPattern *pattern)
{
  PetscFunctionBegin;
  FOR_PARTS (arena->team, p) PetscCall(HOST_ARRAY(arena, arena->team->total + 1, &pattern->offset[p]));
  PetscFunctionReturn(0);
}

static int Amount(const CommPattern *pattern, int p, int q)
{
  return pattern->offset[p][q + 1] - pattern->offset[p][q];
}

PetscErrorCode CommPatternInvert(Arena *arena, const CommPattern *out, CommPattern *in)
{
  Team *team = arena->team;
  const int mine = team->count;
  int *sent, *received, *count, *first;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4((size_t)mine * team->total, &sent, (size_t)mine * team->total, &received, team->ranks, &count,
                         team->ranks, &first));
  /* Between two ranks, the amounts are listed by receiving part, then by sending part. */
  for (int rank = 0; rank < team->ranks; rank++) {
    count[rank] = mine * team->count_of[rank];
    first[rank] = mine * team->first_of[rank];
  }
  for (int q = 0; q < team->total; q++)
    FOR_PARTS (team, p) sent[q * mine + p] = Amount(out, p, q);
  COLLECT(MPI_Ialltoallv, sent, count, first, MPI_INT, received, count, first, MPI_INT, team->comm);
  PetscCall(CommPatternCreate(arena, in));
  FOR_PARTS (team, p) {
    int64_t total = 0;
    for (int q = 0; q < team->total; q++) {
      const int rank = team->rank_of[q];
      total += received[first[rank] + p * team->count_of[rank] + q - team->first_of[rank]];
      in->offset[p][q + 1] = (int)PetscMin(total, INT_MAX);
    }
    if (total >= INT_MAX) FailOnLimit(team, p);
  }
  PetscCall(PetscFree4(sent, received, count, first));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

static char *Address(PartArrays buffers, const CommPattern *pattern, int p, int q, int bytes)
{
  return (char *)buffers.at[p] + (size_t)pattern->offset[p][q] * bytes;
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

/* Messages between two ranks share a tag, so both post them in one order: by sending part, then by receiving part. */
PetscErrorCode ExchangeBegin(Team *team, const CommPattern *out, PartArrays send, const CommPattern *in,
                             PartArrays recv, int bytes)
{
  const int words = PetscMax(bytes / 8, 1);
  MPI_Datatype type = bytes >= 8 ? MPI_UINT64_T : bytes == 4 ? MPI_UINT32_T : MPI_UINT8_T;

  PetscFunctionBegin;
  team->posted = 0;
  for (int q = 0; q < team->total; q++)
    FOR_PARTS (team, p) {
      if (team->rank_of[q] == team->rank || !Amount(in, p, q)) continue;
      PetscCallMPI(MPI_Irecv(Address(recv, in, p, q, bytes), words * Amount(in, p, q), type, team->rank_of[q],
                             team->tag, team->comm, &team->requests[team->posted++]));
    }
  FOR_PARTS (team, p)
    for (int q = 0; q < team->total; q++) {
      if (!Amount(out, p, q)) continue;
      const char *message = Address(send, out, p, q, bytes);
      if (team->rank_of[q] == team->rank)
        CopyMessage(team, Address(recv, in, q - team->first, team->first + p, bytes), message,
                    (size_t)Amount(out, p, q) * bytes);
      else
        PetscCallMPI(MPI_Isend(message, words * Amount(out, p, q), type, team->rank_of[q], team->tag, team->comm,
                               &team->requests[team->posted++]));
    }
  PetscFunctionReturn(0);
}

PetscErrorCode ExchangeEnd(Team *team) { return Await(team->posted, team->requests); }

PetscErrorCode Exchange(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                        PartArrays *recv)
{
  Team *team = arena->team;

  PetscFunctionBegin;
  *recv = (PartArrays){{NULL}};
  FOR_PARTS (team, p) PetscCall(ArenaHostMemory(arena, (size_t)CommPatternTotal(team, in, p) * bytes, &recv->at[p]));
  PetscCall(ExchangeBegin(team, out, send, in, *recv, bytes));
  PetscCall(ExchangeEnd(team));
  PetscFunctionReturn(0);
}
