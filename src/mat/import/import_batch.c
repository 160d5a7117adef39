#include "import_batch.h"

static PetscErrorCode CountColumns(Mat mat, PetscInt first, int *count)
{
  PetscInt columns;

  PetscFunctionBegin;
  PetscCall(MatGetSize(mat, NULL, &columns));
  *count = (int)PetscMin(columns - first, BATCH);
  PetscFunctionReturn(0);
}

PetscErrorCode ImportBatch(const RowDistribution *distribution, Mat from, PetscInt first, MatNullSpace remove,
                           const DVec *spare, const DVec *to)
{
  const DVec columns = BatchAsColumns(spare);
  Vec column, copy = NULL;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(CountColumns(from, first, &count));
  for (int c = 0; c < count; c++) {
    PetscCall(MatDenseGetColumnVecRead(from, first + c, &column));
    if (remove) {
      PetscCall(VecDuplicate(column, &copy));
      PetscCall(VecCopy(column, copy));
      PetscCall(MatNullSpaceRemove(remove, copy));
    }
    const PetscErrorCode error = ImportVec(distribution, copy ? copy : column, VectorColumn(&columns, c).data);
    PetscCall(VecDestroy(&copy));
    PetscCall(MatDenseRestoreColumnVecRead(from, first + c, &column));
    PetscCall(error);
  }
  BatchInterleave(to, &columns, count, true);
  PetscFunctionReturn(0);
}

PetscErrorCode ExportBatch(const RowDistribution *distribution, const DVec *from, const bool left_out[],
                           const DVec *spare, Mat to, PetscInt first)
{
  const DVec columns = BatchAsColumns(spare);
  int count = 0;
  Vec column;

  PetscFunctionBegin;
  PetscCall(CountColumns(to, first, &count));
  BatchInterleave(from, &columns, count, false);
  for (int c = 0; c < count; c++) {
    if (left_out && left_out[c]) continue;
    PetscCall(MatDenseGetColumnVec(to, first + c, &column));
    const PetscErrorCode error = ExportVec(distribution, VectorColumn(&columns, c).data, column);
    PetscCall(MatDenseRestoreColumnVec(to, first + c, &column));
    PetscCall(error);
  }
  PetscFunctionReturn(0);
}

/* Half of an int's range is left for ghosts. */
PetscErrorCode BatchesFit(const Layout *layout, double batches, bool *fit)
{
  Team *team = layout->team;
  *fit = true;
  FOR_PARTS (team, p)
    *fit &= layout->count[p] < INT_MAX / BATCH / 2 &&
            batches * BATCH * sizeof(double) * layout->count[p] <= (double)ExecutorRoom(team->executor[p]);
  return AllTrue(team->comm, *fit, fit);
}
