/* The arithmetic of src/model. */
/* devices: cpu */
#include "model/model.h"
#include "model/partition.h"
#include "harness.h"
#include "matrices.h"

/* The CPU is slow in one phase and the GPU in the other. Equal totals leave each waiting in turn. */
static PetscErrorCode BarriersAreNotTotals(void)
{
  const Phase phase[] = {{.whole = {1, 9}, .barrier = 0.25}, {.whole = {3, 3}, .link = 0.5}};
  Iteration iteration = {.devices = 2, .count = 2, .phase = phase, .most = {1, 1}};
  double barriers[2], classic[2];

  PetscFunctionBeginUser;
  REQUIRE(ModelOptimize(&iteration, barriers), "no shares");
  EXPECT(fabs(barriers[1] - 0.1) < 1e-4, "the share is %g", barriers[1]);
  EXPECT(fabs(ModelTime(&iteration, barriers) - (0.9 + 2.7 + 0.75)) < 1e-3, "the time is %g",
         ModelTime(&iteration, barriers));
  EXPECT(ModelTime(&iteration, (double[]){1, 0}) == 4.25, "a lone device pays for a link");
  iteration.model = MODEL_CLASSIC;
  REQUIRE(ModelOptimize(&iteration, classic), "no classic shares");
  EXPECT(fabs(classic[1] - 0.25) < 1e-4, "the classic share is %g", classic[1]);
  EXPECT(fabs(ModelTime(&iteration, classic) - 3.25) < 1e-3, "the classic time is %g", ModelTime(&iteration, classic));

  iteration = (Iteration){.devices = 2, .count = 2, .phase = phase, .most = {1, 1}, .optional = {false, true}};
  REQUIRE(ModelOptimize(&iteration, barriers), "no shares");
  EXPECT(barriers[0] == 1 && barriers[1] == 0, "the CPU has %g although its link costs more than it gains",
         barriers[1]);
  iteration.most[0] = iteration.most[1] = 0.4;
  EXPECT(!ModelOptimize(&iteration, barriers), "shares were found that do not fit");
  PetscFunctionReturn(0);
}

static double BruteForce(const Iteration *it, int steps, int d, int left, double share[])
{
  double least = INFINITY;
  if (d == it->devices) return left ? INFINITY : ModelTime(it, share);
  for (int taken = d == it->devices - 1 ? left : 0; taken <= left; taken++) {
    share[d] = (double)taken / steps;
    if (share[d] <= it->most[d] && (taken || it->optional[d]))
      least = fmin(least, BruteForce(it, steps, d + 1, left - taken, share));
  }
  return least;
}

static PetscErrorCode OptimizerBeatsBruteForce(void)
{
  static const int steps[] = {0, 1, 2000, 200, 48, 24};

  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 300; seed++) {
    Phase phase[6] = {{.link = 0}};
    Iteration it = {.model = seed % 7 ? MODEL_BARRIERS : MODEL_CLASSIC,
                    .devices = 2 + (int)seed % 4,
                    .count = 1 + (int)seed % 5,
                    .phase = phase};
    double share[MAX_DEVICES], total = 0;
    it.moving = seed % 3 ? 0 : TestNoise(seed, 9, 0);
    for (int d = 0; d < it.devices; d++) {
      it.most[d] = TestNoise(seed, 10, d) < 0.3 ? 0.1 + TestNoise(seed, 11, d) : 1;
      it.optional[d] = TestNoise(seed, 12, d) < 0.7;
      it.staying[d] = 1.0 / it.devices;
      for (int k = 0; k < it.count; k++) {
        phase[k].latency[d] = 0.5 * pow(TestNoise(seed, k, d + 20), 4);
        phase[k].whole[d] = pow(20, TestNoise(seed, 13, d)) * (0.3 + TestNoise(seed, k, d + 40));
        phase[k].link = 0.3 * TestNoise(seed, k, 60);
      }
    }
    const double due = BruteForce(&it, steps[it.devices], 0, steps[it.devices], share);
    if (due == INFINITY) continue;
    REQUIRE(ModelOptimize(&it, share), "seed %u: no shares", seed);
    for (int d = 0; d < it.devices; d++) {
      EXPECT(share[d] >= 0 && share[d] <= it.most[d] + 1e-12, "seed %u: share %g breaks its bounds", seed, share[d]);
      total += share[d];
    }
    EXPECT(fabs(total - 1) < 1e-12, "seed %u: the shares add up to %g", seed, total);
    EXPECT(ModelTime(&it, share) <= due * (1 + 1e-4), "seed %u: %g, and %g by brute force", seed, ModelTime(&it, share),
           due);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ApportionsWholeItems(void)
{
  PetscFunctionBeginUser;
  for (unsigned seed = 0; seed < 200; seed++) {
    const int64_t items = (int64_t)pow(1e11, TestNoise(seed, 0, 0)) - 1;
    double share[5], all = 0;
    int64_t amount[5], total = 0;
    for (int k = 0; k < 5; k++) all += share[k] = k != 2 && TestNoise(seed, 1, k) < 0.4 ? 0 : TestNoise(seed, 2, k);
    Apportion(items, 5, share, amount);
    for (int k = 0; k < 5; k++) {
      EXPECT(fabs((double)amount[k] - (double)items * share[k] / all) <= (share[k] > 0 ? 1.001 : 0),
             "seed %u: piece %d", seed, k);
      total += amount[k];
    }
    EXPECT(total == items, "seed %u: the amounts do not add up", seed);
  }
  PetscFunctionReturn(0);
}

/* Six ranks lie in the chain 0-2-4-5-3-1, and ranks 0 and 3 own the devices. */
static PetscErrorCode NeighboursShareADevice(void)
{
  const int chain[] = {0, 2, 4, 5, 3, 1}, due[] = {0, 1, 0, 1, 0, 1};
  const bool fixed[] = {true, false, false, true, false, false};
  int device[] = {0, 0, 0, 1, 1, 1};
  double traffic[6][6] = {{0}};

  PetscFunctionBeginUser;
  for (int k = 0; k < 5; k++) traffic[chain[k]][chain[k + 1]] = 100;
  GroupNeighbours(6, traffic[0], fixed, device);
  for (int rank = 0; rank < 6; rank++) EXPECT(device[rank] == due[rank], "rank %d has device %d", rank, device[rank]);
  PetscFunctionReturn(0);
}

static PetscErrorCode CostlyRowsStayOnMoreParts(void)
{
  PetscFunctionBeginUser;
  for (int gpus = 0; gpus < 2; gpus++) {
    const double most = MinRows(gpus), rows = 8 * most;
    const double usual = ModelLeastRows(gpus, most, rows, 20 * rows, 200 * 20 * rows);
    EXPECT(ModelLeastRows(gpus, most, rows, 2 * rows, 5 * 2 * rows) == most, "short rows are not gathered");
    EXPECT(ModelLeastRows(gpus, most, rows, 20 * rows, 600 * 20 * rows) < usual, "longer rows are gathered as soon");
    EXPECT(ModelLeastRows(gpus, most, rows, 60 * rows, 200 * 60 * rows) < usual, "more fine rows move as soon");
    EXPECT(ModelLeastRows(gpus, most, most, 60 * most, 600 * 60 * most) == most, "a last level stays on several parts");
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(CostlyRowsStayOnMoreParts), CASE(BarriersAreNotTotals), CASE(OptimizerBeatsBruteForce),
          CASE(ApportionsWholeItems), CASE(NeighboursShareADevice))
