/* A scope owns memory on the host and on the parts, and the scopes opened inside it. Closing it releases them all. So
   code that returns early with an error leaks nothing: the solver's outermost scope still owns what it had made. */
#pragma once
#include "team.h"

typedef struct Scope {
  Team *team;
  struct Scope *parent, *child, *sibling;
  struct Allocation *allocations;
} Scope;

/* One array on each of this rank's parts. */
typedef struct {
  void *at[MOST_PARTS];
} Field;

PetscErrorCode ScopeCreate(Team *team, Scope **scope);
PetscErrorCode ScopeOpen(Scope *parent, Scope **scope);
PetscErrorCode ScopeClose(Scope **closed);

/* Zeroed memory on the host: HOST_ARRAY(scope, n, &pointer). */
#define HOST_ARRAY(scope, count, address) ScopeHostMemory(scope, (size_t)(count) * sizeof **(address), address)
PetscErrorCode ScopeHostMemory(Scope *scope, size_t bytes, void *address);

/* Memory on part p, or NULL if its executor has failed. It holds one item more than asked, for a scan's total. */
void *PartArray(Scope *scope, int p, int64_t count, size_t size);
void *PartCopy(Scope *scope, int p, const void *host, int64_t count, size_t size);
Field FieldCreate(Scope *scope, const int count[], size_t size);

/* These free arrays early, which may be NULL. They must be the scope's, or those of a scope that it lies in. */
void PartRelease(Scope *scope, const void *array);
void FieldRelease(Scope *scope, Field *field);

/* Scans each part's n[p] counts in place and gives their totals. A total past the limit is the part's failure. */
void FieldScan(Team *team, Field counts, const int n[], int total[]);
void FailOnLimit(const Team *team, int p);
