/* Which of a node's sockets its ranks are bound to, and its cards attached to. A socket of -1 is unknown. */
#pragma once
#include <petscsys.h>
#include <sched.h>

/* From the sysfs at `root`. Cores of several sockets have none; `address` is a card's on the PCI bus. */
int SocketOfCores(const char root[], const cpu_set_t *cores);
int SocketOfCard(const char root[], const char address[]);

/* Notes the sockets of a node's ranks, given the cores of each. Collective. */
PetscErrorCode SocketsInitialize(MPI_Comm node, const cpu_set_t *cores);
PetscErrorCode SocketsFinalize(void);

/* Which of the first `cards` GPUs one of those ranks should use; see DealCards(). */
int NearCard(int rank, int ranks, int cards);
