/* Uploads PETSc's AIJ arrays. Nothing is rearranged on the host: one pass there costs more than the whole upload. */
#include "mirror.h"

/* A sequential AIJ matrix, or one of the two blocks of a parallel one. */
typedef struct {
  Mat mat;
  PetscInt rows;
  const PetscInt *start, *column;
  const PetscScalar *value;
} Block;

static PetscErrorCode BlockOpen(Block *block)
{
  PetscBool done;

  PetscFunctionBegin;
  if (!block->mat) PetscFunctionReturn(0);
  PetscCall(MatGetRowIJ(block->mat, 0, PETSC_FALSE, PETSC_FALSE, &block->rows, &block->start, &block->column, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not give out its pattern");
  PetscCall(MatSeqAIJGetArrayRead(block->mat, &block->value));
  PetscFunctionReturn(0);
}

static PetscErrorCode BlockClose(Block *block)
{
  PetscBool done;

  PetscFunctionBegin;
  if (!block->mat) PetscFunctionReturn(0);
  PetscCall(MatSeqAIJRestoreArrayRead(block->mat, &block->value));
  PetscCall(
      MatRestoreRowIJ(block->mat, 0, PETSC_FALSE, PETSC_FALSE, &block->rows, &block->start, &block->column, &done));
  PetscFunctionReturn(0);
}

static int64_t BlockEntries(const Block *block, int64_t first, int64_t rows)
{
  return block->mat ? block->start[first + rows] - block->start[first] : 0;
}

static PetscErrorCode UploadIndices(Scope *scope, int p, const PetscInt from[], int64_t count, int **to)
{
  PetscFunctionBegin;
#ifdef PETSC_USE_64BIT_INDICES
  int *narrow;
  PetscCall(PetscMalloc1(count, &narrow));
#pragma omp parallel for num_threads(scope->team->executor[p]->threads)
  for (int64_t i = 0; i < count; i++) narrow[i] = (int)from[i];
  *to = PartCopy(scope, p, narrow, count, sizeof(int));
  PetscCall(PetscFree(narrow));
#else
  *to = PartCopy(scope, p, from, count, sizeof(int));
#endif
  PetscFunctionReturn(0);
}

/* Some of a block's rows. Their starts stay as they are, so they need not begin at 0. */
static PetscErrorCode UploadRows(Scope *scope, int p, const Block *block, int64_t first, int rows, bool with_columns,
                                 Csr *to)
{
  const int64_t entries = BlockEntries(block, first, rows);

  PetscFunctionBegin;
  *to = (Csr){.rows = rows, .entries = (int)entries};
  if (!block->mat) {
    to->start = PartArray(scope, p, rows, sizeof(int));
    Zero(scope->team, p, to->start, (rows + (size_t)1) * sizeof(int));
    PetscFunctionReturn(0);
  }
  PetscCall(UploadIndices(scope, p, block->start + first, rows + (int64_t)1, &to->start));
  if (with_columns) PetscCall(UploadIndices(scope, p, block->column + block->start[first], entries, &to->column));
  to->value = PartCopy(scope, p, block->value + block->start[first], entries, sizeof(double));
  PetscFunctionReturn(0);
}

static PetscErrorCode ImportPart(Scope *scope, const Block *own, const Block *other, bool values_only, int p, Matrix *m)
{
  Team *team = scope->team;
  const int64_t first = m->rows->first[p] - m->rows->first[0];
  const int rows = m->rows->count[p];
  Csr *part = &m->part[p];
  JoinBlocksArgs k;
  Scope *work;

  PetscFunctionBegin;
  if (first == 0 && BlockEntries(other, first, rows) == 0) {
    if (values_only) Upload(team, p, part->value, own->value, part->entries * sizeof(double));
    else PetscCall(UploadRows(scope, p, own, 0, rows, true, part));
    PetscFunctionReturn(0);
  }
  if (!values_only) {
    *part = (Csr){.rows = rows, .entries = (int)(BlockEntries(own, first, rows) + BlockEntries(other, first, rows))};
    part->start = PartArray(scope, p, rows, sizeof(int));
    part->column = PartArray(scope, p, part->entries, sizeof(int));
    part->value = PartArray(scope, p, part->entries, sizeof(double));
    Zero(team, p, part->start, sizeof(int));
  }
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(UploadRows(work, p, own, first, rows, !values_only, &k.own));
  PetscCall(UploadRows(work, p, other, first, rows, !values_only, &k.other));
  k.joined = *part;
  k.joined.owned = (int)own->rows;
  if (values_only) k.joined.column = NULL;
  TeamRun(team, p, KERNEL_JoinBlocks, rows, &k);
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

/* As uploaded, the columns are the rank's own, followed by those of the other block. */
static PetscErrorCode Relabel(Scope *scope, PetscInt own, PetscInt others, const PetscInt other_column[], Matrix *m)
{
  Numbering numbering;
  int64_t *listed;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(scope, others, &listed));
  for (PetscInt j = 0; j < others; j++) listed[j] = other_column[j];
  FOR_PARTS (scope->team, p) {
    numbering.first[p] = m->rows->first[0], numbering.count[p] = (int)own;
    numbering.listed.count[p] = (int)others, numbering.listed.index[p] = listed;
  }
  PetscCall(MatrixRelabel(scope, &numbering, m));
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixImport(Scope *scope, Mat aij, int block, bool values_only, Matrix *m)
{
  Block own = {.mat = aij}, other = {.mat = NULL};
  const PetscInt *other_column = NULL;
  PetscInt rows, others = 0;
  PetscBool parallel;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(aij, &rows, NULL));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(aij, &own.mat, &other.mat, &other_column));
  if (parallel) PetscCall(MatGetSize(other.mat, NULL, &others));
  if (!values_only) {
    Layout *layout;
    PetscCall(LayoutSplit(scope, rows, block, &layout));
    *m = (Matrix){.rows = layout, .columns = layout};
  }
  PetscCall(BlockOpen(&own));
  PetscCall(BlockOpen(&other));
  const bool fits =
      BlockEntries(&own, 0, rows) + BlockEntries(&other, 0, rows) < INT_MAX && (int64_t)rows + others < INT_MAX;
  FOR_PARTS (scope->team, p) {
    if (fits) PetscCall(ImportPart(scope, &own, &other, values_only, p, m));
    else FailOnLimit(scope->team, p);
  }
  PetscCall(BlockClose(&other));
  PetscCall(BlockClose(&own));
  if (fits && !values_only) PetscCall(Relabel(scope, rows, others, other_column, m));
  PetscFunctionReturn(0);
}
