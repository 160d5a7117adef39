#include "rates.h"

/* The shortest time, of a few tries, to queue a kernel `launches` times and wait for it. */
static double TimeKernel(Team *team, int p, KernelId kernel, int n, const void *arguments, int launches, int tries)
{
  Executor *executor = team->executor[p];
  double shortest = INFINITY;
  while (tries--) {
    executor->memory->wait(executor);
    const double begin = MPI_Wtime();
    for (int launch = 0; launch < launches; launch++) TeamRun(team, p, kernel, n, arguments);
    executor->memory->wait(executor);
    shortest = fmin(shortest, MPI_Wtime() - begin);
  }
  return shortest;
}

static double TimeReads(Team *team, int p, const double *x, int n, int tries)
{
  return TimeKernel(team, p, KERNEL_StreamRead, n, &(StreamReadArgs){.x = x, .n = n}, 1, tries);
}

static PetscErrorCode MeasurePart(Arena *arena, int p)
{
  enum { QUEUED = 17, GPU_BYTES = 192 << 20, OTHER_BYTES = 8 << 20, BUS_BYTES = 256 << 10 };
  Team *team = arena->team;
  Executor *executor = team->executor[p];
  Rates *rates = &team->rates[p];
  const bool accelerator = p < team->devices.accelerators;
  const int64_t wanted = !accelerator ? 0 : executor->is_gpu ? GPU_BYTES : OTHER_BYTES;
  const int64_t bytes = PetscMin(wanted, ExecutorRoom(executor) / 2), n = bytes / SUMS / (int)sizeof(double);
  char *host;

  PetscFunctionBegin;
  if (accelerator && bytes < BUS_BYTES) PetscFunctionReturn(0); /* it can hold nothing worth a model */
  double *x = ArenaAllocate(arena, p, SUMS * n, sizeof *x);
  const AXPBYArgs tiny = {.precision = FP64, .y = x};
  const double one = TimeKernel(team, p, KERNEL_AXPBY, 1, &tiny, 1, 5);
  const double many = TimeKernel(team, p, KERNEL_AXPBY, 1, &tiny, QUEUED, 5);
  rates->launch = fmax(many - one, 0) / (QUEUED - 1);
  rates->wait = fmax(one - rates->launch, 0);
  if (!accelerator) PetscFunctionReturn(0);

  RUN(team, p, Randomize, SUMS * (int)n, .precision = FP64, .y = x);
  /* On a card that other processes use, a lone launch can take longer than the whole read. */
  const double read = TimeReads(team, p, x, (int)n, 3);
  rates->stream = fmax(read - one, read / 2) / (double)bytes * team->devices.on_card[p];
  PetscCall(HOST_ARRAY(arena, BUS_BYTES, &host));
  Download(team, p, host, x, BUS_BYTES);
  const double begin = MPI_Wtime();
  Download(team, p, host, x, BUS_BYTES);
  rates->bus = fmax(MPI_Wtime() - begin - one, 0) / BUS_BYTES;
  PetscFunctionReturn(0);
}

PetscErrorCode MeasureRates(Arena *arena)
{
  Team *team = arena->team;
  Arena *work;

  PetscFunctionBegin;
  if (team->has_rates) PetscFunctionReturn(0);
  PetscCall(ArenaOpen(arena, &work));
  FOR_PARTS (team, p) PetscCall(MeasurePart(work, p));
  PetscCall(ArenaClose(&work));
  PetscCall(TeamCheck(team));
  team->has_rates = true;
  PetscFunctionReturn(0);
}

PetscErrorCode MeasureCpuStream(Team *team, const double memory[], int64_t count)
{
  const int cpu = team->count - 1;
  const int64_t enough = (int64_t)team->executor[cpu]->threads << 20, waking = PetscMin(count, enough) / 16;
  const int n = (int)(PetscMin(count - waking, enough) / SUMS);

  PetscFunctionBegin;
  if (team->has_cpu_stream) PetscFunctionReturn(0);
  (void)TimeReads(team, cpu, memory, (int)(waking / SUMS), 1);
  COLLECT(MPI_Ibarrier, team->comm);
  team->rates[cpu].stream =
      n ? TimeReads(team, cpu, memory + waking, n, 1) / ((double)n * SUMS * (int)sizeof(double)) : 0;
  /* A smaller sample is as quickly taken again. */
  PetscCall(AllTrue(team->comm, count >= enough, &team->has_cpu_stream));
  PetscFunctionReturn(0);
}
