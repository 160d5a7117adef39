/* The CPU's scan, transpose and product of sparse matrices. */
#include "cpu.h"
#include <stdlib.h>
#include <string.h>

void CpuScan(Executor *executor, int n, const void *arguments)
{
  int *count = ((const ScanArgs *)arguments)->count;
  int64_t total = 0;
  (void)executor;
  for (int i = 0; i < n; i++) {
    const int here = i < n - 1 ? count[i] : 0;
    count[i] = total < INT_MAX ? (int)total : INT_MAX;
    total += here;
  }
}

/* A counting sort. Each thread reads the whole pattern and keeps to its own columns, so nothing is shared. */
void CpuTranspose(Executor *executor, int n, const void *arguments)
{
  const Csr a = ((const TransposeArgs *)arguments)->a, t = ((const TransposeArgs *)arguments)->t;
  const int threads = ThreadsFor(executor, Chunks(n, 16 * CHUNK)), share = Chunks(t.rows, threads);
  int *next = t.start + 1;
  memset(t.start, 0, (t.rows + (size_t)1) * sizeof *t.start);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++)
    for (int e = 0; e < n; e++)
      if ((unsigned)(a.column[e] - thread * share) < (unsigned)share) next[a.column[e]]++;
  for (int j = 0, total = 0; j < t.rows; j++) {
    const int count = next[j];
    next[j] = total;
    total += count;
  }
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++)
    for (int i = 0; i < a.rows; i++)
      for (int e = a.start[i]; e < a.start[i + 1]; e++) {
        if ((unsigned)(a.column[e] - thread * share) >= (unsigned)share) continue;
        const int at = next[a.column[e]]++;
        t.column[at] = i;
        t.value[at] = a.value[e];
      }
}

/* Gustavson's method on one row. mark[j] - 1 is where column j was last put, so marks up to `first` are of earlier
   rows. When only counting, `first` is the row's number. Returns the row's length. */
INLINE int ProductRow(const ProductRowsArgs *k, int i, int *restrict mark, bool fill)
{
  const int first = fill ? k->c.start[i] : i;
  int at = first;
  if (k->a.start[i + 1] - k->a.start[i] > k->longest) return 0;
  for (int e = k->a.start[i], end = k->a.start[i + 1]; e < end; e++) {
    if (k->use && !(k->use[e] & 1)) continue;
    const bool own = k->a.column[e] < k->b.rows;
    const Csr *b = own ? &k->b : &k->below;
    const int row = own ? k->a.column[e] : k->a.column[e] - k->b.rows;
    const double factor = fill ? k->a.value[e] : 0;
    for (int f = b->start[row], stop = b->start[row + 1]; f < stop; f++) {
      const int j = b->column[f];
      if (!fill) {
        at += mark[j] <= first;
        mark[j] = first + 1;
      } else if (mark[j] > first) {
        k->c.value[mark[j] - 1] += factor * b->value[f];
      } else {
        k->c.column[at] = j;
        k->c.value[at] = 0 + factor * b->value[f];
        mark[j] = ++at;
      }
    }
  }
  return at - first;
}

INLINE void ProductOfRange(const ProductRowsArgs *arguments, int first, int end, int *mark, bool fill)
{
  const ProductRowsArgs k = *arguments;
  for (int i = first; i < end; i++) {
    const int length = ProductRow(&k, i, mark, fill);
    if (!fill) k.c.start[i] = length;
  }
}

static void Product(Executor *executor, int n, const ProductRowsArgs *k, bool fill)
{
  enum { ROWS = 64 };
  bool failed = false;
#pragma omp parallel num_threads(ThreadsFor(executor, Chunks(k->a.entries, 4 * CHUNK))) reduction(|| : failed)
  {
    int *mark = calloc(k->c.columns + (size_t)1, sizeof *mark);
    failed = !mark;
    /* The marks rely on each thread taking its rows in rising order. */
#pragma omp for schedule(monotonic : guided)
    for (int c = 0; c < Chunks(n, ROWS); c++) {
      const int end = n - c * ROWS < ROWS ? n : (c + 1) * ROWS;
      if (mark && fill) ProductOfRange(k, c * ROWS, end, mark, true);
      else if (mark) ProductOfRange(k, c * ROWS, end, mark, false);
    }
    free(mark);
  }
  if (failed) ExecutorFail(executor, FAILURE_MEMORY, "the CPU", "out of memory");
}

void CpuProductLength(Executor *executor, int n, const void *arguments) { Product(executor, n, arguments, false); }

void CpuProductRows(Executor *executor, int n, const void *arguments) { Product(executor, n, arguments, true); }
