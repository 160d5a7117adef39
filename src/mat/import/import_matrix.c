/* Uploads a matrix. Its rows are rearranged as they are packed, since a pass of its own over them on the host would
   cost more than the whole upload. */
#include "device_mat.h"
#include "import_ranges.h"
#include <petscsf.h>
#include <string.h>

typedef struct {
  const RowDistribution *distribution, *columns;
  const Aij *aij;
  int *before;                  /* with an order: the entries before each of its places */
  PetscInt lower;               /* the foreign columns that come before the rank's own */
  TransferPlan entries, listed; /* listed: the columns that are not the piece's part's own */
  int *column[MAX_PARTS];       /* for each piece, what the rank's own columns and then the foreign ones become */
  int tabled;                   /* how many own columns those have: all, or none if they only shift */
  int64_t *indices[MAX_PARTS];  /* of the listed columns */
} Import;

static int64_t EntriesBefore(const Import *im, int place)
{
  return im->before ? im->before[place] : (int64_t)AijStart(&im->aij->own, place) + AijStart(&im->aij->other, place);
}

static PetscErrorCode CountEntries(Arena *work, Import *im, int64_t total[])
{
  const RowDistribution *distribution = im->distribution;
  const AijBlock *own = &im->aij->own, *other = &im->aij->other;

  PetscFunctionBegin;
  if (distribution->order) PetscCall(HOST_ARRAY(work, distribution->rows + 1, &im->before));
  for (int place = 0; distribution->order && place < distribution->rows; place++) {
    const int row = distribution->order[place];
    im->before[place + 1] = im->before[place] + (int)(AijStart(own, row + 1) - AijStart(own, row) +
                                                      AijStart(other, row + 1) - AijStart(other, row));
  }
  while (im->lower < im->aij->foreign_count && im->aij->foreign[im->lower] < im->aij->first) im->lower++;
  im->entries = distribution->pieces;
  for (int k = 0; k < im->entries.count; k++) {
    const int first = distribution->first[k], end = first + (int)distribution->pieces.segment[k].count;
    im->entries.segment[k].count = EntriesBefore(im, end) - EntriesBefore(im, first);
  }
  PetscCall(TransferPlanSetOffsets(work->team, &im->entries, total));
  PetscFunctionReturn(0);
}

/* Packs the row pointers. Row i's item is rowptr[i + 1]. */
static void PackEnds(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const Import *im = context;
  const int place = im->distribution->first[piece];
  const int64_t shift = im->entries.segment[piece].offset - EntriesBefore(im, place);
  for (int64_t i = 0; i < count; i++)
    ((int *)items)[i] = (int)(shift + EntriesBefore(im, (int)(place + first + i + 1)));
}

/* An entry's place is that among the own block's values and then the other's. */
typedef enum { VALUES, COLUMNS, PLACES } Packed;

/* What is left to pack. */
typedef struct {
  int64_t skip, count;
  double *value;
  int *index;
} Packing;

/* When columns are packed, `number` translates them, or they move by `shift` if it is NULL. When places are, `before`
   counts the entries of the earlier blocks. */
typedef struct {
  const AijBlock *block;
  const int *number;
  int shift;
  PetscInt before;
} Source;

INLINE void ShiftColumns(int *restrict to, const PetscInt *restrict from, PetscInt count, int shift)
{
  for (PetscInt e = 0; e < count; e++) to[e] = (int)from[e] + shift;
}

INLINE void PackRun(Packing *to, const Source *from, PetscInt first, PetscInt end, Packed packed)
{
  const AijBlock *block = from->block;
  const PetscInt skipped = (PetscInt)PetscMin(to->skip, end - first),
                 count = (PetscInt)PetscMin(to->count, end - first - skipped);
  first += skipped;
  to->skip -= skipped;
  to->count -= count;
  if (packed == VALUES && count) {
    memcpy(to->value, block->value + first, count * sizeof(double));
    to->value += count;
  }
  if (packed == COLUMNS && !from->number && count) {
    ShiftColumns(to->index, block->column + first, count, from->shift);
    to->index += count;
  }
  for (PetscInt e = first; packed == COLUMNS && from->number && e < first + count; e++) {
    if (e % 16 == 0) Prefetch(block->column + e, 16 * sizeof(PetscInt));
    *to->index++ = from->number[block->column[e]];
  }
  for (PetscInt e = first; packed == PLACES && e < first + count; e++) *to->index++ = (int)(from->before + e);
}

/* The end of the rows from `row` on that have no foreign column, and so lie side by side as they will on the part. */
static int EndOfPlainRows(const Import *im, int row, int64_t entries)
{
  const AijBlock *own = &im->aij->own, *other = &im->aij->other;
  int end = row;
  while (end < own->rows && AijStart(other, end + 1) == AijStart(other, row) &&
         own->start[end] - own->start[row] < entries)
    end++;
  return end;
}

/* A row's columns keep their rising order, which DIA slices need. */
INLINE void PackEntries(const Import *im, int piece, int64_t first, Packing to, Packed packed)
{
  const AijBlock *own = &im->aij->own, *other = &im->aij->other;
  const Source near = {own, im->tabled ? im->column[piece] : NULL, (int)im->columns->pieces.segment[piece].offset, 0},
               far = {other, packed == COLUMNS ? im->column[piece] + im->tabled : NULL, 0, own->start[own->rows]};
  int place = im->distribution->first[piece], end = place + (int)im->distribution->pieces.segment[piece].count;
  first += EntriesBefore(im, place);
  while (end - place > 1) {
    const int middle = place + (end - place) / 2;
    if (EntriesBefore(im, middle) <= first) place = middle;
    else end = middle;
  }
  for (to.skip = first - EntriesBefore(im, place); to.count; place++) {
    const int row = DistributedRow(im->distribution, place);
    const int plain_end = im->distribution->order ? row : EndOfPlainRows(im, row, to.skip + to.count);
    if (plain_end > row) {
      PackRun(&to, &near, own->start[row], own->start[plain_end], packed);
      place = plain_end - 1;
      continue;
    }
    const PetscInt start = AijStart(other, row), stop = AijStart(other, row + 1);
    PetscInt middle = start;
    while (middle < stop && other->column[middle] < im->lower) middle++;
    if (middle > start) PackRun(&to, &far, start, middle, packed);
    PackRun(&to, &near, own->start[row], own->start[row + 1], packed);
    if (stop > middle) PackRun(&to, &far, middle, stop, packed);
  }
}

static void PackValues(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  PackEntries(context, piece, first, (Packing){.count = count, .value = items}, VALUES);
}

static void PackColumns(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  PackEntries(context, piece, first, (Packing){.count = count, .index = items}, COLUMNS);
}

static void PackPlaces(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  PackEntries(context, piece, first, (Packing){.count = count, .index = items}, PLACES);
}

static void PackListed(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  for (int64_t i = 0; i < count; i++) ((int64_t *)items)[i] = ((const Import *)context)->indices[piece][first + i];
}

/* Whether the parts give this rank's columns the program's numbers, and each of its pieces can take them with a shift.
   A lone rank's can. Otherwise all its entries must go to the part that has those columns, as is usual when ranks share
   a GPU. */
static bool KeepsNumbers(const Import *im)
{
  const RowDistribution *distribution = im->columns;
  bool keeps = !distribution->order;
  for (int k = 0; k < distribution->pieces.count; k++) {
    const Segment *piece = &distribution->pieces.segment[k], *entries = &im->entries.segment[k];
    if (!piece->count && !entries->count) continue;
    keeps &= distribution->layout->start[piece->part] + piece->offset == im->aij->first + distribution->first[k];
    keeps &= distribution->team->ranks == 1 || (piece->count == distribution->rows && piece->part == entries->part);
  }
  return keeps;
}

/* The parts' numbers for the rank's own columns, and behind them for the foreign ones. Collective. */
static PetscErrorCode NumberColumns(Arena *work, const Import *im, PetscInt **number)
{
  const RowDistribution *distribution = im->columns;
  const Aij *aij = im->aij;
  PetscLayout owners;
  PetscSF forest;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, (size_t)distribution->rows + aij->foreign_count, number));
  for (int k = 0; k < distribution->pieces.count; k++) {
    const Segment *piece = &distribution->pieces.segment[k];
    const int64_t first = distribution->layout->start[piece->part] + piece->offset;
    for (int i = 0; i < piece->count; i++)
      (*number)[DistributedRow(distribution, distribution->first[k] + i)] = (PetscInt)(first + i);
  }
  if (work->team->ranks == 1) PetscFunctionReturn(0);
  PetscCall(PetscLayoutCreateFromSizes(work->team->comm, distribution->rows, PETSC_DECIDE, 1, &owners));
  PetscCall(PetscSFCreate(work->team->comm, &forest));
  PetscCall(
      PetscSFSetGraphLayout(forest, owners, aij->foreign_count, NULL, PETSC_USE_POINTER, (PetscInt *)aij->foreign));
  PetscCall(PetscSFBcastBegin(forest, MPIU_INT, *number, *number + distribution->rows, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(forest, MPIU_INT, *number, *number + distribution->rows, MPI_REPLACE));
  PetscCall(PetscSFDestroy(&forest));
  PetscCall(PetscLayoutDestroy(&owners));
  PetscFunctionReturn(0);
}

/* Gives each piece its table of columns, in the numbering that CsrRelabel() then tidies. Collective on the node. */
static PetscErrorCode MakeTables(Arena *work, const PetscInt number[], Import *im, int64_t listed[])
{
  const int64_t *start = im->columns->layout->start, columns = (int64_t)im->tabled + im->aij->foreign_count;

  PetscFunctionBegin;
  im->listed = im->entries;
  for (int k = 0; k < im->listed.count; k++) {
    Segment *segment = &im->listed.segment[k];
    segment->count = 0;
    for (int64_t j = 0; im->entries.segment[k].count && j < columns; j++)
      if (number[j] < start[segment->part] || number[j] >= start[segment->part + 1]) segment->count++;
  }
  PetscCall(TransferPlanSetOffsets(work->team, &im->listed, listed));
  for (int k = 0; k < im->listed.count; k++) {
    const Segment *segment = &im->listed.segment[k];
    const int64_t first = start[segment->part], end = start[segment->part + 1];
    if (!im->entries.segment[k].count) continue;
    PetscCall(HOST_ARRAY(work, columns, &im->column[k]));
    PetscCall(HOST_ARRAY(work, segment->count, &im->indices[k]));
    for (int64_t j = 0, at = 0; j < columns; j++) {
      const bool own = number[j] >= first && number[j] < end;
      im->column[k][j] = (int)(own ? number[j] - first : end - first + segment->offset + at);
      if (!own) im->indices[k][at++] = number[j];
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode StagePattern(Arena *arena, Arena *work, Import *im, CsrMatrix *m)
{
  Team *team = arena->team;
  PartArrays ends = {{NULL}}, columns = {{NULL}}, on_parts = {{NULL}};
  int64_t count[MAX_PARTS];
  PetscInt *number = NULL;
  bool keeps = false;
  Indices listed;

  PetscFunctionBegin;
  PetscCall(AllTrue(team->comm, KeepsNumbers(im), &keeps));
  if (!keeps) PetscCall(NumberColumns(work, im, &number));
  im->tabled = keeps ? 0 : im->columns->rows;
  PetscCall(MakeTables(work, keeps ? im->aij->foreign : number, im, count));
  FOR_PARTS (team, p) {
    if (count[p] >= INT_MAX - m->part[p].owned) {
      FailOnLimit(team, p);
      count[p] = 0;
    }
    Zero(team, p, m->part[p].rowptr, sizeof(int));
    ends.at[p] = m->part[p].rowptr + 1;
    columns.at[p] = m->part[p].colidx;
    listed.count[p] = (int)count[p];
    on_parts.at[p] = ArenaAllocate(work, p, count[p], sizeof(int64_t));
  }
  PetscCall(StagedCopy(team, TO_PARTS, &im->distribution->pieces, sizeof(int), PackEnds, im, ends));
  PetscCall(StagedCopy(team, TO_PARTS, &im->entries, sizeof(int), PackColumns, im, columns));
  PetscCall(StagedCopy(team, TO_PARTS, &im->listed, sizeof(int64_t), PackListed, im, on_parts));
  FOR_PARTS (team, p) {
    PetscCall(HOST_ARRAY(work, count[p], &listed.index[p]));
    Download(team, p, listed.index[p], on_parts.at[p], count[p] * sizeof(int64_t));
  }
  Numbering numbering = NumberingOf(m->columns, listed);
  FOR_PARTS (team, p)
    if (keeps && team->ranks == 1 && m->part[p].nnz) {
      numbering.first[p] = 0;
      numbering.count[p] = im->columns->rows;
    }
  PetscCall(CsrRelabel(arena, &numbering, m));
  PetscFunctionReturn(0);
}

/* Values that are on PETSc's GPU are put in order on the parts. The host sends only their places. */
static PetscErrorCode GatherValues(Arena *work, const Import *im, const CsrMatrix *m)
{
  const Aij *aij = im->aij;
  const size_t own = AijStart(&aij->own, aij->own.rows), other = aij->entries - own;
  const PartArrays place = CsrEntryArrays(work, m, sizeof(int));

  PetscFunctionBegin;
  if (aij->entries >= INT_MAX) FailOnLimit(work->team, 0);
  PetscCall(StagedCopy(work->team, TO_PARTS, &im->entries, sizeof(int), PackPlaces, im, place));
  FOR_PARTS (work->team, p) {
    if (!m->part[p].nnz) continue;
    double *all = ArenaAllocate(work, p, aij->entries, sizeof(double));
    Copy(work->team, p, all, aij->own.value, own * sizeof(double));
    Copy(work->team, p, all + own, aij->other.value, other * sizeof(double));
    RUN(work->team, p, Pack, m->part[p].nnz, .buffer = m->part[p].values, .x = all, .index = place.at[p],
        .bytes = sizeof(double));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode CsrImport(Arena *arena, const RowDistribution *rows, const RowDistribution *columns, const Aij *aij,
                         bool values_only, CsrMatrix *m)
{
  Team *team = arena->team;
  Import im = {.distribution = rows, .columns = columns, .aij = aij};
  int64_t entries[MAX_PARTS];
  PartArrays values = {{NULL}};
  Arena *work;

  PetscFunctionBegin;
  if (DistributionIsInRanges(rows) && DistributionIsInRanges(columns)) {
    PetscCall(CsrUploadRanges(arena, rows->layout, columns->layout, aij, values_only, m));
    if (!values_only) PetscCall(CsrLocalizeRanges(arena, aij, m));
    PetscFunctionReturn(0);
  }
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(CountEntries(work, &im, entries));
  if (!values_only) CsrCreate(arena, rows->layout, columns->layout, entries, m);
  PetscCall(TeamCheck(team));
  if (!values_only) PetscCall(StagePattern(arena, work, &im, m));
  FOR_PARTS (team, p) values.at[p] = m->part[p].values;
  if (aij->values_on_gpu) PetscCall(GatherValues(work, &im, m));
  else PetscCall(StagedCopy(team, TO_PARTS, &im.entries, sizeof(double), PackValues, &im, values));
  if (aij->values_on_gpu) TeamWait(team);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
