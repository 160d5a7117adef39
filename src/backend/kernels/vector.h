/* Kernels on vectors. Item i is an entry. */
#pragma once
#include "redundant.h"

/* y = shift + a u + b v. Either of u and v may be NULL, or y itself. */
typedef struct {
  Precision precision;
  void *y;
  const void *u, *v;
  double shift, a, b;
} AXPBYArgs;

INLINE void AXPBYItem(const AXPBYArgs *k, int i, Work *work)
{
  double y = k->shift;
  if (k->u) y += k->a * Load(k->u, i, k->precision);
  if (k->v) y += k->b * Load(k->v, i, k->precision);
  Put(work, 0, k->y, i, k->precision, y);
}

/* y = numbers in [-1, 1) that depend only on the global index, times `size` if it is given. */
typedef struct {
  Precision precision;
  void *y;
  const double *size;
  int64_t first;
} RandomizeArgs;

INLINE void Randomize(const RandomizeArgs *k, int i)
{
  const double y = Noise(k->first + i);
  Store(k->y, i, k->precision, k->size ? y * k->size[i] : y);
}

/* Sums the entries that are larger than the limit, or are no numbers. */
typedef struct {
  Precision precision;
  const void *x;
  double limit;
} CountBeyondArgs;

INLINE void CountBeyond(const CountBeyondArgs *k, int i, double sum[SUMS])
{
  sum[0] += !(fabs(Load(k->x, i, k->precision)) <= k->limit);
}

/* root = sqrt |x|, and its inverse. */
typedef struct {
  const double *x;
  double *root, *inverse;
} SquareRootsArgs;

INLINE void SquareRoots(const SquareRootsArgs *k, int i)
{
  k->root[i] = sqrt(fabs(k->x[i]));
  k->inverse[i] = 1 / k->root[i];
}

/* y = factor * weight * x, rounded to the precision of y. */
typedef struct {
  Precision precision;
  void *y;
  const double *weight, *x;
  Scalar factor;
} RescaleArgs;

INLINE void RescaleItem(const RescaleArgs *k, int i, Work *work)
{
  Put(work, 0, k->y, i, k->precision, ValueOf(k->factor) * (k->weight[i] * k->x[i]));
}

/* z = factor * weight * x + shift, the way out of a preconditioner, with the sums that CG wants of it: z.z, z.r, z.w
   and its own. With no weight it is 1, with `unsigned_weight` its absolute value; z, r and w may be NULL. */
typedef struct {
  Precision precision;
  bool unsigned_weight;
  double *z;
  const void *x;
  const double *weight, *r, *w;
  Scalar factor, shift;
} ScaleOutArgs;

INLINE void ScaleOutItem(const ScaleOutArgs *k, int i, Work *work)
{
  double *sum = work->sum;
  const double weight = !k->weight ? 1 : k->unsigned_weight ? fabs(k->weight[i]) : k->weight[i];
  const double z = weight * (ValueOf(k->factor) * Load(k->x, i, k->precision)) + ValueOf(k->shift);
  sum[0] += z * z;
  if (k->r) sum[1] += z * k->r[i];
  if (k->w) sum[2] += z * k->w[i];
  sum[3] += z;
  /* Last, since vectors in huge pages share their low address bits, and a CPU then holds loads back behind the store.
   */
  if (k->z) Put(work, 0, k->z, i, FP64, z);
}

/* x.x, x.u, x.v and the sum of x. Either of u and v may be NULL. */
typedef struct {
  Precision precision;
  const void *x, *u, *v;
} DotsArgs;

INLINE void DotsItem(const DotsArgs *k, int i, Work *work)
{
  double *sum = work->sum;
  const double x = Load(k->x, i, k->precision);
  sum[0] += x * x;
  if (k->u) sum[1] += x * Load(k->u, i, k->precision);
  if (k->v) sum[2] += x * Load(k->v, i, k->precision);
  sum[3] += x;
}

/* The 1-norm of weight * x, and the squared 2-norms of weight times x, u and u - x. Only x is required. */
typedef struct {
  const double *weight, *x, *u;
} ScaledNormsArgs;

INLINE void ScaledNormsItem(const ScaledNormsArgs *k, int i, Work *work)
{
  double *sum = work->sum;
  const double weight = k->weight ? k->weight[i] : 1, x = weight * k->x[i], u = k->u ? weight * k->u[i] : 0;
  sum[0] += fabs(x);
  sum[1] += x * x;
  sum[2] += u * u;
  sum[3] += (u - x) * (u - x);
}

/* A step of CG: x += alpha p, r -= alpha w, and r.r. Given `next.y`, it also does that Rescale of the new r, which no
   guard covers. */
typedef struct {
  Precision precision;
  void *x, *r;
  const void *p, *w;
  Scalar alpha;
  RescaleArgs next;
} CGUpdateArgs;

INLINE void CGUpdateIn(Precision precision, const CGUpdateArgs *k, int i, Work *work)
{
  const double alpha = ValueOf(k->alpha), x = Load(k->x, i, precision) + alpha * Load(k->p, i, precision);
  const double r = Load(k->r, i, precision) - alpha * Load(k->w, i, precision);
  if (k->next.y) Store(k->next.y, i, k->next.precision, k->next.factor.value * (k->next.weight[i] * r));
  Put(work, 0, k->x, i, precision, x);
  Put(work, 1, k->r, i, precision, r);
  work->sum[0] += r * r;
}

INLINE void CGUpdateItem(const CGUpdateArgs *k, int i, Work *work)
{
  if (k->precision == FP32) CGUpdateIn(FP32, k, i, work);
  else CGUpdateIn(FP64, k, i, work);
}

/* w = own w + the terms. So that no load waits for a branch, a short list is filled up with w itself, and factors of 0.
 */
typedef struct {
  Precision precision;
  void *w;
  const void *term[SUMS];
  double own, factor[SUMS];
} MultiAXPYArgs;

INLINE void MultiAXPYIn(Precision precision, const MultiAXPYArgs *k, int i, Work *work)
{
  double w = k->own * Load(k->w, i, precision);
  for (int s = 0; s < SUMS; s++) w += k->factor[s] * Load(k->term[s], i, precision);
  Put(work, 0, k->w, i, precision, w);
}

INLINE void MultiAXPYItem(const MultiAXPYArgs *k, int i, Work *work)
{
  if (k->precision == FP32) MultiAXPYIn(FP32, k, i, work);
  else MultiAXPYIn(FP64, k, i, work);
}

/* Sums the products of w with each of the terms. */
typedef MultiAXPYArgs MultiDotArgs;

INLINE void MultiDotIn(Precision precision, const MultiDotArgs *k, int i, Work *work)
{
  for (int s = 0; s < SUMS; s++) work->sum[s] += Load(k->w, i, precision) * Load(k->term[s], i, precision);
}

INLINE void MultiDotItem(const MultiDotArgs *k, int i, Work *work)
{
  if (k->precision == FP32) MultiDotIn(FP32, k, i, work);
  else MultiDotIn(FP64, k, i, work);
}

/* One item. Makes up to two numbers of the last kernel's sums:

   - a step of CG: a / sum[0], or 0 unless that sum is finite and has the sign of b, which may be 0 for either;
   - a unit: the power of two that brings sum[0] near 1, and its inverse;
   - a multiple: a sum[3]. */
typedef enum { STEP_LENGTH, UNIT, MULTIPLE } Formula;

typedef struct {
  Formula formula;
  double a, b;
  const double *sum;
  double *result;
} DeriveScalarsArgs;

INLINE void DeriveScalars(const DeriveScalarsArgs *k, int i)
{
  const double sum = k->sum[k->formula == MULTIPLE ? 3 : 0];
  const bool is_finite = fabs(sum) < (double)INFINITY, keeps_sign = k->b == 0 || (sum < 0) == (k->b < 0);
  const int exponent = is_finite && fabs(sum) >= DBL_MIN ? ilogb(sum) : 0;
  if (k->formula == STEP_LENGTH) k->result[i] = is_finite && sum != 0 && keeps_sign ? k->a / sum : 0;
  else k->result[i] = k->formula == UNIT ? ldexp(1.0, -exponent) : k->a * sum;
  if (k->formula == UNIT) k->result[i + 1] = ldexp(1.0, exponent);
}

/* Reads SUMS streams of n doubles each, to measure the memory's rate. */
typedef struct {
  const double *x;
  int64_t n;
} StreamReadArgs;

INLINE void StreamRead(const StreamReadArgs *k, int i, double sum[SUMS])
{
  for (int s = 0; s < SUMS; s++) sum[s] += k->x[s * k->n + i];
}

/* Only solves are guarded, and they move only floats and doubles. */
INLINE void CopyEntry(Work *work, void *to, int i, const void *from, int j, int bytes)
{
  const Precision precision = bytes == 8 ? FP64 : FP32;
  if (work->holds) Put(work, 0, to, i, precision, Load(from, j, precision));
  else if (bytes == 8) ((uint64_t *)to)[i] = ((const uint64_t *)from)[j];
  else if (bytes == 4) ((uint32_t *)to)[i] = ((const uint32_t *)from)[j];
  else ((uint8_t *)to)[i] = ((const uint8_t *)from)[j];
}

/* Gathers what other parts need of x into a buffer. Entries have 1, 4 or 8 bytes, and an index stands for 2^shift of
 * them. */
typedef struct {
  void *buffer;
  const void *x;
  const int *index;
  int bytes, shift;
} PackArgs;

INLINE void PackItem(const PackArgs *k, int i, Work *work)
{
  CopyEntry(work, k->buffer, i, k->x, (k->index[i >> k->shift] << k->shift) + (i & ((1 << k->shift) - 1)), k->bytes);
}

/* Puts a received buffer behind the entries that the part owns. */
typedef struct {
  void *x;
  const void *buffer;
  int owned, bytes;
} UnpackArgs;

INLINE void UnpackItem(const UnpackArgs *k, int i, Work *work)
{
  CopyEntry(work, k->x, k->owned + i, k->buffer, i, k->bytes);
}
