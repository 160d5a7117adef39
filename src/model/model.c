#include "model.h"
#include <math.h>
#include <string.h>

/* Returns the time with the devices in `used`, and a subgradient in `slope`. For a given set the time is convex. */
static double Evaluate(const Iteration *it, unsigned used, const double share[], double slope[])
{
  const bool linked = used & (used - 1);
  double time = 0, total[MAX_DEVICES] = {0}, total_slope[MAX_DEVICES] = {0};
  memset(slope, 0, it->devices * sizeof *slope);
  for (int k = 0; k < it->count; k++) {
    const Phase *phase = &it->phase[k];
    double longest = -INFINITY;
    int slowest = 0;
    for (int d = 0; d < it->devices; d++) {
      if (!(used >> d & 1)) continue;
      const double own = phase->latency[d] + share[d] * phase->whole[d];
      if (own > longest) {
        longest = own;
        slowest = d;
      }
      total[d] += own;
      total_slope[d] += phase->whole[d];
    }
    time += phase->barrier;
    if (it->model == MODEL_CLASSIC) continue;
    time += longest + (linked ? phase->link : 0);
    slope[slowest] += phase->whole[slowest];
  }
  if (it->model == MODEL_CLASSIC) {
    int busiest = 0;
    for (int d = 1; d < it->devices; d++) busiest = total[d] > total[busiest] ? d : busiest;
    slope[busiest] = total_slope[busiest];
    return time + total[busiest];
  }
  for (int d = 0; d < it->devices; d++)
    if (share[d] > it->staying[d]) {
      time += it->moving * (share[d] - it->staying[d]);
      slope[d] += it->moving;
    }
  return time;
}

double ModelTime(const Iteration *it, const double share[])
{
  double slope[MAX_DEVICES];
  unsigned used = 0;
  for (int d = 0; d < it->devices; d++) used |= (unsigned)(share[d] > 0) << d;
  return Evaluate(it, used, share, slope);
}

void ModelDoubtCpu(int cpu, int count, Phase phase[])
{
  const double slowdown = 1.12;
  for (int k = 0; k < count; k++) phase[k].whole[cpu] *= slowdown;
}

/* The points center + axes u with |u| <= 1. */
typedef struct {
  int dimensions;
  double center[MAX_DEVICES], axes[MAX_DEVICES][MAX_DEVICES];
} Ellipsoid;

/* Replaces the ellipsoid by the smallest one around its half that lies against `slope`. Returns false for a zero
   slope. */
static bool Halve(Ellipsoid *e, const double slope[])
{
  const int n = e->dimensions;
  const double across = n > 1 ? n / sqrt(n * n - 1.0) : 1, along = n / (n + 1.0);
  double u[MAX_DEVICES] = {0}, length = 0;
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < n; i++) u[j] += e->axes[i][j] * slope[i];
    length = hypot(length, u[j]);
  }
  if (!(length > 0)) return false;
  for (int i = 0; i < n; i++) {
    double step = 0;
    for (int j = 0; j < n; j++) step += e->axes[i][j] * u[j] / length;
    e->center[i] -= step / (n + 1);
    for (int j = 0; j < n; j++) e->axes[i][j] = across * e->axes[i][j] + (along - across) * step * u[j] / length;
  }
  return true;
}

/* Sets the slope that leads back within the bounds, if the shares are outside them. */
static bool BreaksBounds(const Iteration *it, const double share[], double slope[])
{
  memset(slope, 0, it->devices * sizeof *slope);
  for (int d = 0; d < it->devices; d++) {
    if (share[d] >= 0 && share[d] <= it->most[d]) continue;
    slope[d] = share[d] < 0 ? -1 : 1;
    return true;
  }
  return false;
}

/* The ellipsoid method, which the kinks of the time do not trouble. The last used device takes what the others leave.
   Returns the time of the best shares, or infinity. */
static double OptimizeOver(const Iteration *it, unsigned used, double best[])
{
  int device[MAX_DEVICES], count = 0;
  double room = 0, slope[MAX_DEVICES], share[MAX_DEVICES] = {0};
  for (int d = 0; d < it->devices; d++)
    if (used >> d & 1) {
      device[count++] = d;
      room += fmin(it->most[d], 1);
    }
  if (!count || room < 1) return INFINITY;
  for (int d = 0; d < it->devices; d++) best[d] = used >> d & 1 ? fmin(it->most[d], 1) / room : 0;
  double least = Evaluate(it, used, best, slope);

  Ellipsoid e = {.dimensions = count - 1};
  const int last = device[count - 1], steps = 24 * count * e.dimensions; /* enough for five digits */
  for (int i = 0; i < e.dimensions; i++) {
    e.center[i] = 1.0 / count;
    e.axes[i][i] = 1;
  }
  for (int step = 0; step < steps; step++) {
    double reduced[MAX_DEVICES];
    share[last] = 1;
    for (int i = 0; i < e.dimensions; i++) {
      share[device[i]] = e.center[i];
      share[last] -= e.center[i];
    }
    const double time = BreaksBounds(it, share, slope) ? INFINITY : Evaluate(it, used, share, slope);
    if (time < least) {
      least = time;
      memcpy(best, share, it->devices * sizeof *best);
    }
    for (int i = 0; i < e.dimensions; i++) reduced[i] = slope[device[i]] - slope[last];
    if (!Halve(&e, reduced)) break;
  }
  return least;
}

/* Tries each choice of the optional devices. If there are many, they are taken in their order only. */
bool ModelOptimize(const Iteration *it, double share[])
{
  enum { FEW = 5 };
  int optional[MAX_DEVICES], count = 0;
  unsigned required = 0;
  double least = INFINITY;
  for (int d = 0; d < it->devices; d++) {
    if (it->most[d] <= 0) continue;
    if (it->optional[d]) optional[count++] = d;
    else required |= 1U << d;
  }
  for (unsigned choice = 0; choice < 1U << count; choice = count <= FEW ? choice + 1 : 2 * choice + 1) {
    double trial[MAX_DEVICES];
    unsigned used = required;
    for (int i = 0; i < count; i++) used |= (choice >> i & 1) << optional[i];
    const double time = OptimizeOver(it, used, trial);
    if (time < least) {
      least = time;
      memcpy(share, trial, it->devices * sizeof *share);
    }
  }
  return least < INFINITY;
}
