/* Memory through which a node's ranks reach its GPUs, which have pinned it. Each rank has two slots in it, which it
   uses in turn. The ranks share the memory if they can. Otherwise each has a ring of its own, and messages carry the
   slots between them. */
#pragma once
#include "sys/devices/devices.h"

typedef struct {
  char *memory; /* NULL until it is opened, and then zeros */
  size_t bytes, slot_bytes;
  bool is_shared;
  int turn;
} Ring;

/* Collective on devices->node. */
PetscErrorCode RingOpen(const Devices *devices, int threads, Ring *ring);
PetscErrorCode RingClose(const Devices *devices, Ring *ring);

static inline char *RingSlot(const Ring *ring, int node_rank, int turn)
{
  return ring->memory + ((size_t)2 * node_rank + turn) * ring->slot_bytes;
}
