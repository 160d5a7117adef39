#include "recording.h"
#include "rates.h"
#include <string.h>

enum { MOST_PHASES = 2048, LEAST_RUNS = 2, MOST_RUNS = 20 };

/* Seconds on this rank, added over the runs. An exchange opens its phase, and a sum closes it. */
typedef struct {
  Label label;
  double work[MOST_PARTS], hidden[MOST_PARTS], latency[MOST_PARTS], exchange, sum;
} Timed;

typedef struct Recording {
  Timed timed[MOST_PHASES];
  int at;
  double last[MOST_PARTS];
  double *waiting, since; /* where the time of the present barrier goes */
} Recording;

static Timed *NextPhase(Recording *r)
{
  const Label label = r->timed[r->at].label;
  if (r->at < MOST_PHASES - 1) r->at++;
  r->timed[r->at].label = label;
  return &r->timed[r->at];
}

void RecordName(Team *team, const char name[], int level)
{
  if (team->recording) NextPhase(team->recording)->label = (Label){name, level};
}

PetscErrorCode RecordBarrier(Team *team, Barrier barrier)
{
  Recording *r = team->recording;

  PetscFunctionBegin;
  if (!r) PetscFunctionReturn(0);
  Timed *before = &r->timed[r->at], *after = NextPhase(r);
  r->waiting = barrier == BARRIER_SUM ? &before->sum : &after->exchange;
  double wait = 0;
  FOR_PARTS (team, p)
    if (before->work[p] > 0) wait = PetscMax(wait, team->rates[p].wait);
  *r->waiting += wait;
  COLLECT(MPI_Ibarrier, team->comm); /* the wait for slower ranks is the model's to work out */
  r->since = MPI_Wtime();
  PetscFunctionReturn(0);
}

void RecordArrival(Team *team)
{
  Recording *r = team->recording;
  if (r && r->waiting) *r->waiting += MPI_Wtime() - r->since, r->waiting = NULL;
}

void RecordKernel(Team *team, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = team->executor[p];
  Recording *r = team->recording;
  const double begin = MPI_Wtime();
  executor->kernel[kernel](executor, n, arguments);
  executor->memory->wait(executor);
  const double alone = PetscMax(MPI_Wtime() - begin - team->rates[p].wait, team->rates[p].launch);
  r->last[p] = alone * team->devices.on_card[p];
  r->timed[r->at].work[p] += r->last[p];
  r->timed[r->at].latency[p] += team->rates[p].launch;
}

void RecordAsHidden(Team *team, int p)
{
  Recording *r = team->recording;
  if (r && team->ran[p]) r->timed[r->at].hidden[p] += r->last[p];
}

static PetscErrorCode RunOnce(Team *team, Recording *r, PetscErrorCode (*work)(void *), void *context)
{
  PetscFunctionBegin;
  TeamWait(team);
  r->at = 0, r->timed[0].label = (Label){"", -1};
  team->recording = r;
  const PetscErrorCode error = work(context);
  team->recording = NULL;
  PetscCall(error);
  PetscFunctionReturn(0);
}

/* What the ranks compare of a phase. */
typedef struct {
  double work[MOST_DEVICES], latency[MOST_DEVICES], length, sum;
} Slowest;

static Slowest SlowestHere(const Team *team, const Timed *t, int runs)
{
  Slowest s = {.sum = t->sum / runs};
  FOR_PARTS (team, p) {
    const int d = DeviceOfPart(team, team->first + p);
    s.work[d] = t->work[p] / runs, s.latency[d] = t->latency[p] / runs;
    s.length = PetscMax(s.length, (t->work[p] + PetscMax(t->exchange - t->hidden[p], 0)) / runs);
  }
  return s;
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
    longest = PetscMax(longest, s->work[d]), used++;
  }
  *(used > 1 ? &phase.link : &phase.barrier) += s->length - longest;
  return phase;
}

PetscErrorCode Rehearse(Scope *scope, PetscErrorCode (*work)(void *), void *context, const double share[],
                        double seconds, Profile *profile)
{
  Team *team = scope->team;
  Slowest *slowest;
  Recording *r;
  Scope *temporary;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &temporary));
  PetscCall(MeasureRates(temporary));
  PetscCall(HOST_ARRAY(temporary, 1, &r));
  const double begin = MPI_Wtime();
  PetscCall(RunOnce(team, r, work, context));
  int runs = (int)PetscMax(LEAST_RUNS, PetscMin(MOST_RUNS, seconds / (MPI_Wtime() - begin)));
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &runs, 1, MPI_INT, MPI_MIN, team->comm);
  memset(r->timed, 0, (r->at + 1) * sizeof *r->timed);
  for (int run = 0; run < runs; run++) PetscCall(RunOnce(team, r, work, context));

  *profile = (Profile){.count = r->at + 1};
  memcpy(profile->share, share, team->device_count * sizeof *share);
  PetscCall(HOST_ARRAY(temporary, profile->count, &slowest));
  PetscCall(HOST_ARRAY(scope, profile->count, &profile->phase));
  PetscCall(HOST_ARRAY(scope, profile->count, &profile->label));
  for (int k = 0; k < profile->count; k++) slowest[k] = SlowestHere(team, &r->timed[k], runs);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, slowest, profile->count * (int)(sizeof *slowest / sizeof(double)), MPI_DOUBLE,
          MPI_MAX, team->comm);
  for (int k = 0; k < profile->count; k++)
    profile->phase[k] = MakePhase(team, &slowest[k], share), profile->label[k] = r->timed[k].label;
  PetscCall(ScopeClose(&temporary));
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
