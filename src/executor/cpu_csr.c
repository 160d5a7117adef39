/* The CPU's scan, and its transpose of a sparse matrix. */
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

/* Threads need a pass of their own, for the total before each run. */
void CpuScan(Executor *executor, int n, const void *arguments)
{
  enum { MOST_RUNS = 64 };
  int *count = ((const ScanArgs *)arguments)->count;
  const int threads = ThreadsFor(executor, Chunks(n, 8 * CHUNK)), runs = threads < MOST_RUNS ? threads : MOST_RUNS;
  int64_t before[MOST_RUNS] = {0};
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
