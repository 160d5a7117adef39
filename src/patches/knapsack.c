#include "knapsack.h"
#include "model/ranking.h"
#include <math.h>

/* If items could be divided, the CPU would take them in the order of what they save the GPU for each second of its own,
   until the two finish together. The best whole choice differs from that mostly near the item at which it stops. So
   those, the core, are searched by branch and bound. */
typedef struct {
  int count;
  Times item[EXACT_ITEMS];
  double least, enough; /* the best time so far, and one that ends the search */
  unsigned best;        /* a bit for each item that the CPU has then */
} Core;

static void Search(Core *core, int next, Times busy, unsigned on_cpu)
{
  const double time = fmax(busy.cpu, busy.gpu);
  if (time >= core->least || core->least <= core->enough) return;
  if (next == core->count) {
    core->least = time, core->best = on_cpu;
    return;
  }
  Search(core, next + 1, (Times){busy.cpu + core->item[next].cpu, busy.gpu}, on_cpu | 1U << next);
  Search(core, next + 1, (Times){busy.cpu, busy.gpu + core->item[next].gpu}, on_cpu);
}

/* The place in the order at which divisible items would be split, and the time that they would take. */
static int FindBreak(int count, const Times item[], const Ranked order[], Times busy, double *bound)
{
  for (int i = 0; i < count; i++) busy.gpu += item[i].gpu;
  int k = 0;
  for (; k < count && busy.cpu < busy.gpu; k++) {
    const Times *next = &item[order[k].index];
    if (busy.cpu + next->cpu > busy.gpu - next->gpu) {
      *bound = busy.cpu + next->cpu * (busy.gpu - busy.cpu) / (next->cpu + next->gpu);
      return k;
    }
    busy.cpu += next->cpu, busy.gpu -= next->gpu;
  }
  *bound = fmax(busy.cpu, busy.gpu);
  return k;
}

/* The best choice for which both latencies are paid. */
static double Share(int count, const Times item[], const Ranked order[], Times latency, bool on_cpu[])
{
  Core core = {.count = count < EXACT_ITEMS ? count : EXACT_ITEMS, .least = INFINITY};
  const int split = FindBreak(count, item, order, latency, &core.enough);
  const int first = (int)fmin(fmax(split - EXACT_ITEMS * 0.5, 0), count - core.count);
  Times busy = latency;
  for (int k = 0; k < count; k++) {
    const int i = order[k].index;
    on_cpu[i] = k < first;
    if (k < first) busy.cpu += item[i].cpu;
    else if (k < first + core.count) core.item[k - first] = item[i];
    else busy.gpu += item[i].gpu;
  }
  core.enough *= 1.001;
  Search(&core, 0, busy, 0);
  for (int k = 0; k < core.count; k++) on_cpu[order[first + k].index] = core.best >> k & 1;
  return core.least;
}

double Knapsack(int count, const Times item[], Times latency, bool on_cpu[])
{
  if (count < 1) return 0;
  Ranked *order = malloc(count * sizeof *order);
  Times alone = latency;
  if (!order) return -1;
  for (int i = 0; i < count; i++) {
    order[i] = (Ranked){item[i].gpu > 0 ? item[i].cpu / item[i].gpu : INFINITY, i};
    alone.cpu += item[i].cpu, alone.gpu += item[i].gpu;
  }
  SortRanked(count, order);
  const double shared = Share(count, item, order, latency, on_cpu), single = fmin(alone.cpu, alone.gpu);
  free(order);
  for (int i = 0; single <= shared && i < count; i++) on_cpu[i] = alone.cpu < alone.gpu;
  return fmin(single, shared);
}
