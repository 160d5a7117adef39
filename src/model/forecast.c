#include "forecast.h"
#include <math.h>
#include <stdlib.h>

enum { GPU, CPU, KINDS };

static int OtherKind(int kind) { return kind == GPU ? CPU : GPU; }

/* These stand in for what a calibration has not measured. */
static const SavedDevice default_gpu = {
    .parts_per_card = 1, .launch = 3e-6, .wait = 8e-6, .stream = 1 / 2e12, .bus = 1 / 25e9};
static const double default_cpu_stream = 1 / 10e9, default_latency = 2e-6, default_rate = 25e9, latency_in_node = 1e-6;

/* What a send and its receive cost the ranks, however short the message. */
static const double posting = 0.5e-6;

/* A dry run waits for each kernel, and so pays for its whole launch. In a solve a GPU has the next one queued, and
   loses only this much: 0 to 1.7 microseconds on an H200. */
static const double queued_launch = 1e-6;

/* Beyond these ratios to the calibration's rows, a GPU meets another hierarchy, and a CPU gains or loses its caches. */
static const double trusted_size = 4, trusted_cpu_size = 2;

/* A cluster with its rows shared out. */
typedef struct {
  const Cluster *cluster;
  double scale, share[KINDS];
} Sharing;

/* The time of a product on a coarse level, against the entries that one part has of it. The points rise in both. Small
   levels take far longer than their bytes do, and this shows by how much. */
typedef struct {
  int count;
  double entries[MAX_SAVED_LEVELS], seconds[MAX_SAVED_LEVELS];
} Curve;

/* This is the same for all forecasts from one calibration. */
typedef struct {
  const SavedCalibration *saved;
  const SavedDevice *device[KINDS];
  Cluster cluster;
  Sharing timed;
  Curve curve[KINDS];
  double ratio; /* how many times longer than a part on a GPU a rank's threads take */
} Baseline;

static const SavedDevice *CpuOf(const SavedCalibration *s) { return &s->device[s->device_count - 1]; }

Cluster ClusterFromCalibration(const SavedCalibration *s)
{
  const SavedDevice *gpu = s->device_count > 1 && s->device[0].stream > 0 ? &s->device[0] : &default_gpu;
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
                   .network_latency = default_latency,
                   .network_rate = default_rate,
                   .dimensions = 3};
}

static double PartsOf(const Baseline *b, const Cluster *c, int kind)
{
  return kind == GPU ? (double)c->gpus * b->device[GPU]->parts_per_card : (double)c->nodes * c->ranks;
}

/* How a level's rows lie: on so many parts of each kind, of which the fullest has this fraction of them. */
typedef struct {
  double parts, fraction[KINDS];
} Spread;

static const SavedLevel *LevelOf(const Baseline *b, int level) { return &b->saved->level[level < 0 ? 0 : level]; }

/* On a coarse level, parts join as in LayoutCollapse() until they have enough rows, and the last takes what is left. */
static Spread SpreadOf(const Baseline *b, const Sharing *sh, int level)
{
  const SavedLevel *fine = LevelOf(b, level - 1);
  const double most =
      (sh->cluster->gpus > 0) == (b->cluster.gpus > 0) ? b->saved->least_rows : MinRows(sh->cluster->gpus);
  const double least = ModelLeastRows(sh->cluster->gpus, most, sh->scale * LevelOf(b, level)->rows,
                                      sh->scale * fine->rows, sh->scale * fine->entries);
  const int first = sh->share[GPU] > 0 ? GPU : CPU;
  Spread s = {0, {0, 0}};
  for (int kind = first; kind < KINDS && sh->share[kind] > 0; kind++) {
    const double parts = PartsOf(b, sh->cluster, kind), each = sh->share[kind] / parts;
    const double group = level > 0 ? ceil(least / (each * sh->scale * LevelOf(b, level)->rows)) : 1;
    if (group > parts && kind == first) break;
    if (group > parts) s.fraction[GPU] /= sh->share[GPU];
    else s.fraction[kind] = each * (group + fmod(parts, group));
    s.parts += floor(parts / group);
  }
  if (s.parts == 0) s.parts = s.fraction[first] = 1;
  return s;
}

/* What the fullest part takes of a phase: a latency, and the rest. */
typedef struct {
  double latency, work;
} Cost;

/* Of unequal GPUs the slowest counts. */
static Cost TimedCost(const Baseline *b, const SavedPhase *p, int kind)
{
  const int cpu = b->saved->device_count - 1;
  Cost cost = {0, 0};
  for (int d = kind == GPU ? 0 : cpu; d < (kind == GPU ? cpu : cpu + 1); d++) {
    cost.latency = fmax(cost.latency, p->time.latency[d]);
    cost.work = fmax(cost.work, p->time.whole[d] * b->saved->device[d].share);
  }
  return cost;
}

static void CurveFit(const Baseline *b, int kind, Curve *c)
{
  const SavedCalibration *s = b->saved;
  for (int level = s->level_count - 1; level > 0; level--) {
    const double entries = s->level[level].entries * SpreadOf(b, &b->timed, level).fraction[kind];
    double work = 0, products = 0;
    for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++) {
      if (p->level != level) continue;
      work += TimedCost(b, p, kind).work;
      products += p->products;
    }
    if (products < 2 || work == 0 || entries <= (c->count ? c->entries[c->count - 1] : 0)) continue;
    c->entries[c->count] = entries;
    c->seconds[c->count] = fmax(work / products, c->count ? c->seconds[c->count - 1] : 0);
    c->count++;
  }
}

/* Returns the time of a product however few its entries, or 0 if all the levels are too large to show it. */
static double CurveFloor(const Curve *c)
{
  return c->count > 1 && c->entries[c->count - 1] > 100 * c->entries[0] ? c->seconds[0] : 0;
}

/* Interpolates linearly on logarithmic scales. Beyond the ends, the time above the floor is proportional to entries. */
static double CurveAt(const Curve *c, double entries)
{
  int k = 0;
  while (k < c->count - 1 && c->entries[k] < entries) k++;
  if (k == 0 || entries >= c->entries[k])
    return CurveFloor(c) + (c->seconds[k] - CurveFloor(c)) * entries / c->entries[k];
  const double along = log(entries / c->entries[k - 1]) / log(c->entries[k] / c->entries[k - 1]);
  return c->seconds[k - 1] * pow(c->seconds[k] / c->seconds[k - 1], along);
}

static void BaselineInit(const SavedCalibration *s, Baseline *b)
{
  double whole[KINDS] = {0};
  *b = (Baseline){
      s, {s->device_count > 1 ? &s->device[0] : &default_gpu, CpuOf(s)}, ClusterFromCalibration(s), .ratio = 0};
  b->timed = (Sharing){&b->cluster, 1, {s->device_count > 1 ? 1 - CpuOf(s)->share : 0, CpuOf(s)->share}};
  for (int kind = 0; kind < KINDS; kind++) {
    const double fraction = SpreadOf(b, &b->timed, 0).fraction[kind];
    CurveFit(b, kind, &b->curve[kind]);
    for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++)
      if (p->level <= 0 && fraction > 0) whole[kind] += TimedCost(b, p, kind).work / fraction;
  }
  const double cpu_stream = CpuOf(s)->stream > 0 ? CpuOf(s)->stream : default_cpu_stream;
  b->ratio = whole[GPU] > 0 && whole[CPU] > 0 ? whole[CPU] / whole[GPU]
                                              : cpu_stream * b->cluster.gpu_bandwidth / b->device[GPU]->parts_per_card;
}

/* Scales a timed cost to a part that holds `load` times the rows that the whole level had when it was timed. */
static Cost ScaleCost(const Baseline *b, const SavedPhase *p, int kind, double load)
{
  const Cost cost = TimedCost(b, p, kind);
  const Curve *c = &b->curve[kind];
  const double timed = SpreadOf(b, &b->timed, p->level).fraction[kind], entries = LevelOf(b, p->level)->entries;
  if (p->level <= 0 || !c->count || entries == 0) {
    const double fixed = fmin(CurveFloor(c) * (p->products + 1), cost.work / 2);
    return (Cost){cost.latency + fixed, (cost.work - fixed) * load / timed};
  }
  const double weight = cost.work / CurveAt(c, entries * timed);
  return (Cost){cost.latency + weight * CurveFloor(c), weight * (CurveAt(c, entries * load) - CurveFloor(c))};
}

/* A kind that was not timed on this phase takes the other's work, by their ratio. */
static Cost CostOf(const Baseline *b, const SavedPhase *p, const Sharing *sh, int kind)
{
  const Cluster *c = sh->cluster;
  const double load = sh->scale * SpreadOf(b, sh, p->level).fraction[kind], launch = b->device[kind]->launch;
  const bool was_timed = SpreadOf(b, &b->timed, p->level).fraction[kind] > 0;
  Cost cost = ScaleCost(b, p, was_timed ? kind : OtherKind(kind), load);
  if (!was_timed && cost.latency + cost.work > 0)
    cost = (Cost){fmax(p->products, 1) * launch, kind == CPU ? cost.work * b->ratio : cost.work / b->ratio};
  if (was_timed && kind == GPU && launch > queued_launch)
    cost.latency -= TimedCost(b, p, GPU).latency * (1 - queued_launch / launch);
  cost.work *= kind == GPU ? b->cluster.gpu_bandwidth / c->gpu_bandwidth : (double)b->cluster.threads / c->threads;
  return cost;
}

/* Estimates the entries that one of so many compact pieces sends, as faces * reach * (rows / pieces)^(1 - 1/d). The
   stencil's reach follows from the length of a row, which is (2 reach + 1)^d. */
static double HaloEntries(const SavedLevel *level, double rows, double pieces, int dimensions)
{
  const double faces = fmin(2 * dimensions, ceil(log2(pieces)));
  const double reach = fmax(1, (pow(level->entries / fmax(level->rows, 1), 1.0 / dimensions) - 1) / 2);
  return fmin(faces * reach * pow(rows / pieces, 1 - 1.0 / dimensions), rows / pieces);
}

/* What the busiest of so many pieces sends for a product. Where the calibration has counted that, the estimates only
   tell how it grows. Otherwise a message's own cost is left to the latency. */
typedef struct {
  double messages, entries;
} Sent;

static Sent SentBy(const Baseline *b, int depth, double rows, double pieces, int dimensions)
{
  const SavedLevel *level = LevelOf(b, depth);
  const double timed = SpreadOf(b, &b->timed, depth).parts, around = pow(3, dimensions) - 1;
  const double entries = HaloEntries(level, rows, pieces, dimensions);
  if (level->halo == 0 || timed < 2) return (Sent){0, entries};
  return (Sent){level->messages * fmin(pieces - 1, around) / fmin(timed - 1, around),
                entries * level->halo / HaloEntries(level, level->rows, timed, dimensions)};
}

/* The phase's exchanges and reductions add this to its work. A product hides its halo's transfer, but not the kernels
   that pack and unpack it and apply the off-diagonal block. */
typedef struct {
  double kernels[KINDS], waiting;
} Overhead;

static Overhead OverheadOf(const Baseline *b, const SavedPhase *p, const Sharing *sh)
{
  const Cluster *c = sh->cluster;
  const SavedLevel *level = LevelOf(b, p->level);
  const Spread spread = SpreadOf(b, sh, p->level);
  const double rows = level->rows * sh->scale, bytes = p->level < 0 ? sizeof(double) : sizeof(float);
  const double reduction = ceil(log2(c->nodes)) * c->network_latency + ceil(log2(c->ranks)) * latency_in_node;
  Overhead o = {.waiting = p->sums * reduction};
  if (spread.parts < 2 || !p->products) return o;
  const int kind = spread.fraction[GPU] > 0 ? GPU : CPU;
  const SavedDevice *device = b->device[kind];
  const double nodes = fmin(c->nodes, spread.parts), bus = kind == GPU ? device->bus : device->stream;
  const Sent by_part = SentBy(b, p->level, rows, spread.parts, c->dimensions);
  double transfer = device->wait + latency_in_node + by_part.messages * posting + 2 * bus * bytes * by_part.entries;
  if (nodes > 1)
    transfer += c->network_latency + bytes * SentBy(b, p->level, rows, nodes, c->dimensions).entries / c->network_rate;
  o.waiting += fmax(p->products * transfer - CostOf(b, p, sh, kind).work, 0);
  for (int k = 0; k < KINDS; k++) o.kernels[k] = 3 * p->products * b->device[k]->launch;
  return o;
}

/* Returns the timed phase, with the overhead of the new shares in place of the old ones'. */
static Phase PredictPhase(const Baseline *b, const SavedPhase *p, const Sharing *sh)
{
  const Overhead then = OverheadOf(b, p, &b->timed), now = OverheadOf(b, p, sh);
  const Spread spread = SpreadOf(b, sh, p->level);
  Phase phase = {.barrier = fmax(p->time.link + p->time.barrier + now.waiting - then.waiting, 0)};
  const bool was_spread = SpreadOf(b, &b->timed, p->level).parts > 1, is_alone = SpreadOf(b, sh, 0).parts < 2;
  if (!p->sums && (is_alone || (was_spread && spread.parts < 2))) phase.barrier = 0;
  for (int kind = 0; kind < KINDS; kind++) {
    if (spread.fraction[kind] == 0) continue;
    const Cost cost = CostOf(b, p, sh, kind);
    phase.latency[kind] = fmax(cost.latency + now.kernels[kind] - then.kernels[kind], 0);
    phase.whole[kind] = cost.work / sh->share[kind];
  }
  return phase;
}

/* A larger problem has more levels, and a smaller one fewer. Each costs as much as the last but one does. */
static Phase ExtraLevels(const Baseline *b, const Sharing *sh)
{
  const SavedCalibration *s = b->saved;
  const int last = s->level_count - 1, kind = sh->share[GPU] > 0 ? GPU : CPU;
  Phase extra = {.barrier = 0};
  if (last < 2 || s->level[last].rows < 1 || s->level[1].rows < 2 * s->level[last].rows) return extra;
  const double levels = log(sh->scale) / (log(s->level[1].rows / s->level[last].rows) / (last - 1));
  for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++)
    if (p->level == last - 1) extra.latency[kind] += fmax(levels, 1 - last) * CostOf(b, p, sh, kind).latency;
  extra.latency[OtherKind(kind)] = extra.latency[kind];
  return extra;
}

static Iteration PredictIteration(const Baseline *b, const Sharing *sh, Phase phase[])
{
  const int count = b->saved->phase_count;
  for (int k = 0; k < count; k++) phase[k] = PredictPhase(b, &b->saved->phase[k], sh);
  phase[count] = ExtraLevels(b, sh);
  return (Iteration){.model = MODEL_BARRIERS, .devices = KINDS, .count = count + 1, .phase = phase};
}

static Sharing SharingOf(const Baseline *b, const Cluster *c, double cpu_share)
{
  return (Sharing){c, c->rows / b->cluster.rows, {1 - cpu_share, cpu_share}};
}

static double TimeAt(const Baseline *b, const Cluster *c, double cpu_share, Phase phase[])
{
  const Sharing sharing = SharingOf(b, c, cpu_share);
  const Iteration iteration = PredictIteration(b, &sharing, phase);
  return ModelTime(&iteration, sharing.share);
}

/* As in a solve, the CPU gets more rows than the GPUs' memory leaves it only for a clear gain. */
static double ChooseShare(const Baseline *b, const Cluster *c, double most_on_gpus, Phase phase[])
{
  const double least = 1 - most_on_gpus, cpus = PartsOf(b, c, CPU) * c->threads / b->cluster.threads / b->ratio;
  const double gpus = PartsOf(b, c, GPU) * c->gpu_bandwidth / b->cluster.gpu_bandwidth;
  const Sharing by_rates = SharingOf(b, c, fmin(fmax(cpus / (cpus + gpus), 1e-3), 1 - 1e-3));
  Iteration iteration = PredictIteration(b, &by_rates, phase);
  double share[KINDS];
  iteration.most[GPU] = most_on_gpus;
  iteration.most[CPU] = 1;
  ModelDoubtCpu(CPU, iteration.count, phase);
  if (!ModelOptimize(&iteration, share)) return least;
  const double gain = TimeAt(b, c, least, phase) / TimeAt(b, c, share[CPU], phase);
  return gain > (b->saved->level_count > 1 ? MIN_MULTIGRID_GAIN : MIN_ROUGH_GAIN) ? share[CPU] : least;
}

/* Returns the rows for each GPU, or for each node if the GPUs have none. */
static double RowsPerDevice(const Sharing *sh)
{
  return sh->cluster->rows / (sh->share[GPU] > 0 ? sh->cluster->gpus : sh->cluster->nodes);
}

static unsigned FindExtrapolations(const Baseline *b, const Sharing *sh)
{
  const Cluster *c = sh->cluster, *own = &b->cluster;
  const bool on_gpus = sh->share[GPU] > 0, on_cpus = sh->share[CPU] > 0;
  const bool same_cores = (double)c->ranks * c->threads == (double)own->ranks * own->threads;
  const bool same_network = c->network_latency == own->network_latency && c->network_rate == own->network_rate;
  const double timed_on_cpus = b->timed.share[CPU] / own->nodes;
  const double cpu_size = timed_on_cpus > 0 ? sh->scale * sh->share[CPU] / c->nodes / timed_on_cpus : INFINITY;
  unsigned extrapolated = 0;
  if (on_gpus && (c->gpus > own->gpus || b->timed.share[GPU] == 0)) extrapolated |= EXTRAPOLATED_GPUS;
  if (on_gpus && fabs(c->gpu_bandwidth / own->gpu_bandwidth - 1) > 0.01) extrapolated |= EXTRAPOLATED_BANDWIDTH;
  if (c->nodes > own->nodes || (c->nodes > 1 && !same_network)) extrapolated |= EXTRAPOLATED_NETWORK;
  if (on_cpus && (fabs(log(cpu_size)) > log(trusted_cpu_size) || !same_cores)) extrapolated |= EXTRAPOLATED_CPU;
  if (fabs(log(RowsPerDevice(sh) / RowsPerDevice(&b->timed))) > log(trusted_size)) extrapolated |= EXTRAPOLATED_SIZE;
  return extrapolated;
}

bool ForecastCompute(const SavedCalibration *saved, const Cluster *c, Forecast *f)
{
  Phase *phase = malloc((saved->phase_count + (size_t)1) * sizeof *phase);
  Baseline b;
  if (!phase) return false;
  BaselineInit(saved, &b);
  const double entries = saved->level[0].entries * c->rows / b.cluster.rows;
  const double most = c->gpu_memory > 0 ? ModelShareThatFits(saved->level_count > 1, c->gpus == 1, c->rows, entries,
                                                             c->gpus * c->gpu_memory)
                                        : 1;
  const double share = !c->gpus ? 1 : c->cpu_share >= 0 ? c->cpu_share : ChooseShare(&b, c, most, phase);
  const Sharing sharing = SharingOf(&b, c, share);
  *f = (Forecast){TimeAt(&b, c, share, phase), .cpu_share = share, .fits = 1 - share <= most + 1e-9,
                  .extrapolated = FindExtrapolations(&b, &sharing)};
  for (int k = 0; k < saved->phase_count; k++) f->communication += phase[k].barrier;
  const double of_rank =
      b.cluster.gpu_bandwidth / b.device[GPU]->parts_per_card / b.ratio * c->threads / b.cluster.threads;
  f->bandwidth = share < 1 ? c->gpus * c->gpu_bandwidth : 0;
  if (share > 0) f->bandwidth += PartsOf(&b, c, CPU) * of_rank;
  free(phase);
  return isfinite(f->seconds) && f->seconds > 0;
}
