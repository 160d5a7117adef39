/* The multigrid cycle as an operator. */
#pragma once
#include "levels.h"

/* One cycle from zero, on vectors that are scaled as the finest level's are. On floats it is linear only to their
   rounding, which a flexible method bears. */
LinOp LinOpFromCycle(Hierarchy *h, bool transpose);

/* The same on unscaled vectors of doubles. `inner` is the cycle, and works in the given precision. */
ScaledOp ScaledCycle(const Hierarchy *h, LinOp inner, Precision precision, bool transpose);
