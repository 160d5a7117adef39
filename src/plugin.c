/* The library's entry: checks that it can serve this PETSc, and registers the types. */
#include <yoke.h>

#define NEEDS_REAL_DOUBLE "Yoke needs a PETSc with real double-precision scalars, and this one's are %s"

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)

PetscErrorCode YokeInitializePackage(void)
{
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_SUP, NEEDS_REAL_DOUBLE,
          PetscDefined(USE_COMPLEX) ? "complex" : "of another precision");
}

#else

#include "ksp/auto/types.h"
#include "ksp/cg/yokecg.h"
#include "ksp/ir/yokeir.h"
#include "mat/partitioning/partitioning.h"
#include "mat/yokeaij.h"
#include "sys/devices/cards.h"
#include "sys/log.h"
#include "pc/mg/yokemg.h"
#include "pc/smoother/yokesmoother.h"
#include "replace.h"
#include "view/live_view.h"

static bool initialized;

/* Each of these packages adds members to PETSc's objects, or memory that Yoke has to wait for. */
static PetscErrorCode CheckPackages(void)
{
  static const char *const packages[] = {"cuda", "hip", "sycl", "kokkos", "viennacl", "saws"};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(packages); k++) {
    char listed[16];
    PetscBool has;
    PetscCall(PetscSNPrintf(listed, sizeof listed, ":%s:", packages[k]));
    PetscCall(PetscHasExternalPackage(packages[k], &has));
    const bool built_with = strstr(PETSC_HAVE_PACKAGES, listed) != NULL;
    PetscCheck((bool)has == built_with, PETSC_COMM_WORLD, PETSC_ERR_SUP_SYS,
               "Yoke was built for a PETSc %s %s, and this one is %s it", built_with ? "with" : "without", packages[k],
               has ? "with" : "without");
  }
  PetscFunctionReturn(0);
}

/* The loader checks nothing, and PETSc's private structs change with its release and its configuration. These calls
   reach the program's PETSc, which need not be the one that Yoke was built for. */
static PetscErrorCode CheckPetsc(void)
{
  PetscScalar scalar[4] = {2, 2, 2, 2};
  PetscInt major, minor;
  size_t index;

  PetscFunctionBegin;
  PetscCall(PetscOptionsStringToScalar("1", scalar)); /* a complex one takes two places */
  PetscCheck(scalar[0] == 1 && scalar[1] == 2, PETSC_COMM_WORLD, PETSC_ERR_SUP, NEEDS_REAL_DOUBLE,
             scalar[0] == 1 ? "complex" : "of another kind");
  PetscCall(PetscDataTypeGetSize(PETSC_INT, &index));
  PetscCheck(index == sizeof(PetscInt), PETSC_COMM_WORLD, PETSC_ERR_SUP_SYS,
             "Yoke was built for a PETSc with %d-bit indices, and this one's have %d bits", (int)sizeof(PetscInt) * 8,
             (int)index * 8);
  PetscCall(PetscGetVersionNumber(&major, &minor, NULL, NULL));
  PetscCheck(major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR, PETSC_COMM_WORLD, PETSC_ERR_SUP_SYS,
             "Yoke was built for PETSc %d.%d, and this is PETSc %d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,
             (int)major, (int)minor);
  PetscCall(CheckPackages());
  PetscFunctionReturn(0);
}

static PetscErrorCode Finalize(void)
{
  PetscFunctionBegin;
  PetscCall(TeamsFinalize());
  DevicesFinalize();
  PetscCall(CardsFinalize());
  initialized = false;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeInitializePackage(void)
{
  Settings settings;

  PetscFunctionBegin;
  if (initialized) PetscFunctionReturn(0);
  PetscCall(CheckPetsc());
  initialized = true;
  PetscCall(PetscRegisterFinalize(Finalize));
  PetscCall(LogInitialize());
  PetscCall(DevicesInitialize());
  PetscCall(TeamsInitialize());
  read_view_options = LiveViewSetFromOptions;
  PetscCall(KSPRegister(KSPYOKECG, KSPCreate_YokeCG));
  PetscCall(KSPRegister(KSPYOKE, KSPCreate_Yoke));
  PetscCall(KSPRegister(KSPYOKEGMRES, KSPCreate_YokeGMRES));
  PetscCall(KSPRegister(KSPYOKEIR, KSPCreate_YokeIR));
  PetscCall(PCRegister(PCYOKEMG, PCCreate_YokeMG));
  PetscCall(PCRegister(PCYOKESMOOTHER, PCCreate_YokeSmoother));
  PetscCall(MatRegisterYokeAIJ());
  PetscCall(MatPartitioningRegister(MATPARTITIONINGYOKE, MatPartitioningCreate_Yoke));
  PetscCall(SettingsGet(PETSC_COMM_WORLD, &settings)); /* lists the options for -help, and refuses bad ones early */
  PetscCall(ReplaceFromOptions());
  PetscFunctionReturn(0);
}

#endif

/* PETSc takes this name from the file's, so the file must be called libyoke. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_yoke(void);

PetscErrorCode PetscDLLibraryRegister_yoke(void) { return YokeInitializePackage(); }
