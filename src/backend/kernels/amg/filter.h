/* The filtered matrix, with which smoothed aggregation smooths P on an anisotropic level (Vaněk, Mandel and Brezina,
   1996). Weak couplings between nodes are lumped into the diagonal blocks, so that A_F B = A B for the near-null space
   B. B(j, m) is modes[m * width + j]. */
#pragma once
#include "smoother.h"

/* Item: a node I. Computes (B_I B_I')^-1 for its rows B_I of B. A small shift covers dependent rows. */
typedef struct {
  const double *modes;
  double *inverse;
  int block, count, width;
} InvertGramMatrixArgs;

INLINE void InvertGramMatrix(const InvertGramMatrixArgs *k, int i)
{
  const double shift = 1e-12;
  const int n = k->block;
  double *gram = k->inverse + (int64_t)i * n * n;
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < n; c++) {
      double sum = 0;
      for (int m = 0; m < k->count; m++) {
        const double *mode = k->modes + (int64_t)m * k->width + (int64_t)i * n;
        sum += mode[r] * mode[c];
      }
      gram[r * n + c] = sum;
    }
    gram[r * n + r] = gram[r * n + r] > 0 ? (1 + shift) * gram[r * n + r] : 1;
  }
  if (InvertBlock(gram, n)) return;
  for (int e = 0; e < n * n; e++) gram[e] = 0;
}

/* Item: a row. It gets its node's whole diagonal block, and then its entries in the nodes that the graph lists. A dense
   row gets nothing. */
typedef struct {
  Csr a, graph, filtered;
  const double *modes, *inverse_gram;
  int block, count, width, dense_row_limit;
} FilterRowsArgs;
typedef FilterRowsArgs FilteredLengthArgs;

INLINE void FilteredLength(const FilteredLengthArgs *k, int i, Group g)
{
  const bool is_overlong = k->a.rowptr[i + 1] - k->a.rowptr[i] > k->dense_row_limit;
  int kept = 0;
  FOR_ENTRIES (e, k->a, i, g)
    if (!is_overlong && FindEntry(&k->graph, i / k->block, k->a.colidx[e] / k->block) >= 0) kept++;
  kept = GroupCount(g, kept);
  if (!g.lane) k->filtered.rowptr[i] = is_overlong ? 0 : k->block + kept;
}

/* With d = sum_{j weak} a_ij B(j, :), adds the least-squares solution of x B_I = d, x = d B_I' (B_I B_I')^-1. */
INLINE void LumpWeakEntries(const FilterRowsArgs *k, int first, const double dropped[], double own[])
{
  for (int r = 0; r < k->block; r++) {
    double dot = 0;
    for (int m = 0; m < k->count; m++) dot += dropped[m] * k->modes[(int64_t)m * k->width + first + r];
    for (int c = 0; c < k->block; c++) own[c] += dot * k->inverse_gram[(int64_t)(first + r) * k->block + c];
  }
}

INLINE void FilterRows(const FilterRowsArgs *k, int i, Group g)
{
  const int node = i / k->block, first = node * k->block, end = k->a.rowptr[i + 1], at = k->filtered.rowptr[i];
  double own[MAX_BLOCK] = {0}, dropped[MAX_BLOCK] = {0};
  int next = at + k->block;
  if (k->filtered.rowptr[i + 1] == at) return;
  FOR_STEPS (e, k->a.rowptr[i], end, g) {
    const int j = e < end ? k->a.colidx[e] : i;
    const double value = e < end ? k->a.values[e] : 0;
    const bool is_own = j / k->block == node, is_kept = !is_own && FindEntry(&k->graph, node, j / k->block) >= 0;
    const int place = GroupPlace(g, is_kept, &next);
    if (is_own) {
      own[j - first] += value;
    } else if (is_kept) {
      k->filtered.colidx[place] = j;
      k->filtered.values[place] = value;
    } else {
      for (int m = 0; m < k->count; m++) dropped[m] += value * k->modes[(int64_t)m * k->width + j];
    }
  }
  for (int c = 0; c < k->block; c++) own[c] = GroupSum(g, own[c]);
  for (int m = 0; m < k->count; m++) dropped[m] = GroupSum(g, dropped[m]);
  if (g.lane) return;
  LumpWeakEntries(k, first, dropped, own);
  for (int c = 0; c < k->block; c++) {
    k->filtered.colidx[at + c] = first + c;
    k->filtered.values[at + c] = own[c];
  }
}
