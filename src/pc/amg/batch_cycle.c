#include "batch_cycle.h"
#include "cycle.h"
#include "sys/log.h"

bool HierarchyTakesBatches(const Hierarchy *h)
{
  if (!h->ready) return false;
  for (const Level *level = &h->finest; level; level = Coarser(level))
    if (level->correction.apply || level->direct == SOLVED_IN_PETSC ||
        (!level->direct && !level->smoother[PRE].type->takes_batches))
      return false;
  return true;
}

PetscErrorCode BatchCycleUnits(const Hierarchy *h, const DVec *r, ByColumn *unit)
{
  PetscFunctionBegin;
  PetscCall(BatchNorms(&h->scale_in, r, unit));
  for (int c = 0; c < BATCH; c++) unit->of[c] = isnormal(unit->of[c]) ? ldexp(1, -ilogb(unit->of[c])) : 1;
  PetscFunctionReturn(0);
}

WeightedBatch BatchCycleInput(const Hierarchy *h, Precision precision, ByColumn unit)
{
  return (WeightedBatch){{&h->finest.vectors[KindOfBatch(precision)].b, unit}, &h->scale_in};
}

PetscErrorCode BatchCycleOnInput(Hierarchy *h, WeightedBatch input, WeightedBatch *z)
{
  const LinOp cycle = LinOpFromCycle(h, false);

  PetscFunctionBegin;
  *z = (WeightedBatch){.term.batch = &h->out[KindOf(input.term.batch)], .weight = &h->scale_out};
  for (int c = 0; c < BATCH; c++) z->term.factor.of[c] = 1 / input.term.factor.of[c];
  PetscCall(PetscLogEventBegin(events.cycle, 0, 0, 0, 0));
  PetscCall(LinOpApply(&cycle, input.term.batch, z->term.batch, NULL));
  PetscCall(PetscLogEventEnd(events.cycle, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode BatchCycle(Hierarchy *h, Precision precision, ByColumn unit, const DVec *r, const DVec *z,
                          BatchDots *dots)
{
  const WeightedBatch in = BatchCycleInput(h, precision, unit);
  WeightedBatch out;

  PetscFunctionBegin;
  PetscCall(BatchWeigh(r->layout, in.term.batch, in.weight, false, (BatchTerm){r, unit}, NULL));
  PetscCall(BatchCycleOnInput(h, in, &out));
  PetscCall(BatchWeigh(r->layout, z, out.weight, true, out.term, dots));
  PetscFunctionReturn(0);
}
