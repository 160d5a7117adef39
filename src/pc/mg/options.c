/* PCYOKEMG's options, and its calls in yoke.h. */
#include "sys/options.h"
#include "data.h"
#include "yokemg.h"

/* A new value takes effect at the next solve, also on a PC that is already set up. */
#define SET_OPTION(pc, member, value)                                                                                  \
  do {                                                                                                                 \
    PC_YokeMG *mg_;                                                                                                    \
    PetscCall(PCYokeMGGetData(pc, &mg_));                                                                              \
    if (mg_ && mg_->options.member != (value)) (pc)->setupcalled = 0;                                                  \
    if (mg_) mg_->options.member = (value);                                                                            \
  } while (0)

PetscErrorCode PCYokeMGSetHierarchy(PC pc, PCYokeMGHierarchy hierarchy)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)hierarchy <= PC_YOKEMG_HIERARCHY_HYPRE,
              "The hierarchy must be algebraic, dm, gamg or hypre");
  SET_OPTION(pc, hierarchy, hierarchy);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetCycle(PC pc, PCYokeMGCycle cycle)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)cycle <= PC_YOKEMG_CYCLE_F, "The cycle must be v, w or f");
  SET_OPTION(pc, cycle, cycle);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetCoarseEqLimit(PC pc, PetscInt rows)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice((PetscReal)rows) || rows >= 1, "The last level needs at least 1 row, not %" PetscInt_FMT,
              rows);
  SET_OPTION(pc, coarse_rows, LeavesChoice((PetscReal)rows) ? USUAL_COARSE_ROWS : rows);
  PetscFunctionReturn(0);
}

/* As PCMG's is: a redundant LU, shifted where a singular level leaves it no pivot. */
PetscErrorCode PCYokeMGGetCoarseSolve(PC pc, KSP *ksp)
{
  PC_YokeMG *mg;
  PC inner;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  PetscCheck(mg, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONGSTATE, "The PC must be a yokemg");
  if (!mg->coarse_solver) {
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)pc), &mg->coarse_solver));
    PetscCall(PetscObjectIncrementTabLevel((PetscObject)mg->coarse_solver, (PetscObject)pc, 1));
    PetscCall(PetscObjectSetOptions((PetscObject)mg->coarse_solver, ((PetscObject)pc)->options));
    PetscCall(KSPSetOptionsPrefix(mg->coarse_solver, ((PetscObject)pc)->prefix));
    PetscCall(KSPAppendOptionsPrefix(mg->coarse_solver, "pc_yokemg_coarse_"));
    PetscCall(KSPSetType(mg->coarse_solver, KSPPREONLY));
    PetscCall(KSPGetPC(mg->coarse_solver, &inner));
    PetscCall(PCSetType(inner, PCREDUNDANT));
    PetscCall(PCFactorSetShiftType(inner, MAT_SHIFT_INBLOCKS));
    pc->setupcalled = 0;
  }
  *ksp = mg->coarse_solver;
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadCoarseSolver(PC pc, OptionItems PetscOptionsObject)
{
  PetscBool has_ksp = PETSC_FALSE, has_pc = PETSC_FALSE;
  char type[64];
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PetscOptionsString("-pc_yokemg_coarse_ksp_type", "Solve the last level in PETSc, with this KSP",
                               "PCYokeMGGetCoarseSolve", KSPPREONLY, type, sizeof type, &has_ksp));
  PetscCall(PetscOptionsString("-pc_yokemg_coarse_pc_type", "Solve the last level in PETSc, with this PC",
                               "PCYokeMGGetCoarseSolve", PCREDUNDANT, type, sizeof type, &has_pc));
  if (has_ksp || has_pc) PetscCall(PCYokeMGGetCoarseSolve(pc, &ksp));
  if (has_pc) {
    PC inner;
    PetscCall(KSPGetPC(ksp, &inner));
    PetscCall(PCSetType(inner, type));
    PetscCall(PCFactorSetShiftType(inner, MAT_SHIFT_INBLOCKS));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetCoarsening(PC pc, PCYokeMGCoarsening coarsening)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)coarsening <= PC_YOKEMG_COARSENING_ADVECTIVE,
              "The coarsening must be auto, classical, aggregation or advective");
  SET_OPTION(pc, coarsening, coarsening);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetPrecision(PC pc, PCYokeMGPrecision precision)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)precision <= PC_YOKEMG_PRECISION_AUTO,
              "The precision must be single, double, half or auto");
  SET_OPTION(pc, precision, precision);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetThreshold(PC pc, PetscReal threshold)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(threshold) || (threshold > 0 && threshold <= 1),
              "The threshold must be above 0 and at most 1, not %g", threshold);
  SET_OPTION(pc, threshold, LeavesChoice(threshold) ? PETSC_DECIDE : threshold);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetSmoother(PC pc, const char name[])
{
  PetscBool is_auto;

  PetscFunctionBegin;
  PetscCall(PetscStrcasecmp(name, "auto", &is_auto));
  const SmootherType *type = name && !is_auto ? SmootherTypeNamed(name) : NULL;
  CHECK_RANGE(pc, is_auto || type, "There is no smoother named '%s'; -help lists them", name ? name : "");
  SET_OPTION(pc, smoother, type);
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadSmoother(PC pc, OptionItems PetscOptionsObject, const SmootherType *present)
{
  enum { MAX_TYPES = 16 };
  const char *names[MAX_TYPES] = {"auto"};
  PetscInt count = 1, chosen = 0;

  PetscFunctionBegin;
  for (; count < MAX_TYPES && smoother_types[count - 1]; count++) {
    names[count] = smoother_types[count - 1]->name;
    if (smoother_types[count - 1] == present) chosen = count;
  }
  PetscCall(PetscOptionsEList("-pc_yokemg_smoother", "The smoother of every level", "PCYokeMGSetSmoother", names, count,
                              names[chosen], &chosen, NULL));
  PetscCall(PCYokeMGSetSmoother(pc, names[chosen]));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetSmootherDegree(PC pc, PetscInt degree)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(degree) || (degree >= 1 && degree <= MAX_DEGREE),
              "The smoother's degree must be 1 to %d, not %" PetscInt_FMT, MAX_DEGREE, degree);
  SET_OPTION(pc, degree, LeavesChoice(degree) ? PETSC_DECIDE : degree);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetAggressiveLevels(PC pc, PetscInt levels)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(levels) || (levels >= 0 && levels <= MAX_LEVELS),
              "The number of aggressive levels must be 0 to %d, not %" PetscInt_FMT, MAX_LEVELS, levels);
  SET_OPTION(pc, aggressive_levels, LeavesChoice(levels) ? PETSC_DECIDE : levels);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetEffort(PC pc, PCYokeMGEffort effort)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)effort <= PC_YOKEMG_EFFORT_HIGH, "The effort must be auto, low, medium or high");
  SET_OPTION(pc, effort, effort);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetEnergySteps(PC pc, PetscInt steps)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(steps) || (steps >= 1 && steps <= MAX_DEGREE),
              "The number of energy steps must be 1 to %d, not %" PetscInt_FMT, MAX_DEGREE, steps);
  SET_OPTION(pc, energy_steps, LeavesChoice(steps) ? PETSC_DECIDE : steps);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetDenseRows(PC pc, PetscInt rows)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(rows) || (rows >= 0 && rows <= MAX_DEFINITE_ROWS),
              "The rows of a dense last level must be 0 to %d, not %" PetscInt_FMT, MAX_DEFINITE_ROWS, rows);
  SET_OPTION(pc, dense_rows, LeavesChoice(rows) ? PETSC_DECIDE : rows);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetFindModes(PC pc, PetscInt modes)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(modes) || (modes >= 0 && modes <= MAX_BLOCK - 1),
              "The number of modes to find must be 0 to %d, not %" PetscInt_FMT, MAX_BLOCK - 1, modes);
  SET_OPTION(pc, found_modes, LeavesChoice(modes) ? PETSC_DECIDE : modes);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetMaxLevels(PC pc, PetscInt levels)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(levels) || (levels >= 1 && levels <= MAX_LEVELS),
              "The number of levels must be 1 to %d, not %" PetscInt_FMT, MAX_LEVELS, levels);
  SET_OPTION(pc, max_levels, LeavesChoice(levels) ? MAX_LEVELS : levels);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetReuseCoarsening(PC pc, PetscBool reuse)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) mg->options.reuse = reuse;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetReuseInterpolation(PC pc, PetscBool reuse)
{
  PetscFunctionBegin;
  SET_OPTION(pc, reuse_interpolation, reuse);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetLagTolerance(PC pc, PetscReal tolerance)
{
  PC_YokeMG *mg;

  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(tolerance) || (tolerance >= 0 && tolerance <= 1),
              "The lag's tolerance must be 0 to 1, not %g", tolerance);
  PetscCall(PCYokeMGGetData(pc, &mg));
  if (mg) mg->options.lag = LeavesChoice(tolerance) ? PETSC_DECIDE : tolerance;
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadEffort(PC pc, OptionItems PetscOptionsObject, MultigridOptions o)
{
  static const char *const efforts[] = {"auto", "low", "medium", "high"};
  PetscInt effort = o.effort;

  PetscFunctionBegin;
  PetscCall(PetscOptionsEList("-pc_yokemg_effort", "The work put into the set-up; auto raises it when that pays",
                              "PCYokeMGSetEffort", efforts, 4, efforts[effort], &effort, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_energy_steps",
                            "Steps that lower the energy of aggregation's interpolation; -1 lets Yoke choose",
                            "PCYokeMGSetEnergySteps", o.energy_steps, &o.energy_steps, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_dense_rows",
                            "The most rows of a last level that is inverted on the device; -1 lets Yoke choose",
                            "PCYokeMGSetDenseRows", o.dense_rows, &o.dense_rows, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_find_modes", "Near-null vectors to find from the matrix; -1 lets Yoke choose",
                            "PCYokeMGSetFindModes", o.found_modes, &o.found_modes, NULL));
  PetscCall(PCYokeMGSetEffort(pc, (PCYokeMGEffort)effort));
  PetscCall(PCYokeMGSetEnergySteps(pc, o.energy_steps));
  PetscCall(PCYokeMGSetDenseRows(pc, o.dense_rows));
  PetscCall(PCYokeMGSetFindModes(pc, o.found_modes));
  PetscFunctionReturn(0);
}

PetscErrorCode PCSetFromOptions_YokeMG(PC pc, OptionItems PetscOptionsObject)
{
  static const char *const coarsenings[] = {"auto", "classical", "aggregation", "advective"};
  static const char *const precisions[] = {"single", "double", "half", "auto"};
  static const char *const hierarchies[] = {"algebraic", "dm", "gamg", "hypre"}, *const cycles[] = {"v", "w", "f"};
  const PC_YokeMG *mg = pc->data;
  MultigridOptions o = mg->options;
  PetscInt hierarchy = o.hierarchy, cycle = o.cycle, coarsening = o.coarsening, precision = o.precision;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's multigrid");
  PetscCall(PetscOptionsEList("-pc_yokemg_hierarchy", "Where the interpolations come from", "PCYokeMGSetHierarchy",
                              hierarchies, 4, hierarchies[hierarchy], &hierarchy, NULL));
  PetscCall(PetscOptionsEList("-pc_yokemg_cycle", "The cycle's shape", "PCYokeMGSetCycle", cycles, 3, cycles[cycle],
                              &cycle, NULL));
  PetscCall(PetscOptionsEList("-pc_yokemg_coarsening",
                              "auto is classical for scalar problems and aggregation for systems",
                              "PCYokeMGSetCoarsening", coarsenings, 4, coarsenings[coarsening], &coarsening, NULL));
  PetscCall(PetscOptionsEList("-pc_yokemg_precision", "How the levels are stored", "PCYokeMGSetPrecision", precisions,
                              4, precisions[precision], &precision, NULL));
  PetscCall(PetscOptionsReal("-pc_yokemg_threshold",
                             "The share of a row's largest coupling that is strong; -1 lets Yoke choose",
                             "PCYokeMGSetThreshold", o.threshold, &o.threshold, NULL));
  PetscCall(ReadSmoother(pc, PetscOptionsObject, o.smoother));
  PetscCall(PetscOptionsInt("-pc_yokemg_smoother_degree",
                            "Steps before and after the coarse correction; -1 lets Yoke choose",
                            "PCYokeMGSetSmootherDegree", o.degree, &o.degree, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_aggressive_levels",
                            "Levels that are coarsened at distance 2; -1 lets Yoke choose",
                            "PCYokeMGSetAggressiveLevels", o.aggressive_levels, &o.aggressive_levels, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_max_levels", "The most levels to build", "PCYokeMGSetMaxLevels", o.max_levels,
                            &o.max_levels, NULL));
  PetscCall(PetscOptionsBool("-pc_yokemg_reuse_coarsening", "Keep the symbolic work when only the values change",
                             "PCYokeMGSetReuseCoarsening", o.reuse, &o.reuse, NULL));
  PetscCall(PetscOptionsBool("-pc_yokemg_reuse_interpolation", "Keep the interpolations for new values while they suit",
                             "PCYokeMGSetReuseInterpolation", o.reuse_interpolation, &o.reuse_interpolation, NULL));
  PetscCall(PetscOptionsReal("-pc_yokemg_lag_tolerance",
                             "Keep the coarse levels while new values change their rows by less; -1 lets Yoke choose",
                             "PCYokeMGSetLagTolerance", o.lag, &o.lag, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_coarse_eq_limit", "The most rows to leave to a solver of PETSc's",
                            "PCYokeMGSetCoarseEqLimit", o.coarse_rows, &o.coarse_rows, NULL));
  PetscCall(ReadEffort(pc, PetscOptionsObject, o));
  PetscCall(ReadCoarseSolver(pc, PetscOptionsObject));
  PetscOptionsHeadEnd();
  if (mg->coarse_solver) PetscCall(KSPSetFromOptions(mg->coarse_solver));
  PetscCall(PCYokeMGSetHierarchy(pc, (PCYokeMGHierarchy)hierarchy));
  PetscCall(PCYokeMGSetCycle(pc, (PCYokeMGCycle)cycle));
  PetscCall(PCYokeMGSetCoarseEqLimit(pc, o.coarse_rows));
  PetscCall(PCYokeMGSetCoarsening(pc, (PCYokeMGCoarsening)coarsening));
  PetscCall(PCYokeMGSetPrecision(pc, (PCYokeMGPrecision)precision));
  PetscCall(PCYokeMGSetThreshold(pc, o.threshold));
  PetscCall(PCYokeMGSetSmootherDegree(pc, o.degree));
  PetscCall(PCYokeMGSetAggressiveLevels(pc, o.aggressive_levels));
  PetscCall(PCYokeMGSetMaxLevels(pc, o.max_levels));
  PetscCall(PCYokeMGSetReuseCoarsening(pc, o.reuse));
  PetscCall(PCYokeMGSetReuseInterpolation(pc, o.reuse_interpolation));
  PetscCall(PCYokeMGSetLagTolerance(pc, o.lag));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetFinest(PC pc, const Level **finest)
{
  const Hierarchy *h;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetHierarchy(pc, &h));
  PetscCheck(h, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONGSTATE,
             "The PC must be a yokemg that has been set up");
  *finest = &h->finest;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetLevels(PC pc, PetscInt *levels)
{
  const Level *level = NULL;

  PetscFunctionBegin;
  PetscCall(GetFinest(pc, &level));
  for (*levels = 0; level; level = Coarser(level)) ++*levels;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGGetLevelSize(PC pc, PetscInt level, PetscInt64 *rows, PetscInt64 *nonzeros)
{
  const Level *found = NULL;

  PetscFunctionBegin;
  PetscCall(GetFinest(pc, &found));
  for (PetscInt depth = 0; found && depth < level; depth++) found = Coarser(found);
  CHECK_RANGE(pc, found && level >= 0, "There is no level %" PetscInt_FMT, level);
  if (rows) *rows = found->layout->size;
  if (nonzeros) *nonzeros = found->entries;
  PetscFunctionReturn(0);
}
