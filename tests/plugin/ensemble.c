/* A program that starts MPI itself, with no thread level, and gives PETSc all its ranks but the first. That one makes
   no collective call until MPI_Finalize(), so any of Yoke's on MPI_COMM_WORLD would never end.
   ranks: 2 3 */
#define _POSIX_C_SOURCE 200809L
#include "solves.h"
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_t main_thread;
static atomic_int waits, waits_elsewhere;

/* MPI's profiling interface. All of Yoke's messages and reductions end in this call. */
PETSC_EXTERN int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
  waits++;
  if (!pthread_equal(pthread_self(), main_thread) || omp_in_parallel()) waits_elsewhere++;
  return PMPI_Testall(count, requests, done, statuses);
}

static PetscErrorCode LeavesTheOtherRankItsCores(void)
{
  const long cores = sysconf(_SC_NPROCESSORS_ONLN);
  PetscMPIInt ranks;
  PetscInt threads;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
  PetscCall(YokeGetPatchDevices(&threads, NULL, NULL));
  EXPECT(threads <= PetscMax(1, cores / ranks), "one of %d ranks takes %d of %ld cores", ranks, (int)threads, cores);
  PetscFunctionReturn(0);
}

static PetscErrorCode CallsMpiFromItsCallersThreadAlone(void)
{
  TestOutcome outcome;
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(YokeSetThreads(3));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {40, 40, 30}}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE));
  EXPECT_SOLVED(outcome, 30);
  EXPECT(waits > 0 && waits_elsewhere == 0, "%d of %d calls came from among Yoke's threads", waits_elsewhere, waits);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  enum { MANY_THREADS = 1000 };
  static const TestCase cases[] = {CASE(LeavesTheOtherRankItsCores), CASE(CallsMpiFromItsCallersThreadAlone)};
  MPI_Comm member;
  int rank, failed = 0;

  main_thread = pthread_self();
  if (MPI_Init(&argc, &argv) || MPI_Comm_rank(MPI_COMM_WORLD, &rank)) return 1;
  if (MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, 0, &member)) return 1;
  if (rank) {
    omp_set_num_threads(MANY_THREADS); /* or OMP_NUM_THREADS would hide the count */
    PETSC_COMM_WORLD = member;
    failed = TestMain(argc, argv, cases, PETSC_STATIC_ARRAY_LENGTH(cases));
  }
  return MPI_Finalize() || failed;
}
