/* The graph of a matrix's nodes. A node is `block` consecutive rows, and its columns lie side by side in every row.
   These kernels see the matrix as S a |S|, for a scale S that makes its diagonal positive. Item i is a node. */
#pragma once
#include "group.h"

enum { MAX_BLOCK = 12 };

/* Factors the lower triangle of m, which is stored by rows, as L L'. The diagonal gets the inverses of L's. A row that
   depends on those before it, to this share of its diagonal, is left out: its column of L is zero. */
INLINE void Cholesky(double *m, int n, double dependent)
{
  for (int r = 0; r < n; r++)
    for (int c = 0; c <= r; c++) {
      double sum = m[r * n + c];
      for (int q = 0; q < c; q++) sum -= m[r * n + q] * m[c * n + q];
      if (c < r) m[r * n + c] = sum * m[c * n + c];
      else m[r * n + r] = sum > 0 && sum > dependent * m[r * n + r] ? 1 / sqrt(sum) : 0;
    }
}

/* x = L^-1 x, and x = L'^-1 x. */
INLINE void SolveLower(const double *l, int n, double x[])
{
  for (int r = 0; r < n; r++) {
    for (int c = 0; c < r; c++) x[r] -= l[r * n + c] * x[c];
    x[r] *= l[r * n + r];
  }
}

INLINE void SolveUpper(const double *l, int n, double x[])
{
  for (int r = n - 1; r >= 0; r--) {
    for (int c = r + 1; c < n; c++) x[r] -= l[c * n + r] * x[c];
    x[r] *= l[r * n + r]; /* NOLINT(clang-analyzer-security.ArrayBound): x has n items */
  }
}

/* The row that speaks for a node: its longest. */
INLINE int LeadingRow(const Csr *a, int node, int block)
{
  int lead = node * block;
  for (int r = lead + 1; r < (node + 1) * block; r++)
    if (a->rowptr[r + 1] - a->rowptr[r] > a->rowptr[lead + 1] - a->rowptr[lead]) lead = r;
  return lead;
}

INLINE bool IsInNode(int column, int first, int block) { return (unsigned)(column - first) < (unsigned)block; }

/* Whether entry e is the first of its node in a row that begins at `start`. */
INLINE bool OpensNode(const Csr *a, int start, int e, int block)
{
  return e == start || !IsInNode(a->colidx[e - 1], a->colidx[e] - a->colidx[e] % block, block);
}

/* The first entry of a row in the node that begins at column `first`, or the row's end. Most likely it is `offset`
   entries into the row. */
INLINE int FindNode(const Csr *a, int row, int first, int block, int offset)
{
  const int start = a->rowptr[row], end = a->rowptr[row + 1];
  if (offset < end - start && a->colidx[start + offset] == first) return start + offset;
  int e = start;
  while (e < end && !IsInNode(a->colidx[e], first, block)) e++;
  return e;
}

/* With L L' the node's diagonal block, or with `is_pointwise` that block's diagonal, entry (r, c) of L^-1 goes to
   factor[c * width + r]. The block's inverse goes to `inverse`, by rows. Void rows get zeros. */
typedef struct {
  Csr a;
  const double *scale;
  double *factor, *inverse;
  int block, width;
  bool is_pointwise;
} FactorNodesArgs;

INLINE void FactorNodes(const FactorNodesArgs *k, int i)
{
  const double rounding = 1e-10;
  const int n = k->block, first = i * n;
  double l[MAX_BLOCK * MAX_BLOCK], x[MAX_BLOCK];
  for (int r = 0, offset = 0; r < n; r++) {
    const int row = first + r, end = k->a.rowptr[row + 1];
    int e = FindNode(&k->a, row, first, n, offset);
    offset = e - k->a.rowptr[row];
    for (int c = 0; c < n; c++) l[r * n + c] = 0;
    for (; e < end && IsInNode(k->a.colidx[e], first, n); e++)
      if (!k->is_pointwise || k->a.colidx[e] == row)
        l[r * n + k->a.colidx[e] - first] = k->scale[row] * k->a.values[e] * fabs(k->scale[k->a.colidx[e]]);
    if (l[r * n + r] < rounding) l[r * n + r] = 0;
  }
  Cholesky(l, n, rounding);
  for (int c = 0; c < n; c++) {
    for (int r = 0; r < n; r++) x[r] = r == c;
    SolveLower(l, n, x);
    for (int r = 0; r < n; r++) k->factor[(int64_t)c * k->width + first + r] = x[r];
    SolveUpper(l, n, x);
    for (int r = 0; r < n; r++) k->inverse[(int64_t)(first + c) * n + r] = x[r];
  }
}

/* A node's neighbours are those of its leading row, itself included; one with a dense row has none. The weight of an
   edge is the Frobenius norm of L_I^-1 A_IJ L_J'^-1, which does not depend on the nodes' units or axes. It is 0 on the
   diagonal, and negative where that block is mostly a positive multiple of the identity. */
typedef struct {
  Csr a, graph;
  const double *scale, *factor;
  int block, width, dense_row_limit;
} NodeEdgesArgs;
typedef NodeEdgesArgs NodeDegreeArgs;

INLINE void NodeDegree(const NodeDegreeArgs *k, int i, Group g)
{
  const int lead = LeadingRow(&k->a, i, k->block), start = k->a.rowptr[lead];
  int degree = 0;
  FOR_ENTRIES (e, k->a, lead, g) degree += OpensNode(&k->a, start, e, k->block);
  degree = GroupCount(g, degree);
  if (!g.lane) k->graph.rowptr[i] = k->a.rowptr[lead + 1] - start > k->dense_row_limit ? 0 : degree;
}

/* n is a constant at some calls, so that the block stays in registers. The result is rounded to float, so that equal
   couplings seldom differ by rounding. */
INLINE double WeighBlock(const NodeEdgesArgs *k, int row, int column, int offset, int n)
{
  double half[MAX_BLOCK * MAX_BLOCK], square = 0, trace = 0;
  for (int r = 0; r < n; r++) {
    const int end = k->a.rowptr[row + r + 1];
    for (int c = 0; c < n; c++) half[r * n + c] = 0;
    for (int e = FindNode(&k->a, row + r, column, n, offset); e < end && IsInNode(k->a.colidx[e], column, n); e++) {
      const int j = k->a.colidx[e];
      const double value = k->scale[row + r] * k->a.values[e] * fabs(k->scale[j]);
      for (int c = 0; c < n; c++) half[r * n + c] += value * k->factor[(int64_t)(j - column) * k->width + column + c];
    }
    for (int c = 0; c < n; c++) {
      double entry = 0;
      for (int q = 0; q <= r; q++) entry += k->factor[(int64_t)q * k->width + row + r] * half[q * n + c];
      square += entry * entry;
      if (c == r) trace += entry;
    }
  }
  const double norm = (float)sqrt(square);
  return trace > 0 && 4 * trace * trace > n * square ? -norm : norm;
}

/* Each lane first lists edges, with their places in the leading row for weights, and then weighs its share of them. */
INLINE void NodeEdges(const NodeEdgesArgs *k, int i, Group g)
{
  const int n = k->block, lead = LeadingRow(&k->a, i, n), start = k->a.rowptr[lead], end = k->a.rowptr[lead + 1];
  int next = k->graph.rowptr[i];
  if (next == k->graph.rowptr[i + 1]) return;
  FOR_STEPS (e, start, end, g) {
    const bool opens = e < end && OpensNode(&k->a, start, e, n);
    const int at = GroupPlace(g, opens, &next);
    if (!opens) continue;
    k->graph.colidx[at] = k->a.colidx[e] / n;
    k->graph.values[at] = e - start;
  }
  GroupSync(g);
  FOR_ENTRIES (e, k->graph, i, g) {
    const int j = k->graph.colidx[e], offset = (int)k->graph.values[e];
    k->graph.values[e] = j == i   ? 0
                         : n == 3 ? WeighBlock(k, 3 * i, 3 * j, offset, 3)
                                  : WeighBlock(k, n * i, n * j, offset, n);
  }
}
