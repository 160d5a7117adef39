/* Kernels of the block smoothers. A node is `block` consecutive rows. Item i is a node unless a kernel says
   otherwise. */
#pragma once
#include "backend/kernels/nodes.h"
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

/* The inverse of a node's diagonal block, by rows. Its diagonal first grows by shares of the l1 norms of its rows'
   other entries: those in owned columns, and those in ghosts. A row of zeros gets the weight 1, so that a
   preconditioned norm sees its residual. Sums the nodes with a NaN or an infinity, and those with a singular block.

   With a level's scale S it is the block of S a |S|. There a row whose diagonal is only rounding counts as zeros. */
typedef struct {
  Csr a;
  const double *scale;
  double *inverse;
  double owned_share, ghost_share;
  int block;
} InvertNodeBlocksArgs;

INLINE void InvertNodeBlocks(const InvertNodeBlocksArgs *k, int i, double sum[SUMS])
{
  const double rounding = 1e-10;
  const int n = k->block, first = i * n;
  double *m = k->inverse + (int64_t)first * n;
  bool finite = true, has_entries = false, is_empty = true;
  for (int r = 0; r < n; r++) {
    double l1 = 0, size = 0;
    for (int c = 0; c < n; c++) m[r * n + c] = 0;
    for (int e = k->a.rowptr[first + r]; e < k->a.rowptr[first + r + 1]; e++) {
      const int column = k->a.colidx[e];
      const bool is_inside = column >= first && column < first + n;
      const double value = k->scale ? k->scale[first + r] * k->a.values[e] * fabs(k->scale[column]) : k->a.values[e];
      size += fabs(value);
      has_entries |= is_inside && value != 0;
      if (is_inside) m[r * n + column - first] = value;
      else l1 += (column < k->a.owned ? k->owned_share : k->ghost_share) * fabs(value);
    }
    const bool is_void = k->scale ? fabs(m[r * n + r]) < rounding : size == 0;
    finite &= size < (double)INFINITY;
    is_empty &= is_void;
    m[r * n + r] += is_void ? 1 : copysign(l1, m[r * n + r]);
  }
  const bool is_singular = finite && (!InvertBlock(m, n) || (!has_entries && !is_empty));
  for (int e = 0; is_singular && e < n * n; e++) m[e] = e % (n + 1) ? 0 : 1;
  sum[0] += !finite;
  sum[1] += is_singular;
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
  Precision precision;
  const void *b, *x;
  void *r;
  int block;
} ListedResidualArgs;

INLINE void ListedResidualItem(const ListedResidualArgs *k, int i, Work *work)
{
  const Group g = work->group;
  const int row = k->node[i / k->block] * k->block + i % k->block;
  double product = 0;
  FOR_ENTRIES (e, k->a, row, g) product += k->a.values[e] * Load(k->x, k->a.colidx[e], k->precision);
  product = GroupSum(g, product);
  if (!g.lane) Put(work, 0, k->r, row, k->precision, Load(k->b, row, k->precision) - product);
}

/* y = factor W r + a u + b v, where W is block diagonal: on the listed nodes, or with no list on all. u and v may be
   NULL, or y itself. Item i is a row. */
typedef struct {
  Precision precision;
  void *y;
  const int *node;
  const double *inverse;
  const void *r, *u, *v;
  double factor, a, b;
  int block;
  bool transpose; /* of W */
} RelaxArgs;

INLINE void RelaxItem(const RelaxArgs *k, int i, Work *work)
{
  const int n = k->block, first = (k->node ? k->node[i / n] : i / n) * n, row = first + i % n;
  double y = 0;
  for (int c = 0; c < n; c++) {
    const int64_t at = k->transpose ? (int64_t)(first + c) * n + i % n : (int64_t)row * n + c;
    y += k->inverse[at] * Load(k->r, first + c, k->precision);
  }
  y *= k->factor;
  if (k->u) y += k->a * Load(k->u, row, k->precision);
  if (k->v) y += k->b * Load(k->v, row, k->precision);
  Put(work, 0, k->y, row, k->precision, y);
}
