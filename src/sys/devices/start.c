#include "start.h"
#include "cards.h"
#include <pthread.h>
#include <stdatomic.h>

/* Roughly: the driver and a context, and then the loading of each kernel at its first launch. */
static const double start_seconds = 0.25, loading_seconds = 0.008;

static struct {
  enum { NOT_BEGUN, RUNNING, FINISHED } state;
  pthread_t thread;
  atomic_bool is_over;
  double begun_at, pretended, charged;
  bool opens; /* or starts only the driver */
  GpuRequest request;
  Executor *executor;
} start;

/* A failure is left for the solver's own attempt, which tells of it. */
static void *Start(void *unused)
{
  char why[REASON_SIZE];
  if (GpuCount(why, sizeof why) == 1 && start.opens) start.executor = GpuExecutorOpen(&start.request, why, sizeof why);
  start.is_over = true;
  return unused;
}

static void Begin(const Settings *s)
{
  if (start.state != NOT_BEGUN || s->device == YOKE_DEVICE_CPU || s->stand_ins || !CountCardFiles()) return;
  start.opens = IsFirstOnItsCards() && s->gpu_count <= 1;
  start.request = (GpuRequest){0, s->threads, s->gpu_sms, s->gpu_memory, .keeps_context = true};
  start.begun_at = MPI_Wtime();
  if (pthread_create(&start.thread, NULL, Start, NULL) == 0) start.state = RUNNING;
}

void GpuStartEarly(const Settings *s)
{
  if (CountCardFiles() == 1) Begin(s);
}

double GpuStartCost(const Settings *s)
{
  if (start.pretended > 0) return fmax(start.pretended - start.charged, 0);
  if (s->stand_ins || !CountCardFiles()) return -1;
  Begin(s);
  if (start.state != RUNNING) return 0;
  const double left = start.is_over ? 0 : fmax(start.begun_at + start_seconds - MPI_Wtime(), start_seconds / 4);
  return left + fmax(loading_seconds - start.charged, 0);
}

bool GpuStartIsBusy(void) { return start.state == RUNNING && !start.is_over; }

void GpuStartCharge(double seconds) { start.charged += seconds; }

Executor *GpuStartFinish(GpuRequest *request)
{
  if (start.state == RUNNING && pthread_join(start.thread, NULL)) return NULL;
  Executor *executor = start.executor;
  start.state = FINISHED;
  start.executor = NULL;
  *request = start.request;
  return executor;
}

void GpuStartPretend(double seconds)
{
  start.pretended = seconds;
  start.charged = 0;
}
