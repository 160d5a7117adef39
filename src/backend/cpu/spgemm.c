/* The CPU's SpGEMM, by Gustavson's method with a dense accumulator. Whether a column is new, and where a short row
   ends, cannot be predicted, so the inner loops branch on neither. */
#include "cpu.h"
#include <omp.h>
#include <stdlib.h>

typedef enum { COUNT, FILL, TRUNCATE } Mode;

enum { SHORT_ROW = 4, PENDING = 256, AHEAD = 12, ROWS = 64, DRAFT_ENTRIES = 1 << 21 };

/* A thread's accumulator. mark[j] is 1 + the last row that had column j, and sum[j] is its value, which is 0 between
   rows. `list` holds the first column of each run in the row. */
typedef struct {
  int *mark, *list, length, stamp;
  double *sum;
} Row;

INLINE void AddTerms(Row *row, const int *column, const double *value, int count, double factor, int run, Mode mode)
{
  int *restrict mark = row->mark, *restrict list = row->list;
  double *restrict sum = row->sum;
  const int stamp = row->stamp;
  int length = row->length;
  for (int f = 0; f < count; f += run) {
    const int j = column[f];
    if (mode != COUNT) list[length] = j;
    length += mark[j] != stamp;
    mark[j] = stamp;
#pragma omp simd
    for (int c = 0; c < (mode == COUNT ? 0 : run); c++) sum[j + c] += factor * value[f + c];
  }
  row->length = length;
}

/* The rows of b that one row of a selects lie far apart, so this prefetches the start of the one for entry e. */
INLINE void FetchAhead(const Csr *a, const Csr *b, int64_t e)
{
  if (e >= a->nnz || a->colidx[e] >= b->rows) return;
  const int first = b->rowptr[a->colidx[e]];
  __builtin_prefetch(b->colidx + first);
  __builtin_prefetch(b->values + first);
  __builtin_prefetch(b->values + first + 8);
}

/* Short rows of b are first laid end to end, by copies of a fixed size. */
INLINE void BuildRow(const SpGEMMRowsArgs *k, int i, Row *row, int run, Mode mode)
{
  const Csr *a = &k->f.a;
  int column[PENDING + SHORT_ROW], pending = 0;
  double value[PENDING + SHORT_ROW];
  row->length = 0;
  row->stamp = i + 1;
  if (a->rowptr[i + 1] - a->rowptr[i] > k->dense_row_limit) return;
  for (int e = a->rowptr[i], end = a->rowptr[i + 1]; e < end; e++) {
    if (k->use && !(k->use[e] & 1)) continue;
    int j = a->colidx[e];
    const Csr *b = RightRow(&k->f, &j);
    const int first = b->rowptr[j], count = b->rowptr[j + 1] - first;
    const double factor = mode == COUNT ? 0 : a->values[e];
    if (run == 1 && count <= SHORT_ROW && first <= b->nnz - SHORT_ROW && pending <= PENDING) {
      memcpy(column + pending, b->colidx + first, SHORT_ROW * sizeof *column);
#pragma omp simd
      for (int f = 0; f < (mode == COUNT ? 0 : SHORT_ROW); f++) value[pending + f] = factor * b->values[first + f];
      pending += count;
    } else {
      if (run == 1) FetchAhead(a, &k->f.b, (int64_t)e + AHEAD);
      AddTerms(row, column, value, pending, 1, 1, mode);
      pending = 0;
      AddTerms(row, b->colidx + first, b->values + first, count, factor, run, mode);
    }
  }
  AddTerms(row, column, value, pending, 1, 1, mode);
}

INLINE void WriteRow(const Csr *c, int at, const Row *row, int run)
{
  for (int e = 0; e < row->length; e++)
    for (int j = row->list[e], end = j + run; j < end; j++, at++) {
      c->colidx[at] = j;
      c->values[at] = row->sum[j];
      row->sum[j] = 0;
    }
}

INLINE void WriteLargest(const Csr *c, int i, const Row *row)
{
  double *value = c->values + (int64_t)(P_MAX + 1) * i, total = 0;
  Ranking ranking = {{0}};
  for (int e = 0; e < row->length; e++) {
    RankingAdd(&ranking, e, row->sum[row->list[e]]);
    total += row->sum[row->list[e]];
  }
  for (int s = 0; s < P_MAX; s++) {
    const int column = s < row->length ? row->list[RankingPlace(&ranking, s)] : -1;
    c->colidx[(int64_t)P_MAX * i + s] = column;
    value[s] = column < 0 ? 0 : row->sum[column];
  }
  value[P_MAX] = total;
  for (int e = 0; e < row->length; e++) row->sum[row->list[e]] = 0;
  c->rowptr[i] = row->length < P_MAX ? row->length : P_MAX;
}

/* Given `at`, FILL writes the rows from that position on, and their lengths to c.rowptr, while a full row would still
   fit in c.nnz. Returns the row at which it stopped. */
INLINE int BuildRows(const SpGEMMRowsArgs *arguments, int i, int end, Row row, int run, Mode mode, int *at)
{
  const SpGEMMRowsArgs k = *arguments;
  for (; i < end && !(at && k.c.nnz - *at < k.c.columns); i++) {
    BuildRow(&k, i, &row, run, mode);
    if (mode == FILL) WriteRow(&k.c, at ? *at : k.c.rowptr[i], &row, run);
    if (mode == TRUNCATE) WriteLargest(&k.c, i, &row);
    if (mode == COUNT || at) k.c.rowptr[i] = row.length * run;
    if (at) *at += row.length * run;
  }
  return i;
}

/* Each call is inlined with its own constants. Runs of 3 and 6 are the rigid-body modes in 2D and 3D. */
VECTORIZED static int BuildRange(const SpGEMMRowsArgs *k, int first, int end, Row row, Mode mode, int *at)
{
  if (mode == TRUNCATE) return BuildRows(k, first, end, row, 1, TRUNCATE, NULL);
  if (mode == COUNT && k->run == 1) return BuildRows(k, first, end, row, 1, COUNT, NULL);
  if (mode == COUNT) return BuildRows(k, first, end, row, k->run, COUNT, NULL);
  if (k->run == 1) return BuildRows(k, first, end, row, 1, FILL, at);
  if (k->run == 3) return BuildRows(k, first, end, row, 3, FILL, at);
  if (k->run == 6) return BuildRows(k, first, end, row, 6, FILL, at);
  return BuildRows(k, first, end, row, k->run, FILL, at);
}

void CpuDropDraft(Executor *executor)
{
  Draft *draft = &((CpuExecutor *)executor)->draft;
  free(draft->at);
  free(draft->column);
  free(draft->value);
  *draft = (Draft){.product = NULL};
}

static bool OpenDraft(Executor *executor, const SpGEMMRowsArgs *k, int chunks, int entries)
{
  Draft *draft = &((CpuExecutor *)executor)->draft;
  CpuDropDraft(executor);
  *draft = (Draft){k->c.rowptr, malloc(chunks * sizeof(int)), malloc(entries * sizeof(int)),
                   malloc(entries * sizeof(double))};
  return draft->at && draft->column && draft->value;
}

/* Counting a row takes half as long as building it. So rows are built at once, while the thread's share of the draft
   has room. */
static void CountChunk(const SpGEMMRowsArgs *k, const Draft *draft, int first, int end, Row row, int *at, int room_end)
{
  SpGEMMRowsArgs drafting = *k;
  drafting.c.colidx = draft->column;
  drafting.c.values = draft->value;
  drafting.c.nnz = room_end;
  const int begin = *at, stop = BuildRange(&drafting, first, end, row, FILL, at);
  draft->at[first / ROWS] = stop == end ? begin : -1;
  (void)BuildRange(k, stop, end, row, COUNT, NULL);
}

static void CopyChunk(const Csr *c, const Draft *draft, int first, int end)
{
  const int to = c->rowptr[first], count = c->rowptr[end] - to, from = draft->at[first / ROWS];
  memcpy(c->colidx + to, draft->column + from, count * sizeof *c->colidx);
  memcpy(c->values + to, draft->value + from, count * sizeof *c->values);
}

static void Multiply(Executor *executor, int n, const SpGEMMRowsArgs *k, Mode mode)
{
  const Draft *draft = &((CpuExecutor *)executor)->draft;
  const size_t columns = k->c.columns + (size_t)1;
  const int threads = ThreadsFor(executor, Chunks(k->f.a.nnz, 4 * CHUNK));
  const size_t if_dense = (n + (size_t)1) * columns, most = DRAFT_ENTRIES / threads;
  const int share = (int)(if_dense < most ? if_dense : most);
  const bool opened = mode != COUNT || OpenDraft(executor, k, Chunks(n, ROWS), share * threads);
  const Errands errands = executor->errands;
  bool failed = false;
  executor->errands.count = 0;
#pragma omp parallel num_threads(threads) reduction(|| : failed)
  {
    const Row row = {.mark = calloc(columns, sizeof(int)),
                     .list = malloc(columns * sizeof(int)),
                     .sum = calloc(columns, sizeof(double))};
    const int room_end = share * (omp_get_thread_num() + 1);
    int at = room_end - share;
    failed = !opened || !row.mark || !row.list || !row.sum;
#pragma omp for schedule(static, 1) nowait
    for (int e = 0; e < errands.count; e++) errands.run(errands.context, e);
#pragma omp for schedule(guided)
    for (int c = 0; c < Chunks(n, ROWS); c++) {
      const int first = c * ROWS, end = n - first < ROWS ? n : first + ROWS;
      if (failed) continue;
      if (mode == COUNT) CountChunk(k, draft, first, end, row, &at, room_end);
      else if (mode == FILL && draft->product == k->c.rowptr && draft->at[c] >= 0) CopyChunk(&k->c, draft, first, end);
      else (void)BuildRange(k, first, end, row, mode, NULL);
    }
    free(row.mark);
    free(row.list);
    free(row.sum);
  }
  if (mode != COUNT || failed) CpuDropDraft(executor);
  if (failed) ExecutorFail(executor, FAILURE_MEMORY, "the CPU", "out of memory");
}

void CpuSpGEMMLength(Executor *executor, int n, const void *arguments) { Multiply(executor, n, arguments, COUNT); }

void CpuSpGEMMRows(Executor *executor, int n, const void *arguments) { Multiply(executor, n, arguments, FILL); }

void CpuSpGEMMTruncated(Executor *executor, int n, const void *arguments)
{
  Multiply(executor, n, arguments, TRUNCATE);
}
