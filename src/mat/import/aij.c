#include "aij.h"
#include "backend/kernels.h"
#include "in_place.h"

PetscErrorCode MatIsAij(Mat mat, PetscBool *is)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)mat, is, MATSEQAIJ, MATMPIAIJ, "");
}

PetscErrorCode MatEntries(Mat mat, Entries *entries)
{
  PetscBool aij, blocked, other, composite;

  PetscFunctionBegin;
  PetscCall(MatIsAij(mat, &aij));
  PetscCall(
      PetscObjectBaseTypeCompareAny((PetscObject)mat, &blocked, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, ""));
  PetscCall(
      PetscObjectBaseTypeCompareAny((PetscObject)mat, &other, MATSEQDENSE, MATMPIDENSE, MATSEQSELL, MATMPISELL, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)mat, &composite, MATNEST, MATIS, MATHYPRE, ""));
  *entries = aij || blocked || other ? ENTRIES_STORED : composite ? ENTRIES_COMPOSITE : ENTRIES_HIDDEN;
  PetscFunctionReturn(0);
}

PetscErrorCode MatNodeSize(Mat mat, int *block)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(MatGetBlockSize(mat, &size));
  *block = size > 1 && size <= MAX_BLOCK ? (int)size : 1;
  PetscFunctionReturn(0);
}

PetscErrorCode MatGetSequentialBlocks(Mat mat, Mat block[2])
{
  PetscBool is_aij, is_baij;

  PetscFunctionBegin;
  block[0] = mat;
  block[1] = NULL;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATMPIAIJ, &is_aij));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATMPIBAIJ, &is_baij));
  if (is_aij) PetscCall(MatMPIAIJGetSeqAIJ(mat, &block[0], &block[1], NULL));
  if (is_baij) PetscCall(MatMPIBAIJGetSeqBAIJ(mat, &block[0], &block[1], NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode BlockOpen(AijBlock *block)
{
  PetscBool done;

  PetscFunctionBegin;
  if (!block->mat) PetscFunctionReturn(0);
  PetscCall(MatGetRowIJ(block->mat, 0, PETSC_FALSE, PETSC_FALSE, &block->rows, &block->start, &block->column, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not give out its pattern");
  PetscFunctionReturn(0);
}

static PetscErrorCode BlockClose(AijBlock *block, bool on_gpu)
{
  PetscBool done;

  PetscFunctionBegin;
  if (!block->mat) PetscFunctionReturn(0);
  if (block->value && !on_gpu) PetscCall(MatSeqAIJRestoreArrayRead(block->mat, &block->value));
  PetscCall(
      MatRestoreRowIJ(block->mat, 0, PETSC_FALSE, PETSC_FALSE, &block->rows, &block->start, &block->column, &done));
  PetscFunctionReturn(0);
}

/* It converts block by block, since some releases take the whole matrix apart and lose its stored values. */
static PetscErrorCode ConvertParallelBaij(Mat mat, Aij *aij)
{
  const PetscInt *node;
  PetscInt size;
  Mat block[2];

  PetscFunctionBegin;
  PetscCall(MatMPIBAIJGetSeqBAIJ(mat, &block[0], &block[1], &node));
  for (int b = 0; b < 2; b++) PetscCall(MatConvert(block[b], MATSEQAIJ, MAT_INITIAL_MATRIX, &aij->converted[b]));
  aij->own.mat = aij->converted[0];
  aij->other.mat = aij->converted[1];
  PetscCall(MatGetBlockSize(mat, &size));
  PetscCall(MatGetSize(aij->other.mat, NULL, &aij->foreign_count));
  PetscCall(PetscMalloc1(aij->foreign_count, &aij->converted_foreign));
  for (PetscInt j = 0; j < aij->foreign_count; j++) aij->converted_foreign[j] = node[j / size] * size + j % size;
  aij->foreign = aij->converted_foreign;
  PetscFunctionReturn(0);
}

static PetscErrorCode FindBlocks(Mat mat, Aij *aij)
{
  PetscBool is_aij, parallel;

  PetscFunctionBegin;
  PetscCall(MatIsAij(mat, &is_aij));
  if (!is_aij) PetscCall(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, &aij->converted[0]));
  aij->own.mat = is_aij ? mat : aij->converted[0];
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij->own.mat, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(aij->own.mat, &aij->own.mat, &aij->other.mat, &aij->foreign));
  if (parallel) PetscCall(MatGetSize(aij->other.mat, NULL, &aij->foreign_count));
  PetscFunctionReturn(0);
}

PetscErrorCode AijOpenRectangular(Mat mat, Aij *aij)
{
  PetscBool assembled, is_parallel_baij;

  PetscFunctionBegin;
  *aij = (Aij){.own.mat = mat};
  PetscCall(MatAssembled(mat, &assembled));
  PetscCheck(assembled, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_WRONGSTATE, "The matrix is not assembled");
  PetscCall(MatGetOwnershipRangeColumn(mat, &aij->first, NULL));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATMPIBAIJ, &is_parallel_baij));
  PetscCall(is_parallel_baij ? ConvertParallelBaij(mat, aij) : FindBlocks(mat, aij));
  PetscCall(BlockOpen(&aij->own));
  PetscCall(BlockOpen(&aij->other));
  aij->entries = (int64_t)AijStart(&aij->own, aij->own.rows) + AijStart(&aij->other, aij->own.rows);
  PetscFunctionReturn(0);
}

PetscErrorCode AijOpen(Mat mat, Aij *aij)
{
  PetscBool congruent;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(mat, &congruent));
  PetscCheck(congruent, PetscObjectComm((PetscObject)mat), PETSC_ERR_ARG_SIZ,
             "Yoke needs a square matrix, with rows and columns shared out alike");
  PetscCall(AijOpenRectangular(mat, aij));
  PetscFunctionReturn(0);
}

PetscErrorCode AijReadValues(Aij *aij, bool may_stay)
{
  AijBlock *blocks[] = {&aij->own, &aij->other};

  PetscFunctionBegin;
  if (may_stay) PetscCall(MatIsOnGPU(aij->own.mat, &aij->values_on_gpu));
  for (int b = 0; b < 2; b++) {
    AijBlock *block = blocks[b];
    if (!AijStart(block, aij->own.rows)) continue;
    PetscCall((aij->values_on_gpu ? MatValuesOnGPU : MatSeqAIJGetArrayRead)(block->mat, &block->value));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode AijClose(Aij *aij)
{
  PetscFunctionBegin;
  PetscCall(BlockClose(&aij->other, aij->values_on_gpu));
  PetscCall(BlockClose(&aij->own, aij->values_on_gpu));
  for (int b = 0; b < 2; b++) PetscCall(MatDestroy(&aij->converted[b]));
  PetscCall(PetscFree(aij->converted_foreign));
  PetscFunctionReturn(0);
}
