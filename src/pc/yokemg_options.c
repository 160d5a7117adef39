/* PCYOKEMG's options, and its calls in yoke.h. */
#include "parts/options.h"
#include "yokemg_data.h"

/* A new value takes effect at the next solve, also on a PC that is already set up. */
#define SET_OPTION(pc, member, value)                                                                                  \
  do {                                                                                                                 \
    PC_YokeMG *mg_;                                                                                                    \
    PetscCall(PCYokeMGGetData(pc, &mg_));                                                                              \
    if (mg_ && mg_->options.member != (value)) mg_->options.member = (value), (pc)->setupcalled = 0;                   \
  } while (0)

PetscErrorCode PCYokeMGSetCoarsening(PC pc, PCYokeMGCoarsening coarsening)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)coarsening <= PC_YOKEMG_COARSENING_AGGREGATION,
              "The coarsening must be auto, classical or aggregation");
  SET_OPTION(pc, coarsening, coarsening);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetPrecision(PC pc, PCYokeMGPrecision precision)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, (unsigned)precision <= PC_YOKEMG_PRECISION_DOUBLE, "The precision must be single or double");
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

PetscErrorCode PCYokeMGSetSmootherDegree(PC pc, PetscInt degree)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(degree) || (degree >= 1 && degree <= MOST_DEGREE),
              "The smoother's degree must be 1 to %d, not %" PetscInt_FMT, MOST_DEGREE, degree);
  SET_OPTION(pc, degree, LeavesChoice(degree) ? PETSC_DECIDE : degree);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetAggressiveLevels(PC pc, PetscInt levels)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(levels) || (levels >= 0 && levels <= MOST_LEVELS),
              "The number of aggressive levels must be 0 to %d, not %" PetscInt_FMT, MOST_LEVELS, levels);
  SET_OPTION(pc, aggressive_levels, LeavesChoice(levels) ? PETSC_DECIDE : levels);
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGSetMaxLevels(PC pc, PetscInt levels)
{
  PetscFunctionBegin;
  CHECK_RANGE(pc, LeavesChoice(levels) || (levels >= 1 && levels <= MOST_LEVELS),
              "The number of levels must be 1 to %d, not %" PetscInt_FMT, MOST_LEVELS, levels);
  SET_OPTION(pc, most_levels, LeavesChoice(levels) ? MOST_LEVELS : levels);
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

PetscErrorCode PCSetFromOptions_YokeMG(PC pc, OptionItems PetscOptionsObject)
{
  static const char *const coarsenings[] = {"auto", "classical", "aggregation"}, *const precisions[] = {"single",
                                                                                                        "double"};
  MultigridOptions o = ((PC_YokeMG *)pc->data)->options;
  PetscInt coarsening = o.coarsening, precision = o.precision;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's multigrid");
  PetscCall(PetscOptionsEList("-pc_yokemg_coarsening",
                              "auto is classical for scalar problems and aggregation for systems",
                              "PCYokeMGSetCoarsening", coarsenings, 3, coarsenings[coarsening], &coarsening, NULL));
  PetscCall(PetscOptionsEList("-pc_yokemg_precision", "How the levels are stored", "PCYokeMGSetPrecision", precisions,
                              2, precisions[precision], &precision, NULL));
  PetscCall(PetscOptionsReal("-pc_yokemg_threshold",
                             "The share of a row's largest coupling that is strong; -1 lets Yoke choose",
                             "PCYokeMGSetThreshold", o.threshold, &o.threshold, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_smoother_degree",
                            "Steps before and after the coarse correction; -1 lets Yoke choose",
                            "PCYokeMGSetSmootherDegree", o.degree, &o.degree, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_aggressive_levels",
                            "Levels on which classical coarsening takes far fewer points; -1 lets Yoke choose",
                            "PCYokeMGSetAggressiveLevels", o.aggressive_levels, &o.aggressive_levels, NULL));
  PetscCall(PetscOptionsInt("-pc_yokemg_max_levels", "The most levels to build", "PCYokeMGSetMaxLevels", o.most_levels,
                            &o.most_levels, NULL));
  PetscCall(PetscOptionsBool("-pc_yokemg_reuse_coarsening", "Keep the symbolic work when only the values change",
                             "PCYokeMGSetReuseCoarsening", o.reuse, &o.reuse, NULL));
  PetscOptionsHeadEnd();
  PetscCall(PCYokeMGSetCoarsening(pc, (PCYokeMGCoarsening)coarsening));
  PetscCall(PCYokeMGSetPrecision(pc, (PCYokeMGPrecision)precision));
  PetscCall(PCYokeMGSetThreshold(pc, o.threshold));
  PetscCall(PCYokeMGSetSmootherDegree(pc, o.degree));
  PetscCall(PCYokeMGSetAggressiveLevels(pc, o.aggressive_levels));
  PetscCall(PCYokeMGSetMaxLevels(pc, o.most_levels));
  PetscCall(PCYokeMGSetReuseCoarsening(pc, o.reuse));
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
