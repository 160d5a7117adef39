#include "checksum.h"
#include <string.h>

void VisitArray(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real)
{
  if (array && count) visitor->visit(visitor, p, array, count, bytes, real);
}

void VisitIndices(Visitor *visitor, PartArrays indices, const int count[])
{
  FOR_PARTS (visitor->team, p) VisitArray(visitor, p, indices.at[p], count[p], sizeof(int), false);
}

/* Gathers arrays until they fill a kernel. Each kernel adds to the sum of the one before, so nothing waits. */
typedef struct {
  Visitor visitor;
  Team *team;
  SumWordsArgs batch[MAX_PARTS];
  int spans[MAX_PARTS];
  int64_t pages[MAX_PARTS];
} Adder;

enum { MAX_PAGES = INT_MAX / PAGE_ITEMS };

static void Flush(Adder *adder, int p)
{
  if (!adder->spans[p]) return;
  TeamRun(adder->team, p, KERNEL_SumWords, (int)adder->pages[p] * PAGE_ITEMS, &adder->batch[p]);
  adder->batch[p] = (SumWordsArgs){.before = adder->team->executor[p]->sums};
  adder->spans[p] = 0;
  adder->pages[p] = 0;
}

static void Add(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real)
{
  Adder *adder = (Adder *)visitor;
  const Span span = {array, count * bytes / (int64_t)sizeof(Word)};
  (void)real;
  if (adder->spans[p] == SPANS || adder->pages[p] + Pages(span.words) > MAX_PAGES) Flush(adder, p);
  adder->batch[p].span[adder->spans[p]++] = span;
  adder->pages[p] += Pages(span.words);
}

bool ChecksumAudit(Team *team, ArrayLister *list, const void *owner, Checksum *checksum, Audit audit)
{
  Adder adder = {.visitor = {team, Add}, .team = team};
  Checksum now = {.is_taken = true};
  if (checksum->is_taken != (audit == AUDIT_COMPARE)) return true;
  list(owner, &adder.visitor);
  FOR_PARTS (team, p) Flush(&adder, p);
  TeamWait(team);
  FOR_PARTS (team, p)
    if (adder.batch[p].before && !team->executor[p]->failure)
      now.sum[p] = (int)fmod(team->executor[p]->sums[0], CHECKSUM_PRIME);
  if (audit == AUDIT_TAKE) *checksum = now;
  return !memcmp(now.sum, checksum->sum, sizeof now.sum);
}
