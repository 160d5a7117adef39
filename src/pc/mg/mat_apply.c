/* PCMatApply(): a cycle on the columns of a dense matrix, a batch at a time. */
#include "data.h"
#include "mat/import/import_batch.h"
#include "pc/amg/batch_cycle.h"
#include "sys/faults/protection.h"
#include "yokemg.h"

/* The kernels for batches have no redundant forms. */
PetscErrorCode PCYokeMGPrepareBatches(PC pc, Precision precision, int others, Hierarchy **hierarchy)
{
  PC_YokeMG *mg = pc->data;
  Hierarchy *h = &mg->hierarchy;
  const VectorKind kind = KindOfBatch(precision);
  Protection protection;
  bool fit = false;

  PetscFunctionBegin;
  *hierarchy = NULL;
  PetscCall(ProtectionGet(mg->team->comm, &protection));
  if (protection.redundancy || mg->team->detector || !HierarchyTakesBatches(h)) PetscFunctionReturn(0);
  PetscCall(BatchesFit(h->finest.layout, others + (h->out[kind].layout ? 0 : BATCHES_IN_CYCLE), &fit));
  if (!fit) PetscFunctionReturn(0);
  PetscCall(HalosWidenForBatches(mg->team));
  const PetscErrorCode error = HierarchyCreateVectors(h, kind);
  if (error) pc->setupcalled = 0;
  PetscCall(error);
  *hierarchy = h;
  PetscFunctionReturn(0);
}

/* The cycle's vectors are doubles, as in PCApply(). */
static PetscErrorCode ApplyToBatch(PC_YokeMG *mg, Mat x, Mat y, PetscInt first)
{
  Hierarchy *h = &mg->hierarchy;
  const LevelVectors *vectors = &h->finest.vectors[KindOfBatch(FP64)];
  const DVec *spare = &vectors->work[0], *both = &h->out[KindOfBatch(FP64)];

  PetscFunctionBegin;
  PetscCall(ImportBatch(mg->distribution, x, first, NULL, spare, both));
  PetscCall(BatchCycle(h, FP64, AllColumns(1), both, both, NULL));
  PetscCall(ExportBatch(mg->distribution, both, NULL, spare, y, first));
  PetscFunctionReturn(0);
}

static PetscErrorCode ApplyToColumn(PC pc, Mat x, Mat y, PetscInt column)
{
  Vec in, out;

  PetscFunctionBegin;
  PetscCall(MatDenseGetColumnVecRead(x, column, &in));
  PetscCall(MatDenseGetColumnVecWrite(y, column, &out));
  const PetscErrorCode error = PCApply_YokeMG(pc, in, out);
  PetscCall(MatDenseRestoreColumnVecWrite(y, column, &out));
  PetscCall(MatDenseRestoreColumnVecRead(x, column, &in));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode PCMatApply_YokeMG(PC pc, Mat x, Mat y)
{
  PC_YokeMG *mg = pc->data;
  PetscInt columns, done = 0;
  Hierarchy *h = NULL;

  PetscFunctionBegin;
  PetscCall(MatGetSize(x, NULL, &columns));
  if (columns >= FEWEST_IN_BATCH && mg->hierarchy.ready) PetscCall(PCYokeMGPrepareBatches(pc, FP64, 0, &h));
  for (; h && columns - done >= FEWEST_IN_BATCH; done += BATCH) PetscCall(ApplyToBatch(mg, x, y, done));
  for (; done < columns; done++) PetscCall(ApplyToColumn(pc, x, y, done));
  PetscFunctionReturn(0);
}
