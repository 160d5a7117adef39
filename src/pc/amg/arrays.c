/* What a hierarchy has stored, for its checksum. */
#include "hierarchy.h"

void HierarchyTour(const void *owner, Visitor *visitor)
{
  const Hierarchy *h = owner;
  VisitNumbers(visitor, h->scale_in, h->finest.layout->count, FP64);
  if (HasTwoScales(h)) VisitNumbers(visitor, h->scale_out, h->finest.layout->count, FP64);
  for (const Level *level = &h->finest; level; level = Coarser(level)) {
    for (int transpose = 0; transpose <= h->has_transpose; transpose++) {
      if (level->end == NO_END) VisitSell(visitor, &level->a[transpose]);
      if (level->end != END_DENSELY) continue;
      VisitPattern(visitor, &level->inverse[transpose]);
      VisitValues(visitor, &level->inverse[transpose]);
    }
    if (level->transfer) VisitSell(visitor, &level->transfer->interpolation);
    if (level->transfer) VisitSell(visitor, &level->transfer->restriction);
  }
}

bool HierarchyIsIntact(const Hierarchy *h)
{
  return ChecksumMatches(h->distribution->team, HierarchyTour, h, &h->seal);
}
