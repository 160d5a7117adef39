#define _GNU_SOURCE
#include "cores.h"
#include <omp.h>
#include <sched.h>
#include <unistd.h>

/* Under OMP_PROC_BIND the calling thread's mask is one place, and only OpenMP still knows the others. */
PetscErrorCode CoresOfRank(Cores *cores)
{
  cpu_set_t mask[MAX_CORES / CPU_SETSIZE];
  int *listed;

  PetscFunctionBegin;
  PetscCheck(!sched_getaffinity(0, sizeof mask, mask), PETSC_COMM_SELF, PETSC_ERR_SYS, "sched_getaffinity failed");
  for (int core = 0; core < MAX_CORES; core++) cores->has[core] = CPU_ISSET_S(core, sizeof mask, mask);
  for (int place = 0; place < omp_get_num_places(); place++) {
    const int count = omp_get_place_num_procs(place);
    PetscCall(PetscMalloc1(count, &listed));
    omp_get_place_proc_ids(place, listed);
    for (int k = 0; k < count; k++) cores->has[listed[k]] = true;
    PetscCall(PetscFree(listed));
  }
  PetscFunctionReturn(0);
}

/* The ranks that may run on a core have equal shares of it. */
static PetscErrorCode ShareOfCores(MPI_Comm node, const Cores *cores, double *share)
{
  int *users;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(MAX_CORES, &users));
  for (int core = 0; core < MAX_CORES; core++) users[core] = cores->has[core] ? 1 : 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, users, MAX_CORES, MPI_INT, MPI_SUM, node));
  *share = 0;
  for (int core = 0; core < MAX_CORES; core++)
    if (cores->has[core]) *share += 1.0 / users[core];
  PetscCall(PetscFree(users));
  PetscFunctionReturn(0);
}

/* The ranks under a quota have equal shares of it. A quota over all of PETSc's ranks is taken to cover strangers
   too. */
static PetscErrorCode ShareOfQuotas(MPI_Comm node, const Seat *seat, Cgroups cgroups, double *share)
{
  const int count = seat->ranks * MAX_QUOTAS;
  Quota mine[MAX_QUOTAS], *all;

  PetscFunctionBegin;
  CgroupQuotas(cgroups, mine);
  PetscCall(PetscMalloc1(count, &all));
  PetscCallMPI(MPI_Allgather(mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, node));
  *share = INFINITY;
  for (int q = 0; q < MAX_QUOTAS && mine[q].cores > 0; q++) {
    int users = 0;
    for (int k = 0; k < count; k++)
      if (all[k].cores > 0 && all[k].group == mine[q].group) users++;
    *share = fmin(*share, mine[q].cores / (users == seat->ranks ? seat->job_ranks : users));
  }
  PetscCall(PetscFree(all));
  PetscFunctionReturn(0);
}

/* Nobody tells where strangers are bound, so each of the job's ranks is left an equal share of all that the job has. */
static double ShareBesideStrangers(const Seat *seat, Cgroups cgroups)
{
  const int in_cpuset = CgroupCores(cgroups);
  return (double)(in_cpuset ? in_cpuset : sysconf(_SC_NPROCESSORS_ONLN)) / seat->job_ranks;
}

PetscErrorCode CoresShare(MPI_Comm node, const Seat *seat, const Cores *cores, Cgroups cgroups, int *threads)
{
  const double rounding = 1e-6;
  double of_cores = 0, of_quotas = 0;

  PetscFunctionBegin;
  PetscCall(ShareOfCores(node, cores, &of_cores));
  PetscCall(ShareOfQuotas(node, seat, cgroups, &of_quotas));
  if (seat->has_strangers) of_cores = fmin(of_cores, ShareBesideStrangers(seat, cgroups));
  *threads = (int)fmax(1, fmin(of_cores, of_quotas) + rounding);
  PetscFunctionReturn(0);
}
