#include "files.h"
#include "model/calibration_file.h"
#include "sys/timing/hardware.h"
#include "sys/timing/rates.h"
#include <string.h>

static const char *PreconditionerOf(const System *s)
{
  const char *type = ((PetscObject)s->ksp->pc)->type_name;
  return type ? type : "PETSc's default";
}

static PetscErrorCode ReadAndCheck(const char path[], const System *s, SavedCalibration *saved)
{
  char why[DESCRIPTION_SIZE] = "";

  PetscFunctionBegin;
  const bool good = s->team->rank || CalibrationRead(path, saved, why, sizeof why);
  PetscCall(ShareError(s->team->comm, good ? 0 : PETSC_ERR_FILE_READ, why));
  COLLECT(MPI_Ibcast, saved, sizeof *saved, MPI_BYTE, 0, s->team->comm);
  PetscCall(HardwareCheck(s->team, saved, path));
  PetscCheck(!strcmp(saved->preconditioner, PreconditionerOf(s)), s->team->comm, PETSC_ERR_FILE_UNEXPECTED,
             "Yoke: the calibration '%.700s' is for the preconditioner %s, and this solver's is %s", path,
             saved->preconditioner, PreconditionerOf(s));
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerLoad(Balancer *b, const System *s)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(b->loaded));
  PetscCall(PetscMalloc1(1, &b->loaded));
  const PetscErrorCode error = ReadAndCheck(b->files.load, s, b->loaded);
  if (error) PetscCall(PetscFree(b->loaded));
  PetscCall(error);
  b->level_log.count = b->loaded->timing_count;
  memcpy(b->level_log.timing, b->loaded->timing, sizeof b->level_log.timing);
  PetscFunctionReturn(0);
}

static PetscErrorCode SizeOfMatrix(const System *s, SavedLevel *size)
{
  PetscFunctionBegin;
  *size = (SavedLevel){(double)s->layout->size, (double)s->device_mat->entries, 0, 0};
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &size->entries, 1, MPI_DOUBLE, MPI_SUM, s->team->comm);
  PetscFunctionReturn(0);
}

static PetscErrorCode CountTraffic(const Halo *halo, SavedLevel *level)
{
  Traffic most = {0, 0};

  PetscFunctionBegin;
  if (halo) PetscCall(HaloTraffic(halo, &most));
  level->messages = most.messages;
  level->halo = most.entries;
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerAdoptProfile(Balancer *b, const System *s)
{
  const SavedCalibration *saved = b->loaded;
  Profile *profile = &b->profile;
  SavedLevel size;

  PetscFunctionBegin;
  *profile = (Profile){.count = 0};
  LayoutShares(s->layout, profile->share);
  for (int d = 0; d < saved->device_count; d++)
    if (profile->share[d] > 0 && saved->device[d].share == 0) PetscFunctionReturn(0);
  PetscCall(SizeOfMatrix(s, &size));
  const double scale = (size.rows + size.entries) / (saved->level[0].rows + saved->level[0].entries);
  PetscCall(ProfileAllocate(b->arena, saved->phase_count, profile));
  for (int k = 0; k < profile->count; k++) {
    const SavedPhase *phase = &saved->phase[k];
    profile->label[k] = (Label){phase->name, phase->level};
    profile->phase[k] = phase->time;
    for (int d = 0; d < saved->device_count; d++) profile->phase[k].whole[d] *= scale;
  }
  PetscFunctionReturn(0);
}

/* Measures the CPU's streaming rate, which a run with no shares to choose has not done. */
static PetscErrorCode EnsureCpuRate(const System *s)
{
  Mat amat;
  Aij aij;

  PetscFunctionBegin;
  if (s->team->has_cpu_stream) PetscFunctionReturn(0);
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(AijOpen(amat, &aij));
  PetscCall(AijReadValues(&aij, false));
  PetscCall(MeasureCpuStream(s->team, aij.own.value, AijStart(&aij.own, aij.own.rows)));
  PetscCall(AijClose(&aij));
  PetscFunctionReturn(0);
}

/* A difference of two timings can come out a little below zero. */
static void ClampNegativeTimes(Phase *phase)
{
  for (int d = 0; d < MAX_DEVICES; d++) phase->whole[d] = fmax(phase->whole[d], 0);
  phase->link = fmax(phase->link, 0);
  phase->barrier = fmax(phase->barrier, 0);
}

/* Leaves out the phases in which nothing happens. */
static void DescribeTimes(const Balancer *b, SavedCalibration *saved)
{
  const Profile *profile = &b->profile;
  for (int d = 0; d < saved->device_count; d++) saved->device[d].share = fmin(profile->share[d], 1);
  for (int k = 0; k < profile->count; k++) {
    SavedPhase *phase = &saved->phase[saved->phase_count];
    const Iteration alone = {.devices = saved->device_count, .count = 1, .phase = &profile->phase[k]};
    if (ModelTime(&alone, profile->share) == 0) continue;
    *phase = (SavedPhase){"", profile->label[k].level, profile->steps[k].products, profile->steps[k].sums,
                          profile->phase[k]};
    (void)snprintf(phase->name, sizeof phase->name, "%s", profile->label[k].name);
    ClampNegativeTimes(&phase->time);
    saved->phase_count++;
  }
  saved->timing_count = b->level_log.count;
  memcpy(saved->timing, b->level_log.timing, sizeof saved->timing);
  for (int k = 0; k < saved->timing_count; k++) ClampNegativeTimes(&saved->timing[k].time);
}

static PetscErrorCode Describe(const Balancer *b, const System *s, SavedCalibration *saved)
{
  _Static_assert((int)MAX_LEVELS <= MAX_SAVED_LEVELS, "a file must have room for any hierarchy");

  PetscFunctionBegin;
  PetscCall(EnsureCpuRate(s));
  PetscCall(HardwareDescribe(s->team, saved));
  (void)snprintf(saved->preconditioner, sizeof saved->preconditioner, "%s", PreconditionerOf(s));
  saved->automatic = b->placed.cpu_share < 0;
  saved->modelled = s->distribution->split.modelled;
  saved->least_rows = MinRows(s->team->has_gpu);
  saved->iterations = (int)PetscMin(s->ksp->its, 1000000000);
  saved->measured = fmax(b->measured, 0);
  PetscCall(SizeOfMatrix(s, &saved->level[0]));
  PetscCall(CountTraffic(s->device_mat->exact.halo, &saved->level[saved->level_count++]));
  for (const Level *level = s->hierarchy ? Coarser(&s->hierarchy->finest) : NULL; level; level = Coarser(level)) {
    saved->level[saved->level_count] = (SavedLevel){(double)level->layout->size, (double)level->entries, 0, 0};
    PetscCall(CountTraffic(level->halo[0], &saved->level[saved->level_count++]));
  }
  DescribeTimes(b, saved);
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerSave(const Balancer *b, const System *s)
{
  char why[DESCRIPTION_SIZE] = "";
  SavedCalibration *saved;

  PetscFunctionBegin;
  PetscCall(PetscNew(&saved));
  const PetscErrorCode error = Describe(b, s, saved);
  const bool good = error || s->team->rank || CalibrationWrite(b->files.save, saved, why, sizeof why);
  PetscCall(PetscFree(saved));
  PetscCall(error);
  PetscCall(ShareError(s->team->comm, good ? 0 : PETSC_ERR_FILE_WRITE, why));
  PetscFunctionReturn(0);
}
