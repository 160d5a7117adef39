#include "contract.h"

PetscErrorCode PCCheckEntries(PC pc)
{
  Entries entries;

  PetscFunctionBegin;
  PetscCall(MatEntries(pc->pmat, &entries));
  PetscCheck(entries != ENTRIES_HIDDEN, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "%s needs the entries of Pmat, and one of type %s does not give them. Pass an assembled matrix as the "
             "second one of KSPSetOperators()",
             ((PetscObject)pc)->type_name, ((PetscObject)pc->pmat)->type_name);
  PetscFunctionReturn(0);
}

PetscErrorCode PCReportSetUp(PC pc, PCFailedReason failure, const char message[])
{
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  const char *type = ((PetscObject)pc)->type_name;

  PetscFunctionBegin;
  /* PETSc's conversion of some formats raises the state, which would call for another set-up. */
  PetscCall(PCNotePmatState(pc));
  PetscCall(PCSetFailedReason(pc, failure));
  if (!failure) PetscFunctionReturn(0);
  PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_NOT_CONVERGED, "%s failed: %s", type, message);
  PetscCall(PetscFPrintf(comm, PETSC_STDERR, "%s failed: %s\n", type, message));
  PetscFunctionReturn(0);
}

PetscErrorCode PCMarkFailure(PC pc, PCFailedReason failure, Vec output)
{
  PetscFunctionBegin;
  PetscCall(PCSetFailedReason(pc, failure));
  PetscCall(VecMarkFailed(output));
  PetscFunctionReturn(0);
}

PetscErrorCode KSPAbandonSolve(KSP ksp)
{
  PetscFunctionBegin;
  ksp->pc->presolvedone--;
  PetscCall(VecLockReadPop(ksp->vec_rhs));
  PetscFunctionReturn(0);
}
