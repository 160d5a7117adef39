/* Aggregation (Vaněk, Mandel and Brezina, 1996). The roots are an independent set of the strong edges in the graph of
   nodes, and the other nodes join their aggregates. Item i is a node unless a kernel says otherwise. */
#pragma once
#include "classical.h"
#include "backend/kernels/nodes.h"

/* threshold_I = fraction max_J w_IJ, which RaisedThreshold() may raise. Unless `is_signed`, all weights count by their
   size. A node with no edge to speak of gets infinity. */
typedef struct {
  Csr graph;
  double *threshold, fraction, negligible;
  bool is_signed;
} NodeThresholdArgs;

INLINE void NodeThreshold(const NodeThresholdArgs *k, int i, Group g)
{
  double most = 0, opposed = 0;
  FOR_ENTRIES (e, k->graph, i, g) {
    const double weight = k->graph.values[e];
    if (weight > 0 || !k->is_signed) most = fmax(most, fabs(weight));
    else opposed = fmax(opposed, -weight);
  }
  most = GroupMax(g, most);
  opposed = GroupMax(g, opposed);
  if (!g.lane) k->threshold[i] = most > k->negligible ? RaisedThreshold(k->fraction, most, opposed) : (double)INFINITY;
}

/* An edge is strong if its weight reaches the geometric mean of its ends' thresholds. A node with none takes its
   heaviest. Strong edges tie aggregates together. A filtered interpolation follows the `followed` ones: those that
   reach either threshold, with more weight for a neighbour that is stiffer. `count` gets the strong edges, and their
   sum is taken. */
typedef struct {
  Csr graph;
  const double *threshold, *scale;
  uint8_t *strong, *followed;
  int *count;
  double negligible;
  int block;
  bool is_signed;
} MarkStrongNodesArgs;

INLINE double WeightOfEdge(const MarkStrongNodesArgs *k, int e)
{
  const double weight = k->is_signed ? k->graph.values[e] : fabs(k->graph.values[e]);
  return weight > k->negligible && k->threshold[k->graph.colidx[e]] < (double)INFINITY ? weight : 0;
}

INLINE void MarkStrongNodes(const MarkStrongNodesArgs *k, int i, Group g, double sum[SUMS])
{
  const double own = k->threshold[i], scale = fabs(k->scale[(int64_t)i * k->block]);
  double heaviest = 0;
  int count = 0;
  FOR_ENTRIES (e, k->graph, i, g) heaviest = fmax(heaviest, WeightOfEdge(k, e));
  heaviest = GroupMax(g, heaviest);
  FOR_ENTRIES (e, k->graph, i, g) {
    const int j = k->graph.colidx[e];
    const double weight = WeightOfEdge(k, e), theirs = k->threshold[j];
    const bool strong = weight > 0 && (weight * weight >= own * theirs || (weight == heaviest && weight >= own));
    const bool leans = k->graph.values[e] * scale > own * fabs(k->scale[(int64_t)j * k->block]);
    k->strong[e] = strong;
    k->followed[e] = j == i || strong || leans || weight >= fmin(own, theirs);
    count += strong;
  }
  sum[0] += count;
  count = GroupCount(g, count);
  if (!g.lane) k->count[i] = count;
}

/* A node with no aggregate joins the one to which its strong edges weigh most. */
typedef struct {
  Csr graph;
  const uint8_t *strong;
  const int64_t *before;
  int64_t *after;
} JoinAggregateArgs;

INLINE void JoinAggregate(const JoinAggregateArgs *k, int i)
{
  enum { CANDIDATES = 8 };
  int64_t candidate[CANDIDATES], best = k->before[i];
  double pull[CANDIDATES], most = 0;
  for (int c = 0; c < CANDIDATES; c++) {
    candidate[c] = -1;
    pull[c] = 0;
  }
  for (int e = k->graph.rowptr[i], end = best < 0 ? k->graph.rowptr[i + 1] : 0; e < end; e++) {
    int64_t theirs = k->strong[e] ? k->before[k->graph.colidx[e]] : -1;
    for (int c = 0; c < CANDIDATES; c++) {
      if (theirs < 0 || (candidate[c] >= 0 && candidate[c] != theirs)) continue;
      candidate[c] = theirs;
      pull[c] += fabs(k->graph.values[e]);
      if (pull[c] > most) {
        most = pull[c];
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
   for row i in aggregate g. B(i, m) is modes[m * rows + i], and is cleared where T has no entry. With no modes, T is
   all ones. */
typedef struct {
  Csr tentative;
  const int *aggregate;
  double *modes;
  const double *diagonal;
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
  for (int m = 0; m < k->count; m++) {
    const int64_t entry = (int64_t)m * k->tentative.rows + i;
    if (k->modes && (aggregate < 0 || k->diagonal[i] == 0)) k->modes[entry] = 0;
    if (aggregate < 0) continue;
    k->tentative.colidx[at + m] = aggregate * k->count + m;
    k->tentative.values[at + m] = k->modes ? k->modes[entry] : 1;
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
  const int *before, *now;
} CountStaleNodesArgs;

INLINE void CountStaleNodes(const CountStaleNodesArgs *k, int i, double sum[SUMS])
{
  const int before = k->before[i], now = k->now[i];
  sum[0] += now / 2 > before || before / 2 > now || (now > 0) != (before > 0);
}
