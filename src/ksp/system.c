#include "system.h"
#include "sys/log.h"
#include "sys/faults/detector.h"
#include "pc/mg/yokemg.h"
#include <petsc/private/matimpl.h>

static PetscErrorCode CreateVectors(System *s)
{
  const Layout *layout = s->distribution->layout;
  const int *width = s->device_mat ? s->device_mat->matrix.halo->width : layout->count;
  DVec *plain[] = {&s->b, &s->r, &s->w, &s->z};

  PetscFunctionBegin;
  PetscCall(SystemMakeRoom(s));
  PetscCall(ArenaCreate(s->team, &s->arena));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(plain); k++) *plain[k] = VectorCreate(s->arena, layout, NULL, FP64);
  s->scalars = ScalarsCreate(s->arena);
  s->x = VectorCreate(s->arena, layout, width, FP64);
  s->p = VectorCreate(s->arena, layout, width, FP64);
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
  s->solve = NULL;
  s->layout = NULL;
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
  if (!s->in)
    PetscCall(s->ksp->vec_sol ? VecDuplicate(s->ksp->vec_sol, &s->in) : MatCreateVecs(s->ksp->pc->mat, &s->in, NULL));
  if (!s->out) PetscCall(VecDuplicate(s->in, &s->out));
  PetscFunctionReturn(0);
}

static PetscErrorCode ThroughPetsc(System *s, bool preconditions, const DVec *x, const DVec *y, DotProducts *dots)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  PetscCall(NeedHostVectors(s));
  PetscCall(ExportVec(s->distribution, x->data, s->in));
  WITHOUT_FAULT_CHECKS(s->team,
                       preconditions ? KSP_PCApply(ksp, s->in, s->out) : KSP_MatMult(ksp, ksp->pc->mat, s->in, s->out));
  PetscCall(ImportVec(s->distribution, s->out, y->data));
  if (dots) PetscCall(VectorDots(y, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultiplyInPetsc(void *system, const DVec *x, const DVec *y, DotProducts *dots)
{
  return ThroughPetsc(system, false, x, y, dots);
}

static PetscErrorCode PreconditionInPetsc(void *system, const DVec *x, const DVec *y, DotProducts *dots)
{
  return ThroughPetsc(system, true, x, y, dots);
}

/* PCJACOBI has many variants. Whichever it is, its weights are what it makes of a vector of ones. */
static PetscErrorCode UploadJacobi(System *s)
{
  PetscFunctionBegin;
  PetscCall(NeedHostVectors(s));
  PetscCall(VecSet(s->in, 1));
  PetscCall(PCApply(s->ksp->pc, s->in, s->out));
  s->jacobi = VectorCreate(s->solve, s->layout, NULL, FP64);
  PetscCall(ImportVec(s->distribution, s->out, s->jacobi.data));
  PetscFunctionReturn(0);
}

static PetscErrorCode ProjectOutNullSpace(System *s, MatNullSpace space)
{
  PetscBool has_constant;
  const Vec *vectors;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  s->unprojected = s->m;
  s->null_space = (ProjectedOp){.inner = &s->unprojected, .has_constant = has_constant && s->layout->size};
  if (count) s->null_space.basis = VectorCreateColumns(s->solve, s->layout, NULL, FP64, (int)count);
  for (int k = 0; k < count; k++)
    PetscCall(ImportVec(s->distribution, vectors[k], VectorColumn(&s->null_space.basis, k).data));
  s->cycle.removes_mean = s->hierarchy && s->null_space.has_constant && !count;
  if (!s->cycle.removes_mean) s->m = LinOpFromProjected(&s->null_space);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemUseCycle(System *s, Precision precision)
{
  const bool removes_mean = s->cycle.removes_mean;

  PetscFunctionBegin;
  PetscCall(PCYokeMGGetCycle(s->ksp->pc, precision, false, &s->cycle));
  s->cycle.removes_mean = removes_mean;
  PetscFunctionReturn(0);
}

/* PETSc's preconditioning removes the null space by itself. */
static PetscErrorCode ChoosePreconditioner(System *s)
{
  PC pc = s->ksp->pc;
  RowDistribution *distribution;
  PetscBool jacobi, none;
  MatNullSpace space;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->mat, &space));
  PetscCall(PCYokeMGGetHierarchy(pc, &s->hierarchy));
  PetscCall(PCYokeMGGetDistribution(pc, &distribution));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCJACOBI, &jacobi));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCNONE, &none));
  if (distribution != s->distribution) s->hierarchy = NULL;
  s->petsc_preconditions = !(jacobi || none || s->hierarchy) || s->ksp->transpose_solve || (space && space->remove);
  s->null_space = (ProjectedOp){.inner = NULL};
  s->jacobi.layout = NULL;
  if (s->petsc_preconditions) {
    s->m = (LinOp){PreconditionInPetsc, s, NULL};
  } else if (s->hierarchy) {
    PetscCall(PCYokeMGGetCycle(pc, s->hierarchy->options.precision, false, &s->cycle));
    s->logged_cycle = (LoggedOp){LinOpFromScaled(&s->cycle), events.cycle};
    s->m = LinOpFromLogged(&s->logged_cycle);
  } else {
    if (jacobi) PetscCall(UploadJacobi(s));
    s->m = LinOpFromDiagonal(jacobi ? &s->jacobi : NULL);
  }
  if (space && !s->petsc_preconditions) PetscCall(ProjectOutNullSpace(s, space));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemBeginSolve(System *s)
{
  PetscFunctionBegin;
  PetscCall(ArenaClose(&s->solve));
  PetscCall(ArenaOpen(s->arena, &s->solve));
  if (s->device_mat) s->product = (LoggedOp){LinOpFromSell(&s->device_mat->exact), events.mat_mult};
  s->a = SystemMultipliesInPetsc(s) ? (LinOp){MultiplyInPetsc, s, NULL} : LinOpFromLogged(&s->product);
  PetscCall(ChoosePreconditioner(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemLoadVectors(System *s, bool from_zero)
{
  PetscFunctionBegin;
  s->cycle.size = 0;
  PetscCall(ImportVec(s->distribution, s->ksp->vec_rhs, s->b.data));
  PetscCall(from_zero ? VectorSet(&s->x, 0) : ImportVec(s->distribution, s->ksp->vec_sol, s->x.data));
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

PetscErrorCode SystemResidual(System *s, const DVec *residual)
{
  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(MultiplyInPetsc(s, &s->x, residual, NULL));
    PetscCall(VectorAXPBY(residual, (Term){&s->b, 1}, (Term){residual, -1}));
  } else {
    PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
    PetscCall(SpMV(residual, &s->device_mat->exact, (Term){&s->x, -1}, (Term){&s->b, 1}));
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
  PetscCall(VectorExchange(a->halo, &s->x));
  FOR_PARTS (s->team, p)
    RUN(s->team, p, CompensatedResidual, a->part[p].rows, .a = a->part[p], .b = s->b.at[p], .x = s->x.at[p],
        .r = s->r.at[p]);
  WITHOUT_FAULT_CHECKS(s->team, DeviceMatDropCsr(s->device_mat));
  PetscFunctionReturn(0);
}

PetscErrorCode SystemNorm(System *s, const DVec *r, double *norm)
{
  const KSPNormType type = s->ksp->normtype;
  DotProducts dots = {.u = type == KSP_NORM_NATURAL ? r : NULL, .needs_norm = true};

  PetscFunctionBegin;
  if (type == KSP_NORM_UNPRECONDITIONED) PetscCall(VectorDots(r, &dots));
  else if (type != KSP_NORM_NONE) PetscCall(LinOpApply(&s->m, r, &s->z, &dots));
  *norm = sqrt(type == KSP_NORM_NATURAL ? fabs(dots.y_dot_u) : dots.y_dot_y);
  PetscFunctionReturn(0);
}

PetscErrorCode SystemInverseDiagonal(System *s, const DVec *spare, const DVec **inverse)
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
  PetscCall(ImportVec(s->distribution, s->out, spare->data));
  PetscFunctionReturn(0);
}
