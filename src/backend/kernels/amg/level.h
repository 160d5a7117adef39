/* Kernels that every multigrid level needs, however it is coarsened. Item i is a row. */
#pragma once
#include "backend/kernels/redundant.h"

/* Finds the diagonal, and inv_sqrt_diag = 1 / sqrt |diagonal|, or 0 for a void row: one whose diagonal is at most
   `noise` times its magnitude. On the finest level it sets `magnitude`; on the others it reads it.

   Sums: the rows with a NaN or an infinity; on the finest level those with a zero diagonal but other entries, which get
   an inv_sqrt_diag of -1, and those with nothing but a diagonal; on the others those below `soft` and below `faint`
   times their magnitude; and the void rows. Those do not count a coarse row with no magnitude, to which nothing
   restricts. */
typedef struct {
  Csr a;
  double *diagonal, *inv_sqrt_diag, *magnitude;
  double noise, faint, soft;
  bool finest;
} InspectRowsArgs;

INLINE void InspectRows(const InspectRowsArgs *k, int i, Group g, double sum[SUMS])
{
  double diagonal = 0;
  int infinite = 0, nonzero = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const double value = k->a.values[e];
    if (k->a.colidx[e] == i) diagonal = value;
    infinite |= !(fabs(value) < (double)INFINITY);
    nonzero += value != 0;
  }
  diagonal = GroupSum(g, diagonal), infinite = GroupCount(g, infinite), nonzero = GroupCount(g, nonzero);
  if (g.lane) return;
  if (k->finest) k->magnitude[i] = fabs(diagonal);
  const bool is_void = !(fabs(diagonal) > k->noise * k->magnitude[i]), broken = k->finest && is_void && nonzero;
  k->diagonal[i] = is_void ? 0 : diagonal;
  k->inv_sqrt_diag[i] = broken ? -1 : is_void ? 0 : 1 / sqrt(fabs(diagonal));
  sum[0] += infinite > 0;
  sum[1] += k->finest ? broken : !is_void && fabs(diagonal) < k->soft * k->magnitude[i];
  sum[2] += !is_void && (k->finest ? nonzero == 1 : fabs(diagonal) < k->faint * k->magnitude[i]);
  sum[3] += is_void && (k->finest || k->magnitude[i] > 0);
}

/* The size that a coarse diagonal would have if its terms did not cancel. */
typedef struct {
  Csr restriction;
  const double *fine;
  double *coarse;
} CoarseMagnitudeArgs;

INLINE void CoarseMagnitude(const CoarseMagnitudeArgs *k, int i, Group g)
{
  const Csr *r = &k->restriction;
  double sum = 0;
  FOR_ENTRIES (e, *r, i, g) sum += r->values[e] * r->values[e] * k->fine[r->colidx[e]];
  sum = GroupSum(g, sum);
  if (!g.lane) k->coarse[i] = sum;
}

/* The square root of the l1-Jacobi weight, with the diagonal's sign. Scaled by it on both sides, a definite matrix
   has its spectrum in (0, 1] and its entries in float's range, and its smoother needs no diagonal. The l1 norm is
   taken of the matrix scaled to a unit diagonal, so that the units of the unknowns do not matter. A void row is scaled
   by its magnitude, so that the cycle is definite on the null space.

   Sums: how far rows add up to less than nothing, which diffusion's do not; the rows with an entry that is modest in
   its row, but that no definite matrix could have; and the positive and the negative diagonals. */
typedef struct {
  Csr a;
  const double *diagonal, *inv_sqrt_diag, *magnitude;
  double *scale;
  double sign; /* of the finest level's diagonal */
} SmootherScaleArgs;

INLINE void SmootherScale(const SmootherScaleArgs *k, int i, Group g, double sum[SUMS])
{
  const double inv_sqrt_diag = k->inv_sqrt_diag[i], diagonal = k->diagonal[i];
  double l1 = 0, total = 0;
  int lopsided = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const double value = k->a.values[e], scaled = fabs(value) * k->inv_sqrt_diag[k->a.colidx[e]];
    l1 += scaled, total += value;
    lopsided |= (scaled * inv_sqrt_diag > 2) & (fabs(value) <= 2 * fabs(diagonal));
  }
  l1 = GroupSum(g, l1), total = GroupSum(g, total), lopsided = GroupCount(g, lopsided);
  if (g.lane) return;
  const double deficit = (diagonal > 0 ? -total : total) * inv_sqrt_diag * inv_sqrt_diag;
  if (inv_sqrt_diag > 0) k->scale[i] = copysign(inv_sqrt_diag / sqrt(l1 * inv_sqrt_diag), diagonal);
  else k->scale[i] = k->magnitude[i] > 0 ? k->sign / sqrt(k->magnitude[i]) : 0;
  sum[0] += deficit > 0.25 ? deficit : 0;
  sum[1] += lopsided > 0;
  sum[2] += diagonal > 0;
  sum[3] += diagonal < 0;
}

/* y = S a |S| x - before, for a level's scale S. The scale and x must have their ghosts. */
typedef struct {
  Csr a;
  const double *scale;
  const void *x, *before;
  void *y;
  Precision precision;
} ScaledDifferenceArgs;

INLINE void ScaledDifference(const ScaledDifferenceArgs *k, int i, Group g)
{
  double sum = 0;
  FOR_ENTRIES (e, k->a, i, g)
    sum += k->a.values[e] * fabs(k->scale[k->a.colidx[e]]) * Load(k->x, k->a.colidx[e], k->precision);
  sum = GroupSum(g, sum);
  if (!g.lane) Store(k->y, i, k->precision, k->scale[i] * sum - Load(k->before, i, k->precision));
}

/* What an interpolation depends on, in two numbers for each row: the direction of its couplings, by their product with
   noise; and how far it is from cancelling on a mode, or on a constant if that is NULL. Both vectors have their ghosts.

   With `compares` it does not store them, but sums the rows that have turned by over a quarter or so, or that have come
   much nearer to cancelling, as when a mass term has shrunk. */
typedef struct {
  Csr a;
  const double *noise, *mode;
  float *direction, *excess;
  bool compares;
} ProfileRowsArgs;

/* An interpolation for a larger excess misses the mode by about the fall. That error's energy goes with the fall's
   square, and does no harm while it is below the mode's own, which goes with the excess. */
INLINE bool BearsExcess(float before, float now)
{
  const float fall = before - now;
  return fall < now + 1e-4F || 4 * fall * fall < now;
}

INLINE void ProfileRows(const ProfileRowsArgs *k, int i, Group g, double sum[SUMS])
{
  double product = 0, square = 0, total = 0, terms = 0;
  FOR_ENTRIES (e, k->a, i, g) {
    const int j = k->a.colidx[e];
    const double value = k->a.values[e], coupling = OnlyIf(j != i, value), term = k->mode ? value * k->mode[j] : value;
    product += coupling * k->noise[j];
    square += coupling * coupling;
    total += term;
    terms += fabs(term);
  }
  product = GroupSum(g, product), square = GroupSum(g, square), total = GroupSum(g, total), terms = GroupSum(g, terms);
  if (g.lane) return;
  const float direction = square > 0 ? (float)(product / sqrt(square)) : 0,
              excess = terms > 0 ? (float)(fabs(total) / terms) : 0;
  if (k->compares) sum[0] += !(fabsf(direction - k->direction[i]) < 0.35F && BearsExcess(k->excess[i], excess));
  else k->direction[i] = direction, k->excess[i] = excess;
}

/* x = inverse b on the last level. The inverse stays in double: it is tiny, and may be badly conditioned. */
typedef struct {
  Csr inverse;
  Precision precision;
  const void *b;
  void *x;
} DenseSolveArgs;

INLINE void DenseSolveItem(const DenseSolveArgs *k, int i, Work *work)
{
  const Group g = work->group;
  double x = 0;
  FOR_ENTRIES (e, k->inverse, i, g) x += k->inverse.values[e] * Load(k->b, k->inverse.colidx[e], k->precision);
  x = GroupSum(g, x);
  if (!g.lane) Put(work, 0, k->x, i, k->precision, x);
}
