#include "equilibration.h"
#include "inspection.h"
#include "units.h"

/* The finest level while it is conditioned. Its matrix is the program's, with the rows times `left` and the columns
   times `right`. Those are made when they are first needed. */
typedef struct {
  Hierarchy *h;
  LevelSetup *stage;
  Survey survey;
  PartArrays left, right;
  bool is_copy;
} Conditioning;

/* Any of the three may be NULL. The DeviceMat's values are copied only once. */
static PetscErrorCode Replace(Conditioning *c, const PartArrays *left, const PartArrays *right, const PartArrays *lone)
{
  LevelSetup *stage = c->stage;
  Team *team = stage->arena->team;
  CsrMatrix *a = &stage->a;

  PetscFunctionBegin;
  PartArraysFree(stage->arena, &stage->diagonal), PartArraysFree(stage->arena, &stage->root);
  PartArraysFree(c->h->scales, &stage->scale);
  FOR_PARTS (team, p) {
    double *values = c->is_copy ? a->part[p].values : ArenaAllocate(stage->arena, p, a->part[p].nnz, sizeof(double));
    RUN(team, p, ConditionEntries, a->part[p].rows, .a = a->part[p], .left = left ? left->at[p] : NULL,
        .right = right ? right->at[p] : NULL, .lone = lone ? lone->at[p] : NULL, .value = values);
    a->part[p].values = values;
  }
  c->is_copy = true;
  PetscCall(InspectLevel(c->h, &c->h->finest, stage, &c->survey));
  PetscFunctionReturn(0);
}

static PetscErrorCode ListBoundary(Hierarchy *h, Arena *work, PartArrays lone)
{
  Boundary *boundary = &h->boundary;
  double *inverse;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, h->distribution->rows, &inverse));
  PetscCall(ExportArray(h->distribution, lone, false, inverse));
  for (int i = 0; i < h->distribution->rows; i++) count += inverse[i] != 0;
  PetscCall(HOST_ARRAY(h->scales, count, &boundary->row));
  PetscCall(HOST_ARRAY(h->scales, count, &boundary->inverse));
  for (int i = 0; i < h->distribution->rows; i++)
    if (inverse[i] != 0) boundary->row[boundary->count] = i, boundary->inverse[boundary->count++] = inverse[i];
  boundary->is_listed = true;
  PetscFunctionReturn(0);
}

/* MatZeroRows() leaves a boundary row's column in place, and neither its diagonal nor a penalty need have the others'
 * sign. */
static PetscErrorCode SeparateBoundary(Conditioning *c)
{
  Hierarchy *h = c->h;
  const LevelSetup *stage = c->stage;
  const Survey *survey = &c->survey;
  Team *team = stage->arena->team;
  const CsrMatrix *a = &stage->a;
  double entries[SUMS];
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(stage->arena, &work));
  const PartArrays lone = PartArraysCreate(work, a->halo->width, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, InvertLoneRows, a->part[p].rows, .a = a->part[p], .diagonal = stage->diagonal.at[p],
        .inverse = lone.at[p], .negligible = survey->has_both_signs ? 1e-15 : 0, .modes = stage->modes.at[p],
        .mode_count = stage->mode_count);
  PetscCall(HaloExchange(a->halo, lone, sizeof(double)));
  FOR_PARTS (team, p) RUN(team, p, CountLoneColumns, a->part[p].rows, .a = a->part[p], .lone = lone.at[p]);
  PetscCall(TeamSum(team, entries));
  h->boundary.had_columns = entries[0] > 0;
  if (h->boundary.had_columns || survey->has_both_signs) PetscCall(ListBoundary(h, work, lone));
  if (h->boundary.had_columns) PetscCall(Replace(c, NULL, NULL, &lone));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* Multiplies the rows, the columns or both by the factors, and frees those. */
static PetscErrorCode Scale(Conditioning *c, Scaled kind, PartArrays factor)
{
  const Layout *layout = c->h->finest.layout;
  const bool rows = kind == SCALED_ROWS || kind == SCALED_UNKNOWNS, columns = kind != SCALED_ROWS;

  PetscFunctionBegin;
  if (!c->h->scaled) {
    c->left = PartArraysCreate(c->h->scales, layout->count, sizeof(double));
    c->right = PartArraysCreate(c->h->scales, layout->count, sizeof(double));
    PetscCall(VectorCombine(layout, FP64, 1, NO_TERM, NO_TERM, &c->left));
    PetscCall(VectorCombine(layout, FP64, 1, NO_TERM, NO_TERM, &c->right));
  }
  c->h->scaled |= kind;
  if (rows) PetscCall(VectorScaleIn(layout, &factor, (Term){&c->left, 1}, FP64, &c->left));
  if (columns) PetscCall(VectorScaleIn(layout, &factor, (Term){&c->right, 1}, FP64, &c->right));
  if (columns && c->stage->has_given_modes)
    FOR_PARTS (layout->team, p)
      RUN(layout->team, p, DivideModes, layout->count[p], .modes = c->stage->modes.at[p], .right = factor.at[p],
          .rows = layout->count[p], .count = c->stage->mode_count);
  PetscCall(Replace(c, rows ? &factor : NULL, columns ? &factor : NULL, NULL));
  PartArraysFree(c->stage->arena, &factor);
  PetscFunctionReturn(0);
}

/* For A D. A unit diagonal leaves the columns in the units of A's own diagonal, which the smooth error then shows. */
static PetscErrorCode ScaleColumns(Conditioning *c)
{
  const LevelSetup *stage = c->stage;
  bool is_balanced = true;
  PartArrays factor;

  PetscFunctionBegin;
  if (stage->a.rows->block > 1) PetscCall(BalanceComponents(stage, &factor, &is_balanced));
  if (!is_balanced) PetscCall(Scale(c, SCALED_COMPONENTS, factor));
  if (c->h->failure || !c->survey.has_uneven_columns) PetscFunctionReturn(0);
  PetscCall(Scale(c, SCALED_COLUMNS, InvertDiagonalOfStage(stage)));
  if (c->h->failure || !c->survey.is_unsymmetric || stage->has_given_modes) PetscFunctionReturn(0);
  factor = PartArraysCreate(stage->arena, stage->a.halo->width, sizeof(double));
  PetscCall(VectorCombine(stage->a.rows, FP64, 1, NO_TERM, NO_TERM, &factor));
  PetscCall(HaloExchange(stage->a.halo, factor, sizeof(double)));
  PetscCall(FindSmoothError(stage, &factor));
  PetscCall(Scale(c, SCALED_COLUMNS, factor));
  PetscFunctionReturn(0);
}

/* For D A D. */
static PetscErrorCode ScaleUnknowns(Conditioning *c)
{
  PartArrays factor = c->stage->root;

  PetscFunctionBegin;
  c->stage->root = (PartArrays){{NULL}};
  PetscCall(FindSmoothError(c->stage, &factor));
  PetscCall(Scale(c, SCALED_UNKNOWNS, factor));
  PetscFunctionReturn(0);
}

static PetscErrorCode UndoUnits(Conditioning *c, bool may_scale_unknowns)
{
  const Survey *survey = &c->survey;
  const Hierarchy *h = c->h;

  PetscFunctionBegin;
  if (survey->is_unsymmetric && may_scale_unknowns) PetscCall(ScaleColumns(c));
  if (h->failure || h->scaled & SCALED_COLUMNS) PetscFunctionReturn(0);
  if (survey->has_uneven_rows) PetscCall(Scale(c, SCALED_ROWS, InvertDiagonalOfStage(c->stage)));
  else if (survey->defies_constants && may_scale_unknowns && !h->method.aggregate) PetscCall(ScaleUnknowns(c));
  PetscFunctionReturn(0);
}

PetscErrorCode ConditionFinest(Hierarchy *h, LevelSetup *stage, bool may_scale_unknowns)
{
  const Layout *layout = h->finest.layout;
  Conditioning c = {.h = h, .stage = stage};

  PetscFunctionBegin;
  h->boundary = (Boundary){.count = 0};
  h->scaled = 0;
  PetscCall(InspectLevel(h, &h->finest, stage, &c.survey));
  if (!h->failure && (c.survey.has_lone_rows || c.survey.has_both_signs)) PetscCall(SeparateBoundary(&c));
  if (h->failure) PetscFunctionReturn(0);
  h->has_both_signs = c.survey.has_both_signs;
  PetscCall(UndoUnits(&c, may_scale_unknowns));
  h->is_unsymmetric = c.survey.is_unsymmetric;
  h->scale_in = h->scale_out = stage->scale;
  if (!h->scaled || h->failure) PetscFunctionReturn(0);
  PetscCall(VectorScaleIn(layout, &stage->scale, (Term){&c.left, 1}, FP64, &c.left));
  PetscCall(VectorScaleIn(layout, &stage->scale, (Term){&c.right, 1}, FP64, &c.right));
  if (!HasTwoScales(h)) PartArraysFree(h->scales, &c.right);
  h->scale_in = c.left;
  h->scale_out = HasTwoScales(h) ? c.right : c.left;
  PetscFunctionReturn(0);
}
