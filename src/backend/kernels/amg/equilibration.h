/* Kernels that bring a finest level into the form that coarsening expects. Item i is a row. */
#pragma once
#include "backend/kernels/group.h"

/* A lone row has nothing but its diagonal, as boundary values leave it, or no more than a negligible share of that.
   Gives those their inverse, and the others 0. Clears them in the near-null vectors, so that no coarse level moves
   them. */
typedef struct {
  Csr a;
  const double *diagonal;
  double *inverse;
  double negligible;
  double *modes;
  int mode_count;
} InvertLoneRowsArgs;

INLINE void InvertLoneRows(const InvertLoneRowsArgs *k, int i, Group g)
{
  const double diagonal = k->diagonal[i];
  int couplings = 0;
  FOR_ENTRIES (e, k->a, i, g) couplings |= k->a.colidx[e] != i && fabs(k->a.values[e]) > k->negligible * fabs(diagonal);
  couplings = GroupCount(g, couplings);
  if (g.lane) return;
  k->inverse[i] = couplings || diagonal == 0 ? 0 : 1 / diagonal;
  for (int m = 0; m < k->mode_count && k->inverse[i] != 0; m++) k->modes[(int64_t)m * k->a.rows + i] = 0;
}

/* Sums the entries that other rows have in the columns of lone ones. */
typedef struct {
  Csr a;
  const double *lone;
} CountLoneColumnsArgs;

INLINE void CountLoneColumns(const CountLoneColumnsArgs *k, int i, Group g, double sum[SUMS])
{
  FOR_ENTRIES (e, k->a, i, g) sum[0] += k->a.colidx[e] != i && k->a.values[e] != 0 && k->lone[k->a.colidx[e]] != 0;
}

/* value = left a |right|, without the entries that other rows have in the columns of lone ones. Each of the three may
   be NULL, and `value` may be a's own. */
typedef struct {
  Csr a;
  const double *left, *right, *lone;
  double *value;
} ScaleEntriesArgs;

INLINE void ScaleEntries(const ScaleEntriesArgs *k, int i, Group g)
{
  FOR_ENTRIES (e, k->a, i, g) {
    const int j = k->a.colidx[e];
    const bool is_dropped = k->lone && j != i && k->lone[j] != 0;
    k->value[e] = is_dropped ? 0 : (k->left ? k->left[i] : 1) * k->a.values[e] * (k->right ? fabs(k->right[j]) : 1);
  }
}

/* A step of l1-Jacobi on a v = 0. */
typedef struct {
  Csr a;
  const double *scale, *v;
  double *next;
  bool stays_positive;
} SmoothGuessArgs;

INLINE void SmoothGuess(const SmoothGuessArgs *k, int i, Group g)
{
  double product = 0;
  FOR_ENTRIES (e, k->a, i, g) product += k->a.values[e] * k->v[k->a.colidx[e]];
  product = GroupSum(g, product);
  if (g.lane) return;
  const double next = k->v[i] - 1.5 * k->scale[i] * (fabs(k->scale[i]) * product);
  k->next[i] = k->stays_positive ? fmax(next, 0.75 * k->v[i]) : next;
}

/* With a scaled to a unit diagonal and u noise, sums a_ij (u_i u_j^2 - u_j u_i^2), in which the entries of a symmetric
   matrix cancel. Then counts the rows in which the a_ij / a_jj add up to less than -1, those with an |a_ij| > 2 |a_ii|,
   and those with an |a_ij| > 2 |a_jj|. */
typedef struct {
  Csr a;
  const double *inv_sqrt_diag, *diagonal, *u;
} MeasureSkewArgs;

INLINE void MeasureSkew(const MeasureSkewArgs *k, int i, Group g, double sum[SUMS])
{
  const double inv_sqrt_diag = k->inv_sqrt_diag[i], u = k->u[i];
  double skew = 0, total = 0;
  int outweighs_row = 0, outweighs_column = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const double value = k->a.values[e], other_factor = k->inv_sqrt_diag[k->a.colidx[e]],
                 other_u = k->u[k->a.colidx[e]];
    const double scaled = inv_sqrt_diag * value * other_factor;
    skew += scaled * u * other_u * (other_u - u);
    total += value * other_factor * other_factor;
    outweighs_row |= fabs(value) * inv_sqrt_diag * inv_sqrt_diag > 2;
    outweighs_column |= fabs(value) * other_factor * other_factor > 2;
  }
  skew = GroupSum(g, skew);
  total = GroupSum(g, total);
  outweighs_row = GroupCount(g, outweighs_row);
  outweighs_column = GroupCount(g, outweighs_column);
  if (g.lane) return;
  sum[0] += skew;
  sum[1] += (k->diagonal[i] < 0 ? -total : total) < -1;
  sum[2] += outweighs_row > 0;
  sum[3] += outweighs_column > 0;
}

/* Sums |a_ij| over the rows of the first component and the columns of the second, and then the other way round. */
typedef struct {
  Csr a;
  int block, first, second;
} CoupleComponentsArgs;

INLINE void CoupleComponents(const CoupleComponentsArgs *k, int i, Group g, double sum[SUMS])
{
  const int own = i % k->block, other = own == k->first ? k->second : k->first;
  if (own != k->first && own != k->second) return;
  double size = 0;
  FOR_ENTRIES (e, k->a, i, g) size += k->a.colidx[e] % k->block == other ? fabs(k->a.values[e]) : 0;
  if (own == k->first) sum[0] += size;
  else sum[1] += size;
}

/* Item: a row or a ghost. y = its component's factor. */
typedef struct {
  double *y;
  const double *factor;
  int block;
} ComponentFactorsArgs;

INLINE void ComponentFactors(const ComponentFactorsArgs *k, int i) { k->y[i] = k->factor[i % k->block]; }

/* Item: a row or a ghost. y = inv_sqrt_diag^2, or 1 in a void row. */
typedef struct {
  double *y;
  const double *inv_sqrt_diag;
} InverseDiagonalArgs;

INLINE void InverseDiagonal(const InverseDiagonalArgs *k, int i)
{
  k->y[i] = k->inv_sqrt_diag[i] > 0 ? k->inv_sqrt_diag[i] * k->inv_sqrt_diag[i] : 1;
}

/* The near-null vectors of a right, given those of a. */
typedef struct {
  double *modes;
  const double *right;
  int rows, count;
} DivideModesArgs;

INLINE void DivideModes(const DivideModesArgs *k, int i)
{
  for (int m = 0; m < k->count; m++) k->modes[(int64_t)m * k->rows + i] /= k->right[i];
}
