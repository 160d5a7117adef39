#include "placement.h"
#include "aij.h"
#include "sys/devices/start.h"

static double most_entries = INT_MAX;

void PlacementSetMostEntries(double entries) { most_entries = entries; }

/* Of the fullest rank, or 0 if the Mat does not tell. */
static PetscErrorCode CountEntries(Mat mat, double *entries)
{
  PetscBool has_info;
  Entries kind;
  MatInfo info = {.nz_used = 0};

  PetscFunctionBegin;
  PetscCall(MatEntries(mat, &kind));
  PetscCall(MatHasOperation(mat, MATOP_GETINFO, &has_info));
  if (kind == ENTRIES_STORED && has_info) PetscCall(MatGetInfo(mat, MAT_LOCAL, &info));
  *entries = info.nz_used;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, entries, 1, MPI_DOUBLE, MPI_MAX, PetscObjectComm((PetscObject)mat));
  PetscFunctionReturn(0);
}

/* The seconds that a GPU that has started would save on a set-up and a solve, to within a factor of two or so. Threads
   share the memory's rate, and meet at barriers. A GPU's time for a small system is nearly all latency. */
static double SavingByGpu(double entries, int threads)
{
  const double on_one_core = 150e-9, barriers = 0.6e-3, on_gpu = 1e-9, latency = 4e-3;
  return entries * (on_one_core / pow(threads, 2.0 / 3) - on_gpu) + barriers * log2(threads) - latency;
}

/* This is the rule for renting skis: the start is paid for once doing without has cost as much. */
static PetscErrorCode SparesGpu(MPI_Comm comm, const Settings *settings, double entries, bool *spares)
{
  const double saving = SavingByGpu(entries, settings->threads), cost = GpuStartCost(settings);
  enum { HAS_NO_CARD, WOULD_SPARE, WANTS_GPU };
  int keenest = cost < 0 ? HAS_NO_CARD : saving < cost ? WOULD_SPARE : WANTS_GPU;

  PetscFunctionBegin;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &keenest, 1, MPI_INT, MPI_MAX, comm);
  *spares = keenest == WOULD_SPARE;
  if (*spares) GpuStartCharge(fmax(saving, 0));
  PetscFunctionReturn(0);
}

/* Each of several parts is half full, since rows differ in length, and products have more entries. */
PetscErrorCode TeamJoinFor(Mat mat, bool may_spare_gpu, PetscErrorCode (*leave)(void *), void *context, Team **team)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  bool spares = false;
  Settings settings;
  double entries;

  PetscFunctionBegin;
  if (*team && !((*team)->settings.spares_gpu && leave)) PetscFunctionReturn(0);
  PetscCall(SettingsGet(comm, &settings));
  PetscCall(CountEntries(mat, &entries));
  may_spare_gpu &= settings.device == YOKE_DEVICE_AUTO && !settings.gpu_count && entries > 0;
  if (may_spare_gpu) PetscCall(SparesGpu(comm, &settings, entries, &spares));
  if (*team && spares) PetscFunctionReturn(0);
  if (*team) PetscCall(leave(context));
  settings.spares_gpu = spares;
  if (spares) settings.device = YOKE_DEVICE_CPU;
  /* The driver has threads of its own. With one too many, each of OpenMP's barriers would wait for the scheduler. */
  if (spares && GpuStartIsBusy()) settings.threads = PetscMax(3 * settings.threads / 4, 1);
  if (entries >= most_entries) settings.parts = (int)fmin(ceil(2 * entries / most_entries), MAX_PARTS - 1);
  PetscCall(TeamAcquire(comm, &settings, team));
  PetscFunctionReturn(0);
}
