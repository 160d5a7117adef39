#define _POSIX_C_SOURCE 200809L
#include "await.h"
#include <sched.h>
#include <time.h>

/* Yielding costs nothing while there are cores to spare. Sleep also frees a shared core or a quota, but delays the
   answer, so it is for waits beside which that delay is small. */
PetscErrorCode Await(int count, MPI_Request requests[])
{
  const double before_yielding = 50e-6, before_sleeping = 20e-3, begin = MPI_Wtime();
  const struct timespec nap = {.tv_nsec = 20000};

  PetscFunctionBegin;
  for (;;) {
    int done;
    PetscCallMPI(MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE));
    if (done) PetscFunctionReturn(0);
    const double waited = MPI_Wtime() - begin;
    if (waited > before_sleeping) (void)nanosleep(&nap, NULL);
    else if (waited > before_yielding) (void)sched_yield();
  }
}

PetscErrorCode AllTrue(MPI_Comm comm, bool holds, bool *all_true)
{
  int all = holds;

  PetscFunctionBegin;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm);
  *all_true = all;
  PetscFunctionReturn(0);
}
