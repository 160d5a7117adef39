/* The hierarchy as -ksp_view shows it. */
#include "hierarchy.h"

/* What the cycle keeps of a level on all ranks: its matrices, its transfers to the next, and its vectors. */
static PetscErrorCode LevelBytes(const Hierarchy *h, const Level *level, double *bytes)
{
  const Team *team = level->layout->team;

  PetscFunctionBegin;
  *bytes = level->a[0].bytes + level->a[1].bytes;
  if (level->transfer) *bytes += level->transfer->interpolation.bytes + level->transfer->restriction.bytes;
  FOR_PARTS (team, p) {
    *bytes += (3.0 * PrecisionBytes(h->method.precision) + (level == &h->finest ? (int)sizeof(double) : 0)) *
              level->layout->count[p];
    *bytes += (double)(sizeof(double) + sizeof(int)) * (level->inverse[0].part[p].nnz + level->inverse[1].part[p].nnz);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, team->comm));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewConditioning(const Hierarchy *h, PetscViewer viewer)
{
  static const char *const scalings[] = {"components, to equal couplings", "columns, by a smooth error",
                                         "rows, to a unit diagonal", "unknowns, by a smooth error"};

  PetscFunctionBegin;
  if (h->boundary.had_columns) PetscCall(PetscViewerASCIIPrintf(viewer, "  left out: the boundary rows' columns\n"));
  for (unsigned k = 0; k < PETSC_STATIC_ARRAY_LENGTH(scalings); k++)
    if (h->scaled & 1U << k) PetscCall(PetscViewerASCIIPrintf(viewer, "  scaled: %s\n", scalings[k]));
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchySpanOfRows(const Hierarchy *h, double *span)
{
  const RowDistribution *distribution = h->distribution;
  double *scale, extreme[2] = {0, -INFINITY};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(distribution->rows, &scale));
  const PetscErrorCode error = ExportArray(distribution, h->scale_in, false, scale);
  for (int i = 0; !error && i < distribution->rows; i++)
    if (scale[i] != 0) extreme[0] = fmax(extreme[0], fabs(scale[i])), extreme[1] = fmax(extreme[1], -fabs(scale[i]));
  PetscCall(PetscFree(scale));
  PetscCall(error);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, extreme, 2, MPI_DOUBLE, MPI_MAX, distribution->team->comm));
  *span = pow(extreme[0] / -extreme[1], h->scaled & SCALED_ROWS ? 1 : 2);
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewAggregation(const Hierarchy *h, PetscViewer viewer)
{
  int depth = 0, stalled = -1, filtered = 0;

  PetscFunctionBegin;
  for (const Level *level = &h->finest; level->transfer; level = Coarser(level), depth++) {
    if (stalled < 0 && level->transfer->is_last_resort) stalled = depth;
    if (level->transfer->aggregates.filters) filtered++;
  }
  if (stalled >= 0)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  stalled on level %d: aggregation of all couplings from there\n", stalled));
  if (filtered) PetscCall(PetscViewerASCIIPrintf(viewer, "  levels with a filtered interpolation: %d\n", filtered));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewSmoothers(const Hierarchy *h, PetscViewer viewer)
{
  int aggressive = 0, depth = 0, degree = 0;

  PetscFunctionBegin;
  for (const Level *level = &h->finest; level->transfer; level = Coarser(level))
    aggressive += level->transfer->splitting.aggressive;
  if (aggressive) PetscCall(PetscViewerASCIIPrintf(viewer, "  aggressive levels: %d\n", aggressive));
  for (const Level *level = &h->finest; level; degree = level->degree, level = Coarser(level), depth++) {
    char from[32] = "";
    if (depth && (level->degree == degree || level->end)) continue;
    if (depth) PetscCall(PetscSNPrintf(from, sizeof from, " from level %d", depth));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  smoother%s: %s, degree %d\n", from,
                                     level->uses_chebyshev ? "Chebyshev on l1-Jacobi" : "l1-Jacobi", level->degree));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyView(const Hierarchy *h, PetscViewer viewer)
{
  static const char *const ends[] = {"smoothed only", "dense inverse", "PETSc's solver below"};
  const Method *method = &h->method;
  const Level *last = &h->finest;
  const int cpu = last->layout->team->device_count - 1;
  const bool split = cpu && h->distribution->split.share[cpu] > 0;
  double rows = 0, entries = 0;
  int depth = 0;

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  cycle: %c\n", "VWF"[method->shape]));
  PetscCall(ViewConditioning(h, viewer));
  if (h->given.taken) PetscCall(PetscViewerASCIIPrintf(viewer, "  interpolations taken over: %d\n", h->given.taken));
  if (method->aggregate)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  coarsening: aggregation with %d modes, threshold %g\n",
                                     method->mode_count, method->threshold));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "  coarsening: classical, threshold %g\n", method->threshold));
  PetscCall(ViewAggregation(h, viewer));
  PetscCall(ViewSmoothers(h, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  level        rows     nonzeros  parts  precision         bytes%s\n",
                                   split ? "   on CPUs" : ""));
  for (const Level *level = &h->finest; level; level = Coarser(level), depth++) {
    double bytes = 0, share[MAX_DEVICES];
    char on_cpus[32] = "";
    PetscCall(LevelBytes(h, level, &bytes));
    LayoutShares(level->layout, share);
    if (split) PetscCall(PetscSNPrintf(on_cpus, sizeof on_cpus, " %8.1f%%", 100 * share[cpu]));
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  %5d %11" PetscInt64_FMT " %12" PetscInt64_FMT " %6d  %9s %13" PetscInt64_FMT "%s\n", depth,
        level->layout->size, level->entries, level->layout->holders,
        method->precision == FP64 || level->end ? "double" : "single", (int64_t)bytes, on_cpus));
    rows += (double)level->layout->size, entries += (double)level->entries;
    last = level;
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "  last level: %s\n", ends[last->end]));
  if (h->finest.entries)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  complexity: grid %.2f, operator %.2f\n",
                                     rows / (double)h->finest.layout->size, entries / (double)h->finest.entries));
  PetscFunctionReturn(0);
}
