/* The halo exchange. Behind its own entries, a part keeps its ghosts: copies of those that it needs from other
   parts. */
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
  int64_t ghosts; /* of all parts */
  bool busy;      /* whether this rank sends or receives any */
  bool is_queued; /* whether those all pass between its own accelerators, so that the host need not wait */
  int owned[MAX_PARTS], width[MAX_PARTS]; /* the part's entries, without and with its ghosts */
  CommPattern out, in;
  CommBuffers *buffers[MAX_PARTS];
  PartArrays sent; /* the indices of the entries that the part sends, ordered by destination */
} Halo;

/* Each part's ghosts must be sorted. Collective. */
PetscErrorCode HaloCreate(Arena *arena, const Layout *layout, const Indices *ghosts, Halo **created);

/* Updates the ghosts of arrays whose entries have 1, 4 or 8 bytes, or are the rows of a batch. */
PetscErrorCode HaloExchange(const Halo *halo, PartArrays x, int bytes);

/* The most messages and entries that any part sends in an exchange. Collective. */
typedef struct {
  double messages, entries;
} Traffic;
PetscErrorCode HaloTraffic(const Halo *halo, Traffic *most);

/* Before any batch is exchanged, by the halos that there are now. Collective. */
PetscErrorCode HalosWidenForBatches(Team *team);

/* HaloExchange() in three steps. Work that is queued between them, and reads no ghost, runs while the ghosts travel. */
PetscErrorCode HaloPack(const Halo *halo, PartArrays x, int bytes);
PetscErrorCode HaloSend(const Halo *halo, int bytes);
PetscErrorCode HaloUnpack(const Halo *halo, PartArrays x, int bytes);

/* Whether an SpMV computes its diagonal block while the ghosts travel. */
static inline bool HaloOverlaps(const Halo *halo) { return halo->team->settings.overlap != YOKE_HIDING_NEVER; }

/* Extends arrays of doubles by their ghosts. A part gets a copy, or x itself if it has no ghosts. */
PetscErrorCode HaloExtend(Arena *arena, const Halo *halo, PartArrays x, PartArrays *extended);
