/* A team is all the parts of a communicator, numbered rank by rank. Code above this layer loops over its rank's parts
   and runs kernels on them; where a part lives shows nowhere else. */
#pragma once
#include "devices.h"

typedef struct {
  void *memory;
  size_t bytes;
} Mailbox;

typedef struct Team {
  MPI_Comm comm;
  PetscMPIInt rank, ranks, tag;
  int count, first, total;  /* this rank's parts, the number of its first, and all ranks' */
  int *count_of, *first_of; /* by rank */
  int *rank_of;             /* by part */
  Executor *executor[MOST_PARTS];
  bool ran[MOST_PARTS];                          /* whether the last kernel had anything to do */
  Mailbox outbox[MOST_PARTS], inbox[MOST_PARTS]; /* for the halo exchange */
  MPI_Request *requests;
  Settings settings;
  char description[DESCRIPTION_SIZE];
  int references;
  struct Team *next;
} Team;

#define FOR_PARTS(team, p) for (int p = 0; (p) < (team)->count; (p)++)

/* Solvers on one communicator with the same settings share a team. Both are collective. */
PetscErrorCode TeamAcquire(MPI_Comm comm, const Settings *settings, Team **team);
PetscErrorCode TeamRelease(Team **team);

/* TeamAcquire() with the present settings, unless *team is already set. */
PetscErrorCode TeamJoin(MPI_Comm comm, Team **team);

/* Queues a kernel on n items of part p: RUN(team, p, Scan, n, .count = counts). A failure shows at the next TeamSum()
   or TeamCheck(). */
#define RUN(team, p, name, n, ...) TeamRun(team, p, KERNEL_##name, n, &(name##Args){__VA_ARGS__})
void TeamRun(Team *team, int p, KernelId kernel, int n, const void *arguments);

/* These wait for every part, and return an error on all ranks if any part has failed. Both are collective. TeamSum()
   adds up the sums of the kernel that each part ran last. */
PetscErrorCode TeamSum(Team *team, double sum[SUMS]);
PetscErrorCode TeamCheck(Team *team);

void TeamWait(const Team *team);
PetscErrorCode TeamView(const Team *team, PetscViewer viewer);

static inline void Upload(const Team *team, int p, void *to, const void *from, size_t bytes)
{
  if (bytes) team->executor[p]->memory->upload(team->executor[p], to, from, bytes);
}

static inline void Download(const Team *team, int p, void *to, const void *from, size_t bytes)
{
  if (bytes) team->executor[p]->memory->download(team->executor[p], to, from, bytes);
}

static inline void Zero(const Team *team, int p, void *memory, size_t bytes)
{
  if (bytes) team->executor[p]->memory->zero(team->executor[p], memory, bytes);
}
