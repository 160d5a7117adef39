/* An arena owns memory on the host and on the parts, and the arenas opened inside it. Closing it releases them all. So
   code that returns early with an error leaks nothing: the solver's outermost arena still owns what it had made. */
#pragma once
#include "team.h"

typedef struct Arena {
  Team *team;
  struct Arena *parent, *child, *sibling;
  struct Allocation *allocations;
  int owners; /* see ArenaShare() */
} Arena;

/* One array on each of this rank's parts. */
typedef struct {
  void *at[MAX_PARTS];
} PartArrays;

PetscErrorCode ArenaCreate(Team *team, Arena **arena);
PetscErrorCode ArenaOpen(Arena *parent, Arena **arena);
PetscErrorCode ArenaClose(Arena **closed);

/* Makes `owner` one of the arenas that keep `shared` open. That has no parent, and closes with the last of them. */
PetscErrorCode ArenaShare(Arena *owner, Arena *shared);

/* Zeroed memory on the host: HOST_ARRAY(arena, n, &pointer). */
#define HOST_ARRAY(arena, count, address) ArenaHostMemory(arena, (size_t)(count) * sizeof **(address), address)
PetscErrorCode ArenaHostMemory(Arena *arena, size_t bytes, void *address);

/* Memory on part p, or NULL if its executor has failed. It holds one item more than asked, for a scan's total. */
void *ArenaAllocate(Arena *arena, int p, int64_t count, size_t size);
void *ArenaUpload(Arena *arena, int p, const void *host, int64_t count, size_t size);
PartArrays PartArraysCreate(Arena *arena, const int count[], size_t size);

/* Ends the graph that part p has begun, and owns it. Returns NULL after a failure. */
void *ArenaEndGraph(Arena *arena, int p);

/* These free arrays early, which may be NULL. They must be the arena's, or those of an arena that it lies in. */
void ArenaFree(Arena *arena, const void *array);
void PartArraysFree(Arena *arena, PartArrays *arrays);

/* Scans each part's n[p] counts in place and gives their totals. A total past the limit is the part's failure. */
void PartArraysScan(Team *team, PartArrays counts, const int n[], int total[]);
void FailOnLimit(const Team *team, int p);
