/* MIS-2: a maximal independent set at distance 2, whose members are called roots. In each round an undecided node
   becomes a root if it has the largest key within two edges, and drops out if a root is that near. Item i is a node. */
#pragma once
#include "backend/kernels/common.h"

/* A node's key is KEY_OUT once it cannot be a root, KEY_ROOT once it is one, and its priority in between. */
#define KEY_OUT ((uint64_t)0)
#define KEY_ROOT (~(uint64_t)0)

/* The two halves of a round, each a maximum over one edge. With `begin`, SettleRoots only sets the first keys. Given
   `use`, the graph has only the edges whose lowest bit is set there. */
typedef struct {
  Csr graph;
  const uint8_t *use;
  uint64_t *key, *nearby;
  int64_t first;
  bool begin;
  bool is_near; /* for an independent set at distance 1 */
} SpreadKeyArgs;
typedef SpreadKeyArgs SettleRootsArgs;

INLINE uint64_t LargestKey(const SpreadKeyArgs *k, const uint64_t *key, int i)
{
  uint64_t most = key[i];
  for (int e = k->graph.rowptr[i], end = k->graph.rowptr[i + 1]; e < end; e++) {
    const int unused = k->use ? (k->use[e] & 1) - 1 : 0; /* a mask, since a branch on it could not be predicted */
    const uint64_t theirs = key[(i & unused) | (k->graph.colidx[e] & ~unused)];
    most = theirs > most ? theirs : most;
  }
  return most;
}

/* Keys only ever fall to KEY_OUT or rise to KEY_ROOT, so a neighbourhood that has reached either has settled. */
INLINE void SpreadKey(const SpreadKeyArgs *k, int i)
{
  if (k->nearby[i] != KEY_ROOT && k->nearby[i] != KEY_OUT)
    k->nearby[i] = k->is_near ? k->key[i] : LargestKey(k, k->key, i);
}

INLINE bool HasEdge(const SettleRootsArgs *k, int i)
{
  for (int e = k->graph.rowptr[i], end = k->graph.rowptr[i + 1]; e < end; e++)
    if (!k->use || k->use[e] & 1) return true;
  return false;
}

/* Sums the nodes that remain undecided. */
INLINE void SettleRoots(const SettleRootsArgs *k, int i, double sum[SUMS])
{
  uint64_t key;
  if (k->begin) {
    key = HasEdge(k, i) ? Priority(k->first + i) + 1 : KEY_OUT;
    k->nearby[i] = key;
  } else {
    key = k->key[i];
    if (key == KEY_OUT || key == KEY_ROOT) return;
    const uint64_t most = k->nearby[i] == KEY_ROOT ? KEY_ROOT : LargestKey(k, k->nearby, i);
    key = most == key ? KEY_ROOT : most == KEY_ROOT ? KEY_OUT : key;
  }
  k->key[i] = key;
  sum[0] += key != KEY_OUT && key != KEY_ROOT;
}

typedef struct {
  const uint64_t *key;
  int *flag;
} RootFlagArgs;

INLINE void RootFlag(const RootFlagArgs *k, int i) { k->flag[i] = k->key[i] == KEY_ROOT; }
