#include "recovery.h"

/* An audit and a download cost about four of the cheapest iterations. */
enum { BETWEEN_AUDITS = 128 };

void RecoveryBegin(Recovery *r, System *s)
{
  *r = (Recovery){.protection = r->protection, .history = (size_t)s->ksp->res_hist_len};
  DetectorBegin(s->team, r->protection.redundancy, &r->detector);
  r->detector.injection = InjectionPlan(&r->protection, s->team, s->layout->start, SystemTourAll, s);
}

void RecoveryEnd(Recovery *r) { DetectorEnd(&r->detector); }

PetscErrorCode RecoveryCount(Recovery *r)
{
  PetscFunctionBegin;
  r->faults.injected = r->detector.injection.has_struck;
  if (r->protection.seed >= 0)
    COLLECT(MPI_Iallreduce, MPI_IN_PLACE, &r->faults.injected, 1, MPI_INT, MPI_SUM, r->detector.team->comm);
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryAudit(System *s)
{
  PetscFunctionBegin;
  if (!SystemIsIntact(s, s->audited_at == s->ksp->its)) DetectorFlagFault(s->team);
  PetscCall(TeamCheck(s->team));
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryNoteIteration(Recovery *r, System *s, double norm)
{
  KSP ksp = s->ksp;

  PetscFunctionBegin;
  if (!ksp->its) r->first_norm = norm, r->is_first_sound = false;
  DetectorNextIteration(s->team);
  if (r->detector.has_fault || ksp->its <= r->its || ksp->its % BETWEEN_AUDITS) PetscFunctionReturn(0);
  PetscCall(RecoveryAudit(s));
  if (r->detector.has_fault || !r->protection.redundancy || !isfinite(norm)) PetscFunctionReturn(0);
  WITHOUT_FAULT_CHECKS(s->team, ExportVec(s->distribution, s->x, ksp->vec_sol));
  r->its = ksp->its, r->history = (size_t)ksp->res_hist_len;
  r->faults.recovered = r->faults.detected;
  PetscFunctionReturn(0);
}

/* The tolerance is relative to the first norm. If a fault made that too large, all the rest can be right and the answer
   wrong. From a guess, PETSc takes the norm of b itself. The preconditioner may have risen in precision since. */
static PetscErrorCode ConfirmFirstNorm(Recovery *r, System *s)
{
  KSP ksp = s->ksp;
  double norm = 0;

  PetscFunctionBegin;
  if (r->protection.redundancy || r->is_first_sound || !ksp->guess_zero || ksp->reason != KSP_CONVERGED_RTOL)
    PetscFunctionReturn(0);
  if (s->petsc_preconditions && ksp->normtype != KSP_NORM_UNPRECONDITIONED) PetscFunctionReturn(0);
  PetscCall(SystemNorm(s, &s->b, &norm));
  r->detector.has_fault |= !(r->first_norm <= (ksp->normtype == KSP_NORM_UNPRECONDITIONED ? 1.001 : 2) * norm);
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryJudge(Recovery *r, System *s, Verdict *verdict)
{
  Faults *faults = &r->faults;
  bool intact = true;

  PetscFunctionBegin;
  if (!r->detector.has_fault) PetscCall(ConfirmFirstNorm(r, s));
  PetscCall(RecoveryAudit(s));
  *verdict = ATTEMPT_SOUND;
  if (!r->detector.has_fault) {
    faults->recovered = faults->detected;
    PetscFunctionReturn(0);
  }
  PetscCall(AllTrue(s->team->comm, SystemIsIntact(s, false), &intact));
  PetscCall(PetscInfo(s->ksp, "A fault in %s; returning to iteration %" PetscInt_FMT "\n",
                      intact ? "a kernel" : "stored data", r->its));
  *verdict = ++faults->detected - faults->recovered == MAX_FAULTS ? ATTEMPT_LAST
             : intact                                             ? ATTEMPT_TAINTED
                                                                  : ATTEMPT_ON_DAMAGED_DATA;
  /* Rounding or overflow can upset an algorithm-based check, and would do so again. */
  if (intact && DetectorUsesAbft(s->team)) r->detector.redundancy = YOKE_REDUNDANCY_INTERLEAVED;
  r->detector.has_fault = false;
  s->ksp->its = r->its, s->ksp->res_hist_len = r->history;
  PetscFunctionReturn(0);
}

PetscErrorCode RecoveryView(const Recovery *r, PetscViewer viewer)
{
  const Faults *faults = &r->faults;

  PetscFunctionBegin;
  if (r->protection.redundancy)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  redundancy: %s\n", RedundancyName(r->protection.redundancy)));
  if (r->protection.redundancy || r->protection.seed >= 0 || faults->detected)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  faults injected: %d, detected: %d, recovered: %d\n", faults->injected,
                                     faults->detected, faults->recovered));
  PetscFunctionReturn(0);
}
