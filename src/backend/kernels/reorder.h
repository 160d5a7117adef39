/* Kernels that reorder a part's nodes by label propagation, so that neighbours lie together. A node is `block`
   consecutive rows, and has the neighbours of its first. Item i is a node unless a kernel says otherwise. */
#pragma once
#include "common.h"

/* Sums the nodes whose lowest neighbour is far from that of the node before. */
typedef struct {
  Csr a;
  int block;
} CountScatteredArgs;

INLINE void CountScattered(const CountScatteredArgs *k, int i, double sum[SUMS])
{
  const int near = 256, row = i * k->block, before = i ? row - k->block : row;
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

/* Item: a row. It gets one entry, in the column of the node that its label came from. A transpose then sorts by
   label. */
typedef struct {
  Csr membership;
  const uint32_t *label;
  int block;
} ListLabelsArgs;

INLINE void ListLabels(const ListLabelsArgs *k, int i)
{
  if (i == 0) k->membership.rowptr[0] = 0;
  k->membership.rowptr[i + 1] = i + 1;
  k->membership.colidx[i] = (int)(k->label[i / k->block] * LABEL_INVERSE);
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
