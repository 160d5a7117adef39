#include "given.h"
#include "mat/import/device_mat.h"
#include "mat/import/reorder.h"

/* Each rank cuts its coarse rows as it cut its fine ones, so most lie beside the rows that they serve. */
static PetscErrorCode PlaceColumns(Mat mat, const RowDistribution *rows, bool in_nodes, RowDistribution **distribution)
{
  Team *team = rows->team;
  PetscInt local_rows, columns, block;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &local_rows, &columns));
  PetscCall(MatGetBlockSizes(mat, NULL, &block));
  PetscCall(AllTrue(team->comm, local_rows == rows->rows, &fits));
  PetscCheck(fits, team->comm, PETSC_ERR_ARG_SIZ,
             "The hierarchy's interpolation does not have the rows of the matrix. Is the DM that of another problem?");
  PetscCall(DistributionCreate(team, columns, in_nodes && block <= MAX_BLOCK ? (int)block : 1, NULL, &rows->split,
                               distribution));
  PetscFunctionReturn(0);
}

static const RowDistribution *RowsAt(const Given *given, int depth)
{
  return depth ? given->distribution[depth - 1] : given->finest;
}

static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  Given *given = coarsener->data;
  const int k = fine->depth;

  PetscFunctionBegin;
  *outcome = k < given->count ? COARSENED : STALLED;
  if (*outcome == STALLED) PetscFunctionReturn(0);
  PetscCall(PlaceColumns(given->interpolation[k], RowsAt(given, k), fine->modes.columns > 0, &given->distribution[k]));
  coarsener->coarse = given->distribution[k]->layout;
  coarsener->remark = "interpolations taken over";
  PetscFunctionReturn(0);
}

static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *interpolation, CsrMatrix *r,
                                LevelSetup *coarse)
{
  Given *given = coarsener->data;
  const int k = fine->depth;
  const RowDistribution *rows = RowsAt(given, k);
  CsrMatrix uploaded;
  Aij aij;

  PetscFunctionBegin;
  (void)r;
  PetscCall(AijOpenRectangular(given->interpolation[k], &aij));
  PetscCall(AijReadValues(&aij, DistributionIsOnOwnGPUs(rows)));
  const PetscErrorCode error = CsrImport(fine->arena, rows, given->distribution[k], &aij, false, &uploaded);
  PetscCall(AijClose(&aij));
  PetscCall(error);
  PetscCall(MatDestroy(&given->interpolation[k]));
  if (rows->reordering.is_used) CsrReorderRows(fine->arena, &rows->reordering, &uploaded, interpolation);
  else *interpolation = uploaded;
  interpolation->is_ragged = true;
  if (fine->modes.columns) UseComponentModes(interpolation->columns, coarse);
  PetscFunctionReturn(0);
}

const CoarsenerType given_coarsener = {.name = "given", .select = Select, .transfers = Transfers, .degree = 2};

PetscErrorCode GivenReset(Given *given)
{
  PetscFunctionBegin;
  for (int k = 0; k < given->count; k++) {
    PetscCall(MatDestroy(&given->interpolation[k]));
    PetscCall(DistributionHold(NULL, &given->distribution[k]));
  }
  given->count = 0;
  PetscFunctionReturn(0);
}
