/* The checksums of a system. */
#include "sys/log.h"
#include "sys/faults/detector.h"
#include "ksp/system.h"

static void TourB(const void *system, Visitor *visitor)
{
  const System *s = system;
  VisitNumbers(visitor, s->b, s->layout->count, FP64);
}

static void TourAids(const void *system, Visitor *visitor)
{
  const System *s = system;
  if (s->has_weights) VisitNumbers(visitor, s->weights, s->layout->count, FP64);
  for (PetscInt k = 0; k < s->null_count; k++) VisitNumbers(visitor, s->null_vectors[k], s->layout->count, FP64);
}

void SystemTourAll(const void *owner, Visitor *visitor)
{
  const System *s = owner;
  TourB(s, visitor);
  TourAids(s, visitor);
  if (s->device_mat) DeviceMatTourSlices(s->device_mat, visitor), DeviceMatTourRest(s->device_mat, visitor);
  if (SystemHasCycle(s)) HierarchyTour(s->hierarchy, visitor);
}

void SystemSeal(System *s)
{
  s->b_seal = ChecksumOf(s->team, TourB, s);
  s->aids_seal = ChecksumOf(s->team, TourAids, s);
  s->audited_at = -1;
}

bool SystemIsIntact(const System *s, bool but_for_slices_and_b)
{
  return (but_for_slices_and_b || ChecksumMatches(s->team, TourB, s, &s->b_seal)) &&
         ChecksumMatches(s->team, TourAids, s, &s->aids_seal) &&
         (!s->device_mat || DeviceMatProductIsIntact(s->device_mat, but_for_slices_and_b)) &&
         (!SystemHasCycle(s) || HierarchyIsIntact(s->hierarchy));
}

PetscErrorCode SystemAuditedResidual(System *s, const PartArrays *residual)
{
  int checksum[MAX_PARTS];

  PetscFunctionBegin;
  if (SystemMultipliesInPetsc(s)) {
    PetscCall(SystemResidual(s, residual));
    PetscFunctionReturn(0);
  }
  PetscCall(PetscLogEventBegin(events.mat_mult, 0, 0, 0, 0));
  PetscCall(OperatorAuditedResidual(&s->device_mat->exact, &s->b, &s->x, residual, checksum));
  PetscCall(PetscLogEventEnd(events.mat_mult, 0, 0, 0, 0));
  FOR_PARTS (s->team, p)
    if (checksum[p] != (s->device_mat->slices_seal.checksum[p] + s->b_seal.checksum[p]) % CHECKSUM_PRIME)
      DetectorFlagFault(s->team);
  s->audited_at = s->ksp->its;
  PetscFunctionReturn(0);
}

PetscErrorCode SystemFindAdjoint(System *s)
{
  Adjoint *adjoint = &s->adjoint;
  double unused;
  Sides sides;

  PetscFunctionBegin;
  if (s->adjoint_version == s->device_mat->version) PetscFunctionReturn(0);
  if (!s->adjoint_version)
    adjoint->v = PartArraysCreate(s->arena, s->layout->count, sizeof(double)), adjoint->precision = FP64;
  PetscCall(AdjointWeightsInto(s->layout, FP64, &s->p));
  PetscCall(SystemMultiply(s, &s->p, &adjoint->v, &unused));
  PetscCall(VectorRandomize(s->layout, FP64, 1, NULL, &s->p));
  PetscCall(SystemMultiply(s, &s->p, &s->w, &unused));
  PetscCall(AdjointSides(s->layout, adjoint, FP64, &s->p, (Term){&s->w, 1}, &sides));
  adjoint->is_usable = !IsUpset(sides.out - sides.in, sides.size, RECURRENCE_TOLERANCE / 16);
  s->adjoint_version = s->device_mat->version;
  PetscFunctionReturn(0);
}
