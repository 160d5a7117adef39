#include "system.h"
#include "sys/log.h"
#include "sys/timing/profile.h"
#include "sys/faults/detector.h"
#include "pc/mg/yokemg.h"
#include <petsc/private/matimpl.h>

static PetscErrorCode CreateVectors(System *s)
{
  const Layout *layout = s->distribution->layout;
  const int *width = s->device_mat ? s->device_mat->matrix.halo->width : layout->count;
  PartArrays *plain[] = {&s->b, &s->r, &s->w, &s->z};

  PetscFunctionBegin;
  PetscCall(SystemMakeRoom(s));
  PetscCall(ArenaCreate(s->team, &s->arena));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(plain); k++)
    *plain[k] = PartArraysCreate(s->arena, layout->count, sizeof(double));
  s->x = PartArraysCreate(s->arena, width, sizeof(double));
  s->p = PartArraysCreate(s->arena, width, sizeof(double));
  PetscCall(TeamCheck(s->team));
  s->layout = layout;
  s->pattern = s->device_mat ? s->device_mat->pattern : 0;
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
    PetscCall(DeviceMatUpdate(s->distribution, amat, &s->device_mat));
    PetscCall(DeviceMatDropCsr(s->device_mat));
  } else {
    PetscCall(DeviceMatRelease(&s->device_mat));
  }
  if (!s->layout || s->pattern != (s->device_mat ? s->device_mat->pattern : 0)) PetscCall(CreateVectors(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemMakeRoom(System *s)
{
  s->solve = NULL, s->layout = NULL;
  s->adjoint_version = 0;
  return ArenaClose(&s->arena);
}

PetscErrorCode SystemUnload(System *s)
{
  PetscFunctionBegin;
  PetscCall(SystemMakeRoom(s));
  PetscCall(VecDestroy(&s->in));
  PetscCall(VecDestroy(&s->out));
  PetscCall(VecDestroy(&s->built));
  PetscCall(DeviceMatRelease(&s->device_mat));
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
  s->weights = PartArraysCreate(s->solve, s->layout->count, sizeof(double));
  PetscCall(ImportVec(s->distribution, s->out, s->weights));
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
    s->null_vectors[k] = PartArraysCreate(s->solve, s->layout->count, sizeof(double));
    PetscCall(ImportVec(s->distribution, vectors[k], s->null_vectors[k]));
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
  const bool known = jacobi || none || (s->hierarchy && s->hierarchy->distribution == s->distribution);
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
  PetscCall(ArenaClose(&s->solve));
  PetscCall(ArenaOpen(s->arena, &s->solve));
  PetscCall(ChoosePreconditioning(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemLoadVectors(System *s, bool from_zero)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  PetscCall(ImportVec(s->distribution, ksp->vec_rhs, s->b));
  if (from_zero) PetscCall(VectorCombine(s->layout, FP64, 0, NO_TERM, NO_TERM, &s->x));
  else PetscCall(ImportVec(s->distribution, ksp->vec_sol, s->x));
  SystemSeal(s);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemRandomize(System *s)
{
  const PartArrays *read[] = {&s->x, &s->r, &s->p, &s->w};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(read); k++)
    PetscCall(VectorRandomize(s->layout, FP64, 0, NULL, read[k]));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemReset(System *s)
{
  PetscFunctionBegin;
  PetscCall(SystemUnload(s));
  PetscCall(DistributionHold(NULL, &s->distribution));
  PetscCall(TeamRelease(&s->team));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyInPetsc(System *s, const PartArrays *x, const PartArrays *y)
{
  Mat amat;

  PetscFunctionBegin;
  PetscCall(KSPGetOperators(s->ksp, &amat, NULL));
  PetscCall(NeedHostVectors(s));
  PetscCall(ExportVec(s->distribution, *x, s->in));
  WITHOUT_FAULT_CHECKS(s->team, KSP_MatMult(s->ksp, amat, s->in, s->out));
  PetscCall(ImportVec(s->distribution, s->out, *y));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemMultiply(System *s, const PartArrays *x, const PartArrays *y, double *dot)
{
  double sum[SUMS];

  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(MultiplyInPetsc(s, x, y));
    PetscCall(VectorDots(s->layout, FP64, x, y, NULL, sum));
    *dot = sum[1];
  } else {
    PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
    PetscCall(SpMVDot(&s->device_mat->exact, x, NO_TERM, y, dot));
    PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SystemResidual(System *s, const PartArrays *residual)
{
  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(MultiplyInPetsc(s, &s->x, residual));
    PetscCall(VectorCombine(s->layout, FP64, 0, (Term){&s->b, 1}, (Term){residual, -1}, residual));
  } else {
    PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
    PetscCall(SpMV(&s->device_mat->exact, FP64, (Term){&s->x, -1}, (Term){&s->b, 1}, NO_TERM, NO_TERM, residual));
    TeamWait(s->team);
    PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SystemCompensatedResidual(System *s)
{
  const CsrMatrix *a = &s->device_mat->matrix;

  PetscFunctionBegin;
  WITHOUT_FAULT_CHECKS(s->team, DeviceMatRestoreCsr(s->device_mat));
  PetscCall(HaloExchange(a->halo, s->x, sizeof(double)));
  FOR_PARTS (s->team, p)
    RUN(s->team, p, CompensatedResidual, a->part[p].rows, .a = a->part[p], .b = s->b.at[p], .x = s->x.at[p],
        .r = s->r.at[p]);
  WITHOUT_FAULT_CHECKS(s->team, DeviceMatDropCsr(s->device_mat));
  PetscFunctionReturn(0);
}

static PetscErrorCode MeasureOutput(const System *s, Output *output)
{
  double sum[SUMS];

  PetscFunctionBegin;
  PetscCall(VectorDots(s->layout, FP64, output->z, output->r, output->w, sum));
  output->z_dot_z = sum[0], output->z_dot_r = sum[1], output->z_dot_w = sum[2], output->z_sum = sum[3];
  PetscFunctionReturn(0);
}

PetscErrorCode SystemRemoveNullSpace(const System *s, Output *output)
{
  const Term z = {output->z, 1};
  double sum[SUMS];

  PetscFunctionBegin;
  if (s->null_constant || s->null_count) ProfileLabel(s->team, "null space", -1);
  if (s->null_constant)
    PetscCall(VectorCombine(s->layout, FP64, -output->z_sum / (double)s->layout->size, z, NO_TERM, z.field));
  for (PetscInt k = 0; k < s->null_count; k++) {
    PetscCall(VectorDots(s->layout, FP64, z.field, &s->null_vectors[k], NULL, sum));
    PetscCall(VectorCombine(s->layout, FP64, 0, z, (Term){&s->null_vectors[k], -sum[1]}, z.field));
  }
  if (s->null_constant || s->null_count) PetscCall(MeasureOutput(s, output));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemPrecondition(System *s, const PartArrays *r, double size, Output *output)
{
  PetscFunctionBegin;
  if (s->petsc_preconditions) {
    PetscCall(NeedHostVectors(s));
    PetscCall(ExportVec(s->distribution, *r, s->in));
    WITHOUT_FAULT_CHECKS(s->team, KSP_PCApply(s->ksp, s->in, s->out));
    PetscCall(ImportVec(s->distribution, s->out, *output->z));
    PetscCall(MeasureOutput(s, output));
  } else if (s->hierarchy) {
    PetscCall(
        HierarchyApply(s->hierarchy, s->widened_at ? FP64 : s->hierarchy->method.precision, false, r, size, output));
  } else {
    PetscCall(VectorScaleOut(s->layout, s->has_weights ? &s->weights : NULL, false, FP64, (Term){r, 1}, output));
  }
  PetscCall(SystemRemoveNullSpace(s, output));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemNorm(System *s, const PartArrays *r, double *norm)
{
  const KSPNormType type = s->ksp->normtype;
  Output z = {.z = &s->z, .r = type == KSP_NORM_NATURAL ? r : NULL};
  double sum[SUMS] = {0};

  PetscFunctionBegin;
  if (type == KSP_NORM_PRECONDITIONED || type == KSP_NORM_NATURAL) PetscCall(SystemPrecondition(s, r, 0, &z));
  if (type == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(s->layout, FP64, r, NULL, NULL, sum));
  *norm = sqrt(type == KSP_NORM_NATURAL ? fabs(z.z_dot_r) : z.z_dot_z + sum[0]);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemInverseDiagonal(System *s, const PartArrays *spare, const PartArrays **inverse)
{
  PetscScalar *entry;
  Entries entries;
  PetscInt rows;
  Mat pmat;

  PetscFunctionBegin;
  if (s->device_mat) SellInvertDiagonal(&s->device_mat->exact, spare);
  PetscCall(KSPGetOperators(s->ksp, NULL, &pmat));
  PetscCall(MatEntries(pmat, &entries));
  *inverse = s->device_mat || entries == ENTRIES_STORED ? spare : NULL;
  if (s->device_mat || !*inverse) PetscFunctionReturn(0);
  PetscCall(NeedHostVectors(s));
  PetscCall(MatGetDiagonal(pmat, s->out));
  PetscCall(VecGetLocalSize(s->out, &rows));
  PetscCall(VecGetArray(s->out, &entry));
  for (PetscInt i = 0; i < rows; i++) entry[i] = entry[i] != 0 ? 1 / entry[i] : 1;
  PetscCall(VecRestoreArray(s->out, &entry));
  PetscCall(ImportVec(s->distribution, s->out, *spare));
  PetscFunctionReturn(0);
}
