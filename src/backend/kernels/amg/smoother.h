/* Kernels of the smoothers that stand alone. A node is `block` consecutive rows. Item i is a node unless a kernel says
   otherwise. */
#pragma once
#include "aggregation.h"
#include "backend/kernels/redundant.h"

/* Gauss-Jordan elimination in place, with row pivoting. Returns false for a singular block. */
INLINE bool InvertBlock(double *m, int n)
{
  int from[MAX_BLOCK];
  for (int j = 0; j < n; j++) {
    from[j] = j;
    for (int i = j + 1; i < n; i++)
      if (fabs(m[i * n + j]) > fabs(m[from[j] * n + j])) from[j] = i;
    const double pivot = m[from[j] * n + j];
    if (pivot == 0) return false;
    m[from[j] * n + j] = 1;
    for (int c = 0; c < n; c++) {
      const double lower = m[from[j] * n + c];
      m[from[j] * n + c] = m[j * n + c], m[j * n + c] = lower / pivot;
    }
    for (int i = 0; i < n; i++) {
      if (i == j) continue;
      const double factor = m[i * n + j];
      m[i * n + j] = 0;
      for (int c = 0; c < n; c++) m[i * n + c] -= factor * m[j * n + c];
    }
  }
  for (int j = n - 1; j >= 0; j--)
    for (int i = 0; i < n; i++) {
      const double left = m[i * n + j];
      m[i * n + j] = m[i * n + from[j]], m[i * n + from[j]] = left;
    }
  return true;
}

/* The inverse of a node's diagonal block, whose diagonal first grows by shares of the l1 norms of its rows' other
   entries: those in owned columns, and those in ghosts (Baker, Falgout, Kolev and Yang, 2011). A row of zeros gets the
   weight 1, so that a preconditioned norm sees its residual. Sums the nodes with a NaN or an infinity, and those with a
   singular block. */
typedef struct {
  Csr a;
  double *weight;
  double owned_share, ghost_share;
  int block;
} NodeWeightsArgs;

INLINE void NodeWeights(const NodeWeightsArgs *k, int i, double sum[SUMS])
{
  const int n = k->block, first = i * n;
  double *m = k->weight + (int64_t)first * n;
  bool finite = true, has_entries = false;
  unsigned empty = 0;
  for (int r = 0; r < n; r++) {
    double l1 = 0, size = 0;
    for (int c = 0; c < n; c++) m[r * n + c] = 0;
    for (int e = k->a.rowptr[first + r]; e < k->a.rowptr[first + r + 1]; e++) {
      const int column = k->a.colidx[e];
      const double value = k->a.values[e];
      size += fabs(value);
      if (column >= first && column < first + n) m[r * n + column - first] = value, has_entries |= value != 0;
      else l1 += (column < k->a.owned ? k->owned_share : k->ghost_share) * fabs(value);
    }
    finite &= size < (double)INFINITY;
    empty |= (unsigned)(size == 0) << r;
    m[r * n + r] += size == 0 ? 1 : copysign(l1, m[r * n + r]);
  }
  sum[0] += !finite;
  sum[1] += finite && (!InvertBlock(m, n) || (!has_entries && empty + 1 != 1U << n));
}

/* A round of Jones and Plassmann's colouring of the part's own nodes, where -1 is no colour yet. A node whose priority
   beats its uncoloured neighbours' takes the lowest colour that the others leave. The first round has no `before`, and
   fills `start`, which makes the colours the columns of a matrix. Sums the nodes still without one. */
typedef struct {
  Csr a;
  const int *before;
  int *after, *start;
  int block;
} ColourNodesArgs;

INLINE int LowestFreeColour(const ColourNodesArgs *k, int i)
{
  const int first = i * k->block;
  const uint64_t priority = Priority(i);
  for (int lowest = 0;; lowest += 64) {
    uint64_t taken = 0;
    for (int e = k->a.rowptr[first]; e < k->a.rowptr[first + k->block]; e++) {
      const int j = k->a.colidx[e] / k->block;
      if (j == i || k->a.colidx[e] >= k->a.owned) continue;
      const int colour = k->before ? k->before[j] : -1;
      if (colour < 0 && Priority(j) > priority) return -1;
      if (colour >= lowest && colour < lowest + 64) taken |= (uint64_t)1 << (colour - lowest);
    }
    for (int bit = 0; bit < 64; bit++)
      if (!(taken >> bit & 1)) return lowest + bit;
  }
}

INLINE void ColourNodes(const ColourNodesArgs *k, int i, double sum[SUMS])
{
  if (!k->before && !i) k->start[0] = 0;
  if (!k->before) k->start[i + 1] = i + 1;
  k->after[i] = k->before && k->before[i] >= 0 ? k->before[i] : LowestFreeColour(k, i);
  sum[0] += k->after[i] < 0;
}

/* r = b - A x on the listed nodes. Item i is a row of theirs. */
typedef struct {
  Csr a;
  const int *node;
  const double *b, *x;
  double *r;
  int block;
} ListedResidualArgs;

INLINE void ListedResidualItem(const ListedResidualArgs *k, int i, Work *work)
{
  const Group g = work->group;
  const int row = k->node[i / k->block] * k->block + i % k->block;
  double product = 0;
  FOR_ENTRIES (e, k->a, row, g) product += k->a.values[e] * k->x[k->a.colidx[e]];
  product = GroupSum(g, product);
  if (!g.lane) Put(work, 0, k->r, row, FP64, k->b[row] - product);
}

/* x += d, where d = momentum d + factor W r, on the listed nodes or with no list on all. With no d, or no momentum,
   the last step is not read. Item i is a row. */
typedef struct {
  const int *node;
  const double *weight, *r;
  double *x, *d;
  double momentum, factor;
  int block;
  bool transpose; /* of W */
} RelaxArgs;

INLINE void RelaxItem(const RelaxArgs *k, int i, Work *work)
{
  const int n = k->block, first = (k->node ? k->node[i / n] : i / n) * n, row = first + i % n;
  double d = 0;
  for (int c = 0; c < n; c++)
    d += k->weight[k->transpose ? (int64_t)(first + c) * n + i % n : (int64_t)row * n + c] * k->r[first + c];
  d *= k->factor;
  if (k->momentum != 0) d += k->momentum * k->d[row];
  if (k->d) Put(work, 1, k->d, row, FP64, d);
  Put(work, 0, k->x, row, FP64, k->x[row] + d);
}
