#include "balancer.h"
#include "files.h"
#include "calibration.h"
#include "mat/import/placement.h"
#include "sys/timing/hardware.h"
#include "pc/mg/yokemg.h"
#include <string.h>

/* Measured iterations have drifted if they are this many times longer or shorter than expected, in a solve that took
   long enough to tell. */
#define DRIFT 1.15
#define MIN_SECONDS 0.02

static PetscErrorCode Forget(Balancer *b)
{
  b->predicted = b->expected = 0;
  b->drifted = b->must_save = false;
  return ArenaClose(&b->arena);
}

/* Where a step goes through PETSc, its round trip sets the time, and the model has nothing to gain. */
static PetscErrorCode MakeSplitOptions(const Balancer *b, KSP ksp, SplitOptions *options)
{
  const bool multigrid = PCIsYokeMG(ksp->pc);
  PetscBool simple;
  Entries entries;
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(ksp, &amat, NULL));
  PetscCall(MatEntries(amat, &entries));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp->pc, &simple, PCJACOBI, PCNONE, ""));
  *options =
      (SplitOptions){b->asked.cpu_share, b->asked.model, multigrid, entries == ENTRIES_STORED && (multigrid || simple),
                     *b->files.save || *b->files.load ? INFINITY : b->spent};
  PetscFunctionReturn(0);
}

static bool SameSplitOptions(const SplitOptions *a, const SplitOptions *b)
{
  return a->cpu_share == b->cpu_share && a->model == b->model && a->multigrid == b->multigrid &&
         a->cpu_may_help == b->cpu_may_help;
}

static PetscErrorCode UploadSystem(void *system) { return SystemUpload(system); }

static PetscErrorCode Unload(void *context)
{
  System *s = context;

  PetscFunctionBegin;
  PetscCall(SystemUnload(s));
  PetscCall(PCYokeMGSetDistribution(s->ksp->pc, NULL));
  PetscFunctionReturn(0);
}

static bool IsBoundByMemory(const Team *team, const Split *split)
{
  for (int d = 0; d < team->device_count; d++)
    if (split->most[d] < 1 && split->share[d] > 0.9 * split->most[d]) return true;
  return false;
}

/* A CPU's rate depends on how much of its share stays in its caches, so a new share is timed again. A partition is too
   slow for that. */
static PetscErrorCode Refine(System *s, Mat pmat, double least_gain, bool *moved)
{
  enum { ROUNDS = 3 };

  PetscFunctionBegin;
  *moved = false;
  for (int round = 0;
       round < ROUNDS && s->distribution->split.modelled && !IsBoundByMemory(s->team, &s->distribution->split);
       round++) {
    int sorted = s->distribution->order != NULL;
    double gain = 1;
    Split better;
    PetscCall(DistributionTry(pmat, &s->distribution, UploadSystem, Unload, s));
    PetscCall(Calibrate(s, &better, &gain));
    if (gain < (*moved ? MIN_TIMED_GAIN : least_gain)) break;
    PetscCall(Unload(s));
    PetscCall(DistributionChange(pmat, &better, &s->distribution));
    *moved = true;
    COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &sorted, 1, MPI_INT, MPI_LOR, s->team->comm);
    if (sorted || (s->team->device_count == 2 && better.share[1] == 0)) break;
  }
  PetscFunctionReturn(0);
}

/* In Refine()'s place, takes the shares that it came to in an earlier run. A smaller problem than that run's may not be
   worth a split. */
static PetscErrorCode AdoptShares(const SavedCalibration *saved, System *s, Mat pmat)
{
  Split split = s->distribution->split;
  bool suits = saved->modelled && split.options.cpu_share < 0 && split.options.cpu_may_help &&
               (split.modelled || (double)s->distribution->layout->size >= saved->level[0].rows);

  PetscFunctionBegin;
  for (int d = 0; d < saved->device_count; d++) suits &= (split.share[d] = saved->device[d].share) <= split.most[d];
  split.modelled = true;
  if (suits) PetscCall(DistributionChange(pmat, &split, &s->distribution));
  PetscFunctionReturn(0);
}

static PetscErrorCode Place(Balancer *b, System *s, Mat pmat, const SplitOptions *options)
{
  bool moved;

  PetscFunctionBegin;
  PetscCall(Forget(b));
  PetscCall(SystemUnload(s));
  PetscCall(PetscFree(b->loaded));
  b->has_read = false;
  b->level_log.count = 0;
  if (*b->files.load) PetscCall(BalancerLoad(b, s));
  if (b->loaded) HardwareUseSavedRates(s->team, b->loaded);
  PetscCall(DistributionChoose(s->team, pmat, options, &s->distribution));
  b->placed = *options;
  b->has_read = true;
  PetscCall(b->loaded ? AdoptShares(b->loaded, s, pmat) : Refine(s, pmat, MIN_TIMED_GAIN, &moved));
  PetscFunctionReturn(0);
}

/* A device with no rows cannot be timed on them. Its plain rate has to tell whether it should get some. */
static PetscErrorCode Reconsider(System *s, Mat pmat, const SplitOptions *options, bool *moved)
{
  RowDistribution *fresh = NULL;

  PetscFunctionBegin;
  s->team->has_rates = s->team->has_cpu_stream = false;
  PetscCall(DistributionChoose(s->team, pmat, options, &fresh));
  *moved = fresh->split.modelled && fresh->split.share[s->team->device_count - 1] > 0 &&
           !IsBoundByMemory(s->team, &fresh->split);
  s->distribution->split.repaid_after = fresh->split.repaid_after;
  if (*moved) PetscCall(Unload(s));
  if (*moved) PetscCall(DistributionHold(fresh, &s->distribution));
  PetscCall(DistributionHold(NULL, &fresh));
  PetscFunctionReturn(0);
}

static PetscErrorCode Rebalance(Balancer *b, System *s, Mat pmat)
{
  const bool cpu_has_rows = s->distribution->split.share[s->team->device_count - 1] > 0;
  bool recalled = false, moved = false;

  PetscFunctionBegin;
  PetscCall(Forget(b));
  PetscCall(PetscFree(b->loaded));
  b->placed.spent = fmax(b->placed.spent, b->spent);
  if (!cpu_has_rows) PetscCall(Reconsider(s, pmat, &b->placed, &recalled));
  PetscCall(Refine(s, pmat, recalled ? MIN_TIMED_GAIN : MIN_ROUGH_GAIN, &moved));
  b->rebalances += recalled || moved;
  PetscFunctionReturn(0);
}

/* The hierarchy's set-up and the system's vectors take turns at the same memory. The hierarchy may have had to give
   rows to the CPU. */
static PetscErrorCode SetUpOnDistribution(void *context)
{
  System *s = context;
  RowDistribution *taken;
  bool outdated;

  PetscFunctionBegin;
  PetscCall(PCYokeMGSetDistribution(s->ksp->pc, s->distribution));
  PetscCall(PCYokeMGGetDistribution(s->ksp->pc, &taken));
  if (taken) {
    PetscCall(PCYokeMGNoticeChanges(s->ksp->pc, &outdated));
    if (outdated) PetscCall(SystemMakeRoom(s));
    PetscCall(PCSetUp(s->ksp->pc));
    PetscCall(PCYokeMGGetDistribution(s->ksp->pc, &taken));
    if (taken != s->distribution) PetscCall(SystemUnload(s));
    PetscCall(DistributionHold(taken, &s->distribution));
  }
  PetscCall(SystemUpload(s));
  PetscFunctionReturn(0);
}

typedef struct {
  Balancer *balancer;
  System *system;
} Move;

static PetscErrorCode LeaveTeam(void *context)
{
  const Move *move = context;

  PetscFunctionBegin;
  PetscCall(Forget(move->balancer));
  PetscCall(Unload(move->system));
  PetscCall(SystemReset(move->system));
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerSetUp(Balancer *b, System *s)
{
  const int64_t pattern = s->pattern;
  PetscBool reuse;
  bool fits = false;
  Mat pmat;
  SplitOptions options = b->placed;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, NULL, &pmat));
  PetscCall(PCGetReusePreconditioner(s->ksp->pc, &reuse));
  PetscCall(MakeSplitOptions(b, s->ksp, &options));
  PetscCall(TeamJoinFor(pmat, options.cpu_share < 0 && !*b->files.save && !*b->files.load,
                        b->has_solved && !(reuse && options.multigrid) ? LeaveTeam : NULL, &(Move){b, s}, &s->team));
  b->has_solved = false;
  PetscCall(DistributionFits(s->distribution, s->team, pmat, &fits));
  if (!fits || !b->has_read || !SameSplitOptions(&options, &b->placed)) PetscCall(Place(b, s, pmat, &options));
  else if (b->drifted && !(reuse && options.multigrid)) PetscCall(Rebalance(b, s, pmat));
  b->level_log.recalls = b->loaded;
  PetscCall(PCYokeMGSetLevelLog(s->ksp->pc, &b->level_log));
  const PetscErrorCode error = DistributionTry(pmat, &s->distribution, SetUpOnDistribution, Unload, s);
  PetscCall(PCYokeMGSetLevelLog(s->ksp->pc, NULL));
  PetscCall(error);
  if (s->pattern != pattern) PetscCall(Forget(b));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeIteration(Balancer *b, System *s)
{
  PetscFunctionBegin;
  PetscCall(ProfileSystem(b->arena, s, *b->files.save ? 0.2 : 0.02, &b->profile));
  b->must_save = *b->files.save;
  PetscFunctionReturn(0);
}

/* Loaded phases set no expectation, since they may be another problem's. */
PetscErrorCode BalancerPredict(Balancer *b, System *s)
{
  const bool on_parts = !s->petsc_preconditions && !SystemMultipliesInPetsc(s), saves = *b->files.save;
  const bool recalls = b->loaded && !saves;

  PetscFunctionBegin;
  b->measured = 0;
  PetscCheck(on_parts || !saves || s->ksp->transpose_solve || s->ksp->reason == KSP_DIVERGED_PC_FAILED, s->team->comm,
             PETSC_ERR_SUP,
             "Yoke can save a calibration only where the whole iteration is its own: with an assembled matrix, and "
             "yokemg, jacobi or no preconditioner");
  if (b->drifted || !on_parts) PetscCall(Forget(b));
  if (b->predicted > 0 || !on_parts || !s->layout->size || (recalls && b->arena)) PetscFunctionReturn(0);
  if (!s->distribution->split.modelled && !s->ksp->view && !saves && !recalls) PetscFunctionReturn(0);
  PetscCall(Forget(b));
  PetscCall(ArenaCreate(s->team, &b->arena));
  PetscCall(recalls ? BalancerAdoptProfile(b, s) : TimeIteration(b, s));
  const Iteration model = ProfileIteration(s->team, &b->profile, b->placed.model);
  b->predicted = ModelTime(&model, b->profile.share);
  if (!recalls) b->expected = b->predicted;
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerNoteSolve(Balancer *b, const System *s, double seconds)
{
  const bool can_rebalance = b->placed.cpu_share < 0 && b->placed.cpu_may_help && s->team->device_count > 1;

  PetscFunctionBegin;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, s->team->comm);
  if (s->ksp->its) b->measured = seconds / (double)s->ksp->its;
  if (b->must_save) PetscCall(BalancerSave(b, s));
  b->must_save = false;
  const double repaid_after = s->distribution->split.repaid_after;
  b->spent += seconds;
  b->drifted = can_rebalance && repaid_after > 0 && b->spent >= repaid_after;
  if (!s->ksp->its || seconds < MIN_SECONDS || s->petsc_preconditions) PetscFunctionReturn(0);
  if (b->expected == 0) b->expected = b->measured;
  b->drifted |= can_rebalance && (b->measured > DRIFT * b->expected || b->expected > DRIFT * b->measured);
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerSetFiles(Balancer *b, const CalibrationFiles *files)
{
  PetscFunctionBegin;
  if (strcmp(files->load, b->files.load) != 0) b->has_read = false;
  if (strcmp(files->save, b->files.save) != 0) PetscCall(Forget(b));
  b->files = *files;
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerReset(Balancer *b)
{
  PetscFunctionBegin;
  PetscCall(Forget(b));
  PetscCall(PetscFree(b->loaded));
  *b = (Balancer){.asked = b->asked, .files = b->files};
  PetscFunctionReturn(0);
}
