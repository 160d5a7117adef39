/* How many threads each of a node's four ranks gets, under mock bindings, control groups and launchers.
   ranks: 4
   devices: cpu */
#define _GNU_SOURCE
#include "sys/devices/cores.h"
#include "files.h"
#include "harness.h"
#include "mock.h"
#include <errno.h>
#include <omp.h>
#include <sched.h>

MOCK(sched_getaffinity);
MOCK(omp_get_num_places);
MOCK(omp_get_place_num_procs);
MOCK(omp_get_place_proc_ids);

enum { RANKS = 4, POSSIBLE_CORES = 2048 };

/* With places, each core is one, and the thread is bound to the first. */
typedef struct {
  int first, count;
  bool has_places;
} Binding;

static Binding binding = {.count = 1};

int Mock_sched_getaffinity(pid_t process, size_t size, cpu_set_t *mask)
{
  (void)process;
  errno = EINVAL;
  if (size < CPU_ALLOC_SIZE(POSSIBLE_CORES)) return -1;
  CPU_ZERO_S(size, mask);
  for (int k = 0; k < (binding.has_places ? 1 : binding.count); k++) CPU_SET_S(binding.first + k, size, mask);
  return 0;
}

int Mock_omp_get_num_places(void) { return binding.has_places ? binding.count : 0; }

int Mock_omp_get_place_num_procs(int place)
{
  (void)place;
  return 1;
}

void Mock_omp_get_place_proc_ids(int place, int *cores) { cores[0] = binding.first + place; }

/* Each rank may be in a group of its own. The groups' files are under `mount`. */
static PetscErrorCode ExpectThreads(MPI_Comm world, Binding next, const char mount[], const char membership[], int due)
{
  MPI_Comm whole = PETSC_COMM_WORLD;
  char path[PETSC_MAX_PATH_LEN];
  int threads = 0;
  Cores cores;
  Seat seat;

  PetscFunctionBeginUser;
  binding = next;
  PetscCall(PetscSNPrintf(path, sizeof path, "proc/%d/cgroup", PetscGlobalRank));
  PetscCall(MakeFile(path, membership));
  PetscCallMPI(MPI_Barrier(whole));
  PETSC_COMM_WORLD = world;
  const PetscErrorCode error = SeatFind(world, &seat);
  PETSC_COMM_WORLD = whole;
  PetscCall(error);
  PetscCall(CoresOfRank(&cores));
  PetscCall(CoresShare(world, &seat, &cores, (Cgroups){path, mount}, &threads));
  EXPECT(threads == due, "%d threads, not %d, on %d cores from %d in %s, %s", threads, due, next.count, next.first,
         mount, membership);
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeOnce(const char name[], const char text[])
{
  return PetscGlobalRank == 0 ? MakeFile(name, text) : 0;
}

static PetscErrorCode SharesOutTheBoundCores(void)
{
  const int rank = PetscGlobalRank;
  MPI_Comm world = PETSC_COMM_WORLD;

  PetscFunctionBeginUser;
  PetscCall(ExpectThreads(world, (Binding){0, 32, false}, "none", "", 8));
  PetscCall(ExpectThreads(world, (Binding){0, 3, false}, "none", "", 1));
  PetscCall(ExpectThreads(world, (Binding){8 * rank, 8, false}, "none", "", 8));
  PetscCall(ExpectThreads(world, (Binding){8 * rank, 8, true}, "none", "", 8));
  PetscCall(ExpectThreads(world, (Binding){rank < 3 ? 0 : 18, 18, false}, "none", "", rank < 3 ? 6 : 18));
  PetscCall(ExpectThreads(world, (Binding){512 * rank, 512, false}, "none", "", 512));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsWithinQuotas(void)
{
  const Binding unbound = {0, 128, false};
  const bool last = PetscGlobalRank == RANKS - 1;
  MPI_Comm world = PETSC_COMM_WORLD;

  PetscFunctionBeginUser;
  PetscCall(MakeOnce("container/cpu.max", "850000 100000\n"));
  PetscCall(ExpectThreads(world, unbound, "container", "0::/\n", 2));
  PetscCall(ExpectThreads(world, (Binding){PetscGlobalRank, 1, false}, "container", "0::/\n", 1));

  PetscCall(MakeOnce("host/pod/cpu.max", "2000000 100000\n"));
  PetscCall(MakeOnce("host/pod/free/cpu.max", "max 100000\n"));
  PetscCall(MakeOnce("host/pod/tight/cpu.max", "150000 50000\n"));
  PetscCall(MakeOnce("host/free/cpu.max", "max 100000\n"));
  PetscCall(ExpectThreads(world, unbound, "host", last ? "0::/pod/tight\n" : "0::/pod/free\n", last ? 3 : 5));
  PetscCall(ExpectThreads(world, unbound, "host", "0::/free\n", 32));

  PetscCall(MakeOnce("old/cpu/cpu.cfs_quota_us", "1200000\n"));
  PetscCall(MakeOnce("old/cpu/cpu.cfs_period_us", "100000\n"));
  PetscCall(MakeOnce("old/cpu/free/cpu.cfs_quota_us", "-1\n"));
  PetscCall(MakeOnce("old/cpu/free/cpu.cfs_period_us", "100000\n"));
  PetscCall(ExpectThreads(world, unbound, "old", "4:cpuset:/\n3:cpuacct,cpu:/docker/unseen\n0::/\n", 3));
  PetscCall(ExpectThreads(world, unbound, "old", "3:cpu,cpuacct:/free\n", 3));
  PetscFunctionReturn(0);
}

/* Each rank is a PETSC_COMM_WORLD of its own. */
static PetscErrorCode LeavesStrangersTheirShare(void)
{
  PetscFunctionBeginUser;
  PetscCall(MakeOnce("node/job/cpuset.cpus.effective", "0-15,32-46,60\n"));
  PetscCall(MakeOnce("node/job/step/cpu.max", "1200000 100000\n"));
  PetscCall(ExpectThreads(MPI_COMM_SELF, (Binding){0, 32, false}, "node", "0::/job\n", 8));
  PetscCall(ExpectThreads(MPI_COMM_SELF, (Binding){8 * PetscGlobalRank, 8, true}, "node", "0::/job\n", 8));
  PetscCall(ExpectThreads(MPI_COMM_SELF, (Binding){2 * PetscGlobalRank, 2, false}, "node", "0::/job\n", 2));
  PetscCall(ExpectThreads(MPI_COMM_SELF, (Binding){0, 32, false}, "node", "0::/job/step\n", 3));
  PetscFunctionReturn(0);
}

static PetscErrorCode FindSeatAlone(Seat *seat)
{
  MPI_Comm whole = PETSC_COMM_WORLD;
  PETSC_COMM_WORLD = MPI_COMM_SELF;
  const PetscErrorCode error = SeatFind(MPI_COMM_SELF, seat);
  PETSC_COMM_WORLD = whole;
  return error;
}

/* It comes last, since it removes the real launcher's variables. */
static PetscErrorCode AsksSlurm(void)
{
  static const char *const others[] = {"OMPI_COMM_WORLD_LOCAL_RANK",
                                       "MV2_COMM_WORLD_LOCAL_RANK",
                                       "MPI_LOCALRANKID",
                                       "PALS_LOCAL_RANKID",
                                       "SLURM_LOCALID",
                                       "SLURM_NODEID"};
  static const char *const nodes[RANKS] = {"1", "2", "5", "6"};
  static const int due[RANKS] = {12, 7, 2, 1};
  Seat seat;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(others); k++) EXPECT(!unsetenv(others[k]), "unsetenv failed");
  PetscCall(FindSeatAlone(&seat));
  EXPECT(seat.has_strangers && seat.job_rank == PetscGlobalRank, "with no launcher it is rank %d", seat.job_rank);
  EXPECT(!setenv("SLURM_LOCALID", "0", 1) && !setenv("SLURM_NODEID", nodes[PetscGlobalRank], 1) &&
             !setenv("SLURM_STEP_TASKS_PER_NODE", "12(x2),7,2(x3),1", 1),
         "setenv failed");
  PetscCall(FindSeatAlone(&seat));
  EXPECT(seat.job_rank == 0 && seat.job_ranks == due[PetscGlobalRank] && seat.has_strangers == (seat.job_ranks > 1),
         "it is rank %d of %d", seat.job_rank, seat.job_ranks);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SharesOutTheBoundCores), CASE(KeepsWithinQuotas), CASE(LeavesStrangersTheirShare), CASE(AsksSlurm))
