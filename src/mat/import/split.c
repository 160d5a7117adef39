#include "split.h"
#include "functions.h"
#include "in_place.h"
#include "device_mat.h"
#include "sys/timing/rates.h"

/* The rows and entries that each of this rank's parts would have, if it took all that can reach it. */
typedef struct {
  int64_t rows[MAX_PARTS], entries[MAX_PARTS];
} Reach;

static PetscErrorCode FindReach(const Team *team, int64_t rows, int64_t entries, Reach *reach)
{
  TransferPlan all = PiecesOf(team);

  PetscFunctionBegin;
  for (int k = 0; k < all.count; k++) all.segment[k].count = rows;
  PetscCall(TransferPlanSetOffsets(team, &all, reach->rows));
  for (int k = 0; k < all.count; k++) all.segment[k].count = entries;
  PetscCall(TransferPlanSetOffsets(team, &all, reach->entries));
  PetscFunctionReturn(0);
}

/* Parts on one card share what is free on it, but each has its own cap. */
static double ShareThatFits(const Team *team, int p, bool multigrid, int64_t rows, int64_t entries)
{
  const double room =
      (double)ExecutorRoom(team->executor[p]) / (team->executor[p]->limit ? 1 : team->devices.on_card[p]);
  return ModelShareThatFits(multigrid, team->total == team->ranks + 1, (double)rows, (double)entries, room);
}

PetscErrorCode HasMemoryToSpare(const CsrMatrix *m, bool *has)
{
  const Team *team = m->rows->team;
  bool here = true;
  for (int p = 0; p < team->devices.accelerators; p++)
    here &= ShareThatFits(team, p, true, 2 * (int64_t)m->part[p].rows, 2 * (int64_t)m->part[p].nnz) >= 1;
  return AllTrue(team->comm, here, has);
}

/* Lowers split->most, from the peak that is usual. Where a problem needs more, DistributionTry() finds out. */
static PetscErrorCode BoundByMemory(Team *team, const Reach *reach, Split *split)
{
  PetscFunctionBegin;
  for (int p = 0; p < team->devices.accelerators; p++)
    split->most[p] = ShareThatFits(team, p, split->options.multigrid, reach->rows[p], reach->entries[p]);
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, split->most, team->device_count, MPI_DOUBLE, MPI_MIN, team->comm);
  PetscFunctionReturn(0);
}

/* The CPU takes `cpu_share`, and what the accelerators' equal shares leave within their bounds. */
static void ShareEqually(const Team *team, double cpu_share, Split *split)
{
  const int cpu = team->device_count - 1;
  split->share[cpu] = cpu ? cpu_share : 1;
  for (int d = 0; d < cpu; d++) {
    const double equal = (1 - cpu_share) / cpu;
    split->share[d] = PetscMin(equal, split->most[d]);
    split->share[cpu] += equal - split->share[d];
  }
}

enum { ROUGH_PHASES = 4 + CYCLE_PRODUCTS };

/* Models an iteration of CG by the bytes that it moves. The halo is taken to cost only its latency, so this errs
   towards a split; timings on the matrix then correct it. */
static PetscErrorCode DescribeRoughly(const Team *team, const Reach *reach, bool multigrid, Phase phase[ROUGH_PHASES],
                                      int *count)
{
  static const struct {
    double per_row, per_entry;
    bool exchanges;
  } kinds[] = {{24, 0, false}, {16, 12, true}, {48, 0, false}, {32, 0, false}, {12, 8, true}};

  PetscFunctionBegin;
  *count = multigrid ? ROUGH_PHASES : ROUGH_PHASES - CYCLE_PRODUCTS;
  for (int k = 0; k < *count; k++) {
    const int kind = PetscMin(k, 4);
    phase[k] = (Phase){.link = 0};
    FOR_PARTS (team, p) {
      const int d = DeviceOfPart(team, team->first + p);
      const Rates *rates = &team->rates[p];
      phase[k].latency[d] = rates->launch;
      phase[k].whole[d] = rates->stream * (kinds[kind].per_row * (double)reach->rows[p] +
                                           kinds[kind].per_entry * (double)reach->entries[p]);
      if (kinds[kind].exchanges) phase[k].link = PetscMax(phase[k].link, rates->wait + 3 * rates->launch);
      else phase[k].barrier = PetscMax(phase[k].barrier, rates->wait);
    }
  }
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, phase, *count * (int)(sizeof *phase / sizeof(double)), MPI_DOUBLE, MPI_MAX,
          team->comm);
  PetscFunctionReturn(0);
}

void SplitOptimize(const Team *team, const Split *split, Iteration *iteration, Split *better, double *gain)
{
  const int cpu = team->device_count - 1;
  for (int d = 0; d <= cpu; d++) iteration->most[d] = PetscMin(iteration->most[d], split->most[d]);
  iteration->optional[cpu] = true;
  *better = *split;
  better->modelled = ModelOptimize(iteration, better->share);
  *gain = better->modelled ? ModelTime(iteration, split->share) / ModelTime(iteration, better->share) : 1;
}

/* The solver is expected to iterate for as long again as it has so far, and at least for one solve. */
static PetscErrorCode ConsultRates(Team *team, const Reach *reach, Aij *aij, Split *split)
{
  Phase phase[ROUGH_PHASES];
  Iteration iteration = {.model = split->options.model, .devices = team->device_count, .phase = phase};
  Arena *arena;
  Split better;
  double gain;

  PetscFunctionBegin;
  PetscCall(ArenaCreate(team, &arena));
  const PetscErrorCode error = MeasureRates(arena);
  PetscCall(ArenaClose(&arena));
  PetscCall(error);
  PetscCall(AijReadValues(aij, false));
  PetscCall(MeasureCpuStream(team, aij->own.value, AijStart(&aij->own, aij->own.rows)));
  PetscCall(DescribeRoughly(team, reach, split->options.multigrid, phase, &iteration.count));
  for (int d = 0; d < team->device_count; d++) iteration.most[d] = 1;
  SplitOptimize(team, split, &iteration, &better, &gain);
  if (!(gain > MIN_ROUGH_GAIN)) PetscFunctionReturn(0);
  const double seconds = ModelTime(&iteration, split->share);
  const double repaid_after = ModelSplitCost(split->options.multigrid, seconds) / (1 - 1 / gain);
  if (fmax(split->options.spent, seconds * ModelUsualIterations(split->options.multigrid)) >= repaid_after)
    *split = better;
  else split->repaid_after = repaid_after;
  PetscFunctionReturn(0);
}

/* A small problem is over before a split could be timed. One that PETSc keeps on the GPU would have to pass through the
   host. */
static PetscErrorCode IsWorthModelling(const Team *team, const Aij *aij, bool *worth)
{
  const int64_t least = team->has_gpu ? 1 << 20 : 1 << 14;
  bool on_gpu;

  PetscFunctionBegin;
  PetscCall(MatIsOnGPU(aij->own.mat, &on_gpu));
  int64_t entries = on_gpu ? 0 : aij->entries;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &entries, 1, MPI_INT64_T, MPI_SUM, team->comm);
  *worth = entries >= least;
  PetscFunctionReturn(0);
}

static PetscErrorCode ChooseShares(Team *team, PetscInt rows, Aij *aij, Split *split)
{
  const SplitOptions *options = &split->options;
  bool worth = false;
  Reach reach;

  PetscFunctionBegin;
  for (int d = 0; d < team->device_count; d++) split->most[d] = 1;
  ShareEqually(team, PetscMax(options->cpu_share, 0), split);
  if (options->cpu_share >= 0 || team->device_count == 1) PetscFunctionReturn(0);
  PetscCall(FindReach(team, rows, aij ? aij->entries : 0, &reach));
  PetscCall(BoundByMemory(team, &reach, split));
  ShareEqually(team, 0, split);
  if (aij && options->cpu_may_help) PetscCall(IsWorthModelling(team, aij, &worth));
  if (worth) PetscCall(ConsultRates(team, &reach, aij, split));
  PetscFunctionReturn(0);
}

/* Interlaced functions make nodes, unless a rank's rows end within one. */
static PetscErrorCode FindNodeSize(const Team *team, Mat mat, PetscInt rows, int *block)
{
  Functions functions;
  bool are_whole;

  PetscFunctionBegin;
  PetscCall(MatNodeSize(mat, block));
  if (*block > 1) PetscFunctionReturn(0);
  PetscCall(MatFindFunctions(mat, &functions));
  if (functions.count < 2 || functions.order != INTERLACED) PetscFunctionReturn(0);
  PetscCall(AllTrue(team->comm, rows % functions.count == 0, &are_whole));
  if (are_whole) *block = functions.count;
  PetscFunctionReturn(0);
}

/* A matrix that would have to be converted is read only where there is a choice to make. */
static PetscErrorCode Place(Team *team, Mat mat, Split split, bool choose, RowDistribution **distribution)
{
  Entries entries;
  PetscInt rows;
  int block;
  Aij aij;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  PetscCall(FindNodeSize(team, mat, rows, &block));
  PetscCall(MatEntries(mat, &entries));
  Aij *pattern = entries == ENTRIES_STORED && team->device_count > 1 ? &aij : NULL;
  if (pattern) PetscCall(AijOpen(mat, &aij));
  PetscErrorCode error = choose ? ChooseShares(team, rows, pattern, &split) : 0;
  if (!error) error = DistributionCreate(team, rows, block, pattern, &split, distribution);
  if (pattern) PetscCall(AijClose(&aij));
  PetscCall(error);
  PetscCall(MatNodeSize(mat, &(*distribution)->declared_block));
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionChoose(Team *team, Mat mat, const SplitOptions *options, RowDistribution **distribution)
{
  const DeviceMat *device_mat = NULL;
  bool equal = false;

  PetscFunctionBegin;
  PetscCall(Place(team, mat, (Split){.options = *options}, true, distribution));
  PetscCall(DeviceMatFind(team, mat, &device_mat));
  if (device_mat && device_mat->is_resident)
    PetscCall(DistributionsEqual(*distribution, device_mat->distribution, &equal));
  if (equal) device_mat->distribution->split = (*distribution)->split;
  if (equal) PetscCall(DistributionHold(device_mat->distribution, distribution));
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionChange(Mat mat, const Split *split, RowDistribution **distribution)
{
  return Place((*distribution)->team, mat, *split, false, distribution);
}

/* The error that an attempt ended in, held back until it is known to be final. */
typedef struct {
  MPI_Comm comm;
  char text[2 * DESCRIPTION_SIZE];
} HeldError;

static PetscErrorCode HoldError(MPI_Comm comm, int line, const char function[], const char file[], PetscErrorCode error,
                                PetscErrorType type, const char message[], void *context)
{
  HeldError *held = context;
  (void)line, (void)function, (void)file;
  if (type == PETSC_ERROR_INITIAL) {
    held->comm = comm;
    (void)snprintf(held->text, sizeof held->text, "%s", message ? message : "");
  }
  return error;
}

/* Moves 30% of the accelerators' rows to the CPU, or all of them once they hold under 2%. */
static Split Retreat(const Team *team, Split split)
{
  const int cpu = team->device_count - 1;
  for (int d = 0; d < cpu; d++) {
    const double kept = split.share[d] * cpu < 0.02 ? 0 : 0.7 * split.share[d];
    split.share[cpu] += split.share[d] - kept;
    split.most[d] = split.share[d] = kept;
  }
  if (split.share[0] == 0) split.share[cpu] = 1;
  return split;
}

PetscErrorCode DistributionTry(Mat mat, RowDistribution **distribution, PetscErrorCode (*attempt)(void *),
                               PetscErrorCode (*undo)(void *), void *context)
{
  Team *team = (*distribution)->team;

  PetscFunctionBegin;
  while ((*distribution)->split.options.cpu_share < 0 && (*distribution)->split.share[team->device_count - 1] < 1) {
    HeldError held = {.comm = PETSC_COMM_SELF};
    team->accelerator_was_full = false;
    PetscCall(PetscPushErrorHandler(HoldError, &held));
    const PetscErrorCode error = attempt(context);
    PetscCall(PetscPopErrorHandler());
    if (!error) PetscFunctionReturn(0);
    PetscCheck(team->accelerator_was_full, held.comm, error, "%s", held.text);
    PetscCall(PetscInfo(mat, "Moving rows to the CPU after: %s\n", held.text));
    PetscCall(undo(context));
    const Split retreated = Retreat(team, (*distribution)->split);
    PetscCall(DistributionChange(mat, &retreated, distribution));
  }
  PetscCall(attempt(context));
  PetscFunctionReturn(0);
}
