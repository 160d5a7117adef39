/* -yoke_replace. A cg or a gmres begins as PETSc's own, so that all its calls and options work. At its set-up it
   becomes Yoke's if its PC is a yokemg, unless eigenvalues are wanted of GMRES. With any other PC the vectors would
   only cross the bus. */
#include "replace.h"
#include "ksp/gmres/gmres.h"
#include "pc/mg/yokemg.h"
#include "sys/petsc_releases.h"
#include <yoke.h>

typedef struct {
  PetscErrorCode (*create)(KSP), (*setup)(KSP);
} Original;

static Original cg, gmres;

static PetscErrorCode SetUpEither(KSP ksp, const Original *original)
{
  const KSPNormType norm = ksp->normtype;
  const PCSide side = ksp->pc_side;
  PetscInt restart = 0;

  PetscFunctionBegin;
  if (original == &gmres) PetscCall(KSPGMRESGetRestart(ksp, &restart));
  const bool suits = original == &cg || (!ksp->calc_sings && side != PC_SYMMETRIC && restart <= MAX_RESTART);
  if (!PCIsYokeMG(ksp->pc) || !suits) {
    PetscCall(original->setup(ksp));
    PetscFunctionReturn(0);
  }
  PetscCall(KSPSetType(ksp, original == &cg ? KSPYOKECG : KSPYOKEGMRES));
  ksp->normtype = norm;
  ksp->pc_side = side;
  if (restart) PetscCall(KSPGMRESSetRestart(ksp, restart));
  PetscCall(ksp->ops->setup(ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpCG(KSP ksp) { return SetUpEither(ksp, &cg); }
static PetscErrorCode SetUpGMRES(KSP ksp) { return SetUpEither(ksp, &gmres); }

static PetscErrorCode Create(KSP ksp, Original *original, PetscErrorCode (*setup)(KSP))
{
  PetscFunctionBegin;
  PetscCall(original->create(ksp));
  original->setup = ksp->ops->setup;
  ksp->ops->setup = setup;
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateCG(KSP ksp) { return Create(ksp, &cg, SetUpCG); }
static PetscErrorCode CreateGMRES(KSP ksp) { return Create(ksp, &gmres, SetUpGMRES); }

static PetscErrorCode ReplaceKSP(KSPType type, Original *original, PetscErrorCode (*create)(KSP))
{
  PetscErrorCode (*present)(KSP);

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(KSPList, type, &present));
  if (present != create) original->create = present;
  PetscCall(KSPRegister(type, create));
  PetscFunctionReturn(0);
}

PetscErrorCode YokeReplace(const char name[])
{
  static const char *const names[] = {PCHYPRE, PCGAMG, KSPCG, KSPGMRES};
  PetscBool is_known;
  PetscInt k;

  PetscFunctionBegin;
  PetscCall(YokeInitializePackage());
  PetscCall(PetscEListFind(4, names, name ? name : "", &k, &is_known));
  PetscCheck(is_known, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE,
             "Yoke can replace hypre, gamg, cg and gmres, but not '%s'", name ? name : "");
  if (k < 2) PetscCall(PCYokeMGStandIn(names[k]));
  else PetscCall(k == 2 ? ReplaceKSP(KSPCG, &cg, CreateCG) : ReplaceKSP(KSPGMRES, &gmres, CreateGMRES));
  PetscFunctionReturn(0);
}

PetscErrorCode ReplaceFromOptions(void)
{
  enum { MAX_NAMES = 16 };
  char *name[MAX_NAMES];
  PetscInt count = MAX_NAMES;
  PetscBool is_given = PETSC_FALSE;

  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Yoke in place of PETSc's types", "Sys");
  PetscCall(PetscOptionsStringArray("-yoke_replace", "Any of hypre, gamg, cg and gmres", "YokeReplace", name, &count,
                                    &is_given));
  PetscOptionsEnd();
  for (PetscInt k = 0; k < count && is_given; k++) {
    PetscCall(YokeReplace(name[k]));
    PetscCall(PetscFree(name[k]));
  }
  PetscFunctionReturn(0);
}
