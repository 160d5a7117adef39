#include "pattern.h"

PetscErrorCode NeighboursCreate(Arena *arena, int count, Neighbours *neighbours)
{
  PetscFunctionBegin;
  neighbours->count = count;
  PetscCall(HOST_ARRAY(arena, count, &neighbours->part));
  PetscCall(HOST_ARRAY(arena, count + 1, &neighbours->offset));
  PetscFunctionReturn(0);
}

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
      *AmountIn(team, notices, (int)at, q - team->first_of[rank], p) = NeighbourItems(&out->of[p], k);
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

int CommPatternOffset(const CommPattern *pattern, int p, int neighbour)
{
  const Neighbours *n = &pattern->of[p];
  int k = 0;
  while (n->part[k] != neighbour) k++;
  return n->offset[k];
}
