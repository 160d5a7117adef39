#include "system.h"
#include "parts/log.h"
#include "parts/recording.h"
#include "parts/watch.h"
#include "pc/yokemg.h"
#include <petsc/private/matimpl.h>

static PetscErrorCode CreateVectors(System *s)
{
  const Layout *layout = s->placement->layout;
  const int *width = s->mirror ? s->mirror->matrix.halo->width : layout->count;
  Field *plain[] = {&s->b, &s->r, &s->w, &s->z};

  PetscFunctionBegin;
  PetscCall(SystemMakeRoom(s));
  PetscCall(ScopeCreate(s->team, &s->scope));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(plain); k++)
    *plain[k] = FieldCreate(s->scope, layout->count, sizeof(double));
  s->x = FieldCreate(s->scope, width, sizeof(double));
  s->p = FieldCreate(s->scope, width, sizeof(double));
  PetscCall(TeamCheck(s->team));
  s->layout = layout;
  s->pattern = s->mirror ? s->mirror->pattern : 0;
  PetscFunctionReturn(0);
}

PetscErrorCode SystemUpload(System *s)
{
  Entries entries;
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(MatEntries(amat, &entries));
  if (entries == ENTRIES_STORED) {
    PetscCall(MirrorUpdate(s->placement, amat, &s->mirror));
    PetscCall(MirrorPack(s->mirror));
  } else {
    PetscCall(MirrorRelease(&s->mirror));
  }
  if (!s->layout || s->pattern != (s->mirror ? s->mirror->pattern : 0)) PetscCall(CreateVectors(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemMakeRoom(System *s)
{
  s->solve = NULL, s->layout = NULL;
  s->adjoint_version = 0;
  return ScopeClose(&s->scope);
}

PetscErrorCode SystemUnload(System *s)
{
  PetscFunctionBegin;
  PetscCall(SystemMakeRoom(s));
  PetscCall(VecDestroy(&s->in));
  PetscCall(VecDestroy(&s->out));
  PetscCall(VecDestroy(&s->built));
  PetscCall(MirrorRelease(&s->mirror));
  PetscFunctionReturn(0);
}

static PetscErrorCode NeedHostVectors(System *s)
{
  PetscFunctionBegin;
  if (!s->in) PetscCall(VecDuplicate(s->ksp->vec_sol, &s->in));
  if (!s->out) PetscCall(VecDuplicate(s->ksp->vec_sol, &s->out));
  PetscFunctionReturn(0);
}

/* PCJACOBI has many variants. Whichever it is, its weights are what it makes of a vector of ones. */
static PetscErrorCode UploadWeights(System *s)
{
  PetscFunctionBegin;
  PetscCall(NeedHostVectors(s));
  PetscCall(VecSet(s->in, 1));
  PetscCall(PCApply(s->ksp->pc, s->in, s->out));
  s->weights = FieldCreate(s->solve, s->layout->count, sizeof(double));
  PetscCall(FieldFromVec(s->placement, s->out, s->weights));
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadNullSpace(System *s, MatNullSpace space)
{
  PetscBool has_constant;
  const Vec *vectors;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(space, &has_constant, &s->null_count, &vectors));
  s->null_constant = has_constant && s->layout->size;
  PetscCall(HOST_ARRAY(s->solve, s->null_count, &s->null_vectors));
  for (PetscInt k = 0; k < s->null_count; k++) {
    s->null_vectors[k] = FieldCreate(s->solve, s->layout->count, sizeof(double));
    PetscCall(FieldFromVec(s->placement, vectors[k], s->null_vectors[k]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ChoosePreconditioning(System *s)
{
  PetscBool jacobi, none;
  MatNullSpace space;
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(MatGetNullSpace(amat, &space));
  PetscCall(PCYokeMGGetHierarchy(s->ksp->pc, &s->hierarchy));
  PetscCall(PetscObjectTypeCompare((PetscObject)s->ksp->pc, PCJACOBI, &jacobi));
  PetscCall(PetscObjectTypeCompare((PetscObject)s->ksp->pc, PCNONE, &none));
  const bool known = jacobi || none || (s->hierarchy && s->hierarchy->placement == s->placement);
  s->petsc_preconditions = !known || s->ksp->transpose_solve || (space && space->remove);
  s->has_weights = jacobi && !s->petsc_preconditions;
  s->null_constant = false, s->null_count = s->widened_at = 0;
  if (s->has_weights) PetscCall(UploadWeights(s));
  if (space && !s->petsc_preconditions) PetscCall(UploadNullSpace(s, space));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemBeginSolve(System *s)
{
  PetscFunctionBegin;
  PetscCall(ScopeClose(&s->solve));
  PetscCall(ScopeOpen(s->scope, &s->solve));
  PetscCall(ChoosePreconditioning(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemLoadVectors(System *s, bool from_zero)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  PetscCall(FieldFromVec(s->placement, ksp->vec_rhs, s->b));
  if (from_zero) PetscCall(VectorCombine(s->layout, DOUBLE, 0, NO_TERM, NO_TERM, &s->x));
  else PetscCall(FieldFromVec(s->placement, ksp->vec_sol, s->x));
  SystemSeal(s);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemRandomize(System *s)
{
  const Field *read[] = {&s->x, &s->r, &s->p, &s->w};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(read); k++)
    PetscCall(VectorRandomize(s->layout, DOUBLE, 0, NULL, read[k]));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemReset(System *s)
{
  PetscFunctionBegin;
  PetscCall(SystemUnload(s));
  PetscCall(PlacementHold(NULL, &s->placement));
  PetscCall(TeamRelease(&s->team));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyInPetsc(System *s, const Field *x, const Field *y)
{
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(NeedHostVectors(s));
  PetscCall(FieldToVec(s->placement, *x, s->in));
  UNWATCHED(s->team, KSP_MatMult(s->ksp, amat, s->in, s->out));
  PetscCall(FieldFromVec(s->placement, s->out, *y));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemMultiply(System *s, const Field *x, const Field *y, double *dot)
{
  double sum[SUMS];

  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(MultiplyInPetsc(s, x, y));
    PetscCall(VectorDots(s->layout, DOUBLE, x, y, NULL, sum));
    *dot = sum[1];
  } else {
    PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
    PetscCall(OperatorApplyDot(&s->mirror->exact, x, NO_TERM, y, dot));
    PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SystemResidual(System *s, const Field *residual)
{
  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(MultiplyInPetsc(s, &s->x, residual));
    PetscCall(VectorCombine(s->layout, DOUBLE, 0, (Term){&s->b, 1}, (Term){residual, -1}, residual));
  } else {
    PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
    PetscCall(
        OperatorApply(&s->mirror->exact, DOUBLE, (Term){&s->x, -1}, (Term){&s->b, 1}, NO_TERM, NO_TERM, residual));
    TeamWait(s->team);
    PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SystemCompensatedResidual(System *s)
{
  const Matrix *a = &s->mirror->matrix;

  PetscFunctionBegin;
  UNWATCHED(s->team, MirrorUnpack(s->mirror));
  PetscCall(HaloExchange(a->halo, s->x, DOUBLE));
  FOR_PARTS (s->team, p)
    RUN(s->team, p, CompensatedResidual, a->part[p].rows, .a = a->part[p], .b = s->b.at[p], .x = s->x.at[p],
        .r = s->r.at[p]);
  UNWATCHED(s->team, MirrorPack(s->mirror));
  PetscFunctionReturn(0);
}

static PetscErrorCode MeasureOutput(const System *s, Output *output)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorDots(s->layout, DOUBLE, output->z, output->r, output->w, sum));
  output->z_dot_z = sum[0], output->z_dot_r = sum[1], output->z_dot_w = sum[2], output->z_sum = sum[3];
  PetscFunctionReturn(0);
}

PetscErrorCode SystemRemoveNullSpace(const System *s, Output *output)
{
  const Term z = {output->z, 1};
  double sum[SUMS];

  PetscFunctionBegin;
  if (s->null_constant || s->null_count) RecordName(s->team, "null space", -1);
  if (s->null_constant)
    PetscCall(VectorCombine(s->layout, DOUBLE, -output->z_sum / (double)s->layout->size, z, NO_TERM, z.field));
  for (PetscInt k = 0; k < s->null_count; k++) {
    PetscCall(VectorDots(s->layout, DOUBLE, z.field, &s->null_vectors[k], NULL, sum));
    PetscCall(VectorCombine(s->layout, DOUBLE, 0, z, (Term){&s->null_vectors[k], -sum[1]}, z.field));
  }
  if (s->null_constant || s->null_count) PetscCall(MeasureOutput(s, output));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemPrecondition(System *s, const Field *r, double size, Output *output)
{
  PetscFunctionBegin;
  if (s->petsc_preconditions) {
    PetscCall(NeedHostVectors(s));
    PetscCall(FieldToVec(s->placement, *r, s->in));
    UNWATCHED(s->team, KSP_PCApply(s->ksp, s->in, s->out));
    PetscCall(FieldFromVec(s->placement, s->out, *output->z));
    PetscCall(MeasureOutput(s, output));
  } else if (s->hierarchy) {
    PetscCall(
        HierarchyApply(s->hierarchy, s->widened_at ? DOUBLE : s->hierarchy->method.precision, false, r, size, output));
  } else {
    PetscCall(VectorScaleOut(s->layout, s->has_weights ? &s->weights : NULL, false, DOUBLE, (Term){r, 1}, output));
  }
  PetscCall(SystemRemoveNullSpace(s, output));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemNorm(System *s, const Field *r, double *norm)
{
  const KSPNormType type = s->ksp->normtype;
  Output z = {.z = &s->z, .r = type == KSP_NORM_NATURAL ? r : NULL};
  double sum[SUMS] = {0};

  PetscFunctionBegin;
  if (type == KSP_NORM_PRECONDITIONED || type == KSP_NORM_NATURAL) PetscCall(SystemPrecondition(s, r, 0, &z));
  if (type == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(s->layout, DOUBLE, r, NULL, NULL, sum));
  *norm = sqrt(type == KSP_NORM_NATURAL ? fabs(z.z_dot_r) : z.z_dot_z + sum[0]);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemInverseDiagonal(System *s, const Field *spare, const Field **inverse)
{
  PetscScalar *entry;
  Entries entries;
  PetscInt rows;
  Mat pmat;

  PetscFunctionBegin;
  if (s->mirror) ExactInvertDiagonal(&s->mirror->exact, spare);
  PetscCall(KSPGetOperators(s->ksp, NULL, &pmat));
  PetscCall(MatEntries(pmat, &entries));
  *inverse = s->mirror || entries == ENTRIES_STORED ? spare : NULL;
  if (s->mirror || !*inverse) PetscFunctionReturn(0);
  PetscCall(NeedHostVectors(s));
  PetscCall(MatGetDiagonal(pmat, s->out));
  PetscCall(VecGetLocalSize(s->out, &rows));
  PetscCall(VecGetArray(s->out, &entry));
  for (PetscInt i = 0; i < rows; i++) entry[i] = entry[i] != 0 ? 1 / entry[i] : 1;
  PetscCall(VecRestoreArray(s->out, &entry));
  PetscCall(FieldFromVec(s->placement, s->out, *spare));
  PetscFunctionReturn(0);
}
