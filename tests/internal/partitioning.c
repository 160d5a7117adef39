/* -mat_partitioning_type yoke through PETSc's calls, against METIS itself. */
/* devices: cpu */
/* ranks: 3 */
#include "harness.h"
#include "matrices.h"
#include "mat/partitioning/speeds.h"
#include <metis.h>
#include <petscdmplex.h>
#include <yoke.h>

enum { MAX_VERTICES = 1600, MAX_EDGES = 8 * MAX_VERTICES, MAX_PIECES = 64 };

/* Every rank has the whole of it, and gives PETSc its own rows. Of several ranks, the second has none. */
typedef struct {
  idx_t n, parts, start[MAX_VERTICES + 1], neighbour[MAX_EDGES], edge[MAX_EDGES], weight[MAX_VERTICES];
  PetscReal place[MAX_VERTICES][2], speed[MAX_PIECES];
  PetscInt first, own, piece[MAX_VERTICES];
  Mat adjacency;
  MatPartitioning part;
} Case;

static Case c;

typedef struct {
  double imbalance, shortfall, cut;
} Quality;

static void Connect(int v, int other, int weight)
{
  c.neighbour[c.start[v + 1]] = other, c.edge[c.start[v + 1]++] = weight;
}

static void MakeGrid(int side, int parts)
{
  c.n = side * side, c.parts = parts;
  for (int p = 0; p < parts; p++) c.speed[p] = 1;
  for (int v = 0; v < c.n; v++) {
    const int x = v % side, y = v / side;
    c.start[v + 1] = c.start[v], c.weight[v] = 1, c.place[v][0] = x, c.place[v][1] = y;
    if (y > 0) Connect(v, v - side, 1);
    if (x > 0) Connect(v, v - 1, 1);
    if (x < side - 1) Connect(v, v + 1, 1);
    if (y < side - 1) Connect(v, v + side, 1);
  }
}

/* From 1 to 70, on a grid of 40: heavy along a circle, whose centre is at x. */
static void WeighByFront(double x)
{
  for (int v = 0; v < c.n; v++) {
    const int column = v % 40, row = v / 40;
    const double distance = (hypot(column - x, row - 18) - 11) / 3;
    c.weight[v] = (idx_t)lround(1 + 69 * exp(-distance * distance));
  }
}

static void Divide(void)
{
  const int ranks = PetscGlobalSize, rank = PetscGlobalRank, holders = PetscMax(ranks - 1, 1);
  const int before = rank - (rank > 1), through = rank + (rank == 0);
  c.first = c.n * before / holders, c.own = c.n * through / holders - c.first;
}

static PetscErrorCode CreateAdjacency(void)
{
  PetscInt *start, *neighbour, *edge;

  PetscFunctionBeginUser;
  Divide();
  const idx_t base = c.start[c.first], entries = c.start[c.first + c.own] - base;
  PetscCall(PetscMalloc1(c.own + 1, &start));
  PetscCall(PetscMalloc1(entries + 1, &neighbour));
  PetscCall(PetscMalloc1(entries + 1, &edge));
  for (PetscInt v = 0; v <= c.own; v++) start[v] = c.start[c.first + v] - base;
  for (idx_t e = 0; e < entries; e++) neighbour[e] = c.neighbour[base + e], edge[e] = c.edge[base + e];
  PetscCall(MatCreateMPIAdj(PETSC_COMM_WORLD, c.own, c.n, start, neighbour, edge, &c.adjacency));
  PetscFunctionReturn(0);
}

static PetscErrorCode Close(void)
{
  PetscFunctionBeginUser;
  PetscCall(MatPartitioningDestroy(&c.part));
  PetscCall(MatDestroy(&c.adjacency));
  PetscFunctionReturn(0);
}

static PetscErrorCode Open(void)
{
  PetscInt *weight;
  PetscReal *speed;

  PetscFunctionBeginUser;
  PetscCall(Close());
  PetscCall(CreateAdjacency());
  PetscCall(PetscMalloc1(c.own, &weight));
  PetscCall(PetscMalloc1(c.parts, &speed));
  for (PetscInt v = 0; v < c.own; v++) weight[v] = c.weight[c.first + v];
  for (int p = 0; p < c.parts; p++) speed[p] = c.speed[p];
  PetscCall(MatPartitioningCreate(PETSC_COMM_WORLD, &c.part));
  PetscCall(MatPartitioningSetAdjacency(c.part, c.adjacency));
  PetscCall(MatPartitioningSetNParts(c.part, c.parts));
  PetscCall(MatPartitioningSetVertexWeights(c.part, weight));
  PetscCall(MatPartitioningSetPartitionWeights(c.part, speed));
  PetscCall(MatPartitioningSetUseEdgeWeights(c.part, PETSC_TRUE));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_partitioning_type", "yoke"));
  PetscCall(MatPartitioningSetFromOptions(c.part));
  PetscFunctionReturn(0);
}

static PetscErrorCode Collect(IS *own)
{
  const PetscInt *index;
  PetscInt size;
  IS all;

  PetscFunctionBeginUser;
  PetscCall(ISGetLocalSize(*own, &size));
  EXPECT(size == c.own, "the result has %d local entries", (int)size);
  PetscCall(ISAllGather(*own, &all));
  PetscCall(ISGetIndices(all, &index));
  for (int v = 0; v < c.n; v++) {
    EXPECT(index[v] >= 0 && index[v] < c.parts, "vertex %d is in part %d", v, (int)index[v]);
    c.piece[v] = PetscClipInterval(index[v], 0, c.parts - 1);
  }
  PetscCall(ISRestoreIndices(all, &index));
  PetscCall(ISDestroy(&all));
  PetscCall(ISDestroy(own));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(void)
{
  IS own;

  PetscFunctionBeginUser;
  PetscCall(MatPartitioningApply(c.part, &own));
  PetscCall(Collect(&own));
  PetscFunctionReturn(0);
}

static Quality Measure(void)
{
  double load[MAX_PIECES] = {0}, work = 0, speed = 0;
  Quality q = {.cut = 0};
  for (int v = 0; v < c.n; v++) {
    load[c.piece[v]] += c.weight[v], work += c.weight[v];
    for (idx_t e = c.start[v]; e < c.start[v + 1]; e++)
      if (c.piece[c.neighbour[e]] != c.piece[v]) q.cut += c.edge[e] / 2.0;
  }
  for (int p = 0; p < c.parts; p++) speed += c.speed[p];
  for (int p = 0; p < c.parts; p++) {
    const double over = c.speed[p] == 0 && load[p] == 0 ? 0 : load[p] / c.speed[p] / (work / speed) - 1;
    q.imbalance = fmax(q.imbalance, over), q.shortfall = fmax(q.shortfall, -over);
  }
  return q;
}

/* With its default options, and the method that cuts less. */
static Quality MetisAlone(void)
{
  static idx_t piece[MAX_VERTICES];
  real_t share[MAX_PIECES], speed = 0;
  Quality best = {.cut = INFINITY};
  for (int p = 0; p < c.parts; p++) speed += (real_t)c.speed[p];
  for (int p = 0; p < c.parts; p++) share[p] = (real_t)c.speed[p] / speed;
  for (int recursive = 0; recursive < 2; recursive++) {
    idx_t one = 1, cut;
    const int status = (recursive ? METIS_PartGraphRecursive : METIS_PartGraphKway)(
        &c.n, &one, c.start, c.neighbour, c.weight, NULL, c.edge, &c.parts, share, NULL, NULL, &cut, piece);
    EXPECT(status == METIS_OK, "METIS failed");
    for (int v = 0; v < c.n; v++) c.piece[v] = piece[v];
    if (cut < best.cut) best = Measure();
  }
  return best;
}

/* Weights from 1 to 70: even, even in their logarithm, or along a front. In half the cases, an edge weighs as much as
   the side of its smaller patch. */
static void MakeUnequalPatches(unsigned seed)
{
  static const double speeds[2][5] = {{9, 1, 1, 1, 1}, {1, 2, 3, 5, 9}};
  MakeGrid(40, 5);
  for (int p = 0; p < 5; p++) c.speed[p] = speeds[seed / 3 % 2][p];
  for (int v = 0; v < c.n; v++)
    c.weight[v] = (idx_t)(seed % 3 ? pow(71, TestNoise(seed, v, 0)) : 1 + 70 * TestNoise(seed, v, 0));
  if (seed % 3 == 2) WeighByFront(14 + 12 * TestNoise(seed, 0, 1));
  for (int v = 0; v < c.n && seed / 6 % 2; v++)
    for (idx_t e = c.start[v]; e < c.start[v + 1]; e++)
      c.edge[e] = (idx_t)sqrt(PetscMin(c.weight[v], c.weight[c.neighbour[e]]));
}

static PetscErrorCode UnequalPatchesOnUnequalDevices(void)
{
  double imbalance = 0, shortfall = 0, cut = 0, mean_cut = 0, metis_imbalance = 0;
  PetscInt seeds = 24;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (int seed = 0; seed < seeds; seed++) {
    PetscReal told_imbalance, told_cut;
    MakeUnequalPatches(seed);
    const Quality metis = MetisAlone();
    PetscCall(Open());
    if (seed / 12 % 2) PetscCall(MatPartitioningYokeSetCoordinates(c.part, 2, c.own, (PetscReal *)(c.place + c.first)));
    PetscCall(Apply());
    const Quality q = Measure();
    PetscCall(MatPartitioningYokeGetQuality(c.part, &told_imbalance, &told_cut, NULL));
    EXPECT(fabs(told_imbalance - q.imbalance) < 1e-12 && told_cut == q.cut, "seed %d: it misreports", seed);
    EXPECT(q.imbalance <= 0.02 && q.cut <= 1.3 * metis.cut, "seed %d: imbalance %g, cut %g against %g", seed,
           q.imbalance, q.cut, metis.cut);
    imbalance = fmax(imbalance, q.imbalance), shortfall = fmax(shortfall, q.shortfall);
    cut = fmax(cut, q.cut / metis.cut), mean_cut += q.cut / metis.cut / (double)seeds;
    metis_imbalance = fmax(metis_imbalance, metis.imbalance);
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "at worst %.2f%% over the ideal (METIS %.2f%%) and %.2f%% under; cut over METIS's %.3f, at "
                        "worst %.3f\n",
                        100 * imbalance, 100 * metis_imbalance, 100 * shortfall, mean_cut, cut));
  return Close();
}

static PetscErrorCode SetPrevious(const PetscInt piece[])
{
  IS previous;

  PetscFunctionBeginUser;
  PetscCall(ISCreateGeneral(PETSC_COMM_WORLD, c.own, piece + c.first, PETSC_COPY_VALUES, &previous));
  PetscCall(MatPartitioningYokeSetPrevious(c.part, previous));
  PetscCall(ISDestroy(&previous));
  PetscFunctionReturn(0);
}

static double ShareMoved(const PetscInt before[])
{
  double moved = 0;
  for (int v = 0; v < c.n; v++) moved += before[v] >= 0 && before[v] != c.piece[v];
  return moved / c.n;
}

/* The front moves half a patch at a time, and every fiftieth patch is new. */
static PetscErrorCode FollowsAFront(void)
{
  enum { STEPS = 12 };
  static PetscInt before[MAX_VERTICES], metis_before[MAX_VERTICES];
  double moved = 0, metis_moved = 0;

  PetscFunctionBeginUser;
  MakeUnequalPatches(5);
  for (int step = 0; step <= STEPS; step++) {
    WeighByFront(16 + 0.5 * step);
    const Quality metis = MetisAlone();
    if (step) metis_moved += ShareMoved(metis_before) / STEPS;
    PetscCall(PetscArraycpy(metis_before, c.piece, c.n));
    PetscCall(Open());
    if (step) PetscCall(SetPrevious(before));
    PetscCall(Apply());
    const Quality q = Measure();
    EXPECT(q.imbalance <= 0.02 && q.cut <= 1.3 * metis.cut, "step %d: imbalance %g, cut %g against %g", step,
           q.imbalance, q.cut, metis.cut);
    if (step) moved += ShareMoved(before) / STEPS;
    for (int v = 0; v < c.n; v++) before[v] = (v + step) % 50 ? c.piece[v] : -1;
  }
  EXPECT(moved < 0.08 && moved < metis_moved / 4, "%g of the patches move, and under METIS %g", moved, metis_moved);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.1f%% of the patches move in a step; under METIS %.1f%%\n", 100 * moved,
                        100 * metis_moved));

  PetscCall(PetscArraycpy(before, c.piece, c.n));
  PetscCall(SetPrevious(before));
  PetscCall(Apply());
  EXPECT(ShareMoved(before) < 0.01, "%g move although nothing has changed", ShareMoved(before));
  return Close();
}

/* Halves with a long step in their boundary are balanced, and cut 2 edges more than they need. */
static PetscErrorCode WeighsMovesAgainstTheCut(void)
{
  static PetscInt stepped[MAX_VERTICES];
  IS is;

  PetscFunctionBeginUser;
  MakeGrid(20, 2);
  for (int v = 0; v < c.n; v++) stepped[v] = v % 20 >= (v < 200 ? 9 : 11);
  for (int dear = 0; dear < 2; dear++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_partitioning_yoke_move_cost", "1"));
    PetscCall(PetscOptionsSetValue(NULL, "-mat_partitioning_yoke_edge_cost", dear ? "100" : "0.01"));
    PetscCall(Open());
    PetscCall(ISCreateGeneral(PETSC_COMM_WORLD, c.own, stepped + c.first, PETSC_COPY_VALUES, &is));
    PetscCall(MatPartitioningImprove(c.part, &is));
    PetscCall(Collect(&is));
    EXPECT(Measure().cut == (dear ? 20 : 22), "with %s edges the cut is %g", dear ? "dear" : "cheap", Measure().cut);
    EXPECT(ShareMoved(stepped) <= (dear ? 0.06 : 0), "%g have moved", ShareMoved(stepped));
  }
  return Close();
}

/* With no edges, only the coordinates can tell which vertices belong together. */
static PetscErrorCode CutsByCoordinates(void)
{
  PetscFunctionBeginUser;
  MakeGrid(12, 4);
  for (int v = 0; v <= c.n; v++) c.start[v] = 0;
  PetscCall(Open());
  PetscCall(MatPartitioningYokeSetRepartition(c.part, PETSC_FALSE));
  PetscCall(MatPartitioningYokeSetCoordinates(c.part, 2, c.own, (PetscReal *)(c.place + c.first)));
  PetscCall(Apply());
  MakeGrid(12, 4);
  EXPECT(Measure().cut == 24 && Measure().imbalance == 0, "these are no quarters: the cut is %g", Measure().cut);
  return Close();
}

/* The cheap edges are in one direction, and the entries of an AIJ matrix are only above its diagonal. */
static PetscErrorCode TakesEdgeWeightsFromAij(void)
{
  PetscFunctionBeginUser;
  for (int across = 0; across < 2; across++) {
    MakeGrid(16, 2);
    PetscCall(Open());
    PetscCall(MatDestroy(&c.adjacency));
    PetscCall(TestEmptyMatrix(c.own, c.n, 3, &c.adjacency));
    for (PetscInt v = c.first; v < c.first + c.own; v++) {
      PetscCall(MatSetValue(c.adjacency, v, v, 4, INSERT_VALUES));
      if (v % 16 < 15) PetscCall(MatSetValue(c.adjacency, v, v + 1, across ? -0.001 : -0.5, INSERT_VALUES));
      if (v / 16 < 15) PetscCall(MatSetValue(c.adjacency, v, v + 16, across ? -0.5 : -0.001, INSERT_VALUES));
    }
    PetscCall(TestAssemble(c.adjacency));
    PetscCall(MatPartitioningSetAdjacency(c.part, c.adjacency));
    PetscCall(Apply());
    for (int v = 0; v < c.n; v++)
      EXPECT((c.piece[v] != c.piece[0]) == ((across ? v % 16 : v / 16) >= 8), "vertex %d is on the wrong side", v);
  }
  return Close();
}

/* Graphs in pieces, with more parts than vertices, vertices of no weight or of most, and parts of no speed. */
static void MakeAwkwardGraph(unsigned seed)
{
  const double density = 4 * TestNoise(seed, 0, 0), heaviest = seed % 4 ? 1 + seed % 9 : 1e9;
  c.n = (idx_t)pow(200, TestNoise(seed, 0, 1)) - (seed % 16 == 0), c.parts = (idx_t)pow(40, TestNoise(seed, 0, 2));
  for (int p = 0; p < c.parts; p++) c.speed[p] = seed % 2 ? 1 : p % 3 == 1 ? 0 : pow(100, TestNoise(seed, p, 3));
  for (int v = 0; v < c.n; v++) {
    c.weight[v] = (idx_t)pow(heaviest + 1, TestNoise(seed, v, 4)) - (v && seed % 3 == 0);
    c.start[v + 1] = c.start[v], c.place[v][0] = v % 3, c.place[v][1] = 0;
    for (int other = 0; other < c.n; other++) {
      const double noise = TestNoise(seed + 1000, PetscMin(v, other), PetscMax(v, other));
      if (noise * c.n < density) Connect(v, other, (v + other) % 4);
    }
  }
}

/* No part is slower than the ideal by more than the tolerance and two of the heaviest vertices. */
static PetscErrorCode BearsAwkwardGraphs(void)
{
  static PetscInt previous[MAX_VERTICES];
  PetscInt seeds = 100;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  for (int seed = 0; seed < seeds; seed++) {
    double work = 0, heaviest = 0, speed = 0, slowest = INFINITY;
    MakeAwkwardGraph(seed);
    PetscCall(Open());
    PetscCall(MatPartitioningYokeSetEdgeCost(c.part, 0));
    PetscCall(MatPartitioningYokeSetMoveCost(c.part, 0));
    for (int v = 0; v < c.n; v++) previous[v] = (PetscInt)((c.parts + 4) * TestNoise(seed, v, 5)) - 2;
    if (seed % 5 < 2) PetscCall(SetPrevious(previous));
    if (seed % 7 < 2) PetscCall(MatPartitioningYokeSetCoordinates(c.part, 2, c.own, (PetscReal *)(c.place + c.first)));
    PetscCall(Apply());
    for (int v = 0; v < c.n; v++) work += c.weight[v], heaviest = fmax(heaviest, c.weight[v]);
    for (int p = 0; p < c.parts; p++)
      speed += c.speed[p], slowest = c.speed[p] > 0 ? fmin(slowest, c.speed[p]) : slowest;
    for (int v = 0; v < c.n; v++) EXPECT(c.speed[c.piece[v]] > 0, "seed %d: a part of no speed has a vertex", seed);
    EXPECT(!c.n || Measure().imbalance <= 0.01 + 2 * heaviest / slowest / (work / speed), "seed %d: imbalance %g", seed,
           Measure().imbalance);
  }
  return Close();
}

/* A partition that the rows' owners already are stays, unless that is turned off. */
static PetscErrorCode KeepsTheOwners(void)
{
  static PetscInt owner[MAX_VERTICES];
  PetscReal moved;

  PetscFunctionBeginUser;
  if (PetscGlobalSize != 3) SKIP("it needs three ranks");
  MakeGrid(20, 3);
  c.speed[1] = 0;
  for (int v = 0; v < c.n; v++) owner[v] = v < 200 ? 0 : 2;
  PetscCall(Open());
  PetscCall(Apply());
  EXPECT(ShareMoved(owner) == 0, "%g of the vertices moved", ShareMoved(owner));
  c.speed[1] = 1;
  for (int on = 0; on < 2; on++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_partitioning_yoke_repartition", on ? "true" : "false"));
    PetscCall(Open());
    PetscCall(Apply());
    PetscCall(MatPartitioningYokeGetQuality(c.part, NULL, NULL, &moved));
    EXPECT(moved == (on ? ShareMoved(owner) : 0) && moved < 0.4, "it tells of %g moved", moved);
  }
  return Close();
}

static PetscErrorCode ExpectModelledSpeeds(const double speed[3], int each)
{
  PetscFunctionBeginUser;
  MakeGrid(40, 3 * each);
  PetscCall(Open());
  PetscCall(MatPartitioningSetPartitionWeights(c.part, NULL));
  PetscCall(Apply());
  for (int rank = 0; rank < 3; rank++)
    for (int k = 0; k < each; k++) c.speed[rank * each + k] = speed[rank];
  EXPECT(Measure().imbalance <= 0.0101, "the imbalance is %g", Measure().imbalance);
  return Close();
}

/* First by the threads; then the first two ranks share one accelerator, and the third has another. */
static PetscErrorCode TakesSpeedsFromTheModel(void)
{
  Team *team = NULL;

  PetscFunctionBeginUser;
  if (PetscGlobalSize != 3) SKIP("it needs three ranks");
  PetscCall(YokeSetThreads(1 + 2 * PetscGlobalRank));
  PetscCall(ExpectModelledSpeeds((double[]){1, 3, 5}, 1));
  PetscCall(ExpectModelledSpeeds((double[]){1, 3, 5}, 2));
  PetscCall(YokeSetThreads(1));
  SettingsSetStandIns(2);
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(MeasureAllRates(team));
  FOR_PARTS (team, p) {
    EXPECT(team->rates[p].stream > 0, "a part has no rate");
    team->rates[p].stream = p == team->count - 1 ? 1e-9 : team->rank ? 1e-9 / 20 : 1e-9 / 8;
  }
  PetscCall(ExpectModelledSpeeds((double[]){5, 5, 21}, 1));
  PetscCall(TeamRelease(&team));
  SettingsSetStandIns(0);
  PetscCall(YokeSetThreads(PETSC_DECIDE));
  PetscFunctionReturn(0);
}

/* The faults are the last rank's alone. */
static PetscErrorCode RefusesBadInput(void)
{
  const bool last = PetscGlobalRank == PetscGlobalSize - 1;
  IS is = NULL;

  PetscFunctionBeginUser;
  MakeGrid(6, 2);
  c.weight[35] = -1;
  PetscCall(Open());
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "negative weight");
  EXPECT_ERROR(MatPartitioningYokeGetQuality(c.part, NULL, NULL, NULL), "has been applied");
  c.weight[35] = 1, c.speed[1] = last ? NAN : 1;
  PetscCall(Open());
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "Part weights must");
  c.speed[1] = 1, c.place[35][0] = INFINITY;
  PetscCall(Open());
  PetscCall(MatPartitioningYokeSetCoordinates(c.part, 2, c.own, (PetscReal *)(c.place + c.first)));
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "coordinate is not finite");
  PetscCall(MatPartitioningYokeSetCoordinates(c.part, 2, c.own - last, (PetscReal *)(c.place + c.first)));
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "one point for each");
  PetscCall(Open());
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, c.own - last, 0, 0, &is));
  EXPECT_ERROR(MatPartitioningImprove(c.part, &is), "one entry for each");
  PetscCall(ISDestroy(&is));
  PetscCall(MatPartitioningSetNParts(c.part, last ? 0 : 2));
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "parts");
  EXPECT_ERROR(MatPartitioningYokeSetImbalance(c.part, NAN), "from 0 to 1");
  EXPECT_ERROR(MatPartitioningYokeSetEdgeCost(c.part, -3), "not negative");
  EXPECT_ERROR(MatPartitioningYokeSetCoordinates(c.part, 4, 0, NULL), "0 to 3 dimensions");
  PetscCall(Open());
  PetscCall(MatDestroy(&c.adjacency));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, c.own, c.own, c.n, c.n, NULL, &c.adjacency));
  PetscCall(MatPartitioningSetAdjacency(c.part, c.adjacency));
  EXPECT_ERROR(MatPartitioningApply(c.part, &is), "does not give out its rows");
  return Close();
}

static PetscErrorCode DistributesAPlex(void)
{
  PetscInt first, end;
  DM dm;

  PetscFunctionBeginUser;
  if (PetscGlobalSize != 3) SKIP("it needs three ranks");
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 30,20 -petscpartitioner_type "
                                           "matpartitioning -mat_partitioning_type yoke"));
  PetscCall(YokeSetThreads(1 + PetscGlobalRank));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &first, &end));
  EXPECT(PetscAbsInt(end - first - 100 * (1 + PetscGlobalRank)) <= 5, "this rank has %d cells", (int)(end - first));
  PetscCall(DMDestroy(&dm));
  PetscCall(YokeSetThreads(PETSC_DECIDE));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(UnequalPatchesOnUnequalDevices), CASE(FollowsAFront), CASE(WeighsMovesAgainstTheCut),
          CASE(CutsByCoordinates), CASE(TakesEdgeWeightsFromAij), CASE(BearsAwkwardGraphs), CASE(KeepsTheOwners),
          CASE(TakesSpeedsFromTheModel), CASE(RefusesBadInput), CASE(DistributesAPlex))
