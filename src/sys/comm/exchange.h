/* Messages between parts. Parts of one rank copy; the others use MPI. A part's work grows only with its neighbours. */
#pragma once
#include "sys/arena.h"

/* Items offset[k] up to offset[k + 1] of a part's buffer go to, or come from, the team's part[k]. Those rise. */
typedef struct {
  int count, *part, *offset;
} Neighbours;

typedef struct {
  Neighbours of[MAX_PARTS];
} CommPattern;

PetscErrorCode NeighboursCreate(Arena *arena, int count, Neighbours *neighbours);

/* Finds the pattern by which each part receives what all parts send by `out`. Collective. */
PetscErrorCode CommPatternInvert(Arena *arena, const CommPattern *out, CommPattern *in);

static inline int CommPatternTotal(const CommPattern *pattern, int p)
{
  /* NOLINTNEXTLINE(clang-analyzer-core.*): the analyser lets a team's count of parts change between loops */
  return pattern->of[p].offset[pattern->of[p].count];
}

/* Between arrays on the host, whose items have 1 or 4 bytes, or a multiple of 8. A team has one exchange under way at a
   time, and team->posted is 0 if that needs no MPI. */
PetscErrorCode ExchangeBegin(Team *team, const CommPattern *out, PartArrays send, const CommPattern *in,
                             PartArrays recv, int bytes);
PetscErrorCode ExchangeEnd(Team *team);

/* Does both steps, and receives into new host arrays. */
PetscErrorCode Exchange(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                        PartArrays *recv);

/* The same between the parts' own arrays. Only messages to other ranks pass through the host. Collective. */
PetscErrorCode ExchangeOnParts(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                               PartArrays *recv);
