/* What a hierarchy has stored, for its checksum. */
#include "hierarchy.h"

void HierarchyTour(const void *owner, Visitor *visitor)
{
  const Hierarchy *h = owner;
  VisitNumbers(visitor, h->scale_in, h->finest.layout->count, DOUBLE);
  if (HasTwoScales(h)) VisitNumbers(visitor, h->scale_out, h->finest.layout->count, DOUBLE);
  for (const Level *level = &h->finest; level; level = Coarser(level)) {
    for (int transpose = 0; transpose <= h->has_transpose; transpose++) {
      if (level->end == NO_END) VisitOperator(visitor, &level->a[transpose]);
      if (level->end != END_DENSELY) continue;
      VisitPattern(visitor, &level->inverse[transpose]);
      VisitValues(visitor, &level->inverse[transpose]);
    }
    if (level->transfer) VisitOperator(visitor, &level->transfer->interpolation);
    if (level->transfer) VisitOperator(visitor, &level->transfer->restriction);
  }
}

bool HierarchyIsIntact(const Hierarchy *h) { return SealHolds(h->placement->team, HierarchyTour, h, &h->seal); }
