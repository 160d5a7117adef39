/* Uploads a matrix. Its rows are rearranged as they are packed, since a pass of its own over them on the host would
   cost more than the whole upload. */
#include "mirror.h"
#include <petscsf.h>
#include <string.h>

typedef struct {
  const Placement *placement, *columns;
  const Aij *aij;
  int *before;                  /* with an order: the entries before each of its places */
  PetscInt lower;               /* the foreign columns that come before the rank's own */
  Shipment entries, listed;     /* listed: the columns that are not the piece's part's own */
  int *column[MOST_PARTS];      /* for each piece, what the rank's own columns and then the foreign ones become */
  int tabled;                   /* how many own columns those have: all, or none if they only shift */
  int64_t *indices[MOST_PARTS]; /* of the listed columns */
} Import;

static int64_t EntriesBefore(const Import *im, int place)
{
  return im->before ? im->before[place] : (int64_t)AijStart(&im->aij->own, place) + AijStart(&im->aij->other, place);
}

static PetscErrorCode CountEntries(Scope *work, Import *im, int64_t total[])
{
  const Placement *placement = im->placement;
  const AijBlock *own = &im->aij->own, *other = &im->aij->other;

  PetscFunctionBegin;
  if (placement->order) PetscCall(HOST_ARRAY(work, placement->rows + 1, &im->before));
  for (int place = 0; placement->order && place < placement->rows; place++) {
    const int row = placement->order[place];
    im->before[place + 1] = im->before[place] + (int)(AijStart(own, row + 1) - AijStart(own, row) +
                                                      AijStart(other, row + 1) - AijStart(other, row));
  }
  while (im->lower < im->aij->foreign_count && im->aij->foreign[im->lower] < im->aij->first) im->lower++;
  im->entries = placement->pieces;
  for (int k = 0; k < im->entries.count; k++) {
    const int first = placement->first[k], end = first + (int)placement->pieces.cargo[k].count;
    im->entries.cargo[k].count = EntriesBefore(im, end) - EntriesBefore(im, first);
  }
  PetscCall(ShipmentStow(work->team, &im->entries, total));
  PetscFunctionReturn(0);
}

/* Row i's item is where it ends. */
static void PackEnds(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const Import *im = context;
  const int place = im->placement->first[piece];
  const int64_t shift = im->entries.cargo[piece].offset - EntriesBefore(im, place);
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

/* For columns, `number` translates the block's, or with none they move by `shift`. For places, `before` counts the
 * entries of the blocks before it. */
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
  first += skipped, to->skip -= skipped, to->count -= count;
  if (packed == VALUES && count)
    to->value = (double *)memcpy(to->value, block->value + first, count * sizeof(double)) + count;
  if (packed == COLUMNS && !from->number && count)
    ShiftColumns(to->index, block->column + first, count, from->shift), to->index += count;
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

/* A row's columns keep their rising order, which banded slices need. */
INLINE void PackEntries(const Import *im, int piece, int64_t first, Packing to, Packed packed)
{
  const AijBlock *own = &im->aij->own, *other = &im->aij->other;
  const Source near = {own, im->tabled ? im->column[piece] : NULL, (int)im->columns->pieces.cargo[piece].offset, 0},
               far = {other, packed == COLUMNS ? im->column[piece] + im->tabled : NULL, 0, own->start[own->rows]};
  int place = im->placement->first[piece], end = place + (int)im->placement->pieces.cargo[piece].count;
  first += EntriesBefore(im, place);
  while (end - place > 1) {
    const int middle = place + (end - place) / 2;
    if (EntriesBefore(im, middle) <= first) place = middle;
    else end = middle;
  }
  for (to.skip = first - EntriesBefore(im, place); to.count; place++) {
    const int row = PlacedRow(im->placement, place);
    const int plain_end = im->placement->order ? row : EndOfPlainRows(im, row, to.skip + to.count);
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
  const Placement *placement = im->columns;
  bool keeps = !placement->order;
  for (int k = 0; k < placement->pieces.count; k++) {
    const Cargo *piece = &placement->pieces.cargo[k], *entries = &im->entries.cargo[k];
    if (!piece->count && !entries->count) continue;
    keeps &= placement->layout->start[piece->part] + piece->offset == im->aij->first + placement->first[k];
    keeps &= placement->team->ranks == 1 || (piece->count == placement->rows && piece->part == entries->part);
  }
  return keeps;
}

/* The parts' numbers for the rank's own columns, and behind them for the foreign ones. Collective. */
static PetscErrorCode NumberColumns(Scope *work, const Import *im, PetscInt **number)
{
  const Placement *placement = im->columns;
  const Aij *aij = im->aij;
  PetscLayout owners;
  PetscSF forest;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, (size_t)placement->rows + aij->foreign_count, number));
  for (int k = 0; k < placement->pieces.count; k++) {
    const Cargo *piece = &placement->pieces.cargo[k];
    const int64_t first = placement->layout->start[piece->part] + piece->offset;
    for (int i = 0; i < piece->count; i++)
      (*number)[PlacedRow(placement, placement->first[k] + i)] = (PetscInt)(first + i);
  }
  if (work->team->ranks == 1) PetscFunctionReturn(0);
  PetscCall(PetscLayoutCreateFromSizes(work->team->comm, placement->rows, PETSC_DECIDE, 1, &owners));
  PetscCall(PetscSFCreate(work->team->comm, &forest));
  PetscCall(
      PetscSFSetGraphLayout(forest, owners, aij->foreign_count, NULL, PETSC_USE_POINTER, (PetscInt *)aij->foreign));
  PetscCall(PetscSFBcastBegin(forest, MPIU_INT, *number, *number + placement->rows, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(forest, MPIU_INT, *number, *number + placement->rows, MPI_REPLACE));
  PetscCall(PetscSFDestroy(&forest));
  PetscCall(PetscLayoutDestroy(&owners));
  PetscFunctionReturn(0);
}

/* Gives each piece its table of columns, in the numbering that MatrixRelabel() then tidies. Collective on the node. */
static PetscErrorCode MakeTables(Scope *work, const PetscInt number[], Import *im, int64_t listed[])
{
  const int64_t *start = im->columns->layout->start, columns = (int64_t)im->tabled + im->aij->foreign_count;

  PetscFunctionBegin;
  im->listed = im->entries;
  for (int k = 0; k < im->listed.count; k++) {
    Cargo *cargo = &im->listed.cargo[k];
    cargo->count = 0;
    for (int64_t j = 0; im->entries.cargo[k].count && j < columns; j++)
      cargo->count += number[j] < start[cargo->part] || number[j] >= start[cargo->part + 1];
  }
  PetscCall(ShipmentStow(work->team, &im->listed, listed));
  for (int k = 0; k < im->listed.count; k++) {
    const Cargo *cargo = &im->listed.cargo[k];
    const int64_t first = start[cargo->part], end = start[cargo->part + 1];
    if (!im->entries.cargo[k].count) continue;
    PetscCall(HOST_ARRAY(work, columns, &im->column[k]));
    PetscCall(HOST_ARRAY(work, cargo->count, &im->indices[k]));
    for (int64_t j = 0, at = 0; j < columns; j++) {
      const bool own = number[j] >= first && number[j] < end;
      im->column[k][j] = (int)(own ? number[j] - first : end - first + cargo->offset + at);
      if (!own) im->indices[k][at++] = number[j];
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ConveyPattern(Scope *scope, Scope *work, Import *im, Matrix *m)
{
  Team *team = scope->team;
  Field ends = {{NULL}}, columns = {{NULL}}, on_parts = {{NULL}};
  int64_t count[MOST_PARTS];
  PetscInt *number = NULL;
  bool keeps = false;
  Indices listed;

  PetscFunctionBegin;
  PetscCall(Everywhere(team->comm, KeepsNumbers(im), &keeps));
  if (!keeps) PetscCall(NumberColumns(work, im, &number));
  im->tabled = keeps ? 0 : im->columns->rows;
  PetscCall(MakeTables(work, keeps ? im->aij->foreign : number, im, count));
  FOR_PARTS (team, p) {
    if (count[p] >= INT_MAX - m->part[p].owned) FailOnLimit(team, p), count[p] = 0;
    Zero(team, p, m->part[p].start, sizeof(int));
    ends.at[p] = m->part[p].start + 1, columns.at[p] = m->part[p].column;
    on_parts.at[p] = PartArray(work, p, listed.count[p] = (int)count[p], sizeof(int64_t));
  }
  PetscCall(Convey(team, TO_PARTS, &im->placement->pieces, sizeof(int), PackEnds, im, ends));
  PetscCall(Convey(team, TO_PARTS, &im->entries, sizeof(int), PackColumns, im, columns));
  PetscCall(Convey(team, TO_PARTS, &im->listed, sizeof(int64_t), PackListed, im, on_parts));
  FOR_PARTS (team, p) {
    PetscCall(HOST_ARRAY(work, count[p], &listed.index[p]));
    Download(team, p, listed.index[p], on_parts.at[p], count[p] * sizeof(int64_t));
  }
  Numbering numbering = NumberingOf(m->columns, listed);
  FOR_PARTS (team, p)
    if (keeps && team->ranks == 1 && m->part[p].entries) numbering.first[p] = 0, numbering.count[p] = im->columns->rows;
  PetscCall(MatrixRelabel(scope, &numbering, m));
  PetscFunctionReturn(0);
}

/* Values that are on PETSc's GPU are put in order on the parts. The host sends only their places. */
static PetscErrorCode GatherValues(Scope *work, const Import *im, const Matrix *m)
{
  const Aij *aij = im->aij;
  const size_t own = AijStart(&aij->own, aij->own.rows), other = aij->entries - own;
  const Field place = EntryField(work, m, sizeof(int));

  PetscFunctionBegin;
  if (aij->entries >= INT_MAX) FailOnLimit(work->team, 0);
  PetscCall(Convey(work->team, TO_PARTS, &im->entries, sizeof(int), PackPlaces, im, place));
  FOR_PARTS (work->team, p) {
    if (!m->part[p].entries) continue;
    double *all = PartArray(work, p, aij->entries, sizeof(double));
    Copy(work->team, p, all, aij->own.value, own * sizeof(double));
    Copy(work->team, p, all + own, aij->other.value, other * sizeof(double));
    RUN(work->team, p, Pack, m->part[p].entries, .buffer = m->part[p].value, .x = all, .index = place.at[p],
        .bytes = DOUBLE);
  }
  PetscFunctionReturn(0);
}

/* The part that takes all of a lone rank's rows as they are, or -1. */
static int WholePart(const Placement *placement)
{
  if (placement->team->ranks > 1 || placement->order || sizeof(PetscInt) != sizeof(int)) return -1;
  FOR_PARTS (placement->team, p)
    if (placement->layout->count[p] == placement->rows) return p;
  return -1;
}

static void CreateParts(Scope *scope, const Layout *rows, const Layout *columns, const int64_t entries[], Matrix *m)
{
  *m = (Matrix){.rows = rows, .columns = columns};
  FOR_PARTS (scope->team, p) {
    Csr *part = &m->part[p];
    *part = (Csr){
        .rows = rows->count[p], .owned = columns->count[p], .columns = columns->count[p], .entries = (int)entries[p]};
    if (entries[p] >= INT_MAX) FailOnLimit(scope->team, p), part->entries = 0;
    part->start = PartArray(scope, p, part->rows, sizeof(int));
    if (!part->rows) Zero(scope->team, p, part->start, sizeof(int));
  }
  MatrixCreateColumns(scope, m), MatrixCreateValues(scope, m);
}

PetscErrorCode MatrixImport(Scope *scope, const Placement *rows, const Placement *columns, const Aij *aij,
                            bool values_only, Matrix *m)
{
  Team *team = scope->team;
  Import im = {.placement = rows, .columns = columns, .aij = aij};
  const int whole = WholePart(rows) == WholePart(columns) ? WholePart(rows) : -1;
  int64_t entries[MOST_PARTS];
  Field values = {{NULL}};
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(CountEntries(work, &im, entries));
  if (!values_only) CreateParts(scope, rows->layout, columns->layout, entries, m);
  PetscCall(TeamCheck(team));
  if (whole >= 0) {
    const Csr *part = &m->part[whole];
    if (!values_only) Upload(team, whole, part->start, aij->own.start, (part->rows + (size_t)1) * sizeof(int));
    if (!values_only) Upload(team, whole, part->column, aij->own.column, part->entries * sizeof(int));
    (aij->values_on_gpu ? Copy : Upload)(team, whole, part->value, aij->own.value, part->entries * sizeof(double));
  } else {
    if (!values_only) PetscCall(ConveyPattern(scope, work, &im, m));
    FOR_PARTS (team, p) values.at[p] = m->part[p].value;
    if (aij->values_on_gpu) PetscCall(GatherValues(work, &im, m));
    else PetscCall(Convey(team, TO_PARTS, &im.entries, sizeof(double), PackValues, &im, values));
  }
  if (aij->values_on_gpu) TeamWait(team);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
