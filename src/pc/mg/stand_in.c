/* PCYOKEMG under the names of PETSc's own multigrids, for programs that set a type in their code. The PC keeps that
   name, since programs compare it before they pass what the type needs. */
#include "data.h"
#include "yokemg.h"

enum { ALIAS_SIZE = 32 };

/* The name under which PETSc's own type stays registered. */
static PetscErrorCode AliasOf(PCType type, char alias[ALIAS_SIZE])
{
  return PetscSNPrintf(alias, ALIAS_SIZE, "petsc_%s", type);
}

PetscErrorCode PCSetOriginalType(PC pc, PCType type)
{
  PetscErrorCode (*original)(PC), (*present)(PC);
  char alias[ALIAS_SIZE];

  PetscFunctionBegin;
  PetscCall(AliasOf(type, alias));
  PetscCall(PetscFunctionListFind(PCList, alias, &original));
  PetscCall(PetscFunctionListFind(PCList, type, &present));
  PetscCheck(original || present != PCCreate_StandIn, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "Yoke cannot stand in for this use of %s, and this PETSc has none", type);
  PetscCall(PCSetType(pc, original ? alias : type));
  PetscCall(PetscObjectChangeTypeName((PetscObject)pc, type));
  PetscFunctionReturn(0);
}

static const char *const hypre_types[] = {"boomeramg", "ams", "ads"};

/* Any other than those turns the PC into hypre's own. */
static PetscErrorCode SetHypreType(PC pc, const char name[])
{
  PetscBool is_known;
  PetscInt type;

  PetscFunctionBegin;
  PetscCall(PetscEListFind(PETSC_STATIC_ARRAY_LENGTH(hypre_types), hypre_types, name, &type, &is_known));
  if (is_known) ((PC_YokeMG *)pc->data)->options.hypre_type = (int)type;
  if (is_known) PetscFunctionReturn(0);
  PetscCall(PCSetOriginalType(pc, PCHYPRE));
  PetscUseMethod(pc, "PCHYPRESetType_C", (PC, const char[]), (pc, name));
  PetscFunctionReturn(0);
}

static PetscErrorCode GetHypreType(PC pc, const char *name[])
{
  *name = hypre_types[((const PC_YokeMG *)pc->data)->options.hypre_type];
  return 0;
}

static PetscErrorCode SetFromHypresOptions(PC pc, OptionItems PetscOptionsObject)
{
  PetscBool is_given = PETSC_FALSE;
  char name[ALIAS_SIZE];

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(((PetscObject)pc)->options, ((PetscObject)pc)->prefix, "-pc_hypre_type", name,
                                  sizeof name, &is_given));
  if (is_given) PetscCall(SetHypreType(pc, name));
  PetscCall(
      (pc->ops->setup == PCSetUp_YokeMG ? PCSetFromOptions_YokeMG : pc->ops->setfromoptions)(pc, PetscOptionsObject));
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGComposeHypreCalls(PC pc, bool composes)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPRESetType_C", (composes ? SetHypreType : NULL)));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCHYPREGetType_C", (composes ? GetHypreType : NULL)));
  PetscFunctionReturn(0);
}

PetscErrorCode PCCreate_StandIn(PC pc)
{
  PetscBool is_hypre;

  PetscFunctionBegin;
  PetscCall(PCCreate_YokeMG(pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCHYPRE, &is_hypre));
  PetscCall(PCYokeMGComposeHypreCalls(pc, is_hypre));
  if (is_hypre) pc->ops->setfromoptions = SetFromHypresOptions;
  PetscFunctionReturn(0);
}

PetscErrorCode PCYokeMGStandIn(PCType type)
{
  PetscErrorCode (*original)(PC);
  char alias[ALIAS_SIZE];

  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  PetscCall(AliasOf(type, alias));
  PetscCall(PetscFunctionListFind(PCList, type, &original));
  if (original && original != PCCreate_StandIn) PetscCall(PCRegister(alias, original));
  PetscCall(PCRegister(type, PCCreate_StandIn));
  PetscFunctionReturn(0);
}
