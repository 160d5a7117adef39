/* The clusters that the tables compare. */
#include "plan.h"

/* A share that was fixed to suit the present devices would hold back any others. */
static Cluster Upgradable(const Question *q)
{
  Cluster c = q->present;
  if (!q->share_is_given && c.cpu_share > 0) c.cpu_share = -1;
  return c;
}

static bool Predict(const SavedCalibration *saved, const Question *q, double gpu_price, const Line *first, Line *line)
{
  if (!MakeForecast(saved, &line->cluster, &line->forecast)) return false;
  line->price = line->cluster.nodes * q->node_price + line->cluster.gpus * gpu_price;
  line->speedup = (line->cluster.rows / line->forecast.seconds) / (first->cluster.rows / first->forecast.seconds);
  line->cost = line->price / first->price / line->speedup;
  return true;
}

/* Each choice doubles something, and a cluster with no GPU gets one in each node. Its efficiency is its speed-up over
   the growth in memory bandwidth. */
static bool CompareChoices(const SavedCalibration *saved, const Question *q, Line line[CHOICES])
{
  static const char *const names[] = {"as now", "add nodes", "add GPUs", "faster GPUs"};
  const Cluster *now = &q->present;
  for (int k = 0; k < CHOICES; k++) line[k] = (Line){names[k], k == PRESENT ? *now : Upgradable(q), .price = 0};
  line[ADD_NODES].cluster.nodes *= 2, line[ADD_NODES].cluster.gpus *= 2;
  line[ADD_GPUS].cluster.gpus = now->gpus ? 2 * now->gpus : now->nodes;
  line[FASTER_GPUS].cluster.gpus = now->gpus ? now->gpus : now->nodes;
  line[FASTER_GPUS].cluster.gpu_bandwidth = q->faster_bandwidth;
  for (int k = 0; k < CHOICES; k++) {
    if (!Predict(saved, q, k == FASTER_GPUS ? q->faster_price : q->gpu_price, line, &line[k])) return false;
    line[k].efficiency = line[k].speedup * line->forecast.bandwidth / line[k].forecast.bandwidth;
  }
  return true;
}

/* Weak scaling keeps the rows that a GPU has now. */
static bool Scale(const SavedCalibration *saved, const Question *q, bool weakly, Line line[SCALING_LINES])
{
  const Cluster *now = &q->present;
  const int per_node = now->gpus ? GpusPerNode(now) : 1;
  for (int k = 0; k < SCALING_LINES; k++) {
    line[k] = (Line){weakly ? "weak" : "strong", Upgradable(q), .price = 0};
    Cluster *c = &line[k].cluster;
    c->gpus = 1 << k, c->nodes = (c->gpus + per_node - 1) / per_node;
    if (weakly) c->rows *= (double)c->gpus / (now->gpus ? now->gpus : now->nodes);
    if (!Predict(saved, q, q->gpu_price, line, &line[k])) return false;
    line[k].efficiency = line[k].speedup / c->gpus;
  }
  return true;
}

bool MakePlan(const SavedCalibration *saved, const Question *question, Plan *plan)
{
  _Static_assert(1 << (SCALING_LINES - 1) == MAX_GPUS, "the GPUs double from line to line");
  return CompareChoices(saved, question, plan->choice) && Scale(saved, question, false, plan->strong) &&
         Scale(saved, question, true, plan->weak);
}
