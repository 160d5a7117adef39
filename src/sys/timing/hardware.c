#include "hardware.h"
#include "model/crc32.h"
#include <string.h>

static void ReadProcessorModel(char model[NAME_SIZE])
{
  FILE *file = fopen("/proc/cpuinfo", "r");
  char line[512];
  (void)snprintf(model, NAME_SIZE, "CPU");
  if (!file) return;
  /* ARM's processors have a part number, and no name. */
  while (fgets(line, sizeof line, file))
    if (sscanf(line, "model name : %100[^\n]", model) == 1 || sscanf(line, "CPU part : %100[^\n]", model) == 1) break;
  (void)fclose(file);
}

/* An executor's name is "GPU 0, ..." or "CPU, ...". Which of a node's equal cards a run gets makes no difference. */
static void NamePart(const Executor *executor, char name[NAME_SIZE])
{
  const char *comma = strchr(executor->name, ',');
  if (!comma || executor->is_gpu) {
    (void)snprintf(name, NAME_SIZE, "%s", comma ? comma + 2 : executor->name);
  } else {
    ReadProcessorModel(name);
    (void)snprintf(name + strlen(name), NAME_SIZE - strlen(name), "%s", comma);
  }
  for (char *c = name; *c; c++)
    if (*c < ' ' || *c > '~') *c = '?';
}

static PetscErrorCode CountNodes(const Team *team, int *nodes)
{
  PetscMPIInt rank;
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(team->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, &rank));
  PetscCallMPI(MPI_Comm_free(&node));
  *nodes = rank == 0 ? 1 : 0;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, nodes, 1, MPI_INT, MPI_SUM, team->comm);
  PetscFunctionReturn(0);
}

/* p is this rank's part of the device, or -1. The name comes from the first rank that has a part, and the rates from
   the slowest part. */
static PetscErrorCode DescribeDevice(const Team *team, int p, SavedDevice *device, double *fingerprint)
{
  enum { MINUS_MEMORY, ON_CARD, LAUNCH, WAIT, STREAM, BUS, MAXIMA };
  enum { PARTS, THREADS, HASH, SUMS_OF_PARTS };
  double worst[MAXIMA] = {-INFINITY, 0}, total[SUMS_OF_PARTS] = {0};
  int name_rank = p < 0 ? team->ranks : team->rank;

  PetscFunctionBegin;
  if (p >= 0) {
    Executor *executor = team->executor[p];
    const Rates *r = &team->rates[p];
    const int on_card = team->devices.on_card[p];
    const int64_t room = ExecutorRoom(executor);
    const double memory = ((double)room + (double)executor->held) / (executor->limit ? 1 : on_card);
    const double mine[] = {room == INT64_MAX ? -INFINITY : -memory, on_card, r->launch, r->wait, r->stream, r->bus};
    memcpy(worst, mine, sizeof worst);
    NamePart(executor, device->name);
    total[PARTS] = 1;
    total[THREADS] = executor->threads;
    total[HASH] = Crc32(on_card, device->name, strlen(device->name));
  }
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, worst, MAXIMA, MPI_DOUBLE, MPI_MAX, team->comm);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, total, SUMS_OF_PARTS, MPI_DOUBLE, MPI_SUM, team->comm);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &name_rank, 1, MPI_INT, MPI_MIN, team->comm);
  COLLECT(MPI_Ibcast, device->name, NAME_SIZE, MPI_CHAR, name_rank, team->comm);
  device->parts = (int)total[PARTS];
  device->parts_per_card = (int)worst[ON_CARD];
  device->threads = (int)total[THREADS];
  device->memory = isfinite(worst[MINUS_MEMORY]) ? fmax(-worst[MINUS_MEMORY], 1) : 0;
  device->launch = worst[LAUNCH];
  device->wait = worst[WAIT];
  device->stream = worst[STREAM];
  device->bus = worst[BUS];
  *fingerprint += total[HASH];
  PetscFunctionReturn(0);
}

PetscErrorCode HardwareDescribe(const Team *team, SavedCalibration *saved)
{
  const int cpu = team->device_count - 1;

  PetscFunctionBegin;
  saved->ranks = team->ranks;
  saved->device_count = team->device_count;
  saved->fingerprint = 0;
  PetscCall(CountNodes(team, &saved->nodes));
  for (int d = 0; d <= cpu; d++) {
    const int p = d == cpu ? team->count - 1 : d < team->count - 1 ? d : -1;
    PetscCall(DescribeDevice(team, p, &saved->device[d], &saved->fingerprint));
  }
  PetscFunctionReturn(0);
}

static void Summarize(const SavedCalibration *s, char text[], size_t size)
{
  int accelerators = 0;
  for (int d = 0; d < s->device_count - 1; d++) accelerators += s->device[d].parts;
  const int used = snprintf(text, size, "%d node(s) and %d rank(s) of %s, with ", s->nodes, s->ranks,
                            s->device[s->device_count - 1].name);
  if (!accelerators) (void)snprintf(text + used, size - used, "no GPU");
  else (void)snprintf(text + used, size - used, "%d part(s) on %s", accelerators, s->device[0].name);
}

#define OTHER_HARDWARE "Yoke: the calibration '%.700s' is from other hardware: "

PetscErrorCode HardwareCheck(const Team *team, const SavedCalibration *saved, const char path[])
{
  char then[3 * NAME_SIZE], now[3 * NAME_SIZE];
  SavedCalibration *here;

  PetscFunctionBegin;
  PetscCall(PetscNew(&here));
  PetscCall(HardwareDescribe(team, here));
  Summarize(saved, then, sizeof then);
  Summarize(here, now, sizeof now);
  const bool same_devices = saved->device_count == here->device_count && saved->fingerprint == here->fingerprint;
  PetscCall(PetscFree(here));
  PetscCheck(!strcmp(then, now), team->comm, PETSC_ERR_FILE_UNEXPECTED,
             OTHER_HARDWARE "it had %s; this run has %s. Save one on this hardware", path, then, now);
  PetscCheck(same_devices, team->comm, PETSC_ERR_FILE_UNEXPECTED,
             OTHER_HARDWARE "it too had %s, but not all its devices were those of this run. Save one on this hardware",
             path, then);
  PetscFunctionReturn(0);
}

void HardwareUseSavedRates(Team *team, const SavedCalibration *saved)
{
  FOR_PARTS (team, p) {
    const SavedDevice *device = &saved->device[DeviceOfPart(team, team->first + p)];
    team->rates[p] = (Rates){device->launch, device->wait, device->stream, device->bus};
  }
  team->has_rates = team->has_cpu_stream = true;
}
