#include "ring.h"

/* A slot should keep the bus busy for much longer than a barrier takes. Containers often have only 64 MiB of shared
   memory, and MPI needs some of that. */
PetscErrorCode RingOpen(const Devices *devices, int threads, Ring *ring)
{
  const int per_thread = 1 << 20, least = 64 << 10, most_in_all = 32 << 20;
  PetscMPIInt rank, ranks, unit;
  MPI_Aint bytes;
  char *mine;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(devices->node, &rank));
  PetscCallMPI(MPI_Comm_size(devices->node, &ranks));
  int slot = PetscMax(least, PetscMin(threads * per_thread, most_in_all / 2 / ranks) / least * least);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &slot, 1, MPI_INT, MPI_MAX, devices->node));
  ring->slot_bytes = slot;
  PetscCallMPI(MPI_Win_allocate_shared(rank ? 0 : (MPI_Aint)2 * ranks * slot, 1, MPI_INFO_NULL, devices->node, &mine,
                                       &ring->window));
  PetscCallMPI(MPI_Win_shared_query(ring->window, 0, &bytes, &unit, &ring->memory));
  PetscCallMPI(MPI_Win_lock_all(MPI_MODE_NOCHECK, ring->window));
  if (devices->accelerators) devices->executor[0]->memory->pin(devices->executor[0], ring->memory, bytes);
  PetscFunctionReturn(0);
}

PetscErrorCode RingClose(const Devices *devices, Ring *ring)
{
  PetscFunctionBegin;
  if (!ring->memory) PetscFunctionReturn(0);
  if (devices->accelerators) devices->executor[0]->memory->unpin(devices->executor[0], ring->memory);
  PetscCallMPI(MPI_Win_unlock_all(ring->window));
  PetscCallMPI(MPI_Win_free(&ring->window));
  ring->memory = NULL;
  PetscFunctionReturn(0);
}
