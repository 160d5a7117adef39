/* Kernels that reorder a part's nodes by label propagation, so that neighbours lie together, and by the length
   of their rows, so that slices need little padding. A node is `block`
   consecutive rows, and has the neighbours of its first. Item i is a node unless a kernel says otherwise. */
#pragma once
#include "sell.h"

/* Nodes are sorted by length within windows of so many, as in SELL-C-sigma. */
enum { SORTED_WINDOW = 1024 };

/* Longer rows count as equal. */
INLINE int SortedLength(const Csr *a, int row)
{
  return a->rowptr[row + 1] - a->rowptr[row] < SORTED_WINDOW ? a->rowptr[row + 1] - a->rowptr[row] : SORTED_WINDOW - 1;
}

/* Sums the nodes whose lowest neighbour is far from that of the node before; and the entries of the slices, with their
   padding and without. */
typedef struct {
  Csr a;
  int block;
} CountScatteredArgs;

INLINE void CountScattered(const CountScatteredArgs *k, int i, double sum[SUMS])
{
  const int near = 256, row = i * k->block, before = i ? row - k->block : row;
  const int slice_start = row - row % SLICE + (row % SLICE ? SLICE : 0);
  int width = 0;
  for (int r = slice_start; slice_start - row < k->block && r - slice_start < SLICE && r < k->a.rows; r++) {
    width = SortedLength(&k->a, r) > width ? SortedLength(&k->a, r) : width;
    sum[2] += SortedLength(&k->a, r);
  }
  sum[1] += SLICE * width;
  if (k->a.rowptr[row] == k->a.rowptr[row + 1] || k->a.rowptr[before] == k->a.rowptr[before + 1]) return;
  const int distance = k->a.colidx[k->a.rowptr[row]] - k->a.colidx[k->a.rowptr[before]];
  sum[0] += distance > near || distance < -near;
}

/* Each node takes the highest label among itself and its neighbours. The first labels, for which there is no `before`,
   are the nodes' own numbers, scrambled. */
typedef struct {
  Csr a;
  const uint32_t *before;
  uint32_t *after;
  int block;
} SpreadLabelArgs;

#define LABEL_FACTOR 0x9E3779B1U
#define LABEL_INVERSE 0x0E8B2F51U /* their product is 1 in 32 bits */

INLINE uint32_t LabelOf(const SpreadLabelArgs *k, int node)
{
  return k->before ? k->before[node] : node * LABEL_FACTOR;
}

INLINE void SpreadLabel(const SpreadLabelArgs *k, int i)
{
  const int row = i * k->block;
  uint32_t most = LabelOf(k, i);
  for (int e = k->a.rowptr[row], end = k->a.rowptr[row + 1]; e < end; e++) {
    const int j = k->a.colidx[e];
    const uint32_t theirs = LabelOf(k, j >= k->a.owned ? i : k->block == 1 ? j : j / k->block);
    most = theirs > most ? theirs : most;
  }
  k->after[i] = most;
}

/* Item: a place in the order of the rows, which `source` gives unless it is NULL. It gets one entry, in the column of
   the node that its label came from; or with no labels, in a column for its window and its length. A transpose then
   sorts by column. */
typedef struct {
  Csr membership, a;
  const uint32_t *label;
  const int *source;
  int block;
} ListLabelsArgs;

INLINE void ListLabels(const ListLabelsArgs *k, int i)
{
  if (i == 0) k->membership.rowptr[0] = 0;
  k->membership.rowptr[i + 1] = i + 1;
  const int node = i / k->block, start = node * k->block, first = k->source ? k->source[start] : start;
  k->membership.colidx[i] =
      k->label ? (int)(k->label[node] * LABEL_INVERSE) : node - node % SORTED_WINDOW + SortedLength(&k->a, first);
  k->membership.values[i] = 1;
}

/* Item: a new number. */
typedef struct {
  const int *source;
  int *target;
} InvertOrderArgs;

INLINE void InvertOrder(const InvertOrderArgs *k, int i) { k->target[k->source[i]] = i; }

/* Item: an entry. Ghosts keep their numbers. */
typedef struct {
  Csr a;
  const int *target;
} RenumberOwnedArgs;

INLINE void RenumberOwned(const RenumberOwnedArgs *k, int i)
{
  if (k->a.colidx[i] < k->a.owned) k->a.colidx[i] = k->target[k->a.colidx[i]];
}
