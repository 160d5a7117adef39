#include "conditioning.h"
#include "inspection.h"

enum { GUESS_SWEEPS = 24 };

/* The mirror's values are copied only once. */
static PetscErrorCode Replace(Hierarchy *h, Stage *stage, Field left, Field right, Field lone, Survey *survey)
{
  Team *team = stage->scope->team;
  Matrix *a = &stage->a;
  const bool is_copy = h->scaled && h->boundary.had_columns;

  PetscFunctionBegin;
  FieldRelease(stage->scope, &stage->diagonal), FieldRelease(stage->scope, &stage->root);
  FieldRelease(h->scales, &stage->scale);
  FOR_PARTS (team, p) {
    double *values = is_copy ? a->part[p].value : PartArray(stage->scope, p, a->part[p].entries, sizeof(double));
    RUN(team, p, ConditionEntries, a->part[p].rows, .a = a->part[p], .left = left.at[p], .right = right.at[p],
        .lone = lone.at[p], .value = values);
    a->part[p].value = values;
  }
  PetscCall(InspectLevel(h, &h->finest, stage, survey));
  PetscFunctionReturn(0);
}

static PetscErrorCode ListBoundary(Hierarchy *h, Scope *work, Field lone)
{
  Boundary *boundary = &h->boundary;
  double *inverse;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, h->placement->rows, &inverse));
  PetscCall(FieldToArray(h->placement, lone, false, inverse));
  for (int i = 0; i < h->placement->rows; i++) count += inverse[i] != 0;
  PetscCall(HOST_ARRAY(h->scales, count, &boundary->row));
  PetscCall(HOST_ARRAY(h->scales, count, &boundary->inverse));
  for (int i = 0; i < h->placement->rows; i++)
    if (inverse[i] != 0) boundary->row[boundary->count] = i, boundary->inverse[boundary->count++] = inverse[i];
  boundary->is_listed = true;
  PetscFunctionReturn(0);
}

/* MatZeroRows() leaves a boundary row's column in place, and neither its diagonal nor a penalty need have the others'
 * sign. */
static PetscErrorCode SeparateBoundary(Hierarchy *h, Stage *stage, Survey *survey)
{
  Team *team = stage->scope->team;
  const Matrix *a = &stage->a;
  const Field none = {{NULL}};
  double entries[SUMS];
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(stage->scope, &work));
  const Field lone = FieldCreate(work, a->halo->width, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, InvertLoneRows, a->part[p].rows, .a = a->part[p], .diagonal = stage->diagonal.at[p],
        .inverse = lone.at[p], .negligible = survey->has_both_signs ? 1e-15 : 0, .modes = stage->modes.at[p],
        .mode_count = stage->mode_count);
  PetscCall(HaloExchange(a->halo, lone, DOUBLE));
  FOR_PARTS (team, p) RUN(team, p, CountLoneColumns, a->part[p].rows, .a = a->part[p], .lone = lone.at[p]);
  PetscCall(TeamSum(team, entries));
  h->boundary.had_columns = entries[0] > 0;
  if (h->boundary.had_columns || survey->has_both_signs) PetscCall(ListBoundary(h, work, lone));
  if (h->boundary.had_columns) PetscCall(Replace(h, stage, none, none, lone, survey));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* The smooth error of D A D is that of A over D. Improves the guess v. */
static PetscErrorCode FindSmoothError(const Stage *stage, Field *v)
{
  Team *team = stage->scope->team;
  const Matrix *a = &stage->a;
  Field next = FieldCreate(stage->scope, a->halo->width, sizeof(double));

  PetscFunctionBegin;
  for (int sweep = 0; sweep < GUESS_SWEEPS; sweep++) {
    const Field last = *v;
    FOR_PARTS (team, p)
      RUN(team, p, SmoothGuess, a->part[p].rows, .a = a->part[p], .scale = stage->scale.at[p], .v = last.at[p],
          .next = next.at[p]);
    PetscCall(HaloExchange(a->halo, next, DOUBLE));
    *v = next, next = last;
  }
  FieldRelease(stage->scope, &next);
  PetscFunctionReturn(0);
}

PetscErrorCode ConditionFinest(Hierarchy *h, Stage *stage, bool may_scale_unknowns)
{
  const Layout *layout = h->finest.layout;
  Field left = {{NULL}}, right = {{NULL}};
  const Field none = left;
  Survey survey;

  PetscFunctionBegin;
  h->boundary = (Boundary){.count = 0};
  h->scaled = SCALED_NOTHING;
  PetscCall(InspectLevel(h, &h->finest, stage, &survey));
  if (!h->failure && (survey.has_lone_rows || survey.has_both_signs)) PetscCall(SeparateBoundary(h, stage, &survey));
  if (h->failure) PetscFunctionReturn(0);
  h->has_both_signs = survey.has_both_signs;
  if (survey.has_lopsided_rows) {
    h->scaled = SCALED_ROWS, left = stage->root, stage->root = none;
    PetscCall(VectorScaleIn(layout, &left, (Term){&left, 1}, DOUBLE, &left));
  } else if (survey.defies_constants && may_scale_unknowns) {
    h->scaled = SCALED_UNKNOWNS, left = stage->root, stage->root = none;
    PetscCall(FindSmoothError(stage, &left));
    right = left;
  }
  if (h->scaled) PetscCall(Replace(h, stage, left, right, none, &survey));
  h->scale_in = h->scale_out = stage->scale;
  if (!h->scaled || h->failure) PetscFunctionReturn(0);
  h->scale_in = FieldCreate(h->scales, layout->count, sizeof(double));
  PetscCall(VectorScaleIn(layout, &left, (Term){&stage->scale, 1}, DOUBLE, &h->scale_in));
  if (h->scaled == SCALED_UNKNOWNS) h->scale_out = h->scale_in;
  FieldRelease(stage->scope, &left);
  PetscFunctionReturn(0);
}
