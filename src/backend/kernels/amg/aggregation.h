/* Smoothed aggregation (Vaněk, Mandel and Brezina, 1996). A node is `block` consecutive rows. The roots are an MIS-2 of
   the strength graph, and the other nodes join their aggregates. Item i is a node unless a kernel says otherwise. */
#pragma once
#include "backend/kernels/group.h"

enum { MAX_BLOCK = 12 };

/* Item: a row. With D = |diag(A)|, its coupling to node J is c_iJ = sum_{j in J} (D^-1/2 A D^-1/2)_ij^2, and is strong
   if c_iJ >= max(negligible, fraction^2 max_K c_iK). MarkStrongNodes marks and counts the first entry of each strong
   coupling, and ListStrongNodes lists their nodes, given the scanned counts. So a node's list names a neighbour once
   for every row that finds it strong. */
typedef struct {
  Csr a;
  const double *inv_sqrt_diag;
  uint8_t *strong;
  int *count, *neighbour;
  double fraction, negligible;
  int block, dense_row_limit;
} MarkStrongNodesArgs;
typedef MarkStrongNodesArgs ListStrongNodesArgs;

/* Returns c_iJ for the entries that start at e, or 0 if e is not the first in its node or J is the row's own. */
INLINE double Coupling(const MarkStrongNodesArgs *k, int row, int start, int e, int end)
{
  const unsigned block = k->block;
  const int first = k->a.colidx[e] - (int)(k->a.colidx[e] % block);
  double sum = 0;
  if ((unsigned)(row - first) < block || (e > start && (unsigned)(k->a.colidx[e - 1] - first) < block)) return 0;
  for (; e < end && (unsigned)(k->a.colidx[e] - first) < block; e++) {
    const double value = k->inv_sqrt_diag[row] * k->a.values[e] * k->inv_sqrt_diag[k->a.colidx[e]];
    sum += value * value;
  }
  return sum;
}

INLINE void MarkStrongNodes(const MarkStrongNodesArgs *k, int i, Group g)
{
  const int start = k->a.rowptr[i], end = k->a.rowptr[i + 1];
  double most = 0;
  int count = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const double coupling = Coupling(k, i, start, e, end);
    most = coupling > most ? coupling : most;
  }
  const double threshold = end - start > k->dense_row_limit
                               ? (double)INFINITY
                               : fmax(k->negligible, k->fraction * k->fraction * GroupMax(g, most));
  FOR_ENTRIES (e, k->a, i, g) {
    const bool strong = Coupling(k, i, start, e, end) >= threshold;
    k->strong[e] = strong;
    count += strong;
  }
  count = GroupCount(g, count);
  if (!g.lane) k->count[i] = count;
}

INLINE void ListStrongNodes(const ListStrongNodesArgs *k, int i, Group g)
{
  const int start = k->a.rowptr[i], end = k->a.rowptr[i + 1];
  int next = k->count[i];
  FOR_STEPS (e, start, end, g) {
    const bool strong = e < end && k->strong[e];
    const int at = GroupPlace(g, strong, &next);
    if (strong) k->neighbour[at] = k->a.colidx[e] / k->block;
  }
}

/* Item: a node, and one past the last. Turns the rows' lists into the nodes'. */
typedef struct {
  const int *row_start;
  int *start, block;
} NodeStartsArgs;

INLINE void NodeStarts(const NodeStartsArgs *k, int i) { k->start[i] = k->row_start[(int64_t)i * k->block]; }

/* A node with no aggregate joins the one that most of its neighbours are in. */
typedef struct {
  Csr graph;
  const int64_t *before;
  int64_t *after;
} JoinAggregateArgs;

INLINE void JoinAggregate(const JoinAggregateArgs *k, int i)
{
  enum { CANDIDATES = 6 };
  int64_t candidate[CANDIDATES], best = k->before[i];
  int votes[CANDIDATES], most = 0;
  for (int c = 0; c < CANDIDATES; c++) {
    candidate[c] = -1;
    votes[c] = 0;
  }
  for (int e = k->graph.rowptr[i], end = best < 0 ? k->graph.rowptr[i + 1] : 0; e < end; e++) {
    int64_t theirs = k->before[k->graph.colidx[e]];
    for (int c = 0; c < CANDIDATES; c++) {
      if (theirs < 0 || (candidate[c] >= 0 && candidate[c] != theirs)) continue;
      candidate[c] = theirs;
      if (++votes[c] > most) {
        most = votes[c];
        best = theirs;
      }
      theirs = -1;
    }
  }
  k->after[i] = best;
}

/* For scalar problems. A root gets s_i = 1, and a node with no sign yet gets s_i = sign(-sum_j a_ij s_j / a_ii), summed
   over its aggregate. The first pass has no `before`. */
typedef struct {
  Csr a;
  const int64_t *root_number, *aggregate;
  const double *diagonal, *before;
  double *after;
} SpreadSignArgs;

INLINE void SpreadSign(const SpreadSignArgs *k, int i)
{
  double vote = k->before ? k->before[i] : k->root_number[i] >= 0 ? 1 : 0;
  const bool is_open = k->before && vote == 0;
  for (int e = k->a.rowptr[i], end = k->a.rowptr[i + 1]; is_open && e < end; e++) {
    const int j = k->a.colidx[e];
    if (k->aggregate[j] == k->aggregate[i])
      vote += (k->diagonal[i] < 0 ? k->a.values[e] : -k->a.values[e]) * k->before[j];
  }
  k->after[i] = vote == 0 ? 0 : copysign(1.0, vote);
}

/* Item: a row. The tentative interpolation is the near-null space B, cut into aggregates: T(i, count g + m) = B(i, m)
   for row i in aggregate g. B(i, m) is modes[m * rows + i]. */
typedef struct {
  Csr tentative;
  const int *aggregate;
  const double *modes, *diagonal;
  int block, count;
} TentativeRowsArgs;
typedef TentativeRowsArgs TentativeLengthArgs;

INLINE void TentativeLength(const TentativeLengthArgs *k, int i)
{
  k->tentative.rowptr[i] = k->aggregate[i / k->block] < 0 ? 0 : k->count;
}

INLINE void TentativeRows(const TentativeRowsArgs *k, int i)
{
  const int aggregate = k->aggregate[i / k->block], at = k->tentative.rowptr[i];
  for (int m = 0; m < k->count && aggregate >= 0; m++) {
    k->tentative.colidx[at + m] = aggregate * k->count + m;
    k->tentative.values[at + m] = k->diagonal[i] == 0 ? 0 : k->modes[(int64_t)m * k->tentative.rows + i];
  }
}

/* Item: an aggregate, whose `count` rows of T' share their pattern. Modified Gram-Schmidt factors its block as Q R; Q
   replaces the block, and R is its part of the coarse near-null space. A dependent mode gives a zero column of Q, and
   so a zero row on the coarse level. */
typedef struct {
  Csr rows;
  double *modes;
  int count;
} OrthonormalizeArgs;

INLINE double DotRows(Group g, const double *x, const double *y, int length)
{
  double sum = 0;
  for (int e = g.lane; e < length; e += g.lanes) sum += x[e] * y[e];
  return GroupSum(g, sum);
}

/* Each lane touches only its own entries, so no barrier is needed. */
INLINE void Orthonormalize(const OrthonormalizeArgs *k, int i, Group g)
{
  const int first = i * k->count, length = k->rows.rowptr[first + 1] - k->rows.rowptr[first];
  for (int m = 0; m < k->count; m++) {
    double *x = k->rows.values + k->rows.rowptr[first + m], *coefficient = k->modes + (int64_t)m * k->rows.rows + first;
    const double before = DotRows(g, x, x, length);
    for (int other = 0; other < m; other++) {
      const double *q = k->rows.values + k->rows.rowptr[first + other], dot = DotRows(g, q, x, length);
      for (int e = g.lane; e < length; e += g.lanes) x[e] -= dot * q[e];
      if (!g.lane) coefficient[other] = dot;
    }
    const double after = DotRows(g, x, x, length), norm = after > 1e-20 * before ? sqrt(after) : 0;
    const double inverse = norm > 0 ? 1 / norm : 0;
    for (int e = g.lane; e < length; e += g.lanes) x[e] *= inverse;
    for (int other = m; !g.lane && other < k->count; other++) coefficient[other] = other == m ? norm : 0;
  }
}

/* Item: a row. Given A T in `smoothed`, computes P = T - damping W A T, with the smoother's weights W = scale |scale|.
   T and A T number their ghosts differently, so columns are matched by global index.

   Galerkin products with a smoothed P turn upwind differences into central ones, which no smoother can damp. So for an
   unsymmetric A the damping of row i is multiplied by 1 - skew_i. */
typedef struct {
  Csr smoothed, tentative, a;
  const int64_t *tentative_ghost, *smoothed_ghost;
  const double *scale;
  double damping;
  bool is_unsymmetric;
  int block, dense_row_limit;
} SmoothTentativeArgs;

/* skew_i = sum_j |scale_j| |a_ij - a_ji| / sum_j |scale_j| (|a_ij| + |a_ji|), over the owned columns in other nodes. */
INLINE double SkewOfRow(const SmoothTentativeArgs *k, int i, Group g)
{
  const Csr *a = &k->a;
  double difference = 0, total = 0;
  FOR_ENTRIES (e, *a, i, g) {
    const int j = a->colidx[e];
    if (j >= a->owned || j / k->block == i / k->block || a->rowptr[j + 1] - a->rowptr[j] > k->dense_row_limit) continue;
    const int ji = FindEntry(a, j, i);
    const double mirrored = ji < 0 ? 0 : a->values[ji], scale = fabs(k->scale[j]);
    difference += scale * fabs(a->values[e] - mirrored);
    total += scale * (fabs(a->values[e]) + fabs(mirrored));
  }
  difference = GroupSum(g, difference);
  total = GroupSum(g, total);
  return total > 0 ? difference / total : 0;
}

INLINE void SmoothTentative(const SmoothTentativeArgs *k, int i, Group g)
{
  const Csr *t = &k->tentative, *p = &k->smoothed;
  const int first = t->rowptr[i], count = t->rowptr[i + 1] - first, column = count ? t->colidx[first] : 0;
  const double scale = k->scale[i];
  const double damping = k->is_unsymmetric ? k->damping * (1 - SkewOfRow(k, i, g)) : k->damping;
  FOR_ENTRIES (e, *p, i, g) {
    const int j = p->colidx[e];
    int64_t mode = -1;
    if (j < p->owned && column < t->owned) mode = j - column;
    if (j >= p->owned && column >= t->owned)
      mode = k->smoothed_ghost[j - p->owned] - k->tentative_ghost[column - t->owned];
    const double own = mode >= 0 && mode < count ? t->values[first + mode] : 0;
    p->values[e] = own - damping * scale * (fabs(scale) * p->values[e]);
  }
}

/* Item: a row. The default near-null space is a constant in each component. */
typedef struct {
  double *modes;
  int rows, block;
} ComponentModesArgs;

INLINE void ComponentModes(const ComponentModesArgs *k, int i)
{
  for (int m = 0; m < k->block; m++) k->modes[(int64_t)m * k->rows + i] = i % k->block == m;
}

/* Sums the nodes whose number of strong neighbours new values have halved or doubled. */
typedef struct {
  const int *before, *now; /* where their lists start */
} CountStaleNodesArgs;

INLINE void CountStaleNodes(const CountStaleNodesArgs *k, int i, double sum[SUMS])
{
  const int before = k->before[i + 1] - k->before[i], now = k->now[i + 1] - k->now[i];
  sum[0] += now / 2 > before || before / 2 > now || (now > 0) != (before > 0);
}
