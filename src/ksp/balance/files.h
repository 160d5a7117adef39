/* Between a balancer and its files. Rank 0 reads and writes, and what fails there fails on all ranks. All of these are
   collective. */
#pragma once
#include "balancer.h"

/* Sets b->loaded, if the file is for this hardware and preconditioner. */
PetscErrorCode BalancerLoad(Balancer *b, const System *s);

/* For a balancer with a profile. */
PetscErrorCode BalancerSave(const Balancer *b, const System *s);

/* Makes the loaded phases the balancer's profile, for the system's size. With rows on a device that they did not time,
   it gets none. */
PetscErrorCode BalancerAdoptProfile(Balancer *b, const System *s);
