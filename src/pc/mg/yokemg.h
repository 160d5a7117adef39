/* What the other types may know of PCYOKEMG. */
#pragma once
#include "mat/import/distribution.h"
#include "pc/amg/hierarchy.h"

PetscErrorCode PCCreate_YokeMG(PC pc);

/* Registers it under the name of one of PETSc's types too. So its name does not tell whether a PC is one. */
PetscErrorCode PCYokeMGStandIn(PCType type);
bool PCIsYokeMG(PC pc);

/* The PC's hierarchy, if it is a yokemg that has been set up and can be applied; otherwise NULL. */
PetscErrorCode PCYokeMGGetHierarchy(PC pc, const Hierarchy **hierarchy);

/* For a yokemg. If Pmat is known to have changed, makes sure that the next PCSetUp() works. PETSc looks only at the
   state of the whole Mat. Collective. */
PetscErrorCode PCYokeMGNoticeChanges(PC pc, bool *is_outdated);

/* That hierarchy's cycle, on vectors of the given precision. It lasts until the next set-up. Collective. */
PetscErrorCode PCYokeMGGetCycle(PC pc, Precision precision, bool transpose, ScaledOp *cycle);

/* For a yokemg with a hierarchy: makes it ready for BatchCycle() in this precision, if it takes batches and there is
   room for so many more. Otherwise it gives NULL. Collective. */
PetscErrorCode PCYokeMGPrepareBatches(PC pc, Precision precision, int others, Hierarchy **hierarchy);

/* Sets *a to the finest level's matrix if that is a scaled copy of this version of a DeviceMat, in this precision. */
bool PCYokeMGGetFinestMatrix(PC pc, int64_t version, Precision precision, LinOp *a);

/* ChecksumAudit() of the hierarchy, if there is one. */
bool PCYokeMGAudit(PC pc, Audit audit);

/* For a yokemg with a hierarchy. Takes each cycle's r.z, and tells whether single precision may be failing the solve.
 */
bool PCYokeMGStagnates(PC pc, double r_dot_z);

/* Sets it up again in double, unless it is already or the residual is past help. That may move its rows. Collective. */
PetscErrorCode PCYokeMGPromote(PC pc, const DVec *r, bool *promoted);

/* For a yokemg with a hierarchy: whether a stronger set-up could be had. */
bool PCYokeMGMayRaiseEffort(PC pc);
bool PCYokeMGMayRaiseUnsymmetricEffort(PC pc); /* the same for an unsymmetric matrix */

/* If so, takes an estimate of the preconditioned matrix's condition number, and the factor by which the residual must
   still fall. If a stronger set-up would finish sooner it chooses that, and the caller then has it run by the
   second function. Both are collective. */
PetscErrorCode PCYokeMGReviewRate(PC pc, double condition, double reduction, bool *should_raise);
PetscErrorCode PCYokeMGRaiseEffort(PC pc);

/* For a zero guess PETSc clears x on one core, which can take a fifth of a solve. Yoke's methods never read that x, so
   a yokemg tells PETSc before their solve that there is a guess. They must call this first, which takes it back. */
PetscErrorCode PCYokeMGRevealZeroGuess(PC pc, KSP ksp);

/* If rows with only a diagonal would disturb a method for symmetric systems, sets their unknowns in the solution, and
   clears *guess_zero unless that stays zero. For a PC of another type it does nothing. Collective. */
PetscErrorCode PCYokeMGSolveDirichletRows(PC pc, KSP ksp, Vec rhs, Vec solution, PetscBool *guess_zero);

/* For a yokemg with a hierarchy, once the KSP has a reason. The cycle is blind to empty rows and nearly blind to the
   null space, and so is a norm that is taken with it. If r = b - Ax has a part there, the system has no solution: then
   this takes back a claim of convergence, and sets *objection to the cause. Collective. */
PetscErrorCode PCYokeMGJudgeSolve(PC pc, KSP ksp, const DVec *r, const DVec *b, const char **objection);

/* Whether that has anything to look at. */
PetscErrorCode PCYokeMGHasDoubts(PC pc, bool *has);

/* After a solve that has failed or crawled: if the matrix looks like one of edge or face elements, sets *advice to what
   the PC lacks. For a PC of another type it does nothing. Collective. */
PetscErrorCode PCYokeMGAskForGradient(PC pc, KSP ksp, const char **advice);

/* Makes the next set-up begin with a new upload. For a PC of another type it does nothing. */
PetscErrorCode PCYokeMGInvalidate(PC pc);

/* A yokemg places its rows itself, unless its KSP does. For a PC of another type these do nothing, and give NULL.
   After a new distribution, unless it equals the PC's own, the PC has to be set up again. Collective. */
PetscErrorCode PCYokeMGSetDistribution(PC pc, RowDistribution *distribution);
PetscErrorCode PCYokeMGGetDistribution(PC pc, RowDistribution **distribution);

/* Lends the set-ups a log for their levels' timings, or with NULL takes it back. */
PetscErrorCode PCYokeMGSetLevelLog(PC pc, LevelLog *log);
