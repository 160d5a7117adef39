/* A team is all the parts of a communicator, numbered rank by rank. Code above this layer loops over its rank's parts
   and runs kernels on them; where a part lives shows nowhere else. */
#pragma once
#include "sys/comm/await.h"
#include "sys/comm/buffer.h"
#include "sys/comm/ring.h"

/* One part's costs in seconds; see timing/rates.h. */
typedef struct {
  double launch, wait; /* what a kernel adds to a queue, and what waiting for the queue adds to that */
  double stream, bus;  /* for a byte */
} Rates;

/* Each rank has a part for each accelerator that it has opened, and last one for its CPU, which may hold no rows. */
typedef struct Team {
  MPI_Comm comm;
  PetscMPIInt rank, ranks, tag[MAX_PARTS];
  int count, first, total;  /* this rank's parts, the number of its first, and all ranks' */
  int *count_of, *first_of; /* by rank */
  int *rank_of;             /* by part */
  int device_count;         /* for the cost model: a rank's first accelerator, its second..., and the CPU */
  bool has_gpu;             /* on any rank */
  Settings settings;
  Devices devices;
  Executor **executor;
  int node_rank, node_ranks, *node_member; /* in devices.node, and those ranks in `comm` */
  Ring ring;

  bool ran[MAX_PARTS]; /* whether the last kernel had anything to do */
  int deferred;        /* slots of sums that wait for the next reduction */
  bool ran_for[SUM_SLOTS][MAX_PARTS];
  double totals[SUM_SLOTS][SUMS]; /* of the sums that were deferred last */
  CommBuffers pinned[MAX_PARTS], on_device[MAX_PARTS];
  MPI_Request *requests;
  int posted;
  bool has_rates, has_cpu_stream;
  Rates rates[MAX_PARTS];
  struct Profiler *profiler;
  struct FaultDetector *detector;
  struct Digest *digest;     /* work for the host's threads while they would only wait, or NULL */
  bool accelerator_was_full; /* whether that caused the last error */

  int references;
  struct Team *next;
} Team;

static inline int DeviceOfPart(const Team *team, int q)
{
  const int rank = team->rank_of[q], p = q - team->first_of[rank];
  return p == team->count_of[rank] - 1 ? team->device_count - 1 : p;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): p is being declared */
#define FOR_PARTS(team, p) for (int p = 0; (p) < (team)->count; (p)++)

/* The teams of PETSC_COMM_WORLD and PETSC_COMM_SELF last from their first use until TeamsFinalize(), since they are
   slow to make. Both are collective on PETSC_COMM_WORLD. */
PetscErrorCode TeamsInitialize(void);
PetscErrorCode TeamsFinalize(void);

/* Solvers on one communicator with the same settings share a team. Both are collective. */
PetscErrorCode TeamAcquire(MPI_Comm comm, const Settings *settings, Team **team);
PetscErrorCode TeamRelease(Team **released);

/* Makes *held refer to the team, and lets go of the one before. */
PetscErrorCode TeamHold(Team *team, Team **held);

/* TeamAcquire() with the present settings, unless *team is already set. */
PetscErrorCode TeamJoin(MPI_Comm comm, Team **team);

/* Queues a kernel on n items of part p: RUN(team, p, Scan, n, .count = counts). A failure shows at the next TeamSum()
   or TeamCheck(). */
#define RUN(team, p, name, n, ...) TeamRun(team, p, KERNEL_##name, n, &(name##Args){__VA_ARGS__})
void TeamRun(Team *team, int p, KernelId kernel, int n, const void *arguments);

/* Runs a pass of an SpGEMM on all parts at the same time, although a GPU's blocks while it runs. Part p has n[p] items,
   and the arguments are an array. */
void TeamRunTogether(Team *team, KernelId kernel, const int n[], const void *arguments, size_t size);

/* These wait for every part, and return an error on all ranks if any part has failed. Both are collective. TeamSum()
   adds up the sums of the kernel that each part ran last. */
PetscErrorCode TeamSum(Team *team, double sum[SUMS]);
PetscErrorCode TeamCheck(Team *team);

/* Leaves the last kernel's sums for the next TeamSum() or TeamCheck() to add up. Returns where they will be then, until
   sums are deferred again. Fewer than SUM_SLOTS can wait at a time. All ranks must call it. */
const double *TeamDeferSums(Team *team);

/* Returns the error of the first rank that has one, on all ranks. */
PetscErrorCode ShareError(MPI_Comm comm, int error, char message[DESCRIPTION_SIZE]);

/* Whether kernels are checked, or timed one by one. */
static inline bool TeamWatchesKernels(const Team *team)
{
  return team->detector || team->profiler || team->settings.log_kernels;
}

void TeamWait(const Team *team);
void TeamWaitForMarks(const Team *team);
PetscErrorCode TeamView(const Team *team, PetscViewer viewer);

static inline void Mark(const Team *team, int p) { team->executor[p]->memory->mark(team->executor[p]); }

/* Part p's later work waits for the last mark of part q. Both are accelerators. */
static inline void Follow(const Team *team, int p, int q)
{
  team->executor[p]->memory->follow(team->executor[p], team->executor[q]);
}

static inline bool IsLocalPart(const Team *team, int q) { return team->rank_of[q] == team->rank; }

static inline void Upload(const Team *team, int p, void *to, const void *from, size_t bytes)
{
  if (bytes) team->executor[p]->memory->upload(team->executor[p], to, from, bytes);
}

static inline void Download(const Team *team, int p, void *to, const void *from, size_t bytes)
{
  if (bytes && team->digest) TeamWait(team);
  if (bytes) team->executor[p]->memory->download(team->executor[p], to, from, bytes);
}

/* Between the part and memory that its executor can reach: its own, a GPU's or pinned. It is only queued. */
static inline void Copy(const Team *team, int p, void *to, const void *from, size_t bytes)
{
  if (bytes) team->executor[p]->memory->copy(team->executor[p], to, from, bytes);
}

static inline void Zero(const Team *team, int p, void *memory, size_t bytes)
{
  if (bytes) team->executor[p]->memory->zero(team->executor[p], memory, bytes);
}
