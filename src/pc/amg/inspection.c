#include "inspection.h"

PetscErrorCode FindLeastEntry(Arena *work, const RowDistribution *distribution, PartArrays x, int64_t *row)
{
  MPI_Comm comm = distribution->team->comm;
  int64_t end = distribution->rows;
  double *entry, least = INFINITY;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(MPI_IN_PLACE, &end, 1, MPI_INT64_T, MPI_SUM, comm));
  PetscCall(HOST_ARRAY(work, distribution->rows, &entry));
  PetscCall(ExportArray(distribution, x, false, entry));
  for (int i = 0; i < distribution->rows; i++) least = fmin(least, entry[i]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE, MPI_MIN, comm));
  *row = distribution->layout->size;
  for (int i = distribution->rows - 1; i >= 0; i--)
    if (entry[i] == least) *row = end - distribution->rows + i;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, row, 1, MPI_INT64_T, MPI_MIN, comm));
  PetscFunctionReturn(0);
}

/* The finest level's void rows are empty. Those of the others are null modes. */
static void NoteVoidRows(Hierarchy *h, Level *level, const LevelSetup *stage, int64_t count)
{
  Team *team = stage->arena->team;
  level->void_rows = count;
  level->null_modes = level == &h->finest ? 0 : count;
  if (!level->null_modes) return;
  level->is_null = PartArraysCreate(h->numbers, stage->a.rows->count, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, MarkNullRows, stage->a.part[p].rows, .root = stage->root.at[p], .scale = stage->scale.at[p],
        .is_null = level->is_null.at[p]);
}

/* A share of the matrix's norm, well above the rounding of one that was assembled in float. */
#define MAX_SKEW 1e-6

/* A share of the rows that boundaries alone seldom reach. */
#define MANY_ROWS 0.02

static PetscErrorCode SurveySymmetry(const LevelSetup *stage, bool is_scalar, Survey *survey)
{
  Team *team = stage->arena->team;
  const CsrMatrix *a = &stage->a;
  PartArrays u = PartArraysCreate(stage->arena, a->halo->width, sizeof(double));
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorRandomize(a->rows, FP64, 0, NULL, &u));
  PetscCall(HaloExchange(a->halo, u, sizeof(double)));
  FOR_PARTS (team, p)
    RUN(team, p, MeasureSkew, a->part[p].rows, .a = a->part[p], .root = stage->root.at[p],
        .diagonal = stage->diagonal.at[p], .u = u.at[p]);
  PetscCall(TeamSum(team, sum));
  PartArraysFree(stage->arena, &u);
  const bool outweighs_rows = sum[2] > 0, outweighs_columns = sum[3] > 0;
  survey->is_unsymmetric = fabs(sum[0]) > MAX_SKEW * sqrt((double)a->rows->size);
  if (!survey->is_unsymmetric) PetscFunctionReturn(0);
  survey->has_uneven_columns = !outweighs_columns && (outweighs_rows || (is_scalar && survey->defies_constants));
  survey->has_uneven_rows |=
      is_scalar && !outweighs_rows && !survey->defies_constants && sum[1] > MANY_ROWS * (double)a->rows->size;
  PetscFunctionReturn(0);
}

PetscErrorCode InspectLevel(Hierarchy *h, Level *level, LevelSetup *stage, Survey *survey)
{
  Team *team = stage->arena->team;
  const bool finest = level == &h->finest;
  const CsrMatrix *a = &stage->a;
  double faults[SUMS], found[SUMS];

  PetscFunctionBegin;
  PetscCall(CsrUseHalo(level->arena, &level->halo[0], &stage->a));
  PetscCall(CsrCountNonzeros(a, &level->entries));
  stage->longest = (int)PetscMin(INT_MAX, PetscMax(500, 30 * (level->entries / PetscMax(a->rows->size, 1))));
  stage->threshold = h->method.threshold;
  stage->diagonal = PartArraysCreate(stage->arena, a->rows->count, sizeof(double));
  stage->root = PartArraysCreate(stage->arena, a->halo->width, sizeof(double));
  stage->scale = PartArraysCreate(finest ? h->scales : stage->arena, a->halo->width, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, InspectRows, a->part[p].rows, .a = a->part[p], .diagonal = stage->diagonal.at[p],
        .root = stage->root.at[p], .magnitude = stage->magnitude.at[p], .noise = h->method.noise,
        .faint = h->method.faint, .finest = finest);
  PetscCall(TeamSum(team, faults));
  if (faults[0] > 0) {
    h->failure = PC_SETUP_ERROR;
    PetscCall(PetscSNPrintf(h->message, sizeof h->message, "%s matrix has a NaN or an infinity in %.0f of its rows",
                            finest ? "the" : "a coarse level's", faults[0]));
  } else if (faults[1] > 0) {
    int64_t row;
    PetscCall(FindLeastEntry(stage->arena, h->distribution, stage->root, &row));
    h->failure = PC_FACTOR_NUMERIC_ZEROPIVOT;
    PetscCall(PetscSNPrintf(h->message, sizeof h->message,
                            "row %" PetscInt64_FMT
                            " has a zero on the diagonal (%.0f rows do). For a saddle point, use -pc_type "
                            "fieldsplit, with yokemg on the definite block",
                            row, faults[1]));
  }
  if (h->failure) PetscFunctionReturn(0);
  PetscCall(HaloExchange(a->halo, stage->root, sizeof(double)));
  FOR_PARTS (team, p)
    RUN(team, p, SmootherScale, a->part[p].rows, .a = a->part[p], .diagonal = stage->diagonal.at[p],
        .root = stage->root.at[p], .magnitude = stage->magnitude.at[p], .scale = stage->scale.at[p],
        .sign = h->is_negative ? -1 : 1);
  if (survey) {
    PetscCall(TeamSum(team, found));
    *survey = (Survey){.has_lone_rows = faults[2] > 0,
                       .has_both_signs = found[2] > 0 && found[3] > 0,
                       .has_uneven_rows = found[1] > 0,
                       .defies_constants = found[0] > MANY_ROWS * (double)a->rows->size};
    h->is_negative = found[3] > found[2];
    PetscCall(SurveySymmetry(stage, !h->method.aggregate, survey));
  }
  level->has_faint_modes = !finest && faults[2] > 0;
  NoteVoidRows(h, level, stage, (int64_t)faults[3]);
  PetscCall(HaloExchange(a->halo, stage->scale, sizeof(double)));
  PetscFunctionReturn(0);
}
