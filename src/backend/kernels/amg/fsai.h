/* The factorised sparse approximate inverse G'G of Kolotilina and Yeremin (1993), by nodes. G is lower triangular. A
   node's rows have entries in the node itself, and in its heaviest neighbours among those before it. */
#pragma once
#include "backend/kernels/csr.h"
#include "backend/kernels/nodes.h"

enum { MAX_FSAI_NEIGHBOURS = 11, MAX_FSAI_LENGTH = 36 };

/* Item: a node. FsaiLength finds the key of the last edge that it takes, and FsaiColumns lists those up to it. */
typedef struct {
  Csr graph, g;
  double *cutoff;
  int block, neighbours;
  int lower_ghosts; /* how many of the graph's ghosts come before its own nodes */
} FsaiColumnsArgs;
typedef FsaiColumnsArgs FsaiLengthArgs;

/* Orders a node's edges by weight, and then by place; 0 for one that cannot be taken. A weight has a float's bits. */
INLINE double FsaiKey(const FsaiColumnsArgs *k, int i, int e)
{
  const int j = k->graph.colidx[e], places = 1 << 20, place = e - k->graph.rowptr[i];
  const bool is_before = j < i || IsInNode(j, k->graph.owned, k->lower_ghosts);
  const float weight = (float)fabs(k->graph.values[e]);
  uint32_t bits;
  memcpy(&bits, &weight, sizeof bits);
  return is_before && weight > 1e-6F && place < places ? (double)bits * places + place : 0;
}

INLINE void FsaiLength(const FsaiLengthArgs *k, int i, Group g)
{
  double cutoff = (double)INFINITY;
  int taken = 0;
  for (; taken < k->neighbours; taken++) {
    double best = 0;
    FOR_ENTRIES (e, k->graph, i, g) {
      const double key = FsaiKey(k, i, e);
      best = key < cutoff && key > best ? key : best;
    }
    best = GroupMax(g, best);
    if (best == 0) break;
    cutoff = best;
  }
  if (!g.lane) k->cutoff[i] = cutoff;
  for (int r = g.lane; r < k->block; r += g.lanes) k->g.rowptr[i * k->block + r] = (taken + 1) * k->block;
}

INLINE void FsaiColumns(const FsaiColumnsArgs *k, int i, Group g)
{
  const int n = k->block, first = i * n, end = k->graph.rowptr[i + 1];
  const int start = k->g.rowptr[first], length = k->g.rowptr[first + 1] - start;
  int next = 0;
  FOR_STEPS (e, k->graph.rowptr[i], end, g) {
    const bool takes = e < end && FsaiKey(k, i, e) >= k->cutoff[i];
    const int at = start + n * GroupPlace(g, takes, &next);
    for (int q = 0; takes && q < n * n; q++) k->g.colidx[at + q / n * length + q % n] = k->graph.colidx[e] * n + q % n;
  }
  for (int q = g.lane; q < n * n; q += g.lanes) k->g.colidx[start + (q / n + 1) * length - n + q % n] = first + q % n;
}

/* Item: a worker, which takes a range of nodes, and has a row of `scratch` for their dense matrices. With J a node's
   columns and L L' = (S A |S|)(J, J), its rows of G are the last of L^-1. f.b and f.below hold the rows of A.

   A pivot below `dependent` times its diagonal is replaced by that, which keeps G within what rounding allows.
   A dense row is not read. It counts as the identity's, which is what l1-Jacobi makes of it. */
typedef struct {
  Csr scratch, g;
  Factors f;
  const double *scale;
  double dependent;
  int block, dense_row_limit;
} FsaiRowsArgs;

/* Row r of the lower triangle of m, which is stored by columns. */
INLINE void FsaiGather(const FsaiRowsArgs *k, const int column[], int length, int r, double *m, Group g)
{
  int row = column[r], first = -k->block, place = -1;
  const double scale = k->scale[row];
  const Csr *a = RightRow(&k->f, &row);
  if (a->rowptr[row + 1] - a->rowptr[row] > k->dense_row_limit) return;
  FOR_ENTRIES (e, *a, row, g) {
    const int j = a->colidx[e];
    if (!IsInNode(j, first, k->block)) {
      first = k->block > 1 ? j - j % k->block : j;
      for (place = 0; place <= r && column[place] != first;) place += k->block;
    }
    if (place + j - first <= r) m[(place + j - first) * length + r] = scale * a->values[e] * fabs(k->scale[j]);
  }
}

/* The diagonal gets the inverses of L's. */
INLINE void FsaiFactor(double *m, int length, double dependent, Group g)
{
  const double rounding = 1e-10;
  for (int c = 0; c < length; c++) {
    double *x = m + (int64_t)c * length;
    const double diagonal = x[c] > rounding ? x[c] : 1;
    GroupSync(g);
    for (int r = c + g.lane; r < length; r += g.lanes) {
      double sum = x[r];
      for (int q = 0; q < c; q++) sum -= m[q * length + r] * m[q * length + c];
      x[r] = sum;
    }
    GroupSync(g);
    const bool is_sound = x[c] > dependent * diagonal;
    const double inverse = 1 / sqrt(is_sound ? x[c] : diagonal);
    GroupSync(g);
    for (int r = c + g.lane; r < length; r += g.lanes) x[r] = r == c ? inverse : is_sound ? x[r] * inverse : 0;
  }
  GroupSync(g);
}

INLINE void FsaiRows(const FsaiRowsArgs *k, int worker, Group g)
{
  const int64_t nodes = k->g.rows / k->block;
  double *m = k->scratch.values + (int64_t)worker * (k->scratch.nnz / k->scratch.rows);
  for (int64_t i = nodes * worker / k->scratch.rows; i < nodes * (worker + 1) / k->scratch.rows; i++) {
    const int *start = k->g.rowptr + i * k->block, length = start[1] - start[0];
    for (int e = g.lane; e < length * length; e += g.lanes) m[e] = 0;
    GroupSync(g);
    for (int r = 0; r < length; r++) FsaiGather(k, k->g.colidx + start[0], length, r, m, g);
    GroupSync(g);
    FsaiFactor(m, length, k->dependent, g);
    for (int r = g.lane; r < k->block; r += g.lanes) {
      double *x = k->g.values + start[r];
      for (int c = length - 1; c >= 0; c--) {
        double sum = c == length - k->block + r;
        for (int q = c + 1; q < length; q++) sum -= m[c * length + q] * x[q];
        x[c] = sum * m[c * length + c];
      }
    }
    GroupSync(g);
  }
}
