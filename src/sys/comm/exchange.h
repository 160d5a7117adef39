/* Messages between parts. Parts of one rank copy; the others use MPI. */
#pragma once
#include "pattern.h"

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
