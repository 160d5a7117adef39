#include "recovery.h"
#include "pc/mg/yokemg.h"

/* An audit and a download cost about four of the cheapest iterations. */
enum { BETWEEN_AUDITS = 128 };

/* Of the terms of the algorithm-based check of a product in double. */
#define ABFT_TOLERANCE 1e-12

static void ListVectors(const void *system, Visitor *visitor)
{
  const System *s = system;
  VisitVector(visitor, &s->b);
  VisitVector(visitor, &s->jacobi);
  VisitVector(visitor, &s->null_space.basis);
}

static void ListStored(const void *system, Visitor *visitor)
{
  const System *s = system;
  ListVectors(s, visitor);
  if (s->device_mat) DeviceMatArrays(s->device_mat, visitor);
  if (SystemHasCycle(s)) HierarchyArrays(s->hierarchy, visitor);
}

static bool AuditStored(Recovery *r, const System *s, Audit audit)
{
  return ChecksumAudit(s->team, ListVectors, s, &r->checksum, audit) &&
         (!s->device_mat || DeviceMatAudit(s->device_mat, audit)) && PCYokeMGAudit(s->ksp->pc, audit);
}

PetscErrorCode RecoveryProtect(Recovery *r, System *s)
{
  PetscFunctionBegin;
  if (!r->protection.redundancy) PetscFunctionReturn(0);
  r->checksum.is_taken = false;
  AuditStored(r, s, AUDIT_TAKE);
  if (!r->checks_product || r->detector.redundancy != YOKE_REDUNDANCY_CHECKSUM || SystemMultipliesInPetsc(s))
    PetscFunctionReturn(0);
  const LinOp plain = LinOpFromLogged(&s->product);
  WITHOUT_FAULT_CHECKS(s->team, AbftSetUp(s->solve, &plain, NULL, s->layout, FP64, ABFT_TOLERANCE, &r->product));
  s->a = LinOpFromAbft(&r->product, plain);
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryAudit(Recovery *r, System *s)
{
  bool intact = true;

  PetscFunctionBegin;
  if (!r->protection.redundancy) PetscFunctionReturn(0);
  PetscCall(TeamCheck(s->team));
  PetscCall(AllTrue(s->team->comm, AuditStored(r, s, AUDIT_COMPARE), &intact));
  r->has_damage |= !intact;
  r->detector.has_fault |= !intact;
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryNoteIteration(Recovery *r, System *s, double norm)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  DetectorNextIteration(s->team);
  if (!r->protection.redundancy || r->detector.has_fault || ksp->its <= r->its || ksp->its % BETWEEN_AUDITS)
    PetscFunctionReturn(0);
  PetscCall(RecoveryAudit(r, s));
  if (r->detector.has_fault || !isfinite(norm)) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, ExportVec(s->distribution, s->x.data, ksp->vec_sol));
  r->its = ksp->its;
  r->history = (size_t)ksp->res_hist_len;
  r->faults.recovered = r->faults.detected;
  PetscFunctionReturn(0);
}

static PetscErrorCode Attempts(Recovery *r, System *s, const SolveSteps *steps, bool *persists)
{
  PetscFunctionBegin;
  while (true) {
    WITHOUT_FAULT_CHECKS(s->team, steps->load(steps->context));
    *persists = r->faults.detected - r->faults.recovered == MAX_FAULTS;
    if (*persists) break;
    PetscCall(RecoveryProtect(r, s));
    PetscCall(steps->iterate(steps->context));
    PetscCall(RecoveryAudit(r, s));
    if (!r->detector.has_fault) break;
    PetscCall(PetscInfo(s->ksp, "A fault in %s; returning to iteration %" PetscInt_FMT "\n",
                        r->has_damage ? "stored data" : "a kernel", r->its));
    r->faults.detected++;
    DetectorClearFault(&r->detector, !r->has_damage);
    s->ksp->its = r->its;
    s->ksp->res_hist_len = r->history;
    if (r->has_damage) WITHOUT_FAULT_CHECKS(s->team, steps->rebuild(steps->context));
    r->has_damage = false;
  }
  if (!*persists) r->faults.recovered = r->faults.detected;
  PetscFunctionReturn(0);
}

PetscErrorCode RecoverySolve(Recovery *r, System *s, const SolveSteps *steps, bool *persists)
{
  PetscFunctionBegin;
  r->history = (size_t)s->ksp->res_hist_len;
  DetectorBegin(s->team, r->protection.redundancy, &r->detector);
  r->detector.injection = InjectionPlan(&r->protection, s->team, s->layout->start, ListStored, s);
  const PetscErrorCode error = Attempts(r, s, steps, persists);
  DetectorEnd(&r->detector);
  PetscCall(error);
  r->faults.injected = r->detector.injection.has_struck;
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &r->faults.injected, 1, MPI_INT, MPI_SUM, s->team->comm);
  if (!r->protection.redundancy && r->faults.injected) DeviceMatInvalidate(s->device_mat); /* for the next solve */
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryView(const Recovery *r, PetscViewer viewer)
{
  const Faults *faults = &r->faults;

  PetscFunctionBegin;
  if (r->protection.redundancy)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  redundancy: %s\n", RedundancyName(r->protection.redundancy)));
  if (RecoveryIsOn(r))
    PetscCall(PetscViewerASCIIPrintf(viewer, "  faults injected: %d, detected: %d, recovered: %d\n", faults->injected,
                                     faults->detected, faults->recovered));
  PetscFunctionReturn(0);
}
