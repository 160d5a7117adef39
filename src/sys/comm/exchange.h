/* Messages between parts. Parts of one rank copy, in host memory; the others use MPI. */
#pragma once
#include "sys/arena.h"

/* Of part p's buffer, items offset[p][q] up to offset[p][q + 1] go to, or come from, the team's part q. */
typedef struct {
  int *offset[MAX_PARTS];
} CommPattern;

PetscErrorCode CommPatternCreate(Arena *arena, CommPattern *pattern);

/* Finds the pattern by which each part receives what all parts send by `out`. Collective. */
PetscErrorCode CommPatternInvert(Arena *arena, const CommPattern *out, CommPattern *in);

static inline int CommPatternTotal(const Team *team, const CommPattern *pattern, int p)
{
  return pattern->offset[p][team->total];
}

/* Items have 1, 4 or 8 bytes. Only parts that have items for each other communicate. A team has one exchange under way
   at a time, and team->posted is 0 if that needs no MPI. */
PetscErrorCode ExchangeBegin(Team *team, const CommPattern *out, PartArrays send, const CommPattern *in,
                             PartArrays recv, int bytes);
PetscErrorCode ExchangeEnd(Team *team);

/* Does both steps, and receives into new host arrays. */
PetscErrorCode Exchange(Arena *arena, const CommPattern *out, PartArrays send, const CommPattern *in, int bytes,
                        PartArrays *recv);
