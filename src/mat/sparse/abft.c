#include "abft.h"

PetscErrorCode AdjointWeightsInto(const Layout *layout, Precision precision, const PartArrays *u)
{
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, AbftWeights, layout->count[p], .precision = precision, .u = u->at[p],
        .first = layout->first[p]);
  return 0;
}

PetscErrorCode AdjointSides(const Layout *layout, const Adjoint *adjoint, Precision precision, const PartArrays *x,
                            Term y, Sides *sides)
{
  double sum[SUMS];

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    RUN(layout->team, p, AbftSums, layout->count[p], .precision = precision, .v_precision = adjoint->precision,
        .x = x->at[p], .y = y.field->at[p], .v = adjoint->v.at[p], .first = layout->first[p]);
  PetscCall(TeamSum(layout->team, sum));
  *sides = (Sides){y.factor * sum[0], sum[1], fabs(y.factor) * sqrt(sum[2]) + sqrt(sum[3]), isfinite(sum[3])};
  PetscFunctionReturn(0);
}
