/* PCView(). */
#include "pc/amg/view.h"
#include "data.h"

/* Roughly, the largest diagonal entry over the smallest. */
static PetscErrorCode SpanOfRows(const PC_YokeMG *mg, double *span)
{
  const RowDistribution *distribution = mg->distribution;
  double *scale, extreme[2] = {0, -INFINITY};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(distribution->rows, &scale));
  const PetscErrorCode error = ExportArray(distribution, mg->hierarchy.scale_in.data, false, scale);
  for (int i = 0; !error && i < distribution->rows; i++) {
    extreme[0] = fmax(extreme[0], fabs(scale[i]));
    if (scale[i] != 0) extreme[1] = fmax(extreme[1], -fabs(scale[i]));
  }
  PetscCall(PetscFree(scale));
  PetscCall(error);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, extreme, 2, MPI_DOUBLE, MPI_MAX, distribution->team->comm));
  *span = pow(extreme[0] / -extreme[1], mg->hierarchy.scaled & SCALED_ROWS ? 1 : 2);
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewWarnings(const PC_YokeMG *mg, PetscViewer viewer)
{
  const KSPNormType norm = mg->solve.norm;
  double span = 1;

  PetscFunctionBegin;
  if (mg->hierarchy.options.precision == FP64 && !mg->ams.gradient &&
      mg->options.precision != PC_YOKEMG_PRECISION_DOUBLE)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  precision raised to double, as single is too coarse for this matrix\n"));
  if (mg->lacks && mg->examined_version == mg->version && !mg->ams.gradient)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  warning: %s\n", mg->lacks));
  if (!mg->serves_yokes_ksp && (norm == KSP_NORM_UNPRECONDITIONED || norm == KSP_NORM_NATURAL))
    PetscCall(SpanOfRows(mg, &span));
  if (span > 1e6)
    PetscCall(
        PetscViewerASCIIPrintf(viewer,
                               "  warning: some rows are %.0e times as large as others, as penalty rows are. This "
                               "norm hides errors in the small ones; use -ksp_norm_type preconditioned\n",
                               span));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewChoices(PC pc, PetscViewer viewer)
{
  static const char *const efforts[] = {"auto", "low", "medium", "high"};
  static const char *const orders[] = {"interlaced", "one after another", "one after another on each rank"};
  const PC_YokeMG *mg = pc->data;
  const Effort *effort = &mg->effort;
  char why[160] = "";

  PetscFunctionBegin;
  if (mg->options.effort != PC_YOKEMG_EFFORT_AUTO) PetscCall(PetscStrncpy(why, ", as asked", sizeof why));
  else if (effort->raised_to != PC_YOKEMG_EFFORT_AUTO && mg->hierarchy.is_unsymmetric)
    PetscCall(PetscSNPrintf(why, sizeof why, ", since about %.0f iterations were left to do", effort->iterations_left));
  else if (effort->raised_to != PC_YOKEMG_EFFORT_AUTO)
    PetscCall(PetscSNPrintf(why, sizeof why, ", since a condition number of %.0f left about %.0f iterations to do",
                            effort->condition, effort->iterations_left));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  effort: %s%s\n", efforts[PCYokeMGPresentEffort(pc)], why));
  if (mg->functions.count == 1)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  found in the matrix: one function, though it has blocks\n"));
  if (mg->functions.count > 1)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  found in the matrix: %d functions, %s\n", mg->functions.count,
                                     orders[mg->functions.order]));
  if (effort->found_count)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  modes found by cycling: %d\n", effort->found_count));
  PetscFunctionReturn(0);
}

PetscErrorCode PCView_YokeMG(PC pc, PetscViewer viewer)
{
  const PC_YokeMG *mg = pc->data;
  PetscBool ascii, has_own_name;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCYOKEMG, &has_own_name));
  if (ascii && !has_own_name)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  yokemg stands in for it, by -yoke_replace\n"));
  if (!ascii || !mg->team) PetscFunctionReturn(0);
  PetscCall(TeamView(mg->team, viewer));
  if (mg->hierarchy.ready) PetscCall(ViewChoices(pc, viewer));
  if (mg->hierarchy.ready) PetscCall(HierarchyView(&mg->hierarchy, viewer));
  if (mg->hierarchy.ready && mg->hierarchy.finest.correction.apply) PetscCall(AmsView(&mg->ams, viewer));
  if (mg->hierarchy.ready) PetscCall(ViewWarnings(mg, viewer));
  if (mg->hierarchy.failure) PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: %s\n", mg->hierarchy.message));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  set-ups: %d, of which %d kept the coarsening\n", mg->set_ups,
                                   mg->kept_coarsening));
  if (mg->kept_interpolation)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  set-ups that kept the interpolation: %d\n", mg->kept_interpolation));
  if (mg->kept_levels)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  set-ups that kept the coarse levels: %d\n", mg->kept_levels));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  if (mg->coarse_solver) PetscCall(KSPView(mg->coarse_solver, viewer));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(0);
}
