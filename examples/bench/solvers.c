#include "solvers.h"
#include <yoke.h>

static const struct {
  const char *name;
  KSPType ksp[2]; /* for a matrix that is not symmetric, and for one that is */
  PCType pc;
} families[] = {
    [FAMILY_YOKE] = {"yoke", {KSPYOKE, KSPYOKECG}, PCYOKEMG},
    [FAMILY_GAMG] = {"gamg", {KSPGMRES, KSPCG}, PCGAMG},
    [FAMILY_HYPRE] = {"hypre", {KSPGMRES, KSPCG}, PCHYPRE},
};

PetscErrorCode SolverFromName(const char name[], Solver *solver)
{
  PetscFunctionBeginUser;
  PetscCheck(strlen(name) < sizeof solver->name, PETSC_COMM_WORLD, PETSC_ERR_ARG_SIZ, "The name %s is too long", name);
  PetscCall(PetscStrncpy(solver->name, name, sizeof solver->name));
  for (Family family = FAMILY_YOKE; family <= FAMILY_HYPRE; family++) {
    solver->family = family;
    if (strncmp(name, families[family].name, strlen(families[family].name)) == 0) PetscFunctionReturn(0);
  }
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE,
          "No solver is called %s. A solver's name begins with yoke, gamg or hypre", name);
}

/* PETSc's defaults for BoomerAMG suit 2D problems and would flatter Yoke in 3D. These have options but no setters. */
static const char *const settings[][2] = {
    {"coarsen_type", "HMIS"}, {"interp_type", "ext+i"}, {"P_max", "4"}, {"agg_nl", "1"}};

static PetscErrorCode PresetHypre(const char prefix[])
{
  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(settings); k++) {
    char option[128];
    PetscBool given;
    PetscCall(PetscSNPrintf(option, sizeof option, "-%spc_hypre_boomeramg_%s", prefix, settings[k][0]));
    PetscCall(PetscOptionsHasName(NULL, NULL, option, &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, option, settings[k][1]));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SolverCreateKSP(const Solver *solver, Mat A, PetscBool is_symmetric, KSP *ksp)
{
  char prefix[sizeof solver->name + 1];
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "%s_", solver->name));
  if (solver->family == FAMILY_HYPRE) PetscCall(PresetHypre(prefix));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, families[solver->family].ksp[is_symmetric]));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, families[solver->family].pc));
  /* Each preconditioner has a norm of its own; only this one stops all solvers at the same point. */
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(*ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(0);
}

PetscErrorCode SolverPrintOptions(const Solver *solver, PetscBool is_symmetric)
{
  const Family family = solver->family;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s./app -ksp_type %s -pc_type %s", family == FAMILY_YOKE ? "yoke-run " : "",
                        families[family].ksp[is_symmetric && family != FAMILY_YOKE], families[family].pc));
  for (size_t k = 0; family == FAMILY_HYPRE && k < PETSC_STATIC_ARRAY_LENGTH(settings); k++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " -pc_hypre_boomeramg_%s %s", settings[k][0], settings[k][1]));
  PetscFunctionReturn(0);
}
