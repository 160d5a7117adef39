#include "given.h"
#include "parts/mirror.h"
#include "parts/renumber.h"

/* Each rank cuts its coarse rows as it cut its fine ones, so most lie beside the rows that they serve. */
static PetscErrorCode PlaceColumns(Mat mat, const Placement *rows, bool in_nodes, Placement **placement)
{
  Team *team = rows->team;
  PetscInt local_rows, columns, block;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &local_rows, &columns));
  PetscCall(MatGetBlockSizes(mat, NULL, &block));
  PetscCall(Everywhere(team->comm, local_rows == rows->rows, &fits));
  PetscCheck(fits, team->comm, PETSC_ERR_ARG_SIZ,
             "The hierarchy's interpolation does not have the rows of the matrix. Is the DM that of another problem?");
  PetscCall(
      PlacementCreate(team, columns, in_nodes && block <= MOST_MODES ? (int)block : 1, NULL, &rows->split, placement));
  PetscFunctionReturn(0);
}

PetscErrorCode InterpolateAsGiven(const Stage *fine, const Placement *finest, Given *given, Matrix *interpolation,
                                  Stage *coarse)
{
  const int k = given->taken++;
  const Placement *rows = k ? given->placement[k - 1] : finest;
  Matrix uploaded;
  Aij aij;

  PetscFunctionBegin;
  PetscCall(PlaceColumns(given->interpolation[k], rows, fine->mode_count > 0, &given->placement[k]));
  PetscCall(AijOpenRectangular(given->interpolation[k], &aij));
  PetscCall(AijReadValues(&aij, PlacementIsOnOwnGPUs(rows)));
  const PetscErrorCode error = MatrixImport(fine->scope, rows, given->placement[k], &aij, false, &uploaded);
  PetscCall(AijClose(&aij));
  PetscCall(error);
  PetscCall(MatDestroy(&given->interpolation[k]));
  if (rows->renumbering.is_used) MatrixRenumberRows(fine->scope, &rows->renumbering, &uploaded, interpolation);
  else *interpolation = uploaded;
  interpolation->is_ragged = true;
  if (fine->mode_count) UseComponentModes(interpolation->columns, coarse);
  PetscFunctionReturn(0);
}

PetscErrorCode GivenReset(Given *given)
{
  PetscFunctionBegin;
  for (int k = 0; k < given->count; k++) {
    PetscCall(MatDestroy(&given->interpolation[k]));
    PetscCall(PlacementHold(NULL, &given->placement[k]));
  }
  given->count = given->taken = 0;
  PetscFunctionReturn(0);
}
