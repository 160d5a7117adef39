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

PetscErrorCode BatchCycle(Hierarchy *h, Precision precision, ByColumn unit, const DVec *r, const DVec *z,
                          BatchDots *dots)
{
  const DVec *in = &h->finest.vectors[KindOfBatch(precision)].b, *out = &h->out[KindOfBatch(precision)];
  const LinOp cycle = LinOpFromCycle(h, false);

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.cycle, 0, 0, 0, 0));
  PetscCall(BatchWeigh(r->layout, in, &h->scale_in, false, (BatchTerm){r, unit}, NULL));
  PetscCall(LinOpApply(&cycle, in, out, NULL));
  for (int c = 0; c < BATCH; c++) unit.of[c] = 1 / unit.of[c];
  PetscCall(BatchWeigh(r->layout, z, &h->scale_out, true, (BatchTerm){out, unit}, dots));
  PetscCall(PetscLogEventEnd(events.cycle, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}
