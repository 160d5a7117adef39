#include "profile.h"
#include "rates.h"
#include <string.h>

enum { MIN_RUNS = 3, MAX_RUNS = 41, MAX_ACCELERATOR_RUNS = 5 };

/* An accelerator is timed by waiting for each kernel. The CPU beside it is slowed by the accelerator's work and by the
   calls that queue it, so the CPU is timed in a pass of its own, in which everything runs as in a solve. */
typedef enum { PASS_ALL, PASS_ACCELERATORS, PASS_CPU } Pass;

/* One phase's times on this rank, in seconds. An exchange opens its phase, and a reduction closes it. */
typedef struct {
  Label label;
  double work[MAX_PARTS], hidden[MAX_PARTS], latency[MAX_PARTS], exchange, sum;
  int products[MAX_PARTS], sums;
} Timed;

typedef struct Profiler {
  Timed *timed; /* of the present run */
  Pass pass;
  int at, room;
  double last[MAX_PARTS];
  double *waiting, since; /* where the time of the present barrier goes */
} Profiler;

static Timed *NextPhase(Profiler *r)
{
  const Label label = r->timed[r->at].label;
  if (r->at < r->room - 1) r->at++;
  r->timed[r->at].label = label;
  return &r->timed[r->at];
}

bool ProfileRunsOneByOne(const Team *team) { return team->profiler && team->profiler->pass != PASS_CPU; }

void ProfileLabel(Team *team, const char name[], int level)
{
  if (team->profiler) NextPhase(team->profiler)->label = (Label){name, level};
}

PetscErrorCode ProfileBarrier(Team *team, Barrier barrier)
{
  Profiler *r = team->profiler;

  PetscFunctionBegin;
  if (!r) PetscFunctionReturn(0);
  Timed *before = &r->timed[r->at], *after = NextPhase(r);
  if (r->pass == PASS_CPU) PetscFunctionReturn(0);
  r->waiting = barrier == BARRIER_SUM ? &before->sum : &after->exchange;
  if (barrier == BARRIER_SUM) before->sums++;
  double wait = 0;
  FOR_PARTS (team, p)
    if (before->work[p] > 0) wait = PetscMax(wait, team->rates[p].wait);
  *r->waiting += wait;
  COLLECT(MPI_Ibarrier, team->comm); /* the wait for slower ranks is the model's to work out */
  r->since = MPI_Wtime();
  PetscFunctionReturn(0);
}

void ProfileArrival(Team *team)
{
  Profiler *r = team->profiler;
  if (r && r->waiting) {
    *r->waiting += MPI_Wtime() - r->since;
    r->waiting = NULL;
  }
}

void ProfileKernel(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = team->executor[p];
  Profiler *r = team->profiler;
  const int cpu = team->count - 1;
  Timed *timed = &r->timed[r->at];
  r->last[p] = 0;
  if (r->pass == PASS_ACCELERATORS && p == cpu) return;
  const double begin = MPI_Wtime();
  executor->kernel[kernel](executor, n, arguments);
  if (r->pass == PASS_CPU && p != cpu) {
    const double queuing = MPI_Wtime() - begin;
    if (executor->is_gpu) {
      timed->work[cpu] += queuing;
      timed->latency[cpu] += queuing;
    }
    return;
  }
  executor->memory->wait(executor);
  r->last[p] = PetscMax(MPI_Wtime() - begin - team->rates[p].wait, team->rates[p].launch) * team->devices.on_card[p];
  timed->work[p] += r->last[p];
  timed->latency[p] += team->rates[p].launch;
  if (kernel == KERNEL_SellSpMV) timed->products[p]++;
}

void ProfileAsOverlapped(Team *team, int p)
{
  Profiler *r = team->profiler;
  if (r && team->ran[p]) r->timed[r->at].hidden[p] += r->last[p];
}

/* Adds each run's times to its own r->room phases. The runs follow each other as a solve's iterations do, since a pause
   would let the CPU's caches go cold and its threads fall asleep. */
static PetscErrorCode RunPass(Team *team, Profiler *r, Pass pass, int runs, Timed timed[],
                              PetscErrorCode (*work)(void *), void *context)
{
  PetscFunctionBegin;
  for (int run = 0; run < runs; run++) {
    TeamWait(team);
    r->timed = timed + (size_t)run * r->room;
    r->pass = pass;
    r->at = 0;
    r->timed[0].label = (Label){"", -1};
    team->profiler = r;
    const PetscErrorCode error = work(context);
    team->profiler = NULL;
    PetscCall(error);
  }
  PetscFunctionReturn(0);
}

/* The times of a phase, of which the maximum over the ranks is taken. */
typedef struct {
  double work[MAX_DEVICES], latency[MAX_DEVICES], length, sum, products, sums;
} Slowest;

enum { TIMES = sizeof(Slowest) / sizeof(double) };

static Slowest SlowestHere(const Team *team, const Timed *t)
{
  Slowest s = {.sum = t->sum, .sums = t->sums};
  FOR_PARTS (team, p) {
    const int d = DeviceOfPart(team, team->first + p);
    s.work[d] = t->work[p];
    s.latency[d] = t->latency[p];
    s.products = PetscMax(s.products, t->products[p]);
    s.length = PetscMax(s.length, t->work[p] + PetscMax(t->exchange - t->hidden[p], 0));
  }
  return s;
}

/* Takes the median of each time over the runs, which lie `stride` apart. One stalled thread would spoil a mean. */
static PetscErrorCode Median(const Slowest *first, int runs, int stride, Slowest *median)
{
  double times[MAX_RUNS][TIMES], middle[TIMES], sorted[MAX_RUNS];

  PetscFunctionBegin;
  for (int run = 0; run < runs; run++) memcpy(times[run], first + (size_t)run * stride, sizeof *times);
  for (int t = 0; t < TIMES; t++) {
    for (int run = 0; run < runs; run++) sorted[run] = times[run][t];
    PetscCall(PetscSortReal(runs, sorted));
    middle[t] = (sorted[(runs - 1) / 2] + sorted[runs / 2]) / 2;
  }
  memcpy(median, middle, sizeof middle);
  PetscFunctionReturn(0);
}

static Phase MakePhase(const Team *team, const Slowest *s, const double share[])
{
  Phase phase = {.barrier = s->sum};
  double longest = 0;
  int used = 0;
  for (int d = 0; d < team->device_count; d++) {
    if (share[d] <= 0) continue;
    phase.latency[d] = s->latency[d];
    phase.whole[d] = (s->work[d] - s->latency[d]) / share[d];
    longest = PetscMax(longest, s->work[d]);
    used++;
  }
  if (used > 1) phase.link += s->length - longest;
  else phase.barrier += s->length - longest;
  return phase;
}

PetscErrorCode ProfileAllocate(Arena *arena, int count, Profile *profile)
{
  PetscFunctionBegin;
  profile->count = count;
  PetscCall(HOST_ARRAY(arena, count, &profile->phase));
  PetscCall(HOST_ARRAY(arena, count, &profile->label));
  PetscCall(HOST_ARRAY(arena, count, &profile->steps));
  PetscFunctionReturn(0);
}

PetscErrorCode ProfileDryRun(Arena *arena, PetscErrorCode (*work)(void *), void *context, const double share[],
                             double seconds, Profile *profile)
{
  Team *team = arena->team;
  const bool is_split = share[team->device_count - 1] > 0 && share[0] > 0 && team->device_count > 1;
  const Pass last_pass = is_split ? PASS_CPU : PASS_ALL;
  Profiler r = {.room = MAX_PHASES};
  Slowest *slowest;
  Arena *temporary;
  Timed *timed;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &temporary));
  PetscCall(MeasureRates(temporary));
  PetscCall(HOST_ARRAY(temporary, MAX_PHASES, &timed));
  const double begin = MPI_Wtime();
  PetscCall(RunPass(team, &r, last_pass, 1, timed, work, context));
  int runs = (int)PetscMax(MIN_RUNS, PetscMin(MAX_RUNS, seconds / (MPI_Wtime() - begin)));
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &runs, 1, MPI_INT, MPI_MIN, team->comm);

  r.room = r.at + 1;
  const int count = r.room;
  PetscCall(HOST_ARRAY(temporary, runs * count, &timed));
  PetscCall(HOST_ARRAY(temporary, runs * count, &slowest));
  if (is_split) { /* an accelerator's times hardly vary, so those of a few runs stand for all */
    const int few = PetscMin(runs, MAX_ACCELERATOR_RUNS);
    PetscCall(RunPass(team, &r, PASS_ACCELERATORS, few, timed, work, context));
    for (int k = few * count; k < runs * count; k++) timed[k] = timed[k - few * count];
  }
  PetscCall(RunPass(team, &r, last_pass, runs, timed, work, context));
  for (int k = 0; k < runs * count; k++) slowest[k] = SlowestHere(team, &timed[k]);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, slowest, runs * count * TIMES, MPI_DOUBLE, MPI_MAX, team->comm);

  *profile = (Profile){.count = count};
  memcpy(profile->share, share, team->device_count * sizeof *share);
  PetscCall(ProfileAllocate(arena, count, profile));
  for (int k = 0; k < count; k++) {
    Slowest usual = {.sum = 0};
    PetscCall(Median(&slowest[k], runs, count, &usual));
    profile->phase[k] = MakePhase(team, &usual, share);
    profile->label[k] = timed[k].label;
    profile->steps[k] = (Steps){(int)usual.products, (int)usual.sums};
  }
  PetscCall(ArenaClose(&temporary));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

Iteration ProfileIteration(const Team *team, const Profile *profile, Model model)
{
  Iteration iteration = {
      .model = model, .devices = team->device_count, .count = profile->count, .phase = profile->phase};
  for (int d = 0; d < team->device_count; d++)
    iteration.most[d] = profile->share[d] > 0; /* the others were not timed */
  return iteration;
}
