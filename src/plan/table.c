/* Prints the plan as text. */
#include "plan.h"
#include <math.h>

static void PrintAssumptions(const SavedCalibration *saved, const PlanOptions *o)
{
  const Cluster own = ClusterFromCalibration(saved), *c = &o->present;
  printf("Calibrated  %.0f rows with %s, on %d node(s) and %d rank(s)", own.rows, saved->preconditioner, saved->nodes,
         saved->ranks);
  if (saved->measured > 0) printf(": %.4g ms an iteration", 1e3 * saved->measured);
  printf("\n");
  for (const SavedDevice *d = saved->device; d < saved->device + saved->device_count; d++)
    printf("            %d of %s: %.1f%% of the rows\n", d->parts, d->name, 100 * d->share);
  printf("Problem     %.0f rows in %d dimension(s), %d iteration(s) a solve\n", c->rows, c->dimensions, o->iterations);
  printf("Node        %d rank(s) of %d thread(s), price %g\n", c->ranks, c->threads, o->node_price);
  printf("GPU         %.4g GB/s, ", c->gpu_bandwidth / 1e9);
  if (c->gpu_memory > 0) printf("%.4g GB, ", c->gpu_memory / 1e9);
  printf("price %g; a faster one %.4g GB/s, price %g\n", o->gpu_price, o->faster_bandwidth / 1e9, o->faster_price);
  printf("Network     %g us, %g GB/s\n", 1e6 * c->network_latency, c->network_rate / 1e9);
}

static void PrintScenario(const PlanOptions *o, const Scenario *line)
{
  static const char *const extrapolated[] = {"GPUs", "bandwidth", "network", "CPU", "size"};
  enum { BAR = 10 };
  const Forecast *f = &line->forecast;
  const int filled = (int)fmax(0, fmin(round(BAR * line->efficiency), BAR));
  printf("%-11s %5d %5d %9.3g %4.0f%% %9.4g %9.4g %4.0f%% %8.2f %4.0f%% %-*.*s %9.6g %6.2f", line->name,
         line->cluster.nodes, line->cluster.gpus, line->cluster.rows, 100 * f->cpu_share, 1e3 * f->seconds,
         1e3 * f->seconds * o->iterations, 100 * f->communication / f->seconds, line->speedup, 100 * line->efficiency,
         BAR, filled, "##########", line->price, line->cost);
  if (f->extrapolated) printf("  *");
  for (size_t g = 0; g < sizeof extrapolated / sizeof *extrapolated; g++)
    if (f->extrapolated & 1U << g) printf(" %s", extrapolated[g]);
  printf("%s\n", f->fits ? "" : "  ! too little GPU memory");
}

static void PrintTable(const PlanOptions *o, const char title[], int count, const Scenario line[])
{
  printf("\n%s\n%-11s %5s %5s %9s %5s %9s %9s %5s %8s %-16s %9s %6s\n", title, "", "nodes", "GPUs", "rows", "CPU",
         "iter. ms", "solve ms", "comm.", "speed-up", "efficiency", "price", "cost");
  for (int k = 0; k < count; k++) PrintScenario(o, &line[k]);
}

/* A gain of under 10% is within the model's error, and does not count. */
static void PrintAnswer(const Scenario choice[CHOICES])
{
  const Scenario *quickest = NULL, *cheapest = NULL;
  for (const Scenario *line = choice + 1; line < choice + CHOICES; line++) {
    if (!line->forecast.fits || (line->speedup < 1.1 && choice->forecast.fits)) continue;
    if (!quickest || line->speedup > quickest->speedup) quickest = line;
    if (!cheapest || line->cost < cheapest->cost) cheapest = line;
  }
  if (!cheapest) printf("\nAnswer: none of the three gains 10%% within the GPUs' memory.\n");
  else
    printf("\nAnswer: %s, for %.2f times the speed at %.2f times the cost of a solve.\n", cheapest->name,
           cheapest->speedup, cheapest->cost);
  if (quickest != cheapest)
    printf("Quickest: %s, for %.2f times the speed at %.2f times the cost.\n", quickest->name, quickest->speedup,
           quickest->cost);
}

void PlanPrint(const SavedCalibration *saved, const PlanOptions *o, const Plan *plan)
{
  PrintAssumptions(saved, o);
  PrintTable(o, "Choices", CHOICES, plan->choice);
  PrintAnswer(plan->choice);
  PrintTable(o, "Strong scaling", SCALING_LINES, plan->strong);
  PrintTable(o, "Weak scaling", SCALING_LINES, plan->weak);
  printf("\n* Extrapolated: the calibration did not time these.\n"
         "Times are of the iterations alone, whose number is taken not to change. The cost is price times time for a\n"
         "row, against the table's first line.\n");
}
