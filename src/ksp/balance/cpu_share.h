/* The option that fixes the CPU's share of the rows. */
#pragma once
#include "data.h"

/* The balancer may be NULL, for a KSP of another type. */
PetscErrorCode BalancerSetCPUShare(KSP ksp, Balancer *balancer, PetscReal share);
PetscErrorCode BalancerReadCPUShare(KSP ksp, Balancer *balancer, OptionItems PetscOptionsObject, const char option[],
                                    const char call[]);
