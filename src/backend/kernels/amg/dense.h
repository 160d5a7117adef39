/* The inverse of a definite last level, by Gauss-Jordan elimination in panels. It needs no pivoting. The matrix m is
   stored by rows, and padded by the identity to n rows, a multiple of PANEL. */
#pragma once
#include "backend/kernels/group.h"

enum { PANEL = 32, TILE_ROWS = 4, TILE_COLUMNS = 8 };

/* Item: a row of m, which must be zero. m = U a U, with the sign of `scale`, for U = magnitude^-1/2. A row that has no
   scale becomes the identity's. */
typedef struct {
  Csr a;
  const double *scale, *magnitude;
  double *m;
  int n;
} DenseFillArgs;

INLINE void DenseFill(const DenseFillArgs *k, int i, Group g)
{
  double *row = k->m + (int64_t)i * k->n;
  if (i >= k->a.rows || k->scale[i] == 0) {
    if (!g.lane) row[i] = 1;
    return;
  }
  const double unit = copysign(1 / sqrt(k->magnitude[i]), k->scale[i]);
  FOR_ENTRIES (e, k->a, i, g) {
    const int j = k->a.colidx[e];
    if (k->scale[j] != 0) row[j] = unit * k->a.values[e] / sqrt(k->magnitude[j]);
  }
}

/* The three steps that eliminate the columns K from `first` on. `pivot` holds PANEL rows of PANEL, `across` as many
   rows of n, and `down` n rows of PANEL. */
typedef struct {
  Csr pivot;
  double *m, *across, *down;
  int n, first;
} InvertPivotArgs;
typedef InvertPivotArgs ScalePanelArgs, EliminatePanelArgs;

/* One item. pivot = m(K, K)^-1, or NaN if that is not definite. A lane has the same columns throughout. */
INLINE void InvertPivot(const InvertPivotArgs *k, int i, Group g)
{
  GROUP_SHARED double p[PANEL][PANEL], factor[PANEL];
  (void)i;
  for (int r = 0; r < PANEL; r++)
    for (int c = g.lane; c < PANEL; c += g.lanes) p[r][c] = k->m[(int64_t)(k->first + r) * k->n + k->first + c];
  for (int j = 0; j < PANEL; j++) {
    GroupSync(g);
    for (int r = g.lane; r < PANEL; r += g.lanes) {
      factor[r] = p[r][j];
      p[r][j] = r == j;
    }
    GroupSync(g);
    const double inverse = factor[j] > 0 ? 1 / factor[j] : (double)NAN;
    for (int c = g.lane; c < PANEL; c += g.lanes) {
      const double scaled = p[j][c] * inverse;
      double column[PANEL];
      for (int r = 0; r < PANEL; r++) column[r] = p[r][c] - factor[r] * scaled;
      for (int r = 0; r < PANEL; r++) p[r][c] = column[r];
      p[j][c] = scaled;
    }
  }
  for (int r = 0; r < PANEL; r++)
    for (int c = g.lane; c < PANEL; c += g.lanes) k->pivot.values[r * PANEL + c] = p[r][c];
}

/* Item: an entry of `across`, which becomes pivot m(K, :), with the pivot itself in columns K. `down` = m(:, K). */
INLINE void ScalePanel(const ScalePanelArgs *k, int i)
{
  const int r = i / k->n, c = i % k->n;
  double sum = 0;
  for (int q = 0; q < PANEL; q++) sum += k->pivot.values[r * PANEL + q] * k->m[(int64_t)(k->first + q) * k->n + c];
  k->across[i] = c / PANEL == k->first / PANEL ? k->pivot.values[r * PANEL + c - k->first] : sum;
  k->down[i] = k->m[(int64_t)(i / PANEL) * k->n + k->first + i % PANEL];
}

/* Item: a tile. m -= down across, where m counts as zero in columns K. Rows K become `across`. */
INLINE void EliminatePanel(const EliminatePanelArgs *k, int i)
{
  const int64_t n = k->n, row = i / (n / TILE_COLUMNS) * TILE_ROWS, column = i % (n / TILE_COLUMNS) * TILE_COLUMNS;
  const bool in_rows = row / PANEL == k->first / PANEL, in_columns = column / PANEL == k->first / PANEL;
  const double *across = k->across + column, *down = k->down + row * PANEL;
  double *m = k->m + row * n + column, sum[TILE_ROWS][TILE_COLUMNS] = {{0}};
  for (int q = 0; q < PANEL; q++)
    for (int r = 0; r < TILE_ROWS; r++) {
      SIMD for (int c = 0; c < TILE_COLUMNS; c++) sum[r][c] += down[r * PANEL + q] * across[q * n + c];
    }
  for (int r = 0; r < TILE_ROWS; r++)
    for (int c = 0; c < TILE_COLUMNS; c++)
      m[r * n + c] = in_rows ? across[(row + r - k->first) * n + c] : (in_columns ? 0 : m[r * n + c]) - sum[r][c];
}

/* Item: an entry of `inverse`, which gets the symmetric part of m in the level's scaling. Sums m's diagonal. */
typedef struct {
  Csr inverse;
  const double *m, *scale, *magnitude;
  int n;
} DenseResultArgs;

INLINE void DenseResult(const DenseResultArgs *k, int e, double sum[SUMS])
{
  const int rows = k->inverse.rows, i = e / rows, j = e % rows;
  const double value = (k->m[(int64_t)i * k->n + j] + k->m[(int64_t)j * k->n + i]) / 2;
  const double left = fabs(k->scale[i]) * sqrt(k->magnitude[i]), right = fabs(k->scale[j]) * sqrt(k->magnitude[j]);
  if (!e) k->inverse.rowptr[0] = 0;
  if (!j) k->inverse.rowptr[i + 1] = e + rows;
  k->inverse.colidx[e] = j;
  k->inverse.values[e] = left * right > 0 ? value / (left * right) : 0;
  if (i == j) sum[0] += value;
}
