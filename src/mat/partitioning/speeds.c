#include "speeds.h"
#include "sys/timing/rates.h"
#include "mat/import/split.h"

/* The array is four times what is read, so that clearing its end drives its start from the caches. */
static PetscErrorCode Measure(Arena *arena)
{
  Team *team = arena->team;
  const int cpu = team->count - 1;
  const int64_t count = (int64_t)team->executor[cpu]->threads << 22, step = count / 4;

  PetscFunctionBegin;
  PetscCall(MeasureRates(arena));
  if (team->has_cpu_stream) PetscFunctionReturn(0);
  double *memory = ArenaAllocate(arena, cpu, count, sizeof *memory);
  PetscCall(TeamCheck(team));
  for (int64_t at = 0; at < count; at += step) Zero(team, cpu, memory + at, step * sizeof *memory);
  PetscCall(MeasureCpuStream(team, memory, count));
  PetscFunctionReturn(0);
}

PetscErrorCode MeasureAllRates(Team *team)
{
  Arena *arena;

  PetscFunctionBegin;
  PetscCall(ArenaCreate(team, &arena));
  const PetscErrorCode error = Measure(arena);
  PetscCall(ArenaClose(&arena));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static double Rate(const Team *team, int p) { return team->rates[p].stream > 0 ? 1 / team->rates[p].stream : 0; }

/* A node's cores are taken to be alike, which evens out the noise of their timings. */
static PetscErrorCode CpuRate(const Team *team, MPI_Comm node, double *rate)
{
  const int cpu = team->count - 1, threads = team->executor[cpu]->threads;
  double sum[2] = {Rate(team, cpu), threads};

  PetscFunctionBegin;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, node);
  *rate = sum[0] / sum[1] * threads;
  PetscFunctionReturn(0);
}

/* Ranks that hand their rows to one card have equal shares of it. */
static PetscErrorCode AcceleratorRate(const Team *team, double *rate)
{
  double sum[2] = {0, 1};
  MPI_Comm card;

  PetscFunctionBegin;
  for (int p = 0; p < team->devices.accelerators; p++) sum[0] += Rate(team, p);
  PetscCallMPI(MPI_Comm_split(team->devices.node, team->devices.leader + 1, 0, &card));
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, sum, 2, MPI_DOUBLE, MPI_SUM, card);
  PetscCallMPI(MPI_Comm_free(&card));
  *rate = sum[0] / sum[1];
  PetscFunctionReturn(0);
}

/* On one node with no accelerator, the threads tell all. */
static PetscErrorCode OwnSpeed(Team *team, MPI_Comm node, double *speed, double *bus)
{
  PetscMPIInt node_ranks;
  double cpu = 0, accelerators = 0;

  PetscFunctionBegin;
  *speed = team->executor[team->count - 1]->threads;
  *bus = 0;
  PetscCallMPI(MPI_Comm_size(node, &node_ranks));
  if (node_ranks == team->ranks && team->device_count == 1) PetscFunctionReturn(0);
  PetscCall(MeasureAllRates(team));
  PetscCall(CpuRate(team, node, &cpu));
  PetscCall(AcceleratorRate(team, &accelerators));
  *speed = fmax(cpu + accelerators, 1);
  const bool one_card = team->node_ranks == team->ranks && team->total == team->ranks + 1; /* which needs no halo */
  for (int p = 0; p < team->devices.accelerators && !one_card; p++) *bus = fmax(*bus, team->rates[p].bus);
  PetscFunctionReturn(0);
}

/* The bytes are those of an iteration with multigrid on a stencil of seven points. A ghost crosses the bus twice in
   each product. Speeds that differ by less than a timing can tell count as equal. */
PetscErrorCode RankSpeeds(Team *team, double speed[], double *rows_per_ghost)
{
  const double row_bytes = 204 + 68 * CYCLE_PRODUCTS,
               ghost_bytes = 2 * ((int)sizeof(double) + (int)sizeof(float) * CYCLE_PRODUCTS), noise = 1.1;
  double own = 0, bus = 0, mean = 0, least = INFINITY, most = 0;
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(team->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  const PetscErrorCode error = OwnSpeed(team, node, &own, &bus);
  PetscCallMPI(MPI_Comm_free(&node));
  PetscCall(error);
  COLLECT(MPI_Iallgather, &own, 1, MPI_DOUBLE, speed, 1, MPI_DOUBLE, team->comm);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &bus, 1, MPI_DOUBLE, MPI_MAX, team->comm);
  for (int r = 0; r < team->ranks; r++) {
    mean += speed[r] / team->ranks;
    least = fmin(least, speed[r]);
    most = fmax(most, speed[r]);
  }
  for (int r = 0; r < team->ranks && most < noise * least; r++) speed[r] = mean;
  *rows_per_ghost = ghost_bytes * bus / (row_bytes / mean);
  PetscFunctionReturn(0);
}
