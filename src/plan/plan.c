/* Chooses the clusters that the tables compare, and predicts each. */
#include "plan.h"

/* A share that was fixed to suit the present devices would hold back any others. */
static Cluster WithFreeShare(const PlanOptions *o)
{
  Cluster c = o->present;
  if (!o->share_is_given && c.cpu_share > 0) c.cpu_share = -1;
  return c;
}

static bool Predict(const SavedCalibration *saved, const PlanOptions *o, double gpu_price, const Scenario *first,
                    Scenario *line)
{
  if (!ForecastCompute(saved, &line->cluster, &line->forecast)) return false;
  line->price = line->cluster.nodes * o->node_price + line->cluster.gpus * gpu_price;
  line->speedup = (line->cluster.rows / line->forecast.seconds) / (first->cluster.rows / first->forecast.seconds);
  line->cost = line->price / first->price / line->speedup;
  return true;
}

/* Each choice doubles something, and a cluster with no GPU gets one in each node. Its efficiency is its speed-up over
   the growth in memory bandwidth. */
static bool CompareChoices(const SavedCalibration *saved, const PlanOptions *o, Scenario line[CHOICES])
{
  static const char *const names[] = {"as now", "add nodes", "add GPUs", "faster GPUs"};
  const Cluster *now = &o->present;
  for (int k = 0; k < CHOICES; k++) line[k] = (Scenario){names[k], k == PRESENT ? *now : WithFreeShare(o), .price = 0};
  line[ADD_NODES].cluster.nodes *= 2;
  line[ADD_NODES].cluster.gpus *= 2;
  line[ADD_GPUS].cluster.gpus = now->gpus ? 2 * now->gpus : now->nodes;
  line[FASTER_GPUS].cluster.gpus = now->gpus ? now->gpus : now->nodes;
  line[FASTER_GPUS].cluster.gpu_bandwidth = o->faster_bandwidth;
  for (int k = 0; k < CHOICES; k++) {
    if (!Predict(saved, o, k == FASTER_GPUS ? o->faster_price : o->gpu_price, line, &line[k])) return false;
    line[k].efficiency = line[k].speedup * line->forecast.bandwidth / line[k].forecast.bandwidth;
  }
  return true;
}

/* Weak scaling keeps the rows that a GPU has now. */
static bool PredictScaling(const SavedCalibration *saved, const PlanOptions *o, bool weakly,
                           Scenario line[SCALING_LINES])
{
  const Cluster *now = &o->present;
  const int per_node = now->gpus ? GpusPerNode(now) : 1;
  for (int k = 0; k < SCALING_LINES; k++) {
    line[k] = (Scenario){weakly ? "weak" : "strong", WithFreeShare(o), .price = 0};
    Cluster *c = &line[k].cluster;
    c->gpus = 1 << k;
    c->nodes = (c->gpus + per_node - 1) / per_node;
    if (weakly) c->rows *= (double)c->gpus / (now->gpus ? now->gpus : now->nodes);
    if (!Predict(saved, o, o->gpu_price, line, &line[k])) return false;
    line[k].efficiency = line[k].speedup / c->gpus;
  }
  return true;
}

bool PlanCompute(const SavedCalibration *saved, const PlanOptions *options, Plan *plan)
{
  _Static_assert(1 << (SCALING_LINES - 1) == MAX_GPUS, "the GPUs double from line to line");
  return CompareChoices(saved, options, plan->choice) && PredictScaling(saved, options, false, plan->strong) &&
         PredictScaling(saved, options, true, plan->weak);
}
