/* Classical AMG: strength of connection, PMIS coarsening and extended+e interpolation (Li, Sjögreen and Yang, 2021).
   Throughout, s_ij = -sign(a_ii) a_ij, which is positive in an M-matrix. Item i is a row. */
#pragma once
#include "backend/kernels/csr.h"
#include "mis2.h"

/* The flags of entry (i, j): i depends strongly on j; j would depend on i if a_ji were a_ij; j is isolated. */
enum { DEPENDS = 1, INFLUENCES = 2, TO_ISOLATED = 4 };

/* An isolated point is left to the smoother, and interpolation takes its error to be zero. */
enum { UNDECIDED, COARSE, FINE, ISOLATED };

/* Returns s_ij. */
INLINE double NegativeCoupling(double value, double diagonal) { return diagonal < 0 ? value : -value; }

INLINE double Positive(double x) { return OnlyIf(x > 0, x); }

/* On a stretched element the mass matrix along the long edges spreads each true coupling into pairs of opposite sign,
   which nearly cancel on a smooth error. So a coupling is weak unless it is twice the largest of the wrong sign, or is
   near the largest of all. Such spread couplings reach half of that, on quadratic elements. */
INLINE double RaisedThreshold(double fraction, double most, double opposed)
{
  return fmax(fraction * most, fmin(0.6 * most, 2 * opposed));
}

/* a_ij is strong if s_ij >= threshold_i = fraction max_k s_ik, or what RaisedThreshold() makes of that. The threshold
   is infinite for an isolated row, which has a_ii = 0, or sum_k max(s_ik, 0) <= 0.1 |a_ii|, or so many entries that it
   would make the coarse matrix dense.

   Sums the rows that look stretched: their couplings of the wrong sign reach nearly half of the diagonal. */
typedef struct {
  Csr a;
  const double *diagonal;
  double *threshold, fraction;
  int dense_row_limit;
  bool may_raise;
} RowThresholdArgs;

INLINE void RowThreshold(const RowThresholdArgs *k, int i, Group g, double sum[SUMS])
{
  const double diagonal = k->diagonal[i], dominance = 0.1;
  double most = 0, least = 0, total = 0, wrong = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const double coupling = OnlyIf(k->a.colidx[e] != i, NegativeCoupling(k->a.values[e], diagonal));
    most = coupling > most ? coupling : most;
    least = coupling < least ? coupling : least;
    total += Positive(coupling);
    wrong += Positive(-coupling);
  }
  const double opposed = k->may_raise ? GroupMax(g, -least) : 0;
  most = GroupMax(g, most);
  total = GroupSum(g, total);
  wrong = GroupSum(g, wrong);
  if (!g.lane) sum[0] += wrong > 0.4 * fabs(diagonal);
  const bool isolated =
      diagonal == 0 || total <= dominance * fabs(diagonal) || k->a.rowptr[i + 1] - k->a.rowptr[i] > k->dense_row_limit;
  if (!g.lane) k->threshold[i] = isolated ? (double)INFINITY : RaisedThreshold(k->fraction, most, opposed);
}

/* Flags the entries, and gives the point its PMIS key: the number of points that it influences, then a random priority.
   Over the rows that are not isolated, it sums 1, the strong entries, sum_j max(-s_ij, 0) / |a_ii| and all entries. */
typedef struct {
  Csr a;
  const double *diagonal, *threshold;
  uint8_t *strong, *state;
  uint64_t *key;
  int64_t first;
} MarkStrongArgs;

INLINE void MarkStrong(const MarkStrongArgs *k, int i, Group g, double sum[SUMS])
{
  const double diagonal = k->diagonal[i], threshold = k->threshold[i];
  const bool isolated = threshold == (double)INFINITY;
  int influence = 0, dependence = 0;
  double positive = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const int j = k->a.colidx[e];
    const double coupling = OnlyIf((j != i) & !isolated, NegativeCoupling(k->a.values[e], diagonal)),
                 theirs = k->threshold[j];
    const int alone = theirs == (double)INFINITY, depends = (coupling >= threshold) & !alone,
              influences = coupling >= theirs;
    k->strong[e] = (uint8_t)(depends * DEPENDS + influences * INFLUENCES + alone * TO_ISOLATED);
    influence += influences;
    dependence += depends;
    positive += Positive(-coupling);
  }
  influence = GroupCount(g, influence);
  if (!isolated) {
    sum[0] += !g.lane;
    sum[1] += dependence;
    sum[2] += positive / fabs(diagonal);
  }
  if (!isolated && !g.lane) sum[3] += k->a.rowptr[i + 1] - k->a.rowptr[i];
  if (g.lane) return;
  k->state[i] = isolated ? ISOLATED : influence ? UNDECIDED : FINE;
  k->key[i] = influence ? (uint64_t)(influence < 0xFFFFFF ? influence : 0xFFFFFF) << 40 | Priority(k->first + i) : 0;
}

/* Item: a row, or a node of a graph. Clears the flags of its strong entries that are over three times as long as its
   shortest. Coordinate d of item j is position[d * width + block * j]. */
typedef struct {
  Csr a;
  const double *position;
  uint8_t *strong;
  int dimension, width, block;
} DropLongEdgesArgs;

INLINE double SquaredLength(const DropLongEdgesArgs *k, int64_t i, int64_t j)
{
  double sum = 0;
  for (int64_t d = 0; d < k->dimension; d++) {
    const double step = k->position[d * k->width + k->block * i] - k->position[d * k->width + k->block * j];
    sum += step * step;
  }
  return sum;
}

/* Unknowns in one place, as those of discontinuous elements are, give no measure. */
INLINE void DropLongEdges(const DropLongEdgesArgs *k, int i, Group g)
{
  double shortest = (double)INFINITY;
  FOR_ENTRIES (e, k->a, i, g) {
    const double square = k->strong[e] & DEPENDS ? SquaredLength(k, i, k->a.colidx[e]) : 0;
    if (square > 0) shortest = fmin(shortest, square);
  }
  shortest = -GroupMax(g, -shortest);
  FOR_ENTRIES (e, k->a, i, g)
    if (k->strong[e] & DEPENDS && SquaredLength(k, i, k->a.colidx[e]) > 9.1 * shortest) k->strong[e] = 0;
}

/* Aggressive coarsening takes the roots of an MIS-2 for the C points, in place of PMIS. */
typedef struct {
  const uint64_t *key;
  uint8_t *state;
} RootsToCoarseArgs;

INLINE void RootsToCoarse(const RootsToCoarseArgs *k, int i)
{
  if (k->state[i] != ISOLATED) k->state[i] = k->key[i] == KEY_ROOT ? COARSE : FINE;
}

/* The two halves of a round of PMIS. A point's key is zero once it is decided. */
typedef struct {
  Csr a;
  const uint8_t *strong;
  uint8_t *state, *chosen;
  uint64_t *key;
} SelectCoarseArgs;
typedef SelectCoarseArgs SettleFineArgs;

/* Chooses the undecided points whose key is larger than that of every strong neighbour. */
INLINE void SelectCoarse(const SelectCoarseArgs *k, int i, Group g)
{
  if (k->state[i] != UNDECIDED) return;
  const uint64_t key = k->key[i];
  int beaten = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    beaten = k->strong[e] & (DEPENDS | INFLUENCES) && k->key[k->a.colidx[e]] > key;
    if (beaten) break;
  }
  if (!GroupCount(g, beaten) && !g.lane) k->chosen[i] = 1;
}

/* Makes the chosen points coarse and those that depend on them fine. Sums the points that remain undecided. */
INLINE void SettleFine(const SettleFineArgs *k, int i, Group g, double sum[SUMS])
{
  if (k->state[i] != UNDECIDED) return;
  int covered = k->chosen[i];
  FOR_ENTRIES (e, k->a, i, g) {
    if (covered) break;
    covered = k->strong[e] & DEPENDS && k->chosen[k->a.colidx[e]];
  }
  covered = GroupCount(g, covered);
  if (g.lane) return;
  if (covered) {
    k->state[i] = k->chosen[i] ? COARSE : FINE;
    k->key[i] = 0;
  } else {
    sum[0] += 1;
  }
}

/* Flags the C points for a scan. Only F points interpolate from others, so it clears the strong entries of the rest. */
typedef struct {
  Csr a;
  const uint8_t *state;
  uint8_t *strong;
  int *flag;
} CoarseFlagArgs;

INLINE void CoarseFlag(const CoarseFlagArgs *k, int i, Group g)
{
  if (!g.lane) k->flag[i] = k->state[i] == COARSE;
  if (k->state[i] == FINE) return;
  FOR_ENTRIES (e, k->a, i, g) k->strong[e] = 0;
}

/* The global number of each flagged point on the next level, and -1 for the others. */
typedef struct {
  const int *place;
  int64_t *number, first;
} CoarseNumberArgs;

INLINE void CoarseNumber(const CoarseNumberArgs *k, int i)
{
  k->number[i] = k->place[i + 1] > k->place[i] ? k->first + k->place[i] : -1;
}

/* The direct interpolation Q, which ExtendWeights extends. For an F point i with strong C neighbours C_i, and with mu_i
   the mean of s_ik over its strong F neighbours,
     q_ij = s_ij / (mu_i + sum_{k in C_i} s_ik) for j in C_i, and kept_i = 1 - sum_j q_ij.
   A C point has a row of the identity. `coarse` gives each C point's column. */
typedef struct {
  Csr a, direct;
  const double *diagonal;
  const uint8_t *strong, *state;
  const int *coarse;
  double *kept;
} DirectWeightsArgs;
typedef DirectWeightsArgs DirectLengthArgs;

INLINE void DirectLength(const DirectLengthArgs *k, int i, Group g)
{
  int length = 0;
  FOR_ENTRIES (e, k->a, i, g) length += (k->strong[e] & DEPENDS) & (k->coarse[k->a.colidx[e]] >= 0);
  length = GroupCount(g, length);
  if (!g.lane) k->direct.rowptr[i] = length + (k->state[i] == COARSE);
}

INLINE void DirectWeights(const DirectWeightsArgs *k, int i, Group g)
{
  const int first = k->direct.rowptr[i], start = k->a.rowptr[i], end = k->a.rowptr[i + 1];
  if (k->state[i] != FINE) {
    if (!g.lane) k->kept[i] = 0;
    if (!g.lane && k->state[i] == COARSE) {
      k->direct.colidx[first] = k->coarse[i];
      k->direct.values[first] = 1;
    }
    return;
  }
  const double diagonal = k->diagonal[i];
  double to_coarse = 0, to_fine = 0;
  int next = first, fine = 0;
  FOR_STEPS (e, start, end, g) {
    const bool strong = e < end && k->strong[e] & DEPENDS;
    const int column = strong ? k->coarse[k->a.colidx[e]] : -1, at = GroupPlace(g, column >= 0, &next);
    /* New values may have changed the sign of a strong entry. */
    const double coupling = strong ? Positive(NegativeCoupling(k->a.values[e], diagonal)) : 0;
    if (column < 0) {
      to_fine += coupling;
      fine += strong;
    } else {
      k->direct.colidx[at] = column;
      k->direct.values[at] = coupling;
      to_coarse += coupling;
    }
  }
  to_coarse = GroupSum(g, to_coarse);
  to_fine = GroupSum(g, to_fine);
  fine = GroupCount(g, fine);
  const double mean_fine = fine ? to_fine / fine : 0, inverse = to_coarse > 0 ? 1 / (to_coarse + mean_fine) : 0;
  if (!g.lane) k->kept[i] = to_coarse > 0 ? mean_fine * inverse : 1;
  GroupSync(g);
  FOR_ENTRIES (e, k->direct, i, g) k->direct.values[e] *= inverse;
}

/* Extends the interpolation Q in f.b by one step through the strong entries of f.a. For an F point i,
     w_ij = sum_{k strong} s_ik q_kj / d_i, with d_i = |a_ii| - sum_{k weak} s_ik - sum_{k strong} s_ik kept_k.
   Isolated points k are left out, as is the last sum if `kept` is NULL. Only the columns that SpGEMMTruncated has
   chosen are stored; `largest` holds its numerators if it ran on these factors. A C point keeps its row of Q. */
typedef struct {
  Factors f;
  Csr extended;
  const int *chosen;
  const double *largest, *diagonal, *kept;
  const uint8_t *strong, *state;
} ExtendWeightsArgs;

INLINE void ExtendWeights(const ExtendWeightsArgs *k, int i, Group g)
{
  const Csr *p = &k->extended;
  const int first = p->rowptr[i], count = p->rowptr[i + 1] - first;
  if (!g.lane && k->state[i] == COARSE) {
    p->colidx[first] = k->f.b.colidx[k->f.b.rowptr[i]];
    p->values[first] = 1;
  }
  if (k->state[i] != FINE || !count) return;
  const double diagonal = k->diagonal[i];
  const double *known = k->largest && !g.lane ? k->largest + (int64_t)(P_MAX + 1) * i : NULL;
  double lumped_diag = 0, sum_all = known ? NegativeCoupling(known[P_MAX], diagonal) : 0, sum_kept = 0, weight[P_MAX];
  const int to_multiply = k->largest ? 0 : DEPENDS;
  int column[P_MAX];
  for (int s = 0; s < P_MAX; s++) {
    column[s] = k->chosen[(int64_t)P_MAX * i + s];
    weight[s] = known ? NegativeCoupling(known[s], diagonal) : 0;
  }
  FOR_ENTRIES (e, k->f.a, i, g) {
    const double coupling = NegativeCoupling(k->f.a.values[e], diagonal);
    int j = k->f.a.colidx[e];
    lumped_diag -= OnlyIf(!(k->strong[e] & (DEPENDS | TO_ISOLATED)), coupling);
    if (k->kept) lumped_diag -= OnlyIf(k->strong[e] & DEPENDS, k->kept[j] * coupling);
    if (!(k->strong[e] & to_multiply)) continue;
    const Csr *b = RightRow(&k->f, &j);
    for (int f = b->rowptr[j], end = b->rowptr[j + 1]; f < end; f++) {
      const double term = coupling * b->values[f];
      sum_all += term;
      for (int s = 0; s < P_MAX; s++) weight[s] += OnlyIf(b->colidx[f] == column[s], term);
    }
  }
  for (int s = 0; s < P_MAX; s++) {
    weight[s] = Positive(GroupSum(g, weight[s]));
    sum_kept += weight[s];
  }
  lumped_diag = GroupSum(g, lumped_diag);
  sum_all = GroupSum(g, sum_all);
  /* Truncation keeps the row sum. Far from an M-matrix d_i can vanish, and its floor gives sum_j w_ij <= 2. */
  const double factor =
      sum_all > 0 && sum_kept > 0 ? sum_all / sum_kept / (lumped_diag > sum_all / 2 ? lumped_diag : sum_all / 2) : 0;
  for (int s = 0; s < P_MAX; s++)
    if (!g.lane && s < count) {
      p->colidx[first + s] = column[s];
      p->values[first + s] = factor * weight[s];
    }
}

/* Counts one entry for each C point, whose row of that product is empty. */
typedef struct {
  const uint8_t *state;
  int *length;
} CountCoarseArgs;

INLINE void CountCoarse(const CountCoarseArgs *k, int i) { k->length[i] += k->state[i] == COARSE; }

/* Sums the rows whose strength new values have outdated: those that are no longer isolated, and those in which half of
   the strong entries have s_ij < threshold_i / 4. */
typedef struct {
  Csr a;
  const double *diagonal, *threshold;
  const uint8_t *strong, *state;
} CountStaleRowsArgs;

INLINE void CountStaleRows(const CountStaleRowsArgs *k, int i, Group g, double sum[SUMS])
{
  if (k->threshold[i] == (double)INFINITY || k->state[i] == COARSE) return;
  int strong = 0, faded = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const int depends = k->strong[e] & DEPENDS;
    strong += depends;
    faded += depends & (NegativeCoupling(k->a.values[e], k->diagonal[i]) < k->threshold[i] / 4);
  }
  strong = GroupCount(g, strong);
  faded = GroupCount(g, faded);
  if (!g.lane) sum[0] += k->state[i] == ISOLATED || (strong && 2 * faded >= strong);
}
