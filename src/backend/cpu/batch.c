/* The CPU's kernels for batches. A row of a batch is one vector of the processor's, or two. The column kernels are
   written out again in those, since a compiler does not find them. */
#include "cpu.h"

enum { ROWS_PER_CHUNK = 1024, HALF = BATCH / 2 };

typedef double Doubles __attribute__((vector_size(HALF * sizeof(double)), aligned(sizeof(double)), may_alias));
typedef float Floats __attribute__((vector_size(HALF * sizeof(float)), aligned(sizeof(float)), may_alias));

/* Half h of row i. */
#define AT(type, array, i, h) (((type *)(array))[2 * (int64_t)(i) + (h)])

#define LOAD_AT(array, precision, i, h)                                                                                \
  ((precision) == FP64 ? AT(const Doubles, array, i, h)                                                                \
                       : __builtin_convertvector(AT(const Floats, array, i, h), Doubles))

INLINE void StoreAt(void *array, Precision precision, int i, int h, const Doubles *y)
{
  if (precision == FP64) AT(Doubles, array, i, h) = *y;
  else AT(Floats, array, i, h) = __builtin_convertvector(*y, Floats);
}

typedef void Rows(const void *arguments, int first, int end, Doubles sum[SUMS][2]);

VECTORIZED static void CombineRows(const void *arguments, int first, int end, Doubles out[SUMS][2])
{
  const BatchCombineArgs k = *(const BatchCombineArgs *)arguments;
  Doubles sum[SUMS][2] = {0};
  for (int i = first; i < end; i++)
    for (int h = 0; h < 2; h++) {
      Doubles y = AT(const Doubles, k.shift.of, 0, h);
      for (int s = 0; s < SUMS; s++)
        if (k.term[s]) y += AT(const Doubles, k.factor[s].of, 0, h) * AT(const Doubles, k.term[s], i, h);
      if (k.y) AT(Doubles, k.y, i, h) = y;
      for (int s = 0; s < SUMS; s++)
        if (k.other[s]) sum[s][h] += y * AT(const Doubles, k.other[s], i, h);
    }
  memcpy(out, sum, sizeof sum);
}

VECTORIZED static void ScaleRows(const void *arguments, int first, int end, Doubles out[SUMS][2])
{
  const BatchScaleArgs k = *(const BatchScaleArgs *)arguments;
  Doubles sum[SUMS][2] = {0};
  for (int i = first; i < end; i++) {
    const double weight = !k.weight ? 1 : k.unsigned_weight ? fabs(k.weight[i]) : k.weight[i];
    for (int h = 0; h < 2; h++) {
      Doubles y = {1, 1, 1, 1};
      if (k.x) y = LOAD_AT(k.x, k.of_x, i, h);
      y = AT(const Doubles, k.factor.of, 0, h) * (weight * y);
      sum[0][h] += y * y;
      if (k.u) sum[1][h] += y * AT(const Doubles, k.u, i, h);
      if (k.v) sum[2][h] += y * AT(const Doubles, k.v, i, h);
      sum[3][h] += y;
      if (k.y) StoreAt(k.y, k.of_y, i, h, &y);
    }
  }
  memcpy(out, sum, sizeof sum);
}

VECTORIZED static void DirectionRows(const void *arguments, int first, int end, Doubles out[SUMS][2])
{
  const BatchDirectionArgs k = *(const BatchDirectionArgs *)arguments;
  for (int i = first; i < end; i++) {
    const double weight = k.weight ? fabs(k.weight[i]) : 1;
    for (int h = 0; h < 2; h++) {
      const Doubles p = k.x ? AT(const Doubles, k.p, i, h) : (Doubles){0};
      const Doubles z = AT(const Doubles, k.factor.of, 0, h) * (weight * LOAD_AT(k.z, k.of_z, i, h));
      if (k.x) AT(Doubles, k.x, i, h) += AT(const Doubles, k.alpha.of, 0, h) * p;
      AT(Doubles, k.p, i, h) = z + AT(const Doubles, k.beta.of, 0, h) * p;
    }
  }
  memset(out, 0, sizeof(Doubles[SUMS][2]));
}

VECTORIZED static void ResidualRows(const void *arguments, int first, int end, Doubles out[SUMS][2])
{
  const BatchResidualArgs k = *(const BatchResidualArgs *)arguments;
  Doubles sum[SUMS][2] = {0};
  for (int i = first; i < end; i++)
    for (int h = 0; h < 2; h++) {
      const Doubles r = AT(Doubles, k.r, i, h) - AT(const Doubles, k.alpha.of, 0, h) * AT(const Doubles, k.w, i, h);
      AT(Doubles, k.r, i, h) = r;
      sum[0][h] += r * r;
      if (!k.weight) continue;
      const Doubles copy = AT(const Doubles, k.factor.of, 0, h) * (k.weight[i] * r);
      StoreAt(k.copy, k.of_copy, i, h, &copy);
    }
  memcpy(out, sum, sizeof sum);
}

static void RunByChunks(Executor *executor, int n, const void *arguments, Rows *rows)
{
  const int chunks = Chunks(n, ROWS_PER_CHUNK);
  double(*sums)[SUMS][BATCH] = (void *)CpuChunkSums(executor, chunks * BATCH);
  if (!sums) return;
#pragma omp parallel for num_threads(ThreadsFor(executor, chunks)) schedule(static)
  for (int c = 0; c < chunks; c++)
    rows(arguments, c * ROWS_PER_CHUNK, c == chunks - 1 ? n : (c + 1) * ROWS_PER_CHUNK, (void *)sums[c]);
  for (int item = 0; item < BATCH * SUMS; item++) {
    executor->sums[item] = 0;
    for (int c = 0; c < chunks; c++) executor->sums[item] += sums[c][item % SUMS][item / SUMS];
  }
}

void CpuBatchCombine(Executor *executor, int n, const void *arguments)
{
  RunByChunks(executor, n, arguments, CombineRows);
}

void CpuBatchScale(Executor *executor, int n, const void *arguments) { RunByChunks(executor, n, arguments, ScaleRows); }

void CpuBatchDirection(Executor *executor, int n, const void *arguments)
{
  RunByChunks(executor, n, arguments, DirectionRows);
}

void CpuBatchResidual(Executor *executor, int n, const void *arguments)
{
  RunByChunks(executor, n, arguments, ResidualRows);
}

#define Real float
#define MultiplyBatch MultiplySingleBatch
#include "spmm.h"

#define Real double
#define MultiplyBatch MultiplyDoubleBatch
#include "spmm.h"

void CpuSellSpMM(Executor *executor, int n, const void *arguments)
{
  const SellSpMMArgs *k = arguments;
#pragma omp parallel for num_threads(ThreadsFor(executor, Chunks(k->m.steps, CHUNK / 32)))                             \
    schedule(dynamic, Chunks(n, 6 * executor->threads))
  for (int slice = 0; slice < n; slice++) (k->precision == FP32 ? MultiplySingleBatch : MultiplyDoubleBatch)(k, slice);
}
