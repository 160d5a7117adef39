/* Kernels that build and rearrange CSR matrices. Item i is a row unless a kernel says otherwise. */
#pragma once
#include "group.h"

/* Tuned. Replaces the first n - 1 counts by their exclusive prefix sums, and the last item, whatever it held, by the
   total. Sums stop at INT_MAX. */
typedef struct {
  int *count;
} ScanArgs;

/* Tuned; n is the number of entries. Each row of t lists its columns in rising order. */
typedef struct {
  Csr a, t;
} TransposeArgs;

/* The factors of a product a b. `below` holds the rows of b for the ghost columns of a. */
typedef struct {
  Csr a, b, below;
} Factors;

/* The matrix that holds row *j of the right factor. Makes *j its number there. */
INLINE const Csr *RightRow(const Factors *f, int *j)
{
  const bool own = *j < f->b.rows;
  *j -= own ? 0 : f->b.rows;
  return own ? &f->b : &f->below;
}

/* Tuned. The SpGEMM c = a b. SpGEMMLength writes the rows' lengths to c.rowptr, and SpGEMMRows fills the rows once
   those are scanned. Columns come in order of first appearance, and terms are added in the order of a's row, so every
   executor gives the same pattern and bits. It skips the entries of a whose `use` has a clear lowest bit, and the rows
   of a that are longer than `dense_row_limit`. The rows of b consist of whole nodes, which are runs of `run` columns.

   SpGEMMTruncated keeps each row's P_MAX largest entries, and writes their number to c.rowptr. A row has P_MAX places
   in c.colidx, padded with -1, and one more in c.values, for the sum of the whole row. */
typedef struct {
  Factors f;
  Csr c;
  const uint8_t *use;
  int dense_row_limit, run;
  int a_block, b_block; /* how many consecutive rows may share their pattern; 0 for no hint */
} SpGEMMRowsArgs;
typedef SpGEMMRowsArgs SpGEMMLengthArgs, SpGEMMTruncatedArgs;

enum { P_MAX = 4 };

/* A row's largest entries so far. A key is the magnitude followed by the position, or 0 for none. Only about six digits
   of the magnitude count, so that rounding seldom decides between two entries. */
typedef struct {
  uint64_t key[P_MAX];
} Ranking;

INLINE void RankingAdd(Ranking *ranking, int place, double value)
{
  uint64_t key;
  memcpy(&key, &value, sizeof key);
  key = (key << 1 >> 33) << 32 | ~(uint32_t)place;
  for (int s = 0; s < P_MAX; s++) {
    const uint64_t there = ranking->key[s];
    ranking->key[s] = key > there ? key : there;
    key = key > there ? there : key;
  }
}

INLINE int RankingPlace(const Ranking *ranking, int s) { return (int)~(uint32_t)ranking->key[s]; }

/* A change of column numbering: from `count` global indices that start at `first`, followed by `listed` ones, to the
   part's own range, followed by the ghosts that are really used. */
typedef struct {
  int64_t first, new_first;
  const int64_t *listed;
  int count, new_count;
} Relabeling;

/* The column's place in the new own range, or -1. */
INLINE int OwnColumn(const Relabeling *r, int column)
{
  const int64_t own = (column < r->count ? r->first + column : r->listed[column - r->count]) - r->new_first;
  return own >= 0 && own < r->new_count ? (int)own : -1;
}

/* A comb is so many entries that lie a warp apart. A thread loads them all before it waits for any. */
enum { TEETH = 8, TEETH_APART = 32 };

INLINE int CombsOf(int entries)
{
  return (int)((entries + (int64_t)TEETH * TEETH_APART - 1) / TEETH / TEETH_APART * TEETH_APART);
}

INLINE int64_t ToothOf(int comb, int tooth)
{
  return ((int64_t)(comb / TEETH_APART) * TEETH + tooth) * TEETH_APART + comb % TEETH_APART;
}

/* Gives -1 past the end. Returns false if all the columns stay as they are, as most do. */
INLINE bool LoadComb(const Relabeling *r, const int all[], int entries, int comb, int column[TEETH])
{
  const int staying = r->first != r->new_first ? 0 : r->count < r->new_count ? r->count : r->new_count;
  const int64_t first = ToothOf(comb, 0);
  const int left = (int)(entries - first);
  int most = -1;
  for (int t = 0; t < TEETH; t++) {
    column[t] = t * TEETH_APART < left ? all[first + (int64_t)t * TEETH_APART] : -1;
    most = column[t] > most ? column[t] : most;
  }
  return most >= staying;
}

/* Item: a comb. Marks the columns that will be ghosts. */
typedef struct {
  Relabeling relabeling;
  const int *column;
  int *mark, entries;
} MarkGhostsArgs;

INLINE void MarkGhosts(const MarkGhostsArgs *k, int i)
{
  int column[TEETH];
  if (!LoadComb(&k->relabeling, k->column, k->entries, i, column)) return;
  for (int t = 0; t < TEETH; t++)
    if (column[t] >= 0 && OwnColumn(&k->relabeling, column[t]) < 0) k->mark[column[t]] = 1;
}

/* Given scanned marks, lists the items that had one: their own numbers, or their labels if there are any. */
typedef struct {
  const int *place;
  const int64_t *label;
  int64_t *list;
} ListMarkedArgs;

INLINE void ListMarked(const ListMarkedArgs *k, int i)
{
  if (k->place[i + 1] > k->place[i]) k->list[k->place[i]] = k->label ? k->label[i] : i;
}

/* Item: a comb. `ghost` has the place among the new ghosts of each marked column, or with no marks' places of each
 * listed one. */
typedef struct {
  Relabeling relabeling;
  const int *place, *ghost;
  int *column, entries;
} RenumberColumnsArgs;

INLINE void RenumberColumns(const RenumberColumnsArgs *k, int i)
{
  int column[TEETH];
  if (!LoadComb(&k->relabeling, k->column, k->entries, i, column)) return;
  for (int t = 0; t < TEETH; t++) {
    if (column[t] < 0) continue;
    const Relabeling *r = &k->relabeling;
    const int own = k->place ? OwnColumn(r, column[t]) : column[t] < r->count ? column[t] : -1;
    k->column[ToothOf(i, t)] =
        own >= 0 ? own : r->new_count + k->ghost[k->place ? k->place[column[t]] : column[t] - r->count];
  }
}

/* Item: an index. Those below `least` stay. */
typedef struct {
  const int *from;
  int *to, shift, least;
} ShiftIndicesArgs;

INLINE void ShiftIndices(const ShiftIndicesArgs *k, int i)
{
  k->to[i] = k->from[i] + (k->from[i] < k->least ? 0 : k->shift);
}

/* Marks the global indices that lie outside a range. A negative one stands for none. */
typedef struct {
  const int64_t *index;
  int64_t first, end;
  int *mark;
} MarkForeignArgs;

INLINE void MarkForeign(const MarkForeignArgs *k, int i)
{
  k->mark[i] = k->index[i] >= 0 && (k->index[i] < k->first || k->index[i] >= k->end);
}

/* Turns global indices into columns: those in the range first, then the marked ones in order; -1 for none. */
typedef struct {
  const int64_t *index;
  int64_t first, end;
  const int *place;
  int *column;
} LocalizeColumnsArgs;

INLINE void LocalizeColumns(const LocalizeColumnsArgs *k, int i)
{
  if (k->index[i] < 0) k->column[i] = -1;
  else if (k->place[i + 1] > k->place[i]) k->column[i] = (int)(k->end - k->first) + k->place[i];
  else k->column[i] = (int)(k->index[i] - k->first);
}

/* Item: an entry. Its column's global index. */
typedef struct {
  const int *column;
  const int64_t *ghost;
  int64_t *index, first;
  int owned;
} GlobalColumnsArgs;

INLINE void GlobalColumns(const GlobalColumnsArgs *k, int i)
{
  k->index[i] = k->column[i] < k->owned ? k->first + k->column[i] : k->ghost[k->column[i] - k->owned];
}

/* Item: a global index. These three turn indices that often repeat into columns, so that the host need number few.

   HashIndices leaves in each slot of a zeroed table the first item that falls on it. FindTwins gives each foreign item
   that one, if it has the same index, or else itself, and marks those that stand for themselves. Once the marks are
   scanned, NumberTwins gives each the number of its twin. */
typedef struct {
  const int64_t *index;
  int64_t first;
  int owned, slots; /* a power of two */
  int *table, *mark, *column;
  const int *number;
} FindTwinsArgs;
typedef FindTwinsArgs HashIndicesArgs, NumberTwinsArgs;

INLINE bool IsOwned(const FindTwinsArgs *k, int i) { return (uint64_t)(k->index[i] - k->first) < (uint64_t)k->owned; }

INLINE int *SlotOf(const FindTwinsArgs *k, int i)
{
  return k->table + ((Mix((uint64_t)k->index[i] / 32) * 32 + (uint64_t)k->index[i] % 32) & (uint64_t)(k->slots - 1));
}

INLINE void HashIndices(const HashIndicesArgs *k, int i)
{
  if (!IsOwned(k, i)) RaiseAtomically(SlotOf(k, i), INT_MAX - i);
}

INLINE void FindTwins(const FindTwinsArgs *k, int i)
{
  const int first = IsOwned(k, i) ? i : INT_MAX - *SlotOf(k, i);
  k->column[i] = k->index[first] == k->index[i] ? first : i;
  k->mark[i] = !IsOwned(k, i) && k->column[i] == i;
}

INLINE void NumberTwins(const NumberTwinsArgs *k, int i)
{
  k->column[i] = IsOwned(k, i) ? (int)(k->index[i] - k->first) : k->number[k->mark[k->column[i]]];
}

/* Item: a row of a, from `first` on. It joins row target[i] of `merged`, behind before[i] entries. With no targets it
   begins row i. AppendLengths finds those places, and leaves the lengths in merged.rowptr; its targets must differ. */
typedef struct {
  Csr a, merged;
  const int *target;
  int *before, first;
} AppendRowsArgs;
typedef AppendRowsArgs AppendLengthsArgs;

INLINE void AppendLengths(const AppendLengthsArgs *k, int item)
{
  const int i = k->first + item;
  int *length = k->merged.rowptr + (k->target ? k->target[i] : i);
  if (k->target) k->before[i] = *length;
  *length = (k->target ? *length : 0) + k->a.rowptr[i + 1] - k->a.rowptr[i];
}

INLINE void AppendRows(const AppendRowsArgs *k, int i, Group g)
{
  const int shift = (k->target ? k->merged.rowptr[k->target[i]] + k->before[i] : k->merged.rowptr[i]) - k->a.rowptr[i];
  FOR_ENTRIES (e, k->a, i, g) {
    k->merged.colidx[e + shift] = k->a.colidx[e];
    k->merged.values[e + shift] = k->a.values[e];
  }
}

/* Row i of picked = row index[i] of a. If a has no columns, only the values are copied. */
typedef struct {
  Csr a, picked;
  const int *index;
} PickRowsArgs;
typedef PickRowsArgs PickedLengthArgs;

INLINE void PickedLength(const PickedLengthArgs *k, int i)
{
  k->picked.rowptr[i] = k->a.rowptr[k->index[i] + 1] - k->a.rowptr[k->index[i]];
}

INLINE void PickRows(const PickRowsArgs *k, int i, Group g)
{
  const int shift = k->a.rowptr[k->index[i]] - k->picked.rowptr[i];
  FOR_ENTRIES (e, k->picked, i, g) {
    if (k->a.colidx) k->picked.colidx[e] = k->a.colidx[e + shift];
    k->picked.values[e] = k->a.values[e + shift];
  }
}

/* Item: a row. r = b - a x, as accurate as if it were summed in twice the precision: Dot2 of Ogita, Rump and Oishi
   (2005). x must have its ghosts. */
typedef struct {
  Csr a;
  const double *b, *x;
  double *r;
} CompensatedResidualArgs;

INLINE void CompensatedResidual(const CompensatedResidualArgs *k, int i)
{
  double sum = k->b[i], error = 0;
  for (int e = k->a.rowptr[i]; e < k->a.rowptr[i + 1]; e++) {
    const double a = -k->a.values[e], x = k->x[k->a.colidx[e]];
    const double term = a * x, next = sum + term, added = next - sum;
    error += fma(a, x, -term) + ((sum - (next - added)) + (term - added));
    sum = next;
  }
  k->r[i] = sum + error;
}
