/* The algorithm-based check of a linear map M (Huang and Abraham, 1984). With fixed weights u, and v = M' u found once,
   y = M x must give u.y = v.x. A wrong entry of y, or of anything on the way to it, upsets that. Collective. */
#pragma once
#include "vec/vector.h"

typedef struct {
  bool is_usable;
  PartArrays v;
  Precision precision;
} Adjoint;

/* u.y and v.x, and the size of their terms. */
typedef struct {
  double out, in, size;
  bool has_finite_input;
} Sides;

PetscErrorCode AdjointWeightsInto(const Layout *layout, Precision precision, const PartArrays *u);
PetscErrorCode AdjointSides(const Layout *layout, const Adjoint *adjoint, Precision precision, const PartArrays *x,
                            Term y, Sides *sides);

/* Whether a gap is more than the tolerance explains. */
static inline bool IsUpset(double gap, double size, double tolerance)
{
  return !(fabs(gap) <= tolerance * size && isfinite(size));
}
