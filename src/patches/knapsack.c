/* Chooses the patches that the CPU works on while the GPU does the rest, so that the slower of the two finishes
   soonest.

   If patches could be divided, the CPU would take them in the order of the GPU time that they save for each second of
   its own, until the two finish together. The best choice of whole patches differs from that mostly near the patch at
   which it stops, the break item. So the patches around it, the core, are searched by branch and bound. The result is
   within 0.1% of the least time if the core holds all the patches, and within one patch's time otherwise. */
#include "model/ranking.h"
#include "sizes.h"

enum { MAX_CORE = 16 };

typedef struct {
  double cpu, gpu;
} Times;

typedef struct {
  int count;
  Times item[MAX_CORE];
  double best_time, target; /* the search ends once the best time is down to the target */
  unsigned best_on_cpu;     /* a bit for each item */
} Core;

static Times AddToCpu(Times busy, Times item) { return (Times){busy.cpu + item.cpu, busy.gpu}; }
static Times AddToGpu(Times busy, Times item) { return (Times){busy.cpu, busy.gpu + item.gpu}; }

static void BranchAndBound(Core *core, int next, Times busy, unsigned on_cpu)
{
  const double time = fmax(busy.cpu, busy.gpu);
  if (time >= core->best_time || core->best_time <= core->target) return;
  if (next < core->count) {
    BranchAndBound(core, next + 1, AddToCpu(busy, core->item[next]), on_cpu | 1U << next);
    BranchAndBound(core, next + 1, AddToGpu(busy, core->item[next]), on_cpu);
  } else {
    core->best_time = time;
    core->best_on_cpu = on_cpu;
  }
}

/* Returns the place of the break item in the order. `bound` is the time that divisible items would take. */
static int FindBreakItem(int count, const Times item[], const Ranked order[], Times busy, double *bound)
{
  for (int i = 0; i < count; i++) busy.gpu += item[i].gpu;
  int k = 0;
  for (; k < count && busy.cpu < busy.gpu; k++) {
    const Times next = item[order[k].index], moved = {busy.cpu + next.cpu, busy.gpu - next.gpu};
    if (moved.cpu > moved.gpu) {
      *bound = busy.cpu + next.cpu * (busy.gpu - busy.cpu) / (next.cpu + next.gpu);
      return k;
    }
    busy = moved;
  }
  *bound = fmax(busy.cpu, busy.gpu);
  return k;
}

/* Finds the best choice in which both devices pay for a launch, and returns its time. */
static double SplitBetweenBoth(int count, const Times item[], const Ranked order[], Times launch, YokeDevice device[])
{
  Core core = {.count = PetscMin(count, MAX_CORE), .best_time = INFINITY};
  const int break_item = FindBreakItem(count, item, order, launch, &core.target);
  const int first = PetscMin(PetscMax(break_item - MAX_CORE / 2, 0), count - core.count);
  Times busy = launch;
  for (int k = 0; k < count; k++) {
    const int i = order[k].index;
    device[i] = k < first ? YOKE_DEVICE_CPU : YOKE_DEVICE_GPU;
    if (k < first) busy.cpu += item[i].cpu;
    else if (k < first + core.count) core.item[k - first] = item[i];
    else busy.gpu += item[i].gpu;
  }
  core.target *= 1.001;
  BranchAndBound(&core, 0, busy, 0);
  for (int k = 0; k < core.count; k++)
    if (core.best_on_cpu & 1U << k) device[order[first + k].index] = YOKE_DEVICE_CPU;
  return core.best_time;
}

static bool IsValidCost(const YokePatchCost *c)
{
  return c && c->launch >= 0 && c->patch >= 0 && c->cell >= 0 && isfinite(c->patch + c->cell);
}

PetscErrorCode YokeSplitPatches(PetscInt count, const PetscInt sizes[], const YokePatchCost *cpu,
                                const YokePatchCost *gpu, YokeDevice device[], PetscLogDouble *seconds)
{
  Ranked *order;
  Times *item;

  PetscFunctionBegin;
  PetscCall(CheckPatchSizes(count, sizes));
  CHECK_INPUT(device || !count, "The patches' devices need somewhere to go");
  CHECK_INPUT(IsValidCost(cpu) && IsValidCost(gpu) && isfinite(fmin(cpu->launch, gpu->launch)),
              "Costs must not be negative, and only one device's launch may be infinite");
  if (seconds) *seconds = 0;
  if (!count) PetscFunctionReturn(0);
  const Times launch = {cpu->launch, gpu->launch};
  Times alone = launch;
  PetscCall(PetscMalloc2(count, &item, count, &order));
  for (int i = 0; i < count; i++) {
    const double cells = Volume(sizes + 3 * (size_t)i);
    item[i] = (Times){cpu->patch + cells * cpu->cell, gpu->patch + cells * gpu->cell};
    order[i] = (Ranked){item[i].gpu > 0 ? item[i].cpu / item[i].gpu : INFINITY, i};
    alone = (Times){alone.cpu + item[i].cpu, alone.gpu + item[i].gpu};
  }
  SortRanked((int)count, order);
  const double both = SplitBetweenBoth((int)count, item, order, launch, device), single = fmin(alone.cpu, alone.gpu);
  PetscCall(PetscFree2(item, order));
  for (int i = 0; single <= both && i < count; i++)
    device[i] = alone.cpu < alone.gpu ? YOKE_DEVICE_CPU : YOKE_DEVICE_GPU;
  if (seconds) *seconds = fmin(single, both);
  PetscFunctionReturn(0);
}
