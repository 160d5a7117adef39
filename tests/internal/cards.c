/* Which card each of a node's four ranks gets, on a mock node whose cards are CPU executors.
   ranks: 4
   devices: cpu */
#define _POSIX_C_SOURCE 200809L
#include "sys/devices/cards.h"
#include "mock.h"
#include "sys/team.h"
#include "solves.h"
#include <unistd.h>

int MPIX_Query_cuda_support(void);

MOCK(GpuCount);
MOCK(GpuOfProgram);
MOCK(GpuIdentify);
MOCK(GpuExecutorOpen);
MOCK(GpuExposeToMpi);
MOCK(MPIX_Query_cuda_support);
MOCK(access);

enum { RANKS = 4, CARDS = 8, CPU = -1, TEXT_SIZE = 1024 };

typedef struct {
  int first, count; /* the node's cards that this rank sees */
  bool hides_files; /* of the others */
  bool is_busy[CARDS];
  bool has_program;
  int programs;
  bool hides_from_mpi;
} Node;

static Node node;

int Mock_GpuCount(char *why, size_t size)
{
  (void)snprintf(why, size, "%s", node.count == UNUSABLE_GPUS ? "the driver is too old" : "there is none");
  return node.count;
}

int Mock_GpuOfProgram(void) { return node.has_program ? node.programs : NO_GPU; }

/* They have one address, as the MIG instances of a card do. */
bool Mock_GpuIdentify(int device, GpuIdentity *identity)
{
  *identity = (GpuIdentity){.uuid = {(unsigned char)(node.first + device)}, .address = "ffff:ff:1f.0"};
  return true;
}

Executor *Mock_GpuExecutorOpen(const GpuRequest *request, char *why, size_t size)
{
  const int card = node.first + request->device;
  Executor *executor = node.is_busy[card] ? NULL : CpuExecutorOpen(request->threads);
  (void)snprintf(why, size, "it is busy");
  if (!executor) return NULL;
  executor->is_gpu = true;
  (void)snprintf(executor->name, sizeof executor->name, "GPU %d, card %d", request->device, card);
  return executor;
}

bool Mock_GpuExposeToMpi(Executor *executor)
{
  (void)executor;
  return !node.hides_from_mpi;
}

int Mock_MPIX_Query_cuda_support(void) { return 1; }

int Mock_access(const char *path, int mode)
{
  static const char prefix[] = "/dev/nvidia";
  if (strncmp(path, prefix, strlen(prefix)) != 0) return Real_access(path, mode);
  const long card = strtol(path + strlen(prefix), NULL, 10);
  return !node.hides_files || (card >= node.first && card < node.first + node.count) ? 0 : -1;
}

/* As if the plugin were loaded afresh on that node, with `world` for PETSC_COMM_WORLD. */
static PetscErrorCode Restart(Node next, MPI_Comm world)
{
  MPI_Comm whole = PETSC_COMM_WORLD;

  PetscFunctionBeginUser;
  PetscCall(TeamsFinalize());
  DevicesFinalize();
  PetscCall(CardsFinalize());
  node = next;
  PetscCall(PetscOptionsClearValue(NULL, "-yoke_device"));
  PetscCall(PetscOptionsClearValue(NULL, "-yoke_gpus"));
  PETSC_COMM_WORLD = world;
  const PetscErrorCode error = DevicesInitialize();
  PETSC_COMM_WORLD = whole;
  PetscCall(error);
  PetscCall(TeamsInitialize());
  PetscFunctionReturn(0);
}

/* Expects each rank of the job to get its card, and one rank alone to say what is `told`, or none if that is "". */
static PetscErrorCode ExpectCards(MPI_Comm comm, const int due[RANKS], const char told[])
{
  FILE *file = tmpfile(), *usual = PETSC_STDERR;
  char name[TEXT_SIZE], text[TEXT_SIZE] = "";

  PetscFunctionBeginUser;
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "tmpfile failed");
  PETSC_STDERR = file;
  const PetscErrorCode error = YokeGetDeviceInUse(comm, NULL, name, sizeof name);
  PETSC_STDERR = usual;
  PetscCall(error);
  rewind(file);
  int speakers = fread(text, 1, sizeof text - 1, file) ? 1 : 0;
  PetscCheck(!fclose(file), PETSC_COMM_SELF, PETSC_ERR_SYS, "fclose failed");
  const char *number = strstr(name, "card ");
  const int card = number ? (int)strtol(number + strlen("card "), NULL, 10) : CPU;
  EXPECT(card == due[PetscGlobalRank], "card %d was due, and '%s' came", due[PetscGlobalRank], name);
  EXPECT(!speakers || strcmp(text, told) == 0, "it said '%s'", text);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &speakers, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
  EXPECT(speakers == (*told ? 1 : 0), "%d ranks spoke, where '%s' was due", speakers, told);
  PetscFunctionReturn(0);
}

#define EXPECT_CARDS(comm, told, ...) PetscCall(ExpectCards(comm, (int[RANKS]){__VA_ARGS__}, told))

static PetscErrorCode ExpectSolve(int cards)
{
  TestSystem system;
  TestOutcome outcome;
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  EXPECT(team->total == RANKS + cards, "%d cards are open, not %d", team->total - RANKS, cards);
  PetscCall(TeamRelease(&team));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolveOnce(&system, &outcome, TEST_YOKE "-ksp_yokecg_cpu_share 0"));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunsOfRanksShareTheCards(void)
{
  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 2}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 0, 0, 1, 1);
  EXPECT_CARDS(PETSC_COMM_SELF, "", 0, 0, 1, 1);
  PetscCall(ExpectSolve(2));
  PetscFunctionReturn(0);
}

static PetscErrorCode FollowsTheProgramsCard(void)
{
  Team *first = NULL, *again = NULL;

  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 2, .has_program = true, .programs = PetscGlobalRank % 2}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 0, 1, 0, 1);
  PetscCall(ExpectSolve(2));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &first));
  if (PetscGlobalRank == 2) node.programs = 1;
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 0, 1, 1, 1);
  node.programs = PetscGlobalRank % 2;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &again));
  EXPECT(again == first, "going back to a card made a new team");
  PetscCall(TeamRelease(&first));
  PetscCall(TeamRelease(&again));
  PetscCall(YokeSetGPUs(1, (PetscInt[]){1}));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 1, 1, 1, 1);
  PetscFunctionReturn(0);
}

static PetscErrorCode UsesAllCardsThatAnyRankSees(void)
{
  const int first = PetscGlobalRank / 2 * 2;

  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.first = first, .count = 2, .hides_files = true}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 0, 1, 2, 3);
  EXPECT(!setenv("CUDA_VISIBLE_DEVICES", first ? "2,3" : "0,1", 1), "setenv failed");
  PetscCall(Restart((Node){.first = first, .count = 2}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", 0, 1, 2, 3);
  PetscCall(ExpectSolve(4));
  EXPECT(!unsetenv("CUDA_VISIBLE_DEVICES"), "unsetenv failed");
  PetscFunctionReturn(0);
}

static PetscErrorCode MembersOfAnEnsembleSpreadOut(void)
{
  MPI_Comm pair;

  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 4}, MPI_COMM_SELF));
  EXPECT_CARDS(MPI_COMM_SELF, "", 0, 1, 2, 3);
  PetscCall(Restart((Node){.first = PetscGlobalRank / 2 * 2, .count = 2, .hides_files = true}, MPI_COMM_SELF));
  EXPECT_CARDS(MPI_COMM_SELF, "", 0, 1, 2, 3);
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, PetscGlobalRank / 2, 0, &pair));
  PetscCall(Restart((Node){.count = 4}, pair));
  EXPECT_CARDS(pair, "", 0, 1, 2, 3);
  PetscCallMPI(MPI_Comm_free(&pair));
  PetscFunctionReturn(0);
}

static PetscErrorCode TriesTheOtherCards(void)
{
  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 2, .is_busy = {true}}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 0 runs on GPU 1, card 1, because GPU 0 cannot be used: it is busy\n", 1, 1,
               1, 1);
  PetscCall(ExpectSolve(1));

  /* The ranks had cards 0, 2, 4 and 6. Ranks 1 and 2 go on to 3 and 7, and then rank 1 to 5. */
  PetscCall(Restart((Node){.count = 8, .is_busy = {[2] = true, [3] = true, [4] = true}}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 1 runs on GPU 5, card 5, because GPU 2 cannot be used: it is busy\n", 0, 5,
               7, 6);
  PetscCall(ExpectSolve(4));

  PetscCall(Restart((Node){.count = 4, .is_busy = {true, true}}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 0 runs on GPU 2, card 2, because GPU 0 cannot be used: it is busy\n", 2, 3,
               2, 3);
  PetscCall(ExpectSolve(2));
  PetscFunctionReturn(0);
}

static PetscErrorCode KeepsToTheListedCards(void)
{
  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 4, .is_busy = {[1] = true}}, PETSC_COMM_WORLD));
  PetscCall(YokeSetGPUs(2, (PetscInt[]){3, 1}));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 2 runs on GPU 3, card 3, because GPU 1 cannot be used: it is busy\n", 3, 3,
               3, 3);

  /* Each rank has two, and keeps the one that opens. */
  PetscCall(Restart((Node){.count = 8, .is_busy = {[2] = true}}, PETSC_COMM_WORLD));
  PetscCall(YokeSetGPUs(8, (PetscInt[]){0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 1 runs on GPU 3, card 3, because GPU 2 cannot be used: it is busy\n", 0, 3,
               4, 6);
  PetscCall(ExpectSolve(7));
  PetscFunctionReturn(0);
}

static PetscErrorCode SaysOnceThatItFallsBackOnTheCpu(void)
{
  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 2, .is_busy = {true, true}}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 0 runs on the CPU, because GPU 0 cannot be used: it is busy\n", CPU, CPU,
               CPU, CPU);
  PetscCall(YokeSetThreads(7));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", CPU, CPU, CPU, CPU);
  PetscCall(ExpectSolve(0));
  PetscCall(YokeSetDevice(YOKE_DEVICE_GPU));
  EXPECT_ERROR(YokeGetDeviceInUse(PETSC_COMM_WORLD, NULL, NULL, 0), "no usable GPU: it is busy");

  PetscCall(Restart((Node){.count = UNUSABLE_GPUS}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "Yoke: rank 0 runs on the CPU, because no GPU can be used: the driver is too old\n",
               CPU, CPU, CPU, CPU);
  PetscCall(Restart((Node){.count = 0}, PETSC_COMM_WORLD));
  EXPECT_CARDS(PETSC_COMM_WORLD, "", CPU, CPU, CPU, CPU);
  PetscFunctionReturn(0);
}

static PetscErrorCode MpiGetsOnlyTheCurrentCardsMemory(void)
{
  Team *team = NULL;

  PetscFunctionBeginUser;
  PetscCall(Restart((Node){.count = 4, .hides_from_mpi = PetscGlobalRank == 1}, PETSC_COMM_WORLD));
  PetscCall(YokeSetGPUAwareMPI(PETSC_TRUE));
  PetscCall(ExpectSolve(4));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  EXPECT((team->on_device[0].out.bytes == 0) == node.hides_from_mpi, "%zu bytes for MPI are on the card",
         team->on_device[0].out.bytes);
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(RunsOfRanksShareTheCards), CASE(FollowsTheProgramsCard), CASE(UsesAllCardsThatAnyRankSees),
          CASE(MembersOfAnEnsembleSpreadOut), CASE(TriesTheOtherCards), CASE(KeepsToTheListedCards),
          CASE(SaysOnceThatItFallsBackOnTheCpu), CASE(MpiGetsOnlyTheCurrentCardsMemory))
