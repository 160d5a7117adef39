/* The halo exchange. A part keeps copies of the entries that it needs of other parts, its ghosts, behind its own. */
#pragma once
#include "layout.h"
#include "mail.h"

/* Global indices, on the host. */
typedef struct {
  int count[MOST_PARTS];
  int64_t *index[MOST_PARTS];
} Indices;

/* The quickest product seen so far with the exchange not hidden, and hidden. */
typedef struct {
  int trials;
  double seconds[2];
} Hiding;

typedef struct {
  Team *team;
  int64_t ghosts; /* of all parts */
  bool busy;      /* whether this rank sends or receives any */
  Hiding *hiding;
  int owned[MOST_PARTS], width[MOST_PARTS]; /* the part's entries, without and with its ghosts */
  Routes out, in;
  Mailboxes *boxes[MOST_PARTS];
  Field sent; /* which of its entries the part sends, route by route */
} Halo;

/* Each part's ghosts must rise. Collective. */
PetscErrorCode HaloCreate(Scope *scope, const Layout *layout, const Indices *ghosts, Halo **created);

/* The routes to the owners of rising indices. */
PetscErrorCode RoutesToOwners(Scope *scope, const Layout *layout, const Indices *indices, Routes *routes);

/* Brings the ghosts of a field with entries of 1, 4 or 8 bytes up to date. */
PetscErrorCode HaloExchange(const Halo *halo, Field x, int bytes);

/* The same in three steps. Work that is queued between them, and reads no ghost, runs while the ghosts travel. */
PetscErrorCode HaloPack(const Halo *halo, Field x, int bytes);
PetscErrorCode HaloSend(const Halo *halo, int bytes);
PetscErrorCode HaloUnpack(const Halo *halo, Field x, int bytes);

/* Whether products hide this halo's exchange. Under auto that is settled by the first few, which try both ways. */
bool HaloIsHidden(const Halo *halo);
bool HaloIsOnTrial(const Halo *halo);
void HaloNoteTrial(const Halo *halo, double seconds);

/* A field of doubles with its ghosts: a copy, or x itself where there are none. */
PetscErrorCode HaloExtend(Scope *scope, const Halo *halo, Field x, Field *extended);
