/* The memory is POSIX's, since not every MPI's one-sided layer can make a shared window. */
#define _DEFAULT_SOURCE /* NOLINT(clang-diagnostic-reserved-macro-identifier): for MAP_ANONYMOUS */
#include "ring.h"
#include "await.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAME_SIZE = 64 };

static char *Map(size_t bytes, int flags, int file)
{
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

/* The pages are claimed now, since a lack of them would be a bus error later. Returns NULL on failure. */
static char *MapShared(const char name[], bool creates, size_t bytes)
{
  const int file = shm_open(name, creates ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, S_IRUSR | S_IWUSR);
  if (file < 0) return NULL;
  char *memory = !creates || posix_fallocate(file, 0, (off_t)bytes) == 0 ? Map(bytes, MAP_SHARED, file) : NULL;
  (void)close(file);
  if (creates && !memory) (void)shm_unlink(name);
  return memory;
}

static PetscErrorCode Unmap(Ring *ring)
{
  PetscFunctionBegin;
  PetscCheck(!ring->memory || !munmap(ring->memory, ring->bytes), PETSC_COMM_SELF, PETSC_ERR_SYS, "munmap failed");
  ring->memory = NULL;
  PetscFunctionReturn(0);
}

/* Gives the memory to all ranks, or to none. Its name is gone again before any rank uses it. */
static PetscErrorCode Share(MPI_Comm node, Ring *ring)
{
  char name[NAME_SIZE] = "";
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(node, &rank));
  if (rank == 0) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    (void)snprintf(name, sizeof name, "/yoke-%d-%lx-%lx", (int)getpid(), (long)now.tv_sec, now.tv_nsec);
    ring->memory = MapShared(name, true, ring->bytes);
    if (!ring->memory) name[0] = '\0';
  }
  PetscCallMPI(MPI_Bcast(name, NAME_SIZE, MPI_CHAR, 0, node));
  if (rank > 0 && name[0]) ring->memory = MapShared(name, false, ring->bytes);
  PetscCall(AllTrue(node, ring->memory != NULL, &ring->is_shared));
  if (rank == 0 && name[0]) (void)shm_unlink(name);
  if (!ring->is_shared) PetscCall(Unmap(ring));
  PetscFunctionReturn(0);
}

/* A slot should keep the bus busy for much longer than a barrier takes. Containers often have only 64 MiB of shared
   memory, and MPI needs some of that. */
PetscErrorCode RingOpen(const Devices *devices, int threads, Ring *ring)
{
  const int per_thread = 1 << 20, least = 64 << 10, most_in_all = 32 << 20;
  PetscMPIInt ranks;
  bool is_open;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(devices->node, &ranks));
  int slot = PetscMax(least, PetscMin(threads * per_thread, most_in_all / 2 / ranks) / least * least);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &slot, 1, MPI_INT, MPI_MAX, devices->node));
  *ring = (Ring){.bytes = (size_t)2 * ranks * slot, .slot_bytes = slot};
  if (ranks > 1) PetscCall(Share(devices->node, ring));
  if (!ring->memory) ring->memory = Map(ring->bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  PetscCall(AllTrue(devices->node, ring->memory != NULL, &is_open));
  if (!is_open) PetscCall(Unmap(ring));
  PetscCheck(is_open, devices->node, PETSC_ERR_MEM, "The host is out of memory");
  if (devices->accelerators) devices->executor[0]->memory->pin(devices->executor[0], ring->memory, ring->bytes);
  PetscFunctionReturn(0);
}

PetscErrorCode RingClose(const Devices *devices, Ring *ring)
{
  PetscFunctionBegin;
  if (ring->memory && devices->accelerators) devices->executor[0]->memory->unpin(devices->executor[0], ring->memory);
  PetscCall(Unmap(ring));
  PetscFunctionReturn(0);
}
