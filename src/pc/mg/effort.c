/* How much work the set-up puts into a hierarchy. It starts with little, and takes more where the rate of convergence
   shows that to pay. */
#include "data.h"
#include "mat/import/split.h"
#include "pc/amg/probe.h"
#include "yokemg.h"

PCYokeMGEffort PCYokeMGPresentEffort(PC pc)
{
  const PC_YokeMG *mg = pc->data;
  if (mg->options.effort != PC_YOKEMG_EFFORT_AUTO) return mg->options.effort;
  return mg->effort.raised_to != PC_YOKEMG_EFFORT_AUTO ? mg->effort.raised_to : PC_YOKEMG_EFFORT_LOW;
}

/* The stronger methods and the estimates are for definite matrices. */
static bool CanBeMeasured(const Hierarchy *h)
{
  return h->ready && h->finest.transfer && !h->is_unsymmetric && !h->has_both_signs && !h->is_prescribed;
}

bool PCYokeMGMayRaiseEffort(PC pc)
{
  const PC_YokeMG *mg = pc->data;
  return mg->options.effort == PC_YOKEMG_EFFORT_AUTO && PCYokeMGPresentEffort(pc) != PC_YOKEMG_EFFORT_HIGH &&
         !pc->reusepreconditioner && CanBeMeasured(&mg->hierarchy) && mg->options.max_levels == MAX_LEVELS;
}

bool PCYokeMGMayRaiseUnsymmetricEffort(PC pc)
{
  const Hierarchy *h = &((const PC_YokeMG *)pc->data)->hierarchy;
  return ((const PC_YokeMG *)pc->data)->options.effort == PC_YOKEMG_EFFORT_AUTO && !pc->reusepreconditioner &&
         h->ready && h->is_unsymmetric && !h->has_tight_nodes && h->options.advection == ADVECTIVE_IF_NEEDED &&
         h->finest.transfer && !h->finest.smoother[PRE].type->is_approximate_inverse;
}

/* A system that has only a constant in each function may have rotations too. A matrix that seems scalar, and that a
   strong smoother has not helped, is taken for a solid. */
static int CountMissingModes(const PC_YokeMG *mg)
{
  const int functions = mg->functions.count ? mg->functions.count : mg->distribution->layout->block;
  const int known = mg->effort.known_count;
  if (mg->options.coarsening == PC_YOKEMG_COARSENING_CLASSICAL) return 0;
  if (mg->options.found_modes >= 0) return (int)PetscMin(mg->options.found_modes, MAX_BLOCK - known);
  if (functions > 1) return known > functions ? 0 : PetscMin(functions, MAX_BLOCK - known);
  return known == 1 && mg->effort.raised_to == PC_YOKEMG_EFFORT_HIGH && !mg->effort.has_tried_modes ? 6 : 0;
}

bool PCYokeMGMayLackModes(const PC_YokeMG *mg)
{
  return mg->effort.raised_to != PC_YOKEMG_EFFORT_AUTO || CountMissingModes(mg) > mg->effort.found_count;
}

/* A set-up costs about so many iterations, on a CPU and on a GPU alike: FSAI on the finest level 20, and all levels
   anew with the stronger methods 120. The first saves a quarter of the time that is left, and the second half. New
   modes save nearly all of it. Advective levels with SPAI cost 30 of GMRES's dearer iterations, and save half. */
static PCYokeMGEffort EffortThatPays(PC pc, double iterations_left)
{
  const double smoother_cost = 20, levels_cost = 120, advective_cost = 30;
  const PC_YokeMG *mg = pc->data;
  const PCYokeMGEffort now = PCYokeMGPresentEffort(pc);
  if (mg->hierarchy.is_unsymmetric) return iterations_left / 2 > advective_cost ? PC_YOKEMG_EFFORT_MEDIUM : now;
  if (!mg->hierarchy.options.coarsener->uses_modes) return iterations_left / 2 > levels_cost ? now + 1 : now;
  const bool lacks_modes = CountMissingModes(mg) > mg->effort.found_count;
  if (iterations_left * (lacks_modes ? 0.8 : 0.5) > levels_cost) return PC_YOKEMG_EFFORT_HIGH;
  return iterations_left / 4 > smoother_cost ? PC_YOKEMG_EFFORT_MEDIUM : now;
}

/* CG's bound gives the iterations that are left. Without memory to spare a larger hierarchy would push rows off a GPU.
 */
PetscErrorCode PCYokeMGReviewRate(PC pc, double condition, double reduction, bool *should_raise)
{
  PC_YokeMG *mg = pc->data;
  const double iterations_left = sqrt(condition) * log(2 / reduction) / 2;

  PetscFunctionBegin;
  const PCYokeMGEffort effort = EffortThatPays(pc, iterations_left);
  *should_raise = isfinite(iterations_left) && effort != PCYokeMGPresentEffort(pc);
  if (*should_raise) PetscCall(HasMemoryToSpare(&mg->device_mat->matrix, should_raise));
  if (!*should_raise) PetscFunctionReturn(0);
  mg->effort.raised_to = effort;
  mg->effort.condition = condition;
  mg->effort.iterations_left = iterations_left;
  PetscCall(PetscInfo(pc, "About %.0f iterations are left; raising the effort\n", iterations_left));
  PetscFunctionReturn(0);
}

/* Aggregation with found modes costs several times as much for each cycle. So it takes the place of classical
   coarsening only if it at least halves the iterations. */
PetscErrorCode PCYokeMGRaiseEffort(PC pc)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  const bool is_trial =
      CanBeMeasured(h) && !h->options.coarsener->uses_modes && CountMissingModes(mg) > mg->effort.found_count;
  double before = 0, after = INFINITY;

  PetscFunctionBegin;
  if (is_trial) PetscCall(EstimateCondition(h, &before));
  PetscCall(pc->ops->setup(pc));
  if (is_trial && CanBeMeasured(h)) PetscCall(EstimateCondition(h, &after));
  if (!is_trial || 4 * after < before) PetscFunctionReturn(0);
  mg->effort.found_count = 0;
  mg->effort.has_tried_modes = true;
  PetscCall(pc->ops->setup(pc));
  PetscFunctionReturn(0);
}

/* A KSP with no tolerance, such as preonly, is part of an outer method. Near an M-matrix there is no need to look. */
PetscErrorCode PCYokeMGProbe(PC pc, KSP ksp)
{
  const double usual_reduction = 1e-8;
  PC_YokeMG *mg = pc->data;
  bool raises = !mg->effort.is_probed;
  double condition;

  PetscFunctionBegin;
  mg->effort.is_probed |= mg->hierarchy.ready;
  while (raises && PCYokeMGMayRaiseEffort(pc) && !mg->hierarchy.finest.transfer->coarsener.is_near_m_matrix) {
    PetscCall(EstimateCondition(&mg->hierarchy, &condition));
    PetscCall(PCYokeMGReviewRate(
        pc, condition, ksp->normtype == KSP_NORM_NONE ? usual_reduction : PetscMax(ksp->rtol, PETSC_MACHINE_EPSILON),
        &raises));
    if (raises) PetscCall(PCYokeMGRaiseEffort(pc));
  }
  PetscFunctionReturn(0);
}

/* They are kept in the program's layout, since the rows may move between parts. */
PetscErrorCode PCYokeMGFindModes(PC pc, bool *has_found)
{
  PC_YokeMG *mg = pc->data;
  Effort *effort = &mg->effort;
  Hierarchy *h = &mg->hierarchy;
  const bool is_wanted = mg->options.found_modes >= 0 || PCYokeMGPresentEffort(pc) == PC_YOKEMG_EFFORT_HIGH;

  PetscFunctionBegin;
  *has_found = is_wanted && CanBeMeasured(h) && CountMissingModes(mg) > effort->found_count;
  if (!*has_found) PetscFunctionReturn(0);
  DVec error = VectorCreate(h->scales, h->finest.layout, NULL, FP64);
  for (; effort->found_count < CountMissingModes(mg); effort->found_count++) {
    Vec *mode = &effort->found[effort->found_count];
    if (!*mode) PetscCall(MatCreateVecs(pc->pmat, mode, NULL));
    PetscCall(FindSlowError(h, effort->found_count, &error));
    PetscCall(ExportVec(mg->distribution, error.data, *mode));
  }
  VectorFree(h->scales, &error);
  PetscFunctionReturn(0);
}

PetscErrorCode EffortReset(Effort *effort)
{
  PetscFunctionBegin;
  for (int m = 0; m < MAX_BLOCK; m++) PetscCall(VecDestroy(&effort->found[m]));
  *effort = (Effort){.raised_to = PC_YOKEMG_EFFORT_AUTO};
  PetscFunctionReturn(0);
}
