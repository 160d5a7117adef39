/* Messages between parts. Parts of one rank copy, in host memory; the others use MPI. */
#pragma once
#include "scope.h"

/* Of part p's buffer, items offset[p][q] up to offset[p][q + 1] go to, or come from, the team's part q. */
typedef struct {
  int *offset[MOST_PARTS];
} Routes;

PetscErrorCode RoutesCreate(Scope *scope, Routes *routes);

/* The routes on which what all parts send arrives. Collective. */
PetscErrorCode RoutesInvert(Scope *scope, const Routes *out, Routes *in);

static inline int RouteTotal(const Team *team, const Routes *routes, int p) { return routes->offset[p][team->total]; }

/* Items have 1, 4 or 8 bytes. Only the parts that have mail for each other take part. A team has one delivery under way
   at a time; team->posted is 0 if it needs no MPI. */
PetscErrorCode DeliverBegin(Team *team, const Routes *out, Field outbox, const Routes *in, Field inbox, int bytes);
PetscErrorCode DeliverEnd(Team *team);
PetscErrorCode Deliver(Team *team, const Routes *out, Field outbox, const Routes *in, Field inbox, int bytes);

/* A buffer on the host for each part's mail. */
PetscErrorCode MailBuffersCreate(Scope *scope, const Routes *routes, int bytes, Field *boxes);
