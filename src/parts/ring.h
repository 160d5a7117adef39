/* Memory that a node's ranks share and its GPUs have pinned. Each rank has two slots in it, which it uses in turn. */
#pragma once
#include "devices.h"

typedef struct {
  MPI_Win window;
  char *memory; /* NULL until it is opened */
  size_t slot_bytes;
  int turn;
} Ring;

/* Collective on devices->node. */
PetscErrorCode RingOpen(const Devices *devices, int threads, Ring *ring);
PetscErrorCode RingClose(const Devices *devices, Ring *ring);

static inline char *RingSlot(const Ring *ring, int node_rank, int turn)
{
  return ring->memory + ((size_t)2 * node_rank + turn) * ring->slot_bytes;
}
