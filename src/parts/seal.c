#include "seal.h"
#include <string.h>

static void Visit(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real)
{
  if (array && count) visitor->visit(visitor, p, array, count, bytes, real);
}

static void VisitInts(Visitor *visitor, int p, int *array, int64_t count)
{
  Visit(visitor, p, array, count, sizeof(int), false);
}

void VisitNumbers(Visitor *visitor, Field field, const int count[], Precision precision)
{
  FOR_PARTS (visitor->team, p) Visit(visitor, p, field.at[p], count[p], (int)precision, true);
}

void VisitIndices(Visitor *visitor, Field field, const int count[])
{
  FOR_PARTS (visitor->team, p) VisitInts(visitor, p, field.at[p], count[p]);
}

static void VisitRows(Visitor *visitor, int p, const Csr *rows)
{
  if (rows->rows) VisitInts(visitor, p, rows->start, rows->rows + (int64_t)1);
  VisitInts(visitor, p, rows->column, rows->entries);
}

static void VisitHalo(Visitor *visitor, int p, const Halo *halo)
{
  if (halo) VisitInts(visitor, p, halo->sent.at[p], RouteTotal(visitor->team, &halo->out, p));
}

void VisitPattern(Visitor *visitor, const Matrix *m)
{
  FOR_PARTS (visitor->team, p) VisitRows(visitor, p, &m->part[p]), VisitHalo(visitor, p, m->halo);
}

void VisitValues(Visitor *visitor, const Matrix *m)
{
  FOR_PARTS (visitor->team, p) Visit(visitor, p, m->part[p].value, m->part[p].entries, DOUBLE, true);
}

void VisitSlices(Visitor *visitor, const Operator *op)
{
  FOR_PARTS (visitor->team, p) {
    const Sliced *m = &op->part[p];
    if (!m->slices) continue;
    VisitInts(visitor, p, m->step_start, m->slices + 1);
    VisitInts(visitor, p, m->index_start, m->slices + 1);
    VisitInts(visitor, p, m->base, m->slices);
    VisitInts(visitor, p, m->index, (int64_t)SLICE * m->indices);
    Visit(visitor, p, m->value, (int64_t)SLICE * m->steps, (int)m->precision, true);
  }
}

void VisitBorder(Visitor *visitor, const Operator *op)
{
  FOR_PARTS (visitor->team, p) {
    const Border *b = &op->border[p];
    VisitRows(visitor, p, &b->pattern);
    VisitInts(visitor, p, b->row, b->pattern.rows);
    Visit(visitor, p, b->value, b->pattern.entries, (int)b->precision, true);
    VisitHalo(visitor, p, op->halo);
  }
}

void VisitOperator(Visitor *visitor, const Operator *op)
{
  VisitSlices(visitor, op);
  VisitBorder(visitor, op);
}

/* Gathers arrays until they fill a kernel. Each kernel adds to the sum of the one before, so nothing waits. */
typedef struct {
  Visitor visitor;
  Team *team;
  ChecksumArgs batch[MOST_PARTS];
  int spans[MOST_PARTS];
  int64_t pages[MOST_PARTS];
} Adder;

enum { MOST_PAGES = INT_MAX / PAGE_ITEMS };

static void Flush(Adder *adder, int p)
{
  if (!adder->spans[p]) return;
  TeamRun(adder->team, p, KERNEL_Checksum, (int)adder->pages[p] * PAGE_ITEMS, &adder->batch[p]);
  adder->batch[p] = (ChecksumArgs){.before = adder->team->executor[p]->sums};
  adder->spans[p] = 0, adder->pages[p] = 0;
}

static void Add(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real)
{
  Adder *adder = (Adder *)visitor;
  const Span span = {array, count * bytes / (int64_t)sizeof(Word)};
  (void)real;
  if (adder->spans[p] == SPANS || adder->pages[p] + Pages(span.words) > MOST_PAGES) Flush(adder, p);
  adder->batch[p].span[adder->spans[p]++] = span;
  adder->pages[p] += Pages(span.words);
}

Seal SealOf(Team *team, Tour *tour, const void *owner)
{
  Adder adder = {.visitor = {team, Add}, .team = team};
  Seal seal = {{0}};
  tour(owner, &adder.visitor);
  FOR_PARTS (team, p) Flush(&adder, p);
  TeamWait(team);
  FOR_PARTS (team, p)
    if (adder.batch[p].before && !team->executor[p]->failure)
      seal.checksum[p] = (int)fmod(team->executor[p]->sums[0], CHECKSUM_PRIME);
  return seal;
}

bool SealHolds(Team *team, Tour *tour, const void *owner, const Seal *seal)
{
  const Seal now = SealOf(team, tour, owner);
  return !memcmp(&now, seal, sizeof now);
}
