#include "mirror.h"
#include "log.h"
#include <petsc/private/petscimpl.h>

static Mirror *mirrors;
static int64_t patterns;

static PetscErrorCode IsAij(Mat mat, PetscBool *is)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)mat, is, MATSEQAIJ, MATMPIAIJ, "");
}

static PetscErrorCode IsBlocked(Mat mat, PetscBool *is)
{
  return PetscObjectBaseTypeCompareAny((PetscObject)mat, is, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, "");
}

PetscErrorCode MatEntries(Mat mat, Entries *entries)
{
  PetscBool aij, blocked, other, composite;

  PetscFunctionBegin;
  PetscCall(IsAij(mat, &aij));
  PetscCall(IsBlocked(mat, &blocked));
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
  *block = size > 1 && size <= MOST_MODES ? (int)size : 1;
  PetscFunctionReturn(0);
}

/* A program may change the two blocks of a parallel AIJ matrix behind its back, so their states count too. */
static PetscErrorCode ReadStates(Mat mat, PetscObjectState *state, PetscObjectState *nonzero_state)
{
  PetscBool parallel;
  Mat block[2];

  PetscFunctionBegin;
  PetscCall(PetscObjectStateGet((PetscObject)mat, state));
  PetscCall(MatGetNonzeroState(mat, nonzero_state));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)mat, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(mat, &block[0], &block[1], NULL));
  for (int b = 0; parallel && b < 2; b++) {
    PetscObjectState of_block;
    PetscCall(PetscObjectStateGet((PetscObject)block[b], &of_block));
    *state += of_block;
  }
  PetscFunctionReturn(0);
}

/* Whether the pattern is the one that was uploaded. Only the sparse types keep track of theirs. */
static PetscErrorCode SamePattern(const Mirror *mirror, Mat mat, Mat aij, PetscObjectState nonzero_state, int *same)
{
  PetscBool blocked;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(IsBlocked(mat, &blocked));
  PetscCall(MatGetInfo(aij, MAT_LOCAL, &info));
  FOR_PARTS (mirror->team, p) info.nz_used -= mirror->matrix.part[p].entries;
  *same = mirror->current && (mat == aij || blocked) && nonzero_state == mirror->nonzero_state && info.nz_used == 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, same, 1, MPI_INT, MPI_LAND, mirror->team->comm));
  PetscFunctionReturn(0);
}

static PetscErrorCode Refresh(Mirror *mirror, Mat mat, Mat aij, PetscObjectState nonzero_state)
{
  Halo *halo = NULL;
  int same;

  PetscFunctionBegin;
  PetscCall(SamePattern(mirror, mat, aij, nonzero_state, &same));
  mirror->current = mirror->exact_is_current = false;
  if (!same) {
    PetscCall(ScopeClose(&mirror->scope));
    PetscCall(ScopeCreate(mirror->team, &mirror->scope));
    mirror->exact.halo = NULL;
    mirror->pattern = ++patterns;
  }
  PetscCall(MatrixImport(mirror->scope, aij, mirror->block, same, &mirror->matrix));
  if (!same) PetscCall(MatrixUseHalo(mirror->scope, &halo, &mirror->matrix));
  PetscCall(TeamCheck(mirror->team));
  mirror->current = true;
  PetscFunctionReturn(0);
}

static PetscErrorCode Find(Team *team, PetscObjectId id, int block, Mirror **held)
{
  Mirror *mirror = mirrors;

  PetscFunctionBegin;
  while (mirror && (mirror->team != team || mirror->id != id || mirror->block != block)) mirror = mirror->next;
  if (mirror && mirror == *held) PetscFunctionReturn(0);
  PetscCall(MirrorRelease(held));
  if (!mirror) {
    PetscCall(PetscNew(&mirror));
    *mirror = (Mirror){.team = team, .id = id, .block = block, .next = mirrors};
    mirrors = mirror;
  }
  mirror->references++;
  *held = mirror;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorUpdate(Team *team, Mat mat, int block, Mirror **held)
{
  PetscObjectState state, nonzero_state;
  PetscObjectId id;
  PetscBool assembled, congruent, is_aij;
  Mat converted = NULL;

  PetscFunctionBegin;
  PetscCall(MatAssembled(mat, &assembled));
  PetscCheck(assembled, team->comm, PETSC_ERR_ARG_WRONGSTATE, "The matrix is not assembled");
  PetscCall(MatHasCongruentLayouts(mat, &congruent));
  PetscCheck(congruent, team->comm, PETSC_ERR_ARG_SIZ,
             "Yoke needs a square matrix, with rows and columns shared out alike");
  PetscCall(PetscObjectGetId((PetscObject)mat, &id));
  PetscCall(Find(team, id, block, held));
  Mirror *mirror = *held;

  PetscCall(ReadStates(mat, &state, &nonzero_state));
  int current = mirror->current && state == mirror->state && nonzero_state == mirror->nonzero_state;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &current, 1, MPI_INT, MPI_LAND, team->comm));
  if (current) PetscFunctionReturn(0);

  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  PetscCall(IsAij(mat, &is_aij));
  if (!is_aij) PetscCall(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  const PetscErrorCode error = Refresh(mirror, mat, is_aij ? mat : converted, nonzero_state);
  PetscCall(MatDestroy(&converted));
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscCall(error);
  PetscCall(ReadStates(mat, &mirror->state, &mirror->nonzero_state));
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorPrepareProduct(Mirror *mirror)
{
  const Matrix *m = &mirror->matrix;

  PetscFunctionBegin;
  if (mirror->exact_is_current) PetscFunctionReturn(0);
  mirror->current = false; /* if this fails, the next update starts afresh */
  if (!mirror->exact.halo) mirror->inverse_diagonal = FieldCreate(mirror->scope, m->rows->count, sizeof(double));
  OperatorStore(mirror->scope, m, NULL, DOUBLE, &mirror->exact);
  FOR_PARTS (mirror->team, p)
    RUN(mirror->team, p, InvertDiagonal, m->part[p].rows, .a = m->part[p], .weight = mirror->inverse_diagonal.at[p]);
  PetscCall(TeamCheck(mirror->team));
  mirror->current = mirror->exact_is_current = true;
  PetscFunctionReturn(0);
}

PetscErrorCode MirrorRelease(Mirror **held)
{
  Mirror *mirror = *held, **link = &mirrors;

  PetscFunctionBegin;
  *held = NULL;
  if (!mirror || --mirror->references) PetscFunctionReturn(0);
  while (*link != mirror) link = &(*link)->next;
  *link = mirror->next;
  PetscCall(ScopeClose(&mirror->scope));
  PetscCall(PetscFree(mirror));
  PetscFunctionReturn(0);
}
