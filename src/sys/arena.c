#include "arena.h"
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  struct Allocation *next;
  Executor *executor; /* or NULL on the host */
  void *memory;
  size_t bytes;
  enum { ARRAY, GRAPH, SHARED_ARENA } kind;
} Allocation;

PetscErrorCode ArenaCreate(Team *team, Arena **arena)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(arena));
  (*arena)->team = team;
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaOpen(Arena *parent, Arena **arena)
{
  PetscFunctionBegin;
  PetscCall(ArenaCreate(parent->team, arena));
  (*arena)->parent = parent;
  (*arena)->sibling = parent->child;
  parent->child = *arena;
  PetscFunctionReturn(0);
}

static PetscErrorCode Release(Arena *arena)
{
  PetscFunctionBegin;
  while (arena->child) {
    Arena *child = arena->child;
    arena->child = child->sibling;
    PetscCall(Release(child));
  }
  while (arena->allocations) {
    Allocation *allocation = arena->allocations;
    arena->allocations = allocation->next;
    if (allocation->kind == SHARED_ARENA) {
      Arena *shared = allocation->memory;
      if (!--shared->owners) PetscCall(Release(shared));
    } else if (allocation->kind == GRAPH)
      allocation->executor->memory->release_graph(allocation->executor, allocation->memory);
    else if (allocation->executor) ExecutorRelease(allocation->executor, allocation->memory, allocation->bytes);
    else PetscCall(PetscFree(allocation->memory));
    free(allocation);
  }
  PetscCall(PetscFree(arena));
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaClose(Arena **closed)
{
  Arena *arena = *closed;

  PetscFunctionBegin;
  if (!arena) PetscFunctionReturn(0);
  *closed = NULL; /* first, since it may lie in the arena's own memory */
  if (arena->parent) {
    Arena **link = &arena->parent->child;
    while (*link != arena) link = &(*link)->sibling;
    *link = arena->sibling;
  }
  PetscCall(Release(arena));
  PetscFunctionReturn(0);
}

static Allocation *Record(Arena *arena, Executor *executor)
{
  Allocation *allocation = malloc(sizeof *allocation);
  if (!allocation && executor) ExecutorFail(executor, FAILURE_MEMORY, "the host", "out of memory");
  if (!allocation) return NULL;
  *allocation = (Allocation){.next = arena->allocations, .executor = executor};
  return arena->allocations = allocation;
}

PetscErrorCode ArenaShare(Arena *owner, Arena *shared)
{
  Allocation *allocation = Record(owner, NULL);

  PetscFunctionBegin;
  PetscCheck(allocation, PETSC_COMM_SELF, PETSC_ERR_MEM, "The host is out of memory");
  allocation->kind = SHARED_ARENA;
  allocation->memory = shared;
  shared->owners++;
  PetscFunctionReturn(0);
}

PetscErrorCode ArenaHostMemory(Arena *arena, size_t bytes, void *address)
{
  Allocation *allocation = Record(arena, NULL);

  PetscFunctionBegin;
  PetscCheck(allocation, PETSC_COMM_SELF, PETSC_ERR_MEM, "The host is out of memory");
  PetscCall(PetscCalloc(PetscMax(bytes, 1), &allocation->memory));
  memcpy(address, &allocation->memory, sizeof allocation->memory);
  PetscFunctionReturn(0);
}

void *ArenaAllocate(Arena *arena, int p, int64_t count, size_t size)
{
  Executor *executor = arena->team->executor[p];
  Allocation *allocation = Record(arena, executor);
  if (!allocation) return NULL;
  allocation->bytes = (count + 1) * size;
  allocation->memory = ExecutorAllocate(executor, allocation->bytes);
  return allocation->memory;
}

void *ArenaEndGraph(Arena *arena, int p)
{
  Executor *executor = arena->team->executor[p];
  void *graph = executor->memory->end_graph(executor);
  Allocation *allocation = Record(arena, executor);
  if (!allocation) {
    executor->memory->release_graph(executor, graph);
    return NULL;
  }
  allocation->kind = GRAPH;
  return allocation->memory = graph;
}

void *ArenaUpload(Arena *arena, int p, const void *host, int64_t count, size_t size)
{
  void *copy = ArenaAllocate(arena, p, count, size);
  Upload(arena->team, p, copy, host, count * size);
  return copy;
}

PartArrays PartArraysCreate(Arena *arena, const int count[], size_t size)
{
  PartArrays arrays = {{NULL}};
  FOR_PARTS (arena->team, p) arrays.at[p] = ArenaAllocate(arena, p, count[p], size);
  return arrays;
}

void ArenaFree(Arena *arena, const void *array)
{
  for (; arena && array; arena = arena->parent)
    for (Allocation **link = &arena->allocations; *link; link = &(*link)->next) {
      Allocation *allocation = *link;
      if (allocation->memory != array) continue;
      *link = allocation->next;
      ExecutorRelease(allocation->executor, allocation->memory, allocation->bytes);
      free(allocation);
      return;
    }
}

void PartArraysFree(Arena *arena, PartArrays *arrays)
{
  FOR_PARTS (arena->team, p) ArenaFree(arena, arrays->at[p]);
  *arrays = (PartArrays){{NULL}};
}

void FailOnLimit(const Team *team, int p)
{
  ExecutorFail(team->executor[p], FAILURE_LIMIT, "a matrix is too large",
               "one part holds at most 2147483646 rows, columns or entries; use more ranks");
}

void PartArraysScan(Team *team, PartArrays counts, const int n[], int total[])
{
  FOR_PARTS (team, p) RUN(team, p, Scan, n[p] + 1, .count = counts.at[p]);
  FOR_PARTS (team, p) {
    Download(team, p, &total[p], (int *)counts.at[p] + n[p], sizeof(int));
    if (total[p] < INT_MAX) continue;
    FailOnLimit(team, p);
    total[p] = 0;
  }
}
