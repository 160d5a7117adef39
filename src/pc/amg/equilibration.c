#include "equilibration.h"
#include "inspection.h"
#include "units.h"

/* The finest level while it is equilibrated. Its matrix is the program's, with the rows times `left` and the columns
   times `right`. Those are made when they are first needed. */
typedef struct {
  Hierarchy *h;
  LevelSetup *setup;
  Survey survey;
  DVec left, right;
  bool is_copy;
} Equilibration;

/* Any of the three may be NULL. The input's values are copied only once. */
static PetscErrorCode ReplaceValues(Equilibration *c, const DVec *left, const DVec *right, const DVec *lone)
{
  LevelSetup *setup = c->setup;
  Team *team = setup->arena->team;
  CsrMatrix *a = &setup->a;

  PetscFunctionBegin;
  VectorFree(setup->arena, &setup->diagonal);
  VectorFree(setup->arena, &setup->inv_sqrt_diag);
  VectorFree(c->h->scales, &setup->scale);
  FOR_PARTS (team, p) {
    double *values = c->is_copy ? a->part[p].values : ArenaAllocate(setup->arena, p, a->part[p].nnz, sizeof(double));
    RUN(team, p, ScaleEntries, a->part[p].rows, .a = a->part[p], .left = VectorOn(left, p), .right = VectorOn(right, p),
        .lone = VectorOn(lone, p), .value = values);
    a->part[p].values = values;
  }
  c->is_copy = true;
  PetscCall(InspectLevel(c->h, &c->h->finest, setup, &c->survey));
  PetscFunctionReturn(0);
}

/* MatZeroRows() leaves a Dirichlet row's column in place, and neither its diagonal nor a penalty need have the others'
 * sign. */
static PetscErrorCode SeparateDirichletRows(Equilibration *c)
{
  Hierarchy *h = c->h;
  const LevelSetup *setup = c->setup;
  const Survey *survey = &c->survey;
  Team *team = setup->arena->team;
  const CsrMatrix *a = &setup->a;
  double entries[SUMS];
  DVec lone = VectorCreate(h->scales, a->rows, a->halo->width, FP64);

  PetscFunctionBegin;
  FOR_PARTS (team, p)
    RUN(team, p, InvertLoneRows, a->part[p].rows, .a = a->part[p], .diagonal = setup->diagonal.at[p],
        .inverse = lone.at[p], .negligible = survey->has_both_signs ? 1e-15 : 0, .modes = setup->modes.at[p],
        .mode_count = setup->modes.columns);
  PetscCall(VectorExchange(a->halo, &lone));
  FOR_PARTS (team, p) RUN(team, p, CountLoneColumns, a->part[p].rows, .a = a->part[p], .lone = lone.at[p]);
  PetscCall(TeamSum(team, entries));
  h->drops_dirichlet_columns = entries[0] > 0;
  if (h->drops_dirichlet_columns || survey->has_both_signs) h->dirichlet = lone;
  else VectorFree(h->scales, &lone);
  if (h->drops_dirichlet_columns) PetscCall(ReplaceValues(c, NULL, NULL, &lone));
  PetscFunctionReturn(0);
}

/* Multiplies the rows, the columns or both by the factors, and frees those. */
static PetscErrorCode Scale(Equilibration *c, Scaled kind, DVec factor)
{
  const Layout *layout = c->h->finest.layout;
  const bool rows = kind == SCALED_ROWS || kind == SCALED_UNKNOWNS, columns = kind != SCALED_ROWS;

  PetscFunctionBegin;
  if (!c->h->scaled) {
    c->left = VectorCreate(c->h->scales, layout, NULL, FP64);
    c->right = VectorCreate(c->h->scales, layout, NULL, FP64);
    PetscCall(VectorSet(&c->left, 1));
    PetscCall(VectorSet(&c->right, 1));
  }
  c->h->scaled |= kind;
  if (rows) PetscCall(VectorScaleIn(&c->left, &factor, (Term){&c->left, 1}));
  if (columns) PetscCall(VectorScaleIn(&c->right, &factor, (Term){&c->right, 1}));
  if (columns && c->setup->has_given_modes)
    FOR_PARTS (layout->team, p)
      RUN(layout->team, p, DivideModes, layout->count[p], .modes = c->setup->modes.at[p], .right = factor.at[p],
          .rows = layout->count[p], .count = c->setup->modes.columns);
  PetscCall(ReplaceValues(c, rows ? &factor : NULL, columns ? &factor : NULL, NULL));
  VectorFree(c->setup->arena, &factor);
  PetscFunctionReturn(0);
}

/* For A D. A unit diagonal leaves the columns in the units of A's own diagonal, which the smooth error then shows. */
static PetscErrorCode ScaleColumns(Equilibration *c)
{
  const LevelSetup *setup = c->setup;
  bool is_balanced = true;
  DVec factor;

  PetscFunctionBegin;
  if (setup->a.rows->block > 1) PetscCall(BalanceComponents(setup, &factor, &is_balanced));
  if (!is_balanced) PetscCall(Scale(c, SCALED_COMPONENTS, factor));
  if (c->h->failure || !c->survey.has_uneven_columns) PetscFunctionReturn(0);
  PetscCall(Scale(c, SCALED_COLUMNS, InvertLevelDiagonal(setup)));
  if (c->h->failure || !c->survey.is_unsymmetric || setup->has_given_modes) PetscFunctionReturn(0);
  factor = LevelVector(setup, true);
  PetscCall(VectorSet(&factor, 1));
  PetscCall(VectorExchange(setup->a.halo, &factor));
  PetscCall(FindSmoothError(setup, &factor));
  PetscCall(Scale(c, SCALED_COLUMNS, factor));
  PetscFunctionReturn(0);
}

/* For D A D. */
static PetscErrorCode ScaleUnknowns(Equilibration *c)
{
  DVec factor = c->setup->inv_sqrt_diag;

  PetscFunctionBegin;
  c->setup->inv_sqrt_diag = (DVec){.layout = NULL};
  PetscCall(FindSmoothError(c->setup, &factor));
  PetscCall(Scale(c, SCALED_UNKNOWNS, factor));
  PetscFunctionReturn(0);
}

static PetscErrorCode UndoUnits(Equilibration *c, bool may_scale_unknowns)
{
  const Survey *survey = &c->survey;
  const Hierarchy *h = c->h;

  PetscFunctionBegin;
  if (survey->is_unsymmetric && may_scale_unknowns) PetscCall(ScaleColumns(c));
  if (h->failure || h->scaled & SCALED_COLUMNS) PetscFunctionReturn(0);
  if (survey->has_uneven_rows) PetscCall(Scale(c, SCALED_ROWS, InvertLevelDiagonal(c->setup)));
  else if (survey->defies_constants && may_scale_unknowns && !h->options.coarsener->uses_modes)
    PetscCall(ScaleUnknowns(c));
  PetscFunctionReturn(0);
}

PetscErrorCode EquilibrateFinest(Hierarchy *h, LevelSetup *setup, bool may_scale_unknowns)
{
  Equilibration c = {.h = h, .setup = setup};

  PetscFunctionBegin;
  h->dirichlet.layout = NULL;
  h->drops_dirichlet_columns = false;
  h->scaled = 0;
  PetscCall(InspectLevel(h, &h->finest, setup, &c.survey));
  if (!h->failure && (c.survey.has_dirichlet_rows || c.survey.has_both_signs)) PetscCall(SeparateDirichletRows(&c));
  if (h->failure) PetscFunctionReturn(0);
  h->has_both_signs = c.survey.has_both_signs;
  PetscCall(UndoUnits(&c, may_scale_unknowns));
  h->is_unsymmetric = c.survey.is_unsymmetric;
  h->scale_in = h->scale_out = setup->scale;
  if (!h->scaled || h->failure) PetscFunctionReturn(0);
  PetscCall(VectorScaleIn(&c.left, &setup->scale, (Term){&c.left, 1}));
  PetscCall(VectorScaleIn(&c.right, &setup->scale, (Term){&c.right, 1}));
  if (!HasTwoScales(h)) VectorFree(h->scales, &c.right);
  h->scale_in = c.left;
  h->scale_out = HasTwoScales(h) ? c.right : c.left;
  PetscFunctionReturn(0);
}
