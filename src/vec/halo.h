/* The halo exchange. A part keeps copies of the entries that it needs of other parts, its ghosts, behind its own. */
#pragma once
#include "layout.h"
#include "sys/comm/exchange.h"

/* Global indices, on the host. */
typedef struct {
  int count[MAX_PARTS];
  int64_t *index[MAX_PARTS];
} Indices;

typedef struct {
  Team *team;
  int64_t ghosts;                         /* of all parts */
  bool busy;                              /* whether this rank sends or receives any */
  int owned[MAX_PARTS], width[MAX_PARTS]; /* the part's entries, without and with its ghosts */
  CommPattern out, in;
  CommBuffers *boxes[MAX_PARTS];
  PartArrays sent; /* which of its entries the part sends, route by route */
} Halo;

/* Each part's ghosts must rise. Collective. */
PetscErrorCode HaloCreate(Arena *arena, const Layout *layout, const Indices *ghosts, Halo **created);

/* The routes to the owners of rising indices. */
PetscErrorCode CommPatternToOwners(Arena *arena, const Layout *layout, const Indices *indices, CommPattern *routes);

/* Brings the ghosts of a field with entries of 1, 4 or 8 bytes up to date. */
PetscErrorCode HaloExchange(const Halo *halo, PartArrays x, int bytes);

/* The same in three steps. Work that is queued between them, and reads no ghost, runs while the ghosts travel. */
PetscErrorCode HaloPack(const Halo *halo, PartArrays x, int bytes);
PetscErrorCode HaloSend(const Halo *halo, int bytes);
PetscErrorCode HaloUnpack(const Halo *halo, PartArrays x, int bytes);

/* Whether an SpMV computes its diagonal block while the ghosts travel. */
static inline bool HaloOverlaps(const Halo *halo) { return halo->team->settings.hiding != YOKE_HIDING_NEVER; }

/* A field of doubles with its ghosts: a copy, or x itself where there are none. */
PetscErrorCode HaloExtend(Arena *arena, const Halo *halo, PartArrays x, PartArrays *extended);
