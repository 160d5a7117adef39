#include "view.h"

/* What the cycle keeps of a level on all ranks: its matrices, its transfers to the next, and its vectors. */
static PetscErrorCode LevelBytes(const Hierarchy *h, const Level *level, double *bytes)
{
  const Team *team = level->layout->team;
  const int entry = PrecisionBytes(h->options.precision);

  PetscFunctionBegin;
  *bytes = level->a[0].bytes + level->a[1].bytes;
  if (level->transfer) *bytes += level->transfer->interpolation[0].bytes + level->transfer->restriction[0].bytes;
  FOR_PARTS (team, p) {
    *bytes += (3.0 * entry + (level == &h->finest ? entry + 8 : 0)) * level->layout->count[p];
    *bytes += 12.0 * (level->dense[0].inverse.part[p].nnz + level->dense[1].inverse.part[p].nnz);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, team->comm));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewEquilibration(const Hierarchy *h, PetscViewer viewer)
{
  static const char *const scalings[] = {"components, to equal couplings", "columns, by a smooth error",
                                         "rows, to a unit diagonal", "unknowns, by a smooth error"};

  PetscFunctionBegin;
  if (h->drops_dirichlet_columns) PetscCall(PetscViewerASCIIPrintf(viewer, "  left out: the boundary rows' columns\n"));
  for (unsigned k = 0; k < PETSC_STATIC_ARRAY_LENGTH(scalings); k++)
    if (h->scaled & 1U << k) PetscCall(PetscViewerASCIIPrintf(viewer, "  scaled: %s\n", scalings[k]));
  PetscFunctionReturn(0);
}

static const char *RemarkOn(const Level *level) { return level->transfer ? level->transfer->coarsener.remark : NULL; }

/* Of this level and the coarser ones. */
static int CountRemarks(const Level *level, const char *remark)
{
  int count = 0;
  for (; level; level = Coarser(level))
    if (RemarkOn(level) == remark) count++;
  return count;
}

static PetscErrorCode ViewCoarsening(const Hierarchy *h, PetscViewer viewer)
{
  const CoarsenerType *type = h->coarsener;
  char modes[32] = "";
  bool has_stalled = false;
  int depth = 0;

  PetscFunctionBegin;
  if (type->uses_modes)
    PetscCall(
        PetscSNPrintf(modes, sizeof modes, " with %d modes", h->mode_count ? h->mode_count : h->finest.layout->block));
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "  coarsening: %s%s, threshold %g\n", type->name, modes, HierarchyThreshold(h)));
  if (h->has_tight_nodes)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  nodes: kept whole, as their functions are tightly coupled\n"));
  if (h->skew > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "  skew part: %.0f%% of the couplings\n", 100 * h->skew));
  if (type->uses_modes && h->options.energy_steps > 1 && !h->is_unsymmetric)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  interpolation: %d steps of energy minimisation\n", h->options.energy_steps));
  for (const Level *level = &h->finest; level->transfer; level = Coarser(level), depth++) {
    const char *remark = RemarkOn(level);
    if (level->transfer->is_last_resort && !has_stalled)
      PetscCall(
          PetscViewerASCIIPrintf(viewer, "  stalled on level %d: aggregation of all couplings from there\n", depth));
    has_stalled |= level->transfer->is_last_resort;
    if (remark && CountRemarks(level, remark) == 1)
      PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %d\n", remark, CountRemarks(&h->finest, remark)));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewSmoothers(const Hierarchy *h, PetscViewer viewer)
{
  const Smoother *above = NULL;
  int depth = 0;

  PetscFunctionBegin;
  for (const Level *level = &h->finest; level && (!depth || !level->direct); level = Coarser(level), depth++) {
    const Smoother *s = &level->smoother[PRE];
    const bool is_polynomial = s->uses_chebyshev && (s->type->relax || !s->type->setup);
    char from[32] = "";
    if (above && s->type == above->type && s->degree == above->degree) continue;
    if (depth) PetscCall(PetscSNPrintf(from, sizeof from, " from level %d", depth));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  smoother%s: %s%s, degree %d\n", from,
                                     is_polynomial ? "Chebyshev on " : "", s->type->description, s->degree));
    above = s;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode HierarchyView(const Hierarchy *h, PetscViewer viewer)
{
  static const char *const ends[] = {"smoothed only", "dense inverse", "PETSc's solver below"};
  const AmgOptions *options = &h->options;
  const Level *last = &h->finest;
  const int cpu = last->layout->team->device_count - 1;
  double share[MAX_DEVICES], rows = 0, entries = 0;
  int depth = 0;

  PetscFunctionBegin;
  LayoutShares(last->layout, share);
  const bool split = cpu && share[cpu] > 0;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  cycle: %c\n", "VWF"[options->shape]));
  PetscCall(ViewEquilibration(h, viewer));
  if (!h->finest.correction.apply) PetscCall(ViewCoarsening(h, viewer));
  PetscCall(ViewSmoothers(h, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  level        rows     nonzeros  parts  precision         bytes%s\n",
                                   split ? "   on CPUs" : ""));
  for (const Level *level = &h->finest; level; level = Coarser(level), depth++) {
    double bytes = 0;
    char on_cpus[32] = "";
    PetscCall(LevelBytes(h, level, &bytes));
    LayoutShares(level->layout, share);
    if (split) PetscCall(PetscSNPrintf(on_cpus, sizeof on_cpus, " %8.1f%%", 100 * share[cpu]));
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  %5d %11" PetscInt64_FMT " %12" PetscInt64_FMT " %6d  %9s %13" PetscInt64_FMT "%s\n", depth,
        level->layout->size, level->entries, level->layout->holders,
        options->precision == FP64 || level->direct ? "double"
        : level->a->has_halves                      ? "half"
                                                    : "single",
        (int64_t)bytes, on_cpus));
    rows += (double)level->layout->size;
    entries += (double)level->entries;
    last = level;
  }
  if (last->correction.apply) PetscFunctionReturn(0);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  last level: %s\n", ends[last->direct]));
  if (h->finest.entries)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  complexity: grid %.2f, operator %.2f\n",
                                     rows / (double)h->finest.layout->size, entries / (double)h->finest.entries));
  PetscFunctionReturn(0);
}
