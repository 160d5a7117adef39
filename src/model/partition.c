#include "partition.h"
#include <math.h>

void Apportion(int64_t items, int count, const double share[], int64_t amount[])
{
  double total = 0, so_far = 0;
  int64_t given = 0;
  for (int k = 0; k < count; k++) total += share[k];
  for (int k = 0; k < count; k++) {
    so_far += share[k];
    amount[k] = (total > 0 ? llround((double)items * (so_far / total)) : items) - given;
    given += amount[k];
  }
}

/* The costs are in nanoseconds. Multigrid fetches each ghost's row through the host several times in its set-up; a
   simple preconditioner takes many iterations instead. */
bool PartitionPays(double rows, double entries, double ghosts, bool multigrid)
{
  const double partition_per_entry = 100, exchange_per_ghost = 4, fetch_per_entry = 600;
  const double good_cut = 4 * pow(rows, 2.0 / 3), exchanges = multigrid ? 150 : 1000;
  const double per_ghost = exchanges * exchange_per_ghost + (multigrid ? fetch_per_entry * entries / fmax(rows, 1) : 0);
  return (ghosts - good_cut) * per_ghost > partition_per_entry * entries;
}

/* How much less traffic there would be if rank a alone went over to b's device, not counting that between the two. */
static double Gain(int n, const double traffic[], const int device[], int a, int b)
{
  double gain = 0;
  for (int other = 0; other < n; other++) {
    if (other == a || other == b) continue;
    const double between = traffic[a * n + other] + traffic[other * n + a];
    gain += device[other] == device[b] ? between : device[other] == device[a] ? -between : 0;
  }
  return gain;
}

void GroupNeighbours(int n, const double traffic[], const bool fixed[], int device[])
{
  for (bool swapped = true; swapped;) {
    swapped = false;
    for (int a = 0; a < n; a++)
      for (int b = 0; b < a; b++) {
        if (fixed[a] || fixed[b] || device[a] == device[b]) continue;
        if (Gain(n, traffic, device, a, b) + Gain(n, traffic, device, b, a) < 0.5) continue;
        const int was = device[a];
        device[a] = device[b];
        device[b] = was;
        swapped = true;
      }
  }
}

static bool IsNear(int a, int b) { return a >= 0 && a == b; }

void DealCards(int ranks, const int rank_socket[], int cards, const int card_socket[], int card_of_run[])
{
  int run_socket[MAX_CARDS];
  for (int run = 0; run < cards; run++) {
    card_of_run[run] = run;
    run_socket[run] = -1;
  }
  for (int rank = ranks - 1; rank >= 0; rank--) run_socket[RunOfRank(rank, ranks, cards)] = rank_socket[rank];
  for (int a = 0; a < cards; a++)
    for (int b = 0; b < cards && !IsNear(run_socket[a], card_socket[card_of_run[a]]); b++) {
      const int card = card_of_run[b];
      if (!IsNear(run_socket[a], card_socket[card]) || IsNear(run_socket[b], card_socket[card])) continue;
      card_of_run[b] = card_of_run[a];
      card_of_run[a] = card;
    }
}
