#include "advection.h"

enum { SAMPLED_ROWS = 4096 };

/* Each level doubles the cell Peclet number, so that even a slight advection leaves Galerkin's coarse levels without a
   dominant diagonal. Only a scalar M-matrix, as upwinding gives, stands that; it gains from the dearer set-up only
   once there is no diffusion at all. */
static bool IsAdvective(double skew, double wrong_sign, bool is_system)
{
  return skew > (wrong_sign > 0.01 || is_system ? 0.05 : 0.999);
}

PetscErrorCode ChooseCoarsener(Hierarchy *h, LevelSetup *fine)
{
  const CsrMatrix *a = &fine->a;
  const Layout *rows = a->rows;
  const AdvectionPolicy policy = h->options.advection;
  double sum[SUMS];

  PetscFunctionBegin;
  h->coarsener = h->options.coarsener;
  h->skew = 0;
  if (h->failure || policy == NEVER_ADVECTIVE || (!h->is_unsymmetric && policy != ALWAYS_ADVECTIVE))
    PetscFunctionReturn(0);
  FOR_PARTS (rows->team, p)
    RUN(rows->team, p, MeasureAdvection, a->part[p].rows, .a = a->part[p], .diagonal = fine->diagonal.at[p],
        .inv_sqrt_diag = fine->inv_sqrt_diag.at[p], .first = rows->first[p], .stride = 1 + rows->size / SAMPLED_ROWS,
        .block = rows->block, .dense_row_limit = fine->dense_row_limit);
  PetscCall(TeamSum(rows->team, sum));
  const bool has_functions = rows->block > 1 && sum[3] <= 0;
  h->skew = sum[1] > 0 ? sum[0] / sum[1] : 0;
  if (policy == ADVECTIVE_IF_NEEDED && !IsAdvective(h->skew, sum[2] / fmax(sum[1], 1e-300), has_functions))
    PetscFunctionReturn(0);
  h->coarsener = &advective_coarsener;
  if (!has_functions) PetscFunctionReturn(0);
  fine->functions = LevelVector(fine, false);
  FOR_PARTS (rows->team, p)
    RUN(rows->team, p, NumberFunctions, rows->count[p], .function = fine->functions.at[p], .block = rows->block);
  PetscFunctionReturn(0);
}
