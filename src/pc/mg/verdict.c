/* Keeps a system that has no solution from being called solved. */
#include "pc/advice.h"
#include "pc/amg/null_modes.h"
#include "data.h"
#include "yokemg.h"

PetscErrorCode FindLeastEntry(const PC_YokeMG *mg, const DVec *x, int64_t *row)
{
  const RowDistribution *distribution = mg->distribution;
  MPI_Comm comm = mg->team->comm;
  int64_t end = distribution->rows;
  double *entry, least = INFINITY;
  Arena *work;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(MPI_IN_PLACE, &end, 1, MPI_INT64_T, MPI_SUM, comm));
  PetscCall(ArenaOpen(mg->hierarchy.scales, &work));
  PetscCall(HOST_ARRAY(work, distribution->rows, &entry));
  PetscCall(ExportArray(distribution, x->data, false, entry));
  for (int i = 0; i < distribution->rows; i++) least = fmin(least, entry[i]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE, MPI_MIN, comm));
  *row = distribution->layout->size;
  for (int i = distribution->rows - 1; i >= 0; i--)
    if (entry[i] == least) *row = end - distribution->rows + i;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, row, 1, MPI_INT64_T, MPI_MIN, comm));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}

/* If the residual in the empty rows is above the tolerances, sets *row to the one with the largest. */
static PetscErrorCode FindLoadedEmptyRow(const PC_YokeMG *mg, const Residual *residual, int64_t *row)
{
  const Hierarchy *h = &mg->hierarchy;
  DVec load = VectorCreate(h->scales, h->finest.layout, NULL, FP64);
  bool is_loaded = false;

  PetscFunctionBegin;
  PetscCall(EmptyRowsAreLoaded(h, residual, &load, &is_loaded));
  if (is_loaded) PetscCall(FindLeastEntry(mg, &load, row));
  VectorFree(h->scales, &load);
  PetscFunctionReturn(0);
}

/* A null space that the program has declared is the program's to deal with. */
static PetscErrorCode HasUndeclaredNullModes(PC pc, bool *has)
{
  const Hierarchy *h = &((const PC_YokeMG *)pc->data)->hierarchy;
  PetscBool has_constant = PETSC_FALSE;
  PetscInt declared = 0;
  MatNullSpace space;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->mat, &space));
  if (space) PetscCall(MatNullSpaceGetVecs(space, &has_constant, &declared, NULL));
  if (has_constant) declared++;
  *has = CountNullModes(h) > declared;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGHasDoubts(PC pc, bool *has)
{
  *has = ((const PC_YokeMG *)pc->data)->hierarchy.finest.void_rows > 0;
  return *has ? 0 : HasUndeclaredNullModes(pc, has);
}

/* An iteration that tests nothing claims nothing. */
static PetscErrorCode WhatToCheck(PC pc, KSP ksp, bool *empty_rows, bool *null_modes)
{
  const Hierarchy *h = &((const PC_YokeMG *)pc->data)->hierarchy;

  PetscFunctionBegin;
  *empty_rows = *null_modes = false;
  if (!h->ready || ksp->reason == KSP_CONVERGED_ITS || ksp->reason == KSP_DIVERGED_PC_FAILED) PetscFunctionReturn(0);
  *empty_rows = h->finest.void_rows > 0;
  if (ksp->reason > 0 || (pc->mat == pc->pmat && !h->is_unsymmetric)) PetscCall(HasUndeclaredNullModes(pc, null_modes));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGJudgeSolve(PC pc, KSP ksp, const DVec *r, const DVec *b, const char **objection)
{
  PC_YokeMG *mg = pc->data;
  const Residual residual = {r, b, ksp->rtol, ksp->abstol, ksp->transpose_solve};
  Residual load = residual;
  char *text = mg->solve.objection;
  bool empty_rows, null_modes, is_loaded = false;
  int64_t row = -1;

  PetscFunctionBegin;
  PetscCall(WhatToCheck(pc, ksp, &empty_rows, &null_modes));
  if (empty_rows) PetscCall(FindLoadedEmptyRow(mg, &residual, &row));
  if (ksp->reason < 0) load.r = b; /* that r may be huge, and no x changes the null space's part of it */
  if (null_modes && row < 0) PetscCall(NullSpaceIsLoaded(&mg->hierarchy, &load, &is_loaded));
  if (row >= 0) {
    PetscCall(PetscSNPrintf(
        text, sizeof mg->solve.objection,
        "row %" PetscInt64_FMT " has a zero on the diagonal and no other entry, but b is not zero there", row));
    if (ksp->reason > 0) PetscCall(PCSetFailedReason(pc, PC_FACTOR_NUMERIC_ZEROPIVOT));
    if (ksp->reason > 0) ksp->reason = KSP_DIVERGED_PC_FAILED;
  } else if (is_loaded) {
    PetscCall(PetscStrncpy(text,
                           "the matrix is singular to working precision, and b has a part in the null space. Hold each "
                           "floating part of the model, or balance its load",
                           sizeof mg->solve.objection));
    if (ksp->reason > 0) ksp->reason = KSP_DIVERGED_BREAKDOWN;
  }
  if (row >= 0 || is_loaded) *objection = text;
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadResidual(PC pc, KSP ksp, Vec r)
{
  PC_YokeMG *mg = pc->data;

  PetscFunctionBegin;
  PetscCall(KSP_MatMult(ksp, pc->mat, ksp->vec_sol, r));
  PetscCall(VecAYPX(r, -1, ksp->vec_rhs));
  PetscCall(PCYokeMGCreateVectors(pc));
  PetscCall(ImportVec(mg->distribution, r, mg->in.data));
  PetscCall(ImportVec(mg->distribution, ksp->vec_rhs, mg->out.data));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGJudgePetscsSolve(PC pc, KSP ksp)
{
  PC_YokeMG *mg = pc->data;
  const char *objection = NULL;
  bool empty_rows, null_modes;
  Vec r;

  PetscFunctionBegin;
  PetscCall(WhatToCheck(pc, ksp, &empty_rows, &null_modes));
  if (!empty_rows && !null_modes) PetscFunctionReturn(0);
  PetscCall(VecDuplicate(ksp->vec_rhs, &r));
  const PetscErrorCode error = UploadResidual(pc, ksp, r);
  PetscCall(VecDestroy(&r));
  PetscCall(error);
  PetscCall(PCYokeMGJudgeSolve(pc, ksp, &mg->in, &mg->out, &objection));
  PetscCall(GiveAdvice(ksp, objection, &mg->solve.advice));
  PetscFunctionReturn(0);
}
