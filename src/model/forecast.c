#include "forecast.h"
#include <math.h>
#include <stdlib.h>

enum { GPU, CPU, KINDS };

/* For what a calibration has not measured. */
static const SavedDevice usual_gpu = {
    .parts_per_card = 1, .launch = 3e-6, .wait = 8e-6, .stream = 1 / 2e12, .bus = 1 / 25e9};
static const double usual_cpu_stream = 1 / 10e9, usual_latency = 2e-6, usual_rate = 25e9, latency_in_node = 1e-6;

/* A rehearsal waits for each kernel, and so pays for its whole launch. In a solve a GPU has the next one queued, and
   loses only this much: 0 to 1.7 microseconds on an H200. */
static const double queued_launch = 1e-6;

/* Beyond these ratios to the calibration's rows, a GPU meets another hierarchy, and a CPU gains or loses its caches. */
static const double trusted_size = 4, trusted_cpu_size = 2;

/* A cluster with its rows shared out. */
typedef struct {
  const Cluster *cluster;
  double scale, share[KINDS];
} Layout;

/* The time of a product on a coarse level, against the entries that one part has of it. The points rise in both. Small
   levels take far longer than their bytes do, and this shows by how much. */
typedef struct {
  int count;
  double entries[MAX_SAVED_LEVELS], seconds[MAX_SAVED_LEVELS];
} Curve;

/* What is the same for all forecasts from one calibration. */
typedef struct {
  const SavedCalibration *saved;
  const SavedDevice *device[KINDS];
  Cluster cluster;
  Layout timed;
  Curve curve[KINDS];
  double ratio; /* how many times longer than a part on a GPU a rank's threads take */
} Basis;

static const SavedDevice *CpuOf(const SavedCalibration *s) { return &s->device[s->device_count - 1]; }

Cluster ClusterOf(const SavedCalibration *s)
{
  const SavedDevice *gpu = s->device_count > 1 && s->device[0].stream > 0 ? &s->device[0] : &usual_gpu;
  double cards = 0;
  for (int d = 0; d < s->device_count - 1; d++) cards += (double)s->device[d].parts / s->device[d].parts_per_card;
  return (Cluster){.rows = s->level[0].rows,
                   .nodes = s->nodes,
                   .gpus = (int)fmin(ceil(cards - 1e-6), 1e9),
                   .ranks = s->ranks / s->nodes,
                   .threads = (int)fmax(1, round((double)CpuOf(s)->threads / s->ranks)),
                   .cpu_share = s->automatic || s->device_count == 1 ? -1 : CpuOf(s)->share,
                   .gpu_bandwidth = gpu->parts_per_card / gpu->stream,
                   .gpu_memory = gpu->memory * gpu->parts_per_card,
                   .network_latency = usual_latency,
                   .network_rate = usual_rate,
                   .dimensions = 3};
}

static double PartsOf(const Basis *b, const Cluster *c, int kind)
{
  return kind == GPU ? (double)c->gpus * b->device[GPU]->parts_per_card : (double)c->nodes * c->ranks;
}

/* How a level's rows lie: on so many parts of each kind, of which the fullest has this fraction of them. */
typedef struct {
  double parts, fraction[KINDS];
} Spread;

static const SavedLevel *LevelOf(const Basis *b, int level) { return &b->saved->level[level < 0 ? 0 : level]; }

/* On a coarse level, parts join as in LayoutCollapse() until they have enough rows, and the last takes what is left. */
static Spread SpreadOf(const Basis *b, const Layout *l, int level)
{
  const double least = !l->cluster->gpus == !b->cluster.gpus ? b->saved->least_rows : MinRows(l->cluster->gpus);
  const int first = l->share[GPU] > 0 ? GPU : CPU;
  Spread s = {0, {0, 0}};
  for (int kind = first; kind < KINDS && l->share[kind] > 0; kind++) {
    const double parts = PartsOf(b, l->cluster, kind), each = l->share[kind] / parts;
    const double group = level > 0 ? ceil(least / (each * l->scale * LevelOf(b, level)->rows)) : 1;
    if (group > parts && kind == first) break;
    if (group > parts) s.fraction[GPU] /= l->share[GPU];
    else s.parts += floor(parts / group), s.fraction[kind] = each * (group + fmod(parts, group));
  }
  if (s.parts == 0) s.parts = s.fraction[first] = 1;
  return s;
}

/* What the fullest part takes of a phase: a latency, and the rest. */
typedef struct {
  double latency, work;
} Cost;

/* Of unequal GPUs the slowest counts. */
static Cost TimedCost(const Basis *b, const SavedPhase *p, int kind)
{
  const int cpu = b->saved->device_count - 1;
  Cost cost = {0, 0};
  for (int d = kind == GPU ? 0 : cpu; d < (kind == GPU ? cpu : cpu + 1); d++) {
    cost.latency = fmax(cost.latency, p->time.latency[d]);
    cost.work = fmax(cost.work, p->time.whole[d] * b->saved->device[d].share);
  }
  return cost;
}

static void TraceCurve(const Basis *b, int kind, Curve *c)
{
  const SavedCalibration *s = b->saved;
  for (int level = s->level_count - 1; level > 0; level--) {
    const double entries = s->level[level].entries * SpreadOf(b, &b->timed, level).fraction[kind];
    double work = 0, products = 0;
    for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++)
      if (p->level == level) work += TimedCost(b, p, kind).work, products += p->products;
    if (products < 2 || work == 0 || entries <= (c->count ? c->entries[c->count - 1] : 0)) continue;
    c->entries[c->count] = entries;
    c->seconds[c->count] = fmax(work / products, c->count ? c->seconds[c->count - 1] : 0);
    c->count++;
  }
}

/* What a product takes however few its entries. A curve whose levels are all large does not show it. */
static double Floor(const Curve *c)
{
  return c->count > 1 && c->entries[c->count - 1] > 100 * c->entries[0] ? c->seconds[0] : 0;
}

/* Straight between the points on logarithmic scales, and beyond the ends in proportion. */
static double Along(const Curve *c, double entries)
{
  int k = 0;
  while (k < c->count - 1 && c->entries[k] < entries) k++;
  if (k == 0 || entries >= c->entries[k]) return Floor(c) + (c->seconds[k] - Floor(c)) * entries / c->entries[k];
  const double along = log(entries / c->entries[k - 1]) / log(c->entries[k] / c->entries[k - 1]);
  return c->seconds[k - 1] * pow(c->seconds[k] / c->seconds[k - 1], along);
}

static void FindBasis(const SavedCalibration *s, Basis *b)
{
  double whole[KINDS] = {0};
  *b = (Basis){s, {s->device_count > 1 ? &s->device[0] : &usual_gpu, CpuOf(s)}, ClusterOf(s), .ratio = 0};
  b->timed = (Layout){&b->cluster, 1, {s->device_count > 1 ? 1 - CpuOf(s)->share : 0, CpuOf(s)->share}};
  for (int kind = 0; kind < KINDS; kind++) {
    const double fraction = SpreadOf(b, &b->timed, 0).fraction[kind];
    TraceCurve(b, kind, &b->curve[kind]);
    for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++)
      if (p->level <= 0 && fraction > 0) whole[kind] += TimedCost(b, p, kind).work / fraction;
  }
  const double cpu_stream = CpuOf(s)->stream > 0 ? CpuOf(s)->stream : usual_cpu_stream;
  b->ratio = whole[GPU] > 0 && whole[CPU] > 0 ? whole[CPU] / whole[GPU]
                                              : cpu_stream * b->cluster.gpu_bandwidth / b->device[GPU]->parts_per_card;
}

/* For a part of a kind that was timed on the phase, with so many times the level's timed rows. */
static Cost Resize(const Basis *b, const SavedPhase *p, int kind, double load)
{
  const Cost cost = TimedCost(b, p, kind);
  const Curve *c = &b->curve[kind];
  const double timed = SpreadOf(b, &b->timed, p->level).fraction[kind], entries = LevelOf(b, p->level)->entries;
  if (p->level <= 0 || !c->count || entries == 0) {
    const double fixed = fmin(Floor(c) * (p->products + 1), cost.work / 2);
    return (Cost){cost.latency + fixed, (cost.work - fixed) * load / timed};
  }
  const double weight = cost.work / Along(c, entries * timed);
  return (Cost){cost.latency + weight * Floor(c), weight * (Along(c, entries * load) - Floor(c))};
}

/* A kind that was not timed on this phase takes the other's work, by their ratio. */
static Cost CostOf(const Basis *b, const SavedPhase *p, const Layout *l, int kind)
{
  const Cluster *c = l->cluster;
  const double load = l->scale * SpreadOf(b, l, p->level).fraction[kind], launch = b->device[kind]->launch;
  const bool was_timed = SpreadOf(b, &b->timed, p->level).fraction[kind] > 0;
  Cost cost = Resize(b, p, was_timed ? kind : !kind, load);
  if (!was_timed && cost.latency + cost.work > 0)
    cost = (Cost){fmax(p->products, 1) * launch, kind == CPU ? cost.work * b->ratio : cost.work / b->ratio};
  if (was_timed && kind == GPU && launch > queued_launch)
    cost.latency -= TimedCost(b, p, GPU).latency * (1 - queued_launch / launch);
  cost.work *= kind == GPU ? b->cluster.gpu_bandwidth / c->gpu_bandwidth : (double)b->cluster.threads / c->threads;
  return cost;
}

/* The entries that one of so many compact pieces of a level sends. Its stencil's reach follows from a row's length. */
static double Halo(const SavedLevel *level, double rows, double pieces, int dimensions)
{
  const double faces = fmin(2 * dimensions, ceil(log2(pieces)));
  const double reach = fmax(1, (pow(level->entries / fmax(level->rows, 1), 1.0 / dimensions) - 1) / 2);
  return fmin(faces * reach * pow(rows / pieces, 1 - 1.0 / dimensions), rows / pieces);
}

/* What the phase's exchanges and reductions add to its work. A product hides its halo's journey, but not the kernels
   that pack and unpack it and apply the off-diagonal block. */
typedef struct {
  double kernels[KINDS], waiting;
} Overhead;

static Overhead OverheadOf(const Basis *b, const SavedPhase *p, const Layout *l)
{
  const Cluster *c = l->cluster;
  const SavedLevel *level = LevelOf(b, p->level);
  const Spread spread = SpreadOf(b, l, p->level);
  const double rows = level->rows * l->scale, bytes = p->level < 0 ? sizeof(double) : sizeof(float);
  const double reduction = ceil(log2(c->nodes)) * c->network_latency + ceil(log2(c->ranks)) * latency_in_node;
  Overhead o = {.waiting = p->sums * reduction};
  if (spread.parts < 2 || !p->products) return o;
  const int kind = spread.fraction[GPU] > 0 ? GPU : CPU;
  const SavedDevice *device = b->device[kind];
  const double nodes = fmin(c->nodes, spread.parts), bus = kind == GPU ? device->bus : device->stream;
  double journey = device->wait + latency_in_node + 2 * bus * bytes * Halo(level, rows, spread.parts, c->dimensions);
  if (nodes > 1) journey += c->network_latency + bytes * Halo(level, rows, nodes, c->dimensions) / c->network_rate;
  o.waiting += fmax(p->products * journey - CostOf(b, p, l, kind).work, 0);
  for (int k = 0; k < KINDS; k++) o.kernels[k] = 3 * p->products * b->device[k]->launch;
  return o;
}

/* The timed phase, with the overhead of the new layout in place of the old one's. */
static Phase CarryOver(const Basis *b, const SavedPhase *p, const Layout *l)
{
  const Overhead then = OverheadOf(b, p, &b->timed), now = OverheadOf(b, p, l);
  const Spread spread = SpreadOf(b, l, p->level);
  Phase phase = {.barrier = fmax(p->time.link + p->time.barrier + now.waiting - then.waiting, 0)};
  const bool was_spread = SpreadOf(b, &b->timed, p->level).parts > 1, is_alone = SpreadOf(b, l, 0).parts < 2;
  if (!p->sums && (is_alone || (was_spread && spread.parts < 2))) phase.barrier = 0;
  for (int kind = 0; kind < KINDS; kind++) {
    if (spread.fraction[kind] == 0) continue;
    const Cost cost = CostOf(b, p, l, kind);
    phase.latency[kind] = fmax(cost.latency + now.kernels[kind] - then.kernels[kind], 0);
    phase.whole[kind] = cost.work / l->share[kind];
  }
  return phase;
}

/* A larger problem has more levels, and a smaller one fewer. Each costs as much as the last but one does. */
static Phase ExtraLevels(const Basis *b, const Layout *l)
{
  const SavedCalibration *s = b->saved;
  const int last = s->level_count - 1, kind = l->share[GPU] > 0 ? GPU : CPU;
  Phase extra = {.barrier = 0};
  if (last < 2 || s->level[last].rows < 1 || s->level[1].rows < 2 * s->level[last].rows) return extra;
  const double levels = log(l->scale) / (log(s->level[1].rows / s->level[last].rows) / (last - 1));
  for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++)
    if (p->level == last - 1) extra.latency[kind] += fmax(levels, 1 - last) * CostOf(b, p, l, kind).latency;
  extra.latency[!kind] = extra.latency[kind];
  return extra;
}

static Iteration Build(const Basis *b, const Layout *l, Phase phase[])
{
  const int count = b->saved->phase_count;
  for (int k = 0; k < count; k++) phase[k] = CarryOver(b, &b->saved->phase[k], l);
  phase[count] = ExtraLevels(b, l);
  return (Iteration){.model = MODEL_BARRIERS, .devices = KINDS, .count = count + 1, .phase = phase};
}

static Layout LayoutOf(const Basis *b, const Cluster *c, double cpu_share)
{
  return (Layout){c, c->rows / b->cluster.rows, {1 - cpu_share, cpu_share}};
}

static double TimeAt(const Basis *b, const Cluster *c, double cpu_share, Phase phase[])
{
  const Layout layout = LayoutOf(b, c, cpu_share);
  const Iteration iteration = Build(b, &layout, phase);
  return ModelTime(&iteration, layout.share);
}

/* As in a solve, the CPU gets more rows than the GPUs' memory leaves it only for a clear gain. */
static double ChooseShare(const Basis *b, const Cluster *c, double most_on_gpus, Phase phase[])
{
  const double least = 1 - most_on_gpus, cpus = PartsOf(b, c, CPU) * c->threads / b->cluster.threads / b->ratio;
  const double gpus = PartsOf(b, c, GPU) * c->gpu_bandwidth / b->cluster.gpu_bandwidth;
  const Layout by_rates = LayoutOf(b, c, fmin(fmax(cpus / (cpus + gpus), 1e-3), 1 - 1e-3));
  Iteration iteration = Build(b, &by_rates, phase);
  double share[KINDS];
  iteration.most[GPU] = most_on_gpus, iteration.most[CPU] = 1;
  ModelDoubtCpu(CPU, iteration.count, phase);
  if (!ModelOptimize(&iteration, share)) return least;
  const double gain = TimeAt(b, c, least, phase) / TimeAt(b, c, share[CPU], phase);
  return gain > (b->saved->level_count > 1 ? MIN_MULTIGRID_GAIN : MIN_ROUGH_GAIN) ? share[CPU] : least;
}

/* The rows that come to a GPU, or without any to a node. */
static double Load(const Layout *l)
{
  return l->cluster->rows / (l->share[GPU] > 0 ? l->cluster->gpus : l->cluster->nodes);
}

static unsigned Guesses(const Basis *b, const Layout *l)
{
  const Cluster *c = l->cluster, *own = &b->cluster;
  const bool on_gpus = l->share[GPU] > 0, on_cpus = l->share[CPU] > 0;
  const bool same_cores = (double)c->ranks * c->threads == (double)own->ranks * own->threads;
  const bool same_network = c->network_latency == own->network_latency && c->network_rate == own->network_rate;
  const double timed_on_cpus = b->timed.share[CPU] / own->nodes;
  const double cpu_size = timed_on_cpus > 0 ? l->scale * l->share[CPU] / c->nodes / timed_on_cpus : INFINITY;
  unsigned guesses = 0;
  if (on_gpus && (c->gpus > own->gpus || b->timed.share[GPU] == 0)) guesses |= GUESSED_GPUS;
  if (on_gpus && fabs(c->gpu_bandwidth / own->gpu_bandwidth - 1) > 0.01) guesses |= GUESSED_BANDWIDTH;
  if (c->nodes > own->nodes || (c->nodes > 1 && !same_network)) guesses |= GUESSED_NETWORK;
  if (on_cpus && (fabs(log(cpu_size)) > log(trusted_cpu_size) || !same_cores)) guesses |= GUESSED_CPU;
  if (fabs(log(Load(l) / Load(&b->timed))) > log(trusted_size)) guesses |= GUESSED_SIZE;
  return guesses;
}

bool MakeForecast(const SavedCalibration *saved, const Cluster *c, Forecast *f)
{
  Phase *phase = malloc((saved->phase_count + (size_t)1) * sizeof *phase);
  Basis b;
  if (!phase) return false;
  FindBasis(saved, &b);
  const double entries = saved->level[0].entries * c->rows / b.cluster.rows;
  const double most = c->gpu_memory > 0 ? ModelShareThatFits(saved->level_count > 1, c->gpus == 1, c->rows, entries,
                                                             c->gpus * c->gpu_memory)
                                        : 1;
  const double share = !c->gpus ? 1 : c->cpu_share >= 0 ? c->cpu_share : ChooseShare(&b, c, most, phase);
  const Layout layout = LayoutOf(&b, c, share);
  *f = (Forecast){TimeAt(&b, c, share, phase), .cpu_share = share, .fits = 1 - share <= most + 1e-9,
                  .guesses = Guesses(&b, &layout)};
  for (int k = 0; k < saved->phase_count; k++) f->communication += phase[k].barrier;
  const double of_rank =
      b.cluster.gpu_bandwidth / b.device[GPU]->parts_per_card / b.ratio * c->threads / b.cluster.threads;
  f->bandwidth = (share < 1) * c->gpus * c->gpu_bandwidth + (share > 0) * PartsOf(&b, c, CPU) * of_rank;
  free(phase);
  return isfinite(f->seconds) && f->seconds > 0;
}
