#include "inspection.h"

/* The finest level's void rows are empty. Those of the others are null modes. */
static void NoteVoidRows(Hierarchy *h, Level *level, const LevelSetup *setup, int64_t count)
{
  Team *team = setup->arena->team;
  level->void_rows = count;
  level->null_modes = level == &h->finest ? 0 : count;
  if (!level->null_modes) return;
  level->is_null = VectorCreate(h->numbers, setup->a.rows, NULL, FP64);
  FOR_PARTS (team, p)
    RUN(team, p, MarkNullRows, setup->a.part[p].rows, .inv_sqrt_diag = setup->inv_sqrt_diag.at[p],
        .scale = setup->scale.at[p], .is_null = level->is_null.at[p]);
}

/* A share of the matrix's norm, well above the rounding of one that was assembled in float. */
#define MAX_SKEW 1e-6

/* A share of the rows that boundaries alone seldom reach. */
#define MANY_ROWS 0.02

static PetscErrorCode SurveySymmetry(const LevelSetup *setup, bool is_scalar, Survey *survey)
{
  Team *team = setup->arena->team;
  const CsrMatrix *a = &setup->a;
  DVec u = LevelVector(setup, true);
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(&u, 0, NULL));
  PetscCall(VectorExchange(a->halo, &u));
  FOR_PARTS (team, p)
    RUN(team, p, MeasureSkew, a->part[p].rows, .a = a->part[p], .inv_sqrt_diag = setup->inv_sqrt_diag.at[p],
        .diagonal = setup->diagonal.at[p], .u = u.at[p]);
  PetscCall(TeamSum(team, sum));
  VectorFree(setup->arena, &u);
  const bool outweighs_rows = sum[2] > 0, outweighs_columns = sum[3] > 0;
  survey->is_unsymmetric = fabs(sum[0]) > MAX_SKEW * sqrt((double)a->rows->size);
  if (!survey->is_unsymmetric) PetscFunctionReturn(0);
  survey->has_uneven_columns = !outweighs_columns && (outweighs_rows || (is_scalar && survey->defies_constants));
  survey->has_uneven_rows |=
      is_scalar && !outweighs_rows && !survey->defies_constants && sum[1] > MANY_ROWS * (double)a->rows->size;
  PetscFunctionReturn(0);
}

PetscErrorCode InspectLevel(Hierarchy *h, Level *level, LevelSetup *setup, Survey *survey)
{
  Team *team = setup->arena->team;
  const bool finest = level == &h->finest;
  const CsrMatrix *a = &setup->a;
  double faults[SUMS], found[SUMS];

  PetscFunctionBegin;
  PetscCall(CsrUseHalo(level->arena, &level->halo[0], &setup->a));
  PetscCall(CsrCountNonzeros(a, &level->entries));
  setup->dense_row_limit = (int)PetscMin(INT_MAX, PetscMax(500, 30 * (level->entries / PetscMax(a->rows->size, 1))));
  setup->entries = level->entries;
  setup->diagonal = LevelVector(setup, false);
  setup->inv_sqrt_diag = LevelVector(setup, true);
  level->scale = setup->scale = VectorCreate(finest ? h->scales : h->numbers, a->rows, a->halo->width, FP64);
  FOR_PARTS (team, p)
    RUN(team, p, InspectRows, a->part[p].rows, .a = a->part[p], .diagonal = setup->diagonal.at[p],
        .inv_sqrt_diag = setup->inv_sqrt_diag.at[p], .magnitude = setup->magnitude.at[p],
        .noise = h->options.rounding.noise, .faint = h->options.rounding.faint, .soft = SOFT, .finest = finest);
  PetscCall(TeamSum(team, faults));
  if (faults[0] > 0) {
    h->failure = PC_SETUP_ERROR;
    PetscCall(PetscSNPrintf(h->message, sizeof h->message, "%s matrix has a NaN or an infinity in %.0f of its rows",
                            finest ? "the" : "a coarse level's", faults[0]));
  } else if (finest && faults[1] > 0) {
    h->failure = PC_FACTOR_NUMERIC_ZEROPIVOT;
    h->failed_rows = VectorCreate(h->scales, a->rows, NULL, FP64);
    PetscCall(VectorCopy(&h->failed_rows, &setup->inv_sqrt_diag));
    PetscCall(PetscSNPrintf(h->message, sizeof h->message,
                            "has a zero on the diagonal (%.0f rows do). For a saddle point, use -ksp_type fgmres "
                            "-pc_type fieldsplit -pc_fieldsplit_detect_saddle_point -pc_fieldsplit_schur_fact_type "
                            "upper -pc_fieldsplit_schur_precondition selfp -fieldsplit_0_ksp_type preonly "
                            "-fieldsplit_0_pc_type yokemg -fieldsplit_1_ksp_type preonly -fieldsplit_1_pc_type jacobi",
                            faults[1]));
  }
  if (h->failure) PetscFunctionReturn(0);
  PetscCall(VectorExchange(a->halo, &setup->inv_sqrt_diag));
  FOR_PARTS (team, p)
    RUN(team, p, SmootherScale, a->part[p].rows, .a = a->part[p], .diagonal = setup->diagonal.at[p],
        .inv_sqrt_diag = setup->inv_sqrt_diag.at[p], .magnitude = setup->magnitude.at[p], .scale = setup->scale.at[p],
        .sign = h->is_negative ? -1 : 1);
  if (survey) {
    PetscCall(TeamSum(team, found));
    *survey = (Survey){.has_dirichlet_rows = faults[2] > 0,
                       .has_both_signs = found[2] > 0 && found[3] > 0,
                       .has_uneven_rows = found[1] > 0,
                       .defies_constants = found[0] > MANY_ROWS * (double)a->rows->size};
    h->is_negative = found[3] > found[2];
    PetscCall(SurveySymmetry(setup, !h->options.coarsener->uses_modes, survey));
  }
  level->has_soft_modes = !finest && faults[1] > 0;
  level->has_faint_modes = !finest && faults[2] > 0;
  NoteVoidRows(h, level, setup, (int64_t)faults[3]);
  PetscCall(VectorExchange(a->halo, &setup->scale));
  PetscFunctionReturn(0);
}
