/* The matrix with which smoothed aggregation smooths P on an anisotropic level: a without its weak couplings between
   nodes (Vaněk, Mandel and Brezina, 1996). Each node's own block takes over what those did to the near-null modes. */
#pragma once
#include "smoother.h"

/* A row gets its node's whole block, and then its entries in the nodes that the graph lists. Overlong rows get nothing.
   Mode m of column j is modes[m * width + j]. FilteredLength's item is a row, and FilterRows' a node. */
typedef struct {
  Csr a, graph, filtered;
  const double *modes;
  int block, count, width, longest;
} FilterRowsArgs;
typedef FilterRowsArgs FilteredLengthArgs;

INLINE bool IsNeighbour(const Csr *graph, int node, int other)
{
  for (int e = graph->start[node]; e < graph->start[node + 1]; e++)
    if (graph->column[e] == other) return true;
  return false;
}

INLINE void FilteredLength(const FilteredLengthArgs *k, int i)
{
  const int start = k->a.start[i], end = k->a.start[i + 1];
  int length = end - start > k->longest ? 0 : k->block;
  for (int e = start; length && e < end; e++)
    if (IsNeighbour(&k->graph, i / k->block, k->a.column[e] / k->block)) length++;
  k->filtered.start[i] = length;
}

INLINE double ModeAt(const FilterRowsArgs *k, int m, int column) { return k->modes[(int64_t)m * k->width + column]; }

/* The inverse of B B', for the node's rows B of the modes. A small shift covers rows that depend on the others. */
INLINE bool InvertGramMatrix(const FilterRowsArgs *k, int first, double *gram)
{
  const double shift = 1e-12;
  const int n = k->block;
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < n; c++) {
      gram[r * n + c] = 0;
      for (int m = 0; m < k->count; m++) gram[r * n + c] += ModeAt(k, m, first + r) * ModeAt(k, m, first + c);
    }
    gram[r * n + r] = gram[r * n + r] > 0 ? (1 + shift) * gram[r * n + r] : 1;
  }
  return InvertBlock(gram, n);
}

/* With d the weak entries times the modes, the row's own block gains the x that best gives x B = d. */
INLINE void FilterRows(const FilterRowsArgs *k, int i)
{
  const int n = k->block, first = i * n;
  double gram[MOST_MODES * MOST_MODES], dropped[MOST_MODES];
  const bool can_lump = InvertGramMatrix(k, first, gram);
  for (int row = first; row < first + n; row++) {
    int *column = k->filtered.column + k->filtered.start[row], length = n;
    double *value = k->filtered.value + k->filtered.start[row];
    if (k->filtered.start[row + 1] == k->filtered.start[row]) continue;
    for (int m = 0; m < k->count; m++) dropped[m] = 0;
    for (int c = 0; c < n; c++) {
      column[c] = first + c;
      value[c] = 0;
    }
    for (int e = k->a.start[row]; e < k->a.start[row + 1]; e++) {
      const int j = k->a.column[e];
      if (j / n == i) {
        value[j - first] = k->a.value[e];
      } else if (IsNeighbour(&k->graph, i, j / n)) {
        column[length] = j;
        value[length++] = k->a.value[e];
      } else {
        for (int m = 0; m < k->count; m++) dropped[m] += k->a.value[e] * ModeAt(k, m, j);
      }
    }
    for (int r = 0; can_lump && r < n; r++) {
      double dot = 0;
      for (int m = 0; m < k->count; m++) dot += dropped[m] * ModeAt(k, m, first + r);
      for (int c = 0; c < n; c++) value[c] += dot * gram[r * n + c];
    }
  }
}
