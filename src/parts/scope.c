#include "scope.h"
#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  struct Allocation *next;
  Executor *executor; /* or NULL on the host */
  void *memory;
  size_t bytes;
} Allocation;

PetscErrorCode ScopeCreate(Team *team, Scope **scope)
{
  PetscFunctionBegin;
  PetscCall(PetscNew(scope));
  (*scope)->team = team;
  PetscFunctionReturn(0);
}

PetscErrorCode ScopeOpen(Scope *parent, Scope **scope)
{
  PetscFunctionBegin;
  PetscCall(ScopeCreate(parent->team, scope));
  (*scope)->parent = parent;
  (*scope)->sibling = parent->child;
  parent->child = *scope;
  PetscFunctionReturn(0);
}

static PetscErrorCode Release(Scope *scope)
{
  PetscFunctionBegin;
  while (scope->child) {
    Scope *child = scope->child;
    scope->child = child->sibling;
    PetscCall(Release(child));
  }
  while (scope->allocations) {
    Allocation *allocation = scope->allocations;
    scope->allocations = allocation->next;
    if (allocation->executor) ExecutorRelease(allocation->executor, allocation->memory, allocation->bytes);
    else PetscCall(PetscFree(allocation->memory));
    free(allocation);
  }
  PetscCall(PetscFree(scope));
  PetscFunctionReturn(0);
}

PetscErrorCode ScopeClose(Scope **closed)
{
  Scope *scope = *closed;

  PetscFunctionBegin;
  if (!scope) PetscFunctionReturn(0);
  *closed = NULL; /* first, since it may lie in the scope's own memory */
  if (scope->parent) {
    Scope **link = &scope->parent->child;
    while (*link != scope) link = &(*link)->sibling;
    *link = scope->sibling;
  }
  PetscCall(Release(scope));
  PetscFunctionReturn(0);
}

static Allocation *Record(Scope *scope, Executor *executor)
{
  Allocation *allocation = malloc(sizeof *allocation);
  if (!allocation) return NULL;
  *allocation = (Allocation){.next = scope->allocations, .executor = executor};
  return scope->allocations = allocation;
}

PetscErrorCode ScopeHostMemory(Scope *scope, size_t bytes, void *address)
{
  Allocation *allocation = Record(scope, NULL);

  PetscFunctionBegin;
  PetscCheck(allocation, PETSC_COMM_SELF, PETSC_ERR_MEM, "The host is out of memory");
  PetscCall(PetscCalloc(PetscMax(bytes, 1), &allocation->memory));
  memcpy(address, &allocation->memory, sizeof allocation->memory);
  PetscFunctionReturn(0);
}

void *PartArray(Scope *scope, int p, int64_t count, size_t size)
{
  Executor *executor = scope->team->executor[p];
  Allocation *allocation = Record(scope, executor);
  if (!allocation) {
    ExecutorFail(executor, FAILURE_MEMORY, "the host", "out of memory");
    return NULL;
  }
  allocation->bytes = (count + 1) * size;
  allocation->memory = ExecutorAllocate(executor, allocation->bytes);
  return allocation->memory;
}

void *PartCopy(Scope *scope, int p, const void *host, int64_t count, size_t size)
{
  void *copy = PartArray(scope, p, count, size);
  Upload(scope->team, p, copy, host, count * size);
  return copy;
}

Field FieldCreate(Scope *scope, const int count[], size_t size)
{
  Field field = {{NULL}};
  FOR_PARTS (scope->team, p) field.at[p] = PartArray(scope, p, count[p], size);
  return field;
}

void PartRelease(Scope *scope, const void *array)
{
  for (; scope && array; scope = scope->parent)
    for (Allocation **link = &scope->allocations; *link; link = &(*link)->next) {
      Allocation *allocation = *link;
      if (allocation->memory != array) continue;
      *link = allocation->next;
      ExecutorRelease(allocation->executor, allocation->memory, allocation->bytes);
      free(allocation);
      return;
    }
}

void FieldRelease(Scope *scope, Field *field)
{
  FOR_PARTS (scope->team, p) PartRelease(scope, field->at[p]), field->at[p] = NULL;
}

void FailOnLimit(const Team *team, int p)
{
  ExecutorFail(team->executor[p], FAILURE_LIMIT, "a matrix is too large",
               "one part holds at most 2147483646 rows, columns or entries; use more ranks");
}

void FieldScan(Team *team, Field counts, const int n[], int total[])
{
  FOR_PARTS (team, p) RUN(team, p, Scan, n[p] + 1, .count = counts.at[p]);
  FOR_PARTS (team, p) {
    Download(team, p, &total[p], (int *)counts.at[p] + n[p], sizeof(int));
    if (total[p] < INT_MAX) continue;
    FailOnLimit(team, p);
    total[p] = 0;
  }
}
