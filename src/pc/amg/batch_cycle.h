/* A hierarchy's cycle on a batch of the program's residuals. */
#pragma once
#include "levels.h"
#include "vec/batch.h"

/* Roughly the batches of doubles that its vectors are worth. */
enum { BATCHES_IN_CYCLE = 10 };

/* Whether every step of its cycle takes a batch. */
bool HierarchyTakesBatches(const Hierarchy *h);

/* For each column, the power of two that brings r into float's range. Collective. */
PetscErrorCode BatchCycleUnits(const Hierarchy *h, const DVec *r, ByColumn *unit);

/* z = M r, on vectors of the given precision that HierarchyCreateVectors() has made. The dots may be NULL. Collective.
 */
PetscErrorCode BatchCycle(Hierarchy *h, Precision precision, ByColumn unit, const DVec *r, const DVec *z,
                          BatchDots *dots);

/* The same, for a caller that scales in passes of its own. It fills the input's batch with r times the input's weights
   and factors. z's weights count as unsigned. */
WeightedBatch BatchCycleInput(const Hierarchy *h, Precision precision, ByColumn unit);
PetscErrorCode BatchCycleOnInput(Hierarchy *h, WeightedBatch input, WeightedBatch *z);
