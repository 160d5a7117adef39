#include "level_shares.h"
#include "sys/timing/profile.h"
#include "mat/import/distribution.h"
#include <string.h>

typedef struct {
  const SellMatrix *a;
  DVec x, y;
} Trial;

static PetscErrorCode Multiply(void *context)
{
  Trial *t = context;
  return SpMV(&t->y, t->a, (Term){&t->x, 1}, (Term){&t->x, 1});
}

/* A level that is built again replaces its timing and the coarser ones. */
static void Note(const LevelCosts *costs)
{
  LevelLog *log = costs->log;
  while (log->count && log->timing[log->count - 1].rows <= costs->rows) log->count--;
  if (log->count == MAX_SAVED_LEVELS) return;
  LevelTiming *timing = &log->timing[log->count++];
  *timing = (LevelTiming){.rows = costs->rows, .entries = costs->entries, .time = costs->product};
  memcpy(timing->share, costs->share, sizeof timing->share);
}

/* From the timing that is nearest in size, of those with rows on all of this level's devices. */
static void Recall(int devices, LevelCosts *costs)
{
  double nearest = INFINITY;
  for (const LevelTiming *t = costs->log->timing; t < costs->log->timing + costs->log->count; t++) {
    const double distance = fabs(log(costs->entries / t->entries));
    bool covers = true;
    for (int d = 0; d < devices; d++) covers &= t->share[d] > 0 || costs->share[d] == 0;
    if (!covers || !(distance < nearest)) continue;
    nearest = distance;
    costs->known = true;
    costs->product = t->time;
    for (int d = 0; d < devices; d++) costs->product.whole[d] *= costs->entries / t->entries;
  }
}

PetscErrorCode TimeLevel(Arena *arena, const Layout *layout, const SellMatrix *a, LevelCosts *costs)
{
  const Precision precision = a->part[0].precision;
  const int devices = layout->team->device_count;
  Profile profile;
  Arena *work;
  int used = 0;

  PetscFunctionBegin;
  LayoutShares(layout, costs->share);
  for (int d = 0; d < devices; d++) used += costs->share[d] > 0;
  if (used < 2) PetscFunctionReturn(0);
  if (costs->log && costs->log->recalls) {
    Recall(devices, costs);
    PetscFunctionReturn(0);
  }
  PetscCall(ArenaOpen(arena, &work));
  Trial trial = {a, VectorCreate(work, layout, a->halo->width, precision), VectorCreate(work, layout, NULL, precision)};
  PetscCall(VectorRandomize(&trial.x, 0, NULL));
  PetscCall(ProfileDryRun(work, Multiply, &trial, costs->share, 0.005, &profile));
  costs->product = profile.phase[profile.count - 1];
  for (int d = 0; d < devices && profile.count > 1; d++) /* packing */
    costs->product.link += profile.phase[0].latency[d] + profile.phase[0].whole[d] * costs->share[d];
  costs->known = true;
  if (costs->log) Note(costs);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* What a cycle would lose if all of the next level left its fine rows. Their rows of the interpolation, and the
   restriction's entries for them, go into off-diagonal blocks, and their residuals cross over. On the slowest device
   that takes about as long as a product of a dozen entries to a row. */
static double CostOfMoving(const LevelCosts *costs, int devices)
{
  const double entries_to_a_row = 12;
  double slowest = 0;
  for (int d = 0; d < devices; d++)
    if (costs->share[d] > 0) slowest = PetscMax(slowest, costs->product.whole[d]);
  return slowest * entries_to_a_row * costs->rows / costs->entries;
}

static PetscErrorCode ChooseShares(const LevelCosts *costs, const Layout *natural, double rows, double share[])
{
  const double bytes_to_set_up = 200; /* for an entry */
  const Team *team = natural->team;
  const double length = costs->entries / costs->rows,
               entries = rows * length * sqrt(PetscMin(9, PetscMax(1, costs->usual_length / length)));
  const double ratio = entries / costs->entries;
  Phase phase = costs->product;
  Iteration level = {.model = costs->model, .devices = team->device_count, .count = 1, .phase = &phase};
  double worst[MAX_DEVICES] = {0}; /* the level's memory over the device's room */

  PetscFunctionBegin;
  for (int p = 0; p < team->devices.accelerators; p++)
    worst[p] = bytes_to_set_up * entries / (double)PetscMax(1, ExecutorRoom(team->executor[p]));
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, worst, MAX_DEVICES, MPI_DOUBLE, MPI_MAX, team->comm);
  /* The next level is of another shape than the one that was timed. A CPU with too many rows holds everything up,
     while one with too few costs little, so it is taken to be slower there. */
  phase.whole[level.devices - 1] *= 1.25;
  LayoutShares(natural, level.staying);
  level.moving = CostOfMoving(costs, level.devices) / costs->products;
  for (int d = 0; d < level.devices; d++) {
    phase.whole[d] *= ratio;
    level.most[d] = costs->share[d] == 0 || level.staying[d] == 0 ? 0
                    : worst[d] > 0                                ? level.staying[d] + 1 / worst[d]
                                                                  : 1;
    if (d == level.devices - 1) level.most[d] = PetscMin(level.most[d], level.staying[d] * 1.001);
    level.optional[d] = d > 0;
  }
  if (!ModelOptimize(&level, share)) LayoutShares(natural, share);
  PetscFunctionReturn(0);
}

PetscErrorCode LayOutLevel(Arena *arena, const LevelCosts *costs, const Layout *natural, int rows_per_item,
                           Layout **layout)
{
  const bool has_gpu = arena->team->has_gpu;
  const double rows = (double)natural->size * rows_per_item;
  const int least = (int)ModelLeastRows(has_gpu, MinRows(has_gpu), rows, costs->rows, costs->entries);
  double share[MAX_DEVICES];
  Layout *shared = NULL;

  PetscFunctionBegin;
  if (costs->known && natural->size) {
    PetscCall(ChooseShares(costs, natural, rows, share));
    PetscCall(LayoutReshare(arena, natural, share, &shared));
  }
  PetscCall(LayoutCollapse(arena, shared ? shared : natural, least / rows_per_item, layout));
  PetscFunctionReturn(0);
}
