#include "advection.h"

enum { SAMPLED_ROWS = 4096 };

/* Each level doubles the cell Peclet number, so that even a slight advection leaves Galerkin's coarse levels without a
   dominant diagonal. Only a scalar M-matrix, as upwinding gives, stands that; it gains from the dearer set-up only
   once there is no diffusion at all. */
static bool IsAdvective(double skew, double wrong_sign, bool is_system)
{
  return skew > (wrong_sign > 0.01 || is_system ? 0.05 : 0.999);
}

static PetscErrorCode Sample(const LevelSetup *fine, KernelId kernel, double sum[SUMS])
{
  const Layout *rows = fine->a.rows;
  FOR_PARTS (rows->team, p)
    TeamRun(rows->team, p, kernel, rows->count[p],
            &(MeasureAdvectionArgs){fine->a.part[p], fine->diagonal.at[p], fine->inv_sqrt_diag.at[p], rows->first[p],
                                    1 + rows->size / SAMPLED_ROWS, rows->block, fine->dense_row_limit});
  return TeamSum(rows->team, sum);
}

/* Functions that a stiff reaction or a fast rotation ties together, if only in a part of the domain, cannot be
   coarsened apart. Aggregation keeps their nodes. */
PetscErrorCode ChooseCoarsener(Hierarchy *h, LevelSetup *fine)
{
  const Layout *rows = fine->a.rows;
  const AdvectionPolicy policy = h->options.advection;
  double nodes[SUMS] = {0}, sum[SUMS];

  PetscFunctionBegin;
  h->coarsener = h->options.coarsener;
  h->skew = 0;
  h->has_tight_nodes = false;
  if (h->failure || policy == NEVER_ADVECTIVE) PetscFunctionReturn(0);
  if (rows->block > 1) PetscCall(Sample(fine, KERNEL_MeasureNodes, nodes));
  const bool has_functions = rows->block > 1 && 4 * nodes[1] <= nodes[0];
  h->has_tight_nodes =
      has_functions && h->coarsener->uses_modes && policy != ALWAYS_ADVECTIVE && 20 * nodes[2] > nodes[0];
  if (h->has_tight_nodes || (!h->is_unsymmetric && policy != ALWAYS_ADVECTIVE)) PetscFunctionReturn(0);
  PetscCall(Sample(fine, KERNEL_MeasureAdvection, sum));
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
