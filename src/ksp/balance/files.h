/* Loads and saves a balancer's calibration. Rank 0 reads and writes, and what fails there fails on all ranks. All of
   these calls are collective. */
#pragma once
#include "data.h"

/* Sets b->loaded, if the file is for this hardware and preconditioner. */
PetscErrorCode BalancerLoad(Balancer *b, const System *s);

/* The balancer must have a profile. */
PetscErrorCode BalancerSave(const Balancer *b, const System *s);

/* Makes the loaded phases the balancer's profile, for the system's size. If a device that they did not time has
   rows, the profile is left empty. */
PetscErrorCode BalancerAdoptProfile(Balancer *b, const System *s);
