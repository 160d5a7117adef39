#include "cpu_share.h"

static const char *TypeOf(KSP ksp) { return ((PetscObject)ksp)->type_name; }

#define SHARE_RANGE "-ksp_%s_cpu_share takes auto or a fraction from 0 to 1, not "

PetscErrorCode BalancerSetCPUShare(KSP ksp, Balancer *balancer, PetscReal share)
{
  PetscFunctionBegin;
  if (!balancer) PetscFunctionReturn(0);
  PetscCheck(share == PETSC_DECIDE || (share >= 0 && share <= 1), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%g", TypeOf(ksp), share);
  balancer->asked.cpu_share = share;
  PetscFunctionReturn(0);
}

PetscErrorCode BalancerReadCPUShare(KSP ksp, Balancer *balancer, OptionItems PetscOptionsObject, const char option[],
                                    const char call[])
{
  PetscBool given = PETSC_FALSE, is_auto;
  char text[64] = "auto", *rest;

  PetscFunctionBegin;
  if (balancer->asked.cpu_share >= 0) PetscCall(PetscSNPrintf(text, sizeof text, "%g", balancer->asked.cpu_share));
  PetscCall(PetscOptionsString(option, "The fraction of the rows that the CPU takes beside GPUs, or auto", call, text,
                               text, sizeof text, &given));
  if (!given) PetscFunctionReturn(0);
  const double share = strtod(text, &rest);
  PetscCall(PetscStrcasecmp(text, "auto", &is_auto));
  PetscCheck(is_auto || (rest != text && !*rest && share >= 0), PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_OUTOFRANGE, SHARE_RANGE "%s", TypeOf(ksp), text);
  PetscCall(BalancerSetCPUShare(ksp, balancer, is_auto ? PETSC_DECIDE : share));
  PetscFunctionReturn(0);
}
