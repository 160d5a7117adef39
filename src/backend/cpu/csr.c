/* The CPU's prefix sum and CSR transpose. */
#include "cpu.h"
#include <string.h>

static void ScanRun(int *count, int64_t first, int64_t end, int64_t total)
{
  for (int64_t i = first; i < end; i++) {
    const int here = count[i];
    count[i] = total < INT_MAX ? (int)total : INT_MAX;
    total += here;
  }
}

/* Each thread scans a run of the counts, after a first pass has found the total before each run. */
void CpuScan(Executor *executor, int n, const void *arguments)
{
  enum { MAX_RUNS = 64 };
  int *count = ((const ScanArgs *)arguments)->count;
  const int threads = ThreadsFor(executor, Chunks(n, 8 * CHUNK)), runs = threads < MAX_RUNS ? threads : MAX_RUNS;
  int64_t before[MAX_RUNS] = {0};
  count[n - 1] = 0;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int r = 1; r < runs; r++) {
    int64_t total = 0;
    for (int64_t i = (int64_t)n * (r - 1) / runs; i < (int64_t)n * r / runs; i++) total += count[i];
    before[r] = total;
  }
  for (int r = 1; r < runs; r++) before[r] += before[r - 1];
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int r = 0; r < runs; r++) ScanRun(count, (int64_t)n * r / runs, (int64_t)n * (r + 1) / runs, before[r]);
}

/* A range of rows, and the range of their columns. */
typedef struct {
  int first, end, least, most;
} RowRange;

enum { ROW_RANGES = 256 };

VECTORIZED static RowRange FindRowRange(const Csr *a, int s)
{
  RowRange r = {(int)((int64_t)a->rows * s / ROW_RANGES), (int)((int64_t)a->rows * (s + 1) / ROW_RANGES), INT_MAX, -1};
  for (int e = a->rowptr[r.first]; e < a->rowptr[r.end]; e++) {
    r.least = a->colidx[e] < r.least ? a->colidx[e] : r.least;
    r.most = a->colidx[e] > r.most ? a->colidx[e] : r.most;
  }
  return r;
}

/* For `share` columns from `first`, counts their entries in t.rowptr, or moves them to the positions found there. */
INLINE void SortColumns(const TransposeArgs *k, const RowRange ranges[], int first, int share, bool moves)
{
  const Csr a = k->a, t = k->t;
  int *next = t.rowptr + 1;
  for (const RowRange *r = ranges; r < ranges + ROW_RANGES; r++) {
    if (r->most < first || r->least - first >= share) continue;
    for (int e = a.rowptr[r->first], end = a.rowptr[r->end]; !moves && e < end; e++)
      if ((unsigned)(a.colidx[e] - first) < (unsigned)share) next[a.colidx[e]]++;
    for (int i = r->first; moves && i < r->end; i++)
      for (int e = a.rowptr[i]; e < a.rowptr[i + 1]; e++) {
        if ((unsigned)(a.colidx[e] - first) >= (unsigned)share) continue;
        const int at = next[a.colidx[e]]++;
        t.colidx[at] = i;
        t.values[at] = a.values[e];
      }
  }
}

/* A counting sort. Each thread keeps to its own columns, so nothing is shared, and skips the row ranges that have none
   of them. */
void CpuTranspose(Executor *executor, int n, const void *arguments)
{
  const TransposeArgs *k = arguments;
  const int threads = ThreadsFor(executor, Chunks(n, 16 * CHUNK)), share = Chunks(k->t.rows, threads);
  int *next = k->t.rowptr + 1;
  RowRange ranges[ROW_RANGES];
  memset(k->t.rowptr, 0, (k->t.rows + (size_t)1) * sizeof(int));
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int s = 0; s < ROW_RANGES; s++) ranges[s] = FindRowRange(&k->a, s);
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++) SortColumns(k, ranges, thread * share, share, false);
  for (int j = 0, total = 0, rows = k->t.rows; j < rows; j++) {
    const int count = next[j];
    next[j] = total;
    total += count;
  }
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int thread = 0; thread < threads; thread++) SortColumns(k, ranges, thread * share, share, true);
}
