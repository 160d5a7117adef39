/* What the other types may know of PCYOKEMG. */
#pragma once
#include "multigrid/hierarchy.h"

PetscErrorCode PCCreate_YokeMG(PC pc);

/* The PC's hierarchy, if it is a yokemg that has been set up and can be applied; otherwise NULL. */
PetscErrorCode PCYokeMGGetHierarchy(PC pc, const Hierarchy **hierarchy);

/* For a yokemg. Whether PCSetUp() will find that its matrix has changed. Collective. */
PetscErrorCode PCYokeMGIsOutdated(PC pc, bool *outdated);

/* HierarchyWiden() for that hierarchy. */
PetscErrorCode PCYokeMGWiden(PC pc);

/* For a yokemg with a hierarchy. Takes each cycle's r.z, and tells whether single precision may be failing the solve.
 */
bool PCYokeMGFalters(PC pc, double r_dot_z);

/* Sets it up again in double, unless it is already or the residual is past help. That may move its rows. Collective. */
PetscErrorCode PCYokeMGRaisePrecision(PC pc, const Layout *layout, const Field *r, bool *risen);

/* For a zero guess PETSc clears x on one core, which can take a fifth of a solve. Yoke's methods never read that x, so
   a yokemg tells PETSc before their solve that there is a guess. They must call this first, which takes it back. */
PetscErrorCode PCYokeMGRevealZeroGuess(PC pc, KSP ksp);

/* Makes the next set-up begin with a new upload. For a PC of another type it does nothing. */
PetscErrorCode PCYokeMGDistrust(PC pc);

/* A yokemg places its rows itself, unless its KSP does. For a PC of another type these do nothing, and give NULL.
   After a new placement, unless it equals the PC's own, the PC has to be set up again. Collective. */
PetscErrorCode PCYokeMGSetPlacement(PC pc, Placement *placement);
PetscErrorCode PCYokeMGGetPlacement(PC pc, Placement **placement);
