/* Arithmetic that turns shares into rows, and assigns ranks to cards. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Whole numbers in proportion to the shares, which add up to `items`. A share of 0 gets none. */
void Apportion(int64_t items, int count, const double share[], int64_t amount[]);

/* Whether a partition would repay its time, given the ghosts that contiguous ranges leave. The costs behind this are
   nominal, not measured, so that the same input always gets the same partition. */
bool PartitionPays(double rows, double entries, double ghosts, bool multigrid);

/* Ranks that hand their rows to the same device need no exchange. Given the traffic between each pair of n ranks, swaps
   the devices of those that are not fixed, for as long as that lessens the traffic between devices. */
void GroupNeighbours(int n, const double traffic[], const bool fixed[], int device[]);

enum { MAX_CARDS = 64 };

/* Neighbouring ranks mostly own neighbouring rows, so a node's ranks are cut into a run for each card. Some runs may be
   empty. */
static inline int RunOfRank(int rank, int ranks, int cards) { return rank * cards / ranks; }

/* Gives each run a card of its own, as many as can be on the socket of the run's first rank, which will drive it. A run
   keeps the card of its own number unless a swap serves that end. A socket of -1 is near nothing. */
void DealCards(int ranks, const int rank_socket[], int cards, const int card_socket[], int card_of_run[]);
