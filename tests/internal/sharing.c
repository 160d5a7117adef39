/* Many ranks beside one accelerator: only one opens it, and MPI is never handed its memory.
   ranks: 3 16 */
#include "accelerators.h"
#include "sys/team.h"
#include "solves.h"

enum { MAX_BLOCKS = 4096 };

static MemoryTable plain, listing;
static struct {
  uintptr_t first, end;
} block[MAX_BLOCKS];
static int blocks;
static long messages, on_accelerator;

static void *Allocate(Executor *executor, size_t bytes)
{
  void *memory = plain.allocate(executor, bytes);
  if (blocks == MAX_BLOCKS) abort();
  block[blocks].first = (uintptr_t)memory, block[blocks++].end = (uintptr_t)memory + bytes;
  return memory;
}

static void Release(Executor *executor, void *memory)
{
  for (int b = 0; b < blocks; b++)
    if (block[b].first == (uintptr_t)memory) block[b] = block[--blocks];
  plain.release(executor, memory);
}

static void Note(const void *buffer)
{
  messages++;
  for (int b = 0; b < blocks; b++)
    on_accelerator += block[b].first <= (uintptr_t)buffer && (uintptr_t)buffer < block[b].end;
}

/* MPI's profiling interface. PETSc's headers make macros of these names. */
#undef MPI_Isend
#undef MPI_Irecv

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
  Note(buf);
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request)
{
  Note(buf);
  return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

static PetscErrorCode SolveAll(const char options[])
{
  TestSystem system;
  TestOutcome outcome;
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){.points = {9, 8, 7}, .idle_rank = true}, &system));
  PetscCall(UseAccelerators(1));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  EXPECT(team->total == team->ranks + 1, "%d ranks have %d parts", team->ranks, team->total);
  const MemoryTable *original = team->executor[0]->memory;
  listing = plain = *original;
  listing.allocate = Allocate, listing.release = Release;
  if (team->devices.accelerators) team->executor[0]->memory = &listing;
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(TestSolveOnce(&system, &outcome, "-ksp_type %s -pc_type yokemg %s", test_methods[k], options));
    EXPECT_SOLVED(outcome, 20);
  }
  team->executor[0]->memory = original;
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode OneRankOpensIt(void) { return SolveAll(""); }

static PetscErrorCode MessagesAvoidItsMemory(void)
{
  PetscFunctionBeginUser;
  messages = 0;
  PetscCall(SolveAll("-ksp_yokecg_cpu_share 0.5 -ksp_yokeir_cpu_share 0.5"));
  EXPECT(messages > 0 && !on_accelerator, "%ld of %ld messages were in its memory", on_accelerator, messages);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(OneRankOpensIt), CASE(MessagesAvoidItsMemory))
