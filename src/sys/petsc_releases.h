/* What differs between PETSc's releases. The rest of Yoke is written as for the oldest, with these names. */
#pragma once
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <stdbool.h>

#if PETSC_VERSION_LT(3, 18, 0)
#error "Yoke needs PETSc 3.18 or later"
#endif

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *OptionItems;
#else
typedef PetscOptionItems OptionItems;
#endif

/* What PETSc gives the function that destroys a context: the context's address. */
#if PETSC_VERSION_LT(3, 25, 0)
typedef void **ContextAddress;
#else
typedef PetscCtxRt ContextAddress;
#endif

/* Marks a vector as the output of a failed preconditioner. */
static inline PetscErrorCode VecMarkFailed(Vec v)
{
#if PETSC_VERSION_LT(3, 22, 0)
  return VecSetInf(v);
#else
  return VecFlag(v, 1);
#endif
}

/* Whether the KSP scales its matrix itself, and whether its PC has a scaling. */
#if PETSC_VERSION_LT(3, 26, 0)
static inline bool KSPScalesMatrix(KSP ksp) { return ksp->dscale; }
static inline PetscErrorCode PCHasScaling(PC pc, PetscBool *has) { return PCGetDiagonalScale(pc, has); }
#else
static inline bool KSPScalesMatrix(KSP ksp)
{
  (void)ksp;
  return false;
}
static inline PetscErrorCode PCHasScaling(PC pc, PetscBool *has)
{
  (void)pc;
  *has = PETSC_FALSE;
  return 0;
}
#endif

/* Tells PETSc that the PC is set up for Pmat as that is now. */
static inline PetscErrorCode PCNotePmatState(PC pc)
{
#if PETSC_VERSION_LT(3, 26, 0)
  return PetscObjectStateGet((PetscObject)pc->pmat, &pc->matstate);
#else
  return MatGetState(pc->pmat, &pc->matstate);
#endif
}

/* Up to 3.23, PCPreSolve() skips the function of PCSetPreSolve() if the type has one of its own. */
static inline PetscErrorCode PCCallProgramsPreSolve(PC pc, KSP ksp)
{
#if PETSC_VERSION_LT(3, 24, 0)
  if (pc->presolve) return pc->presolve(pc, ksp);
#endif
  (void)pc, (void)ksp;
  return 0;
}
