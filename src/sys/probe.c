/* The calls in yoke.h that ask about the devices. */
#include "arena.h"

PetscErrorCode YokeGetDeviceInUse(MPI_Comm comm, YokeDevice *device, char name[], size_t size)
{
  Team *team = NULL;

  PetscFunctionBegin;
  PetscCall(TeamJoin(comm, &team));
  if (device) *device = team->devices.uses_gpu ? YOKE_DEVICE_GPU : YOKE_DEVICE_CPU;
  if (name) PetscCall(PetscStrncpy(name, team->devices.description, size));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

/* The best of several passes over arrays that are far larger than any cache. */
static PetscErrorCode TimeReads(Arena *arena, PetscLogDouble *rate)
{
  enum { PASSES = 6, MIN_ITEMS = 1 << 20, GPU_ITEMS = 1 << 25, CPU_ITEMS = 1 << 24 };
  Team *team = arena->team;
  int n[MAX_PARTS] = {0};
  PartArrays x = {{NULL}};
  double bytes = 0, sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    const Executor *executor = team->executor[p];
    if (executor->is_gpu != team->devices.uses_gpu) continue;
    n[p] = executor->is_gpu ? GPU_ITEMS : PetscMax(MIN_ITEMS, CPU_ITEMS / team->settings.node_ranks);
    if (executor->limit)
      n[p] = (int)PetscMin(n[p], (executor->limit - executor->held) / 2 / SUMS / (int)sizeof(double));
    x.at[p] = ArenaAllocate(arena, p, (int64_t)SUMS * n[p], sizeof(double));
    RUN(team, p, Randomize, SUMS * n[p], .precision = FP64, .y = x.at[p]);
    bytes += (double)n[p] * SUMS * sizeof(double);
  }
  PetscCall(TeamCheck(team));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, team->comm));
  *rate = 0;
  for (int pass = 0; pass < PASSES; pass++) {
    const double begin = MPI_Wtime();
    FOR_PARTS (team, p) RUN(team, p, StreamRead, n[p], .x = x.at[p], .n = n[p]);
    PetscCall(TeamSum(team, sum));
    double seconds = MPI_Wtime() - begin;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, team->comm));
    *rate = PetscMax(*rate, bytes / seconds);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode YokeMeasureBandwidth(MPI_Comm comm, YokeDevice device, PetscLogDouble *bytes_per_second)
{
  Settings settings;
  Arena *arena;
  Team *team;

  PetscFunctionBegin;
  PetscCall(SettingsGet(comm, &settings));
  settings.device = device;
  PetscCall(TeamAcquire(comm, &settings, &team));
  PetscCall(ArenaCreate(team, &arena));
  const PetscErrorCode error = TimeReads(arena, bytes_per_second);
  PetscCall(ArenaClose(&arena));
  PetscCall(TeamRelease(&team));
  PetscCall(error);
  PetscFunctionReturn(0);
}
