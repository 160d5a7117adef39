#include "inspection.h"

/* In the program's numbering. */
static PetscErrorCode FirstBrokenRow(const Placement *placement, const Stage *stage, int64_t *row)
{
  MPI_Comm comm = placement->team->comm;
  int64_t end = placement->rows;
  double *root;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(MPI_IN_PLACE, &end, 1, MPI_INT64_T, MPI_SUM, comm));
  PetscCall(HOST_ARRAY(stage->scope, placement->rows, &root));
  PetscCall(FieldToArray(placement, stage->root, false, root));
  *row = placement->layout->size;
  for (int i = placement->rows - 1; i >= 0; i--)
    if (root[i] < 0) *row = end - placement->rows + i;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, row, 1, MPI_INT64_T, MPI_MIN, comm));
  PetscFunctionReturn(0);
}

PetscErrorCode InspectLevel(Hierarchy *h, Level *level, Stage *stage, Survey *survey)
{
  Team *team = stage->scope->team;
  const bool finest = level == &h->finest;
  const Matrix *a = &stage->a;
  double faults[SUMS], found[SUMS];

  PetscFunctionBegin;
  PetscCall(MatrixUseHalo(level->scope, &level->halo[0], &stage->a));
  PetscCall(MatrixEntries(a, &level->entries));
  stage->longest = (int)PetscMin(INT_MAX, PetscMax(500, 30 * (level->entries / PetscMax(a->rows->size, 1))));
  stage->threshold = h->method.threshold;
  stage->diagonal = FieldCreate(stage->scope, a->rows->count, sizeof(double));
  stage->root = FieldCreate(stage->scope, a->halo->width, sizeof(double));
  stage->scale = FieldCreate(finest ? h->scales : stage->scope, a->halo->width, sizeof(double));
  FOR_PARTS (team, p)
    RUN(team, p, InspectRows, a->part[p].rows, .a = a->part[p], .diagonal = stage->diagonal.at[p],
        .root = stage->root.at[p], .magnitude = stage->magnitude.at[p], .finest = finest);
  PetscCall(TeamSum(team, faults));
  if (faults[0] > 0) {
    h->failure = PC_SETUP_ERROR;
    PetscCall(PetscSNPrintf(h->message, sizeof h->message, "%s matrix has a NaN or an infinity in %.0f of its rows",
                            finest ? "the" : "a coarse level's", faults[0]));
  } else if (faults[1] > 0) {
    int64_t row;
    PetscCall(FirstBrokenRow(h->placement, stage, &row));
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
        .root = stage->root.at[p], .scale = stage->scale.at[p]);
  if (survey) {
    PetscCall(TeamSum(team, found));
    *survey = (Survey){.has_lone_rows = faults[2] > 0,
                       .has_both_signs = found[2] > 0 && found[3] > 0,
                       .has_lopsided_rows = found[1] > 0,
                       .defies_constants = found[0] > 0.02 * (double)a->rows->size};
  }
  PetscCall(HaloExchange(a->halo, stage->scale, sizeof(double)));
  PetscFunctionReturn(0);
}
