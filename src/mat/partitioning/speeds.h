/* The cost model's view of whole ranks, for work that a program shares out itself. Both calls are collective. */
#pragma once
#include "sys/team.h"

/* Fills all of team->rates, unless that has been done. */
PetscErrorCode MeasureAllRates(Team *team);

/* The speed of every rank, in some unit; and how many rows a rank of average speed works through while a ghost is
   exchanged, or 0 if that is not known. */
PetscErrorCode RankSpeeds(Team *team, double speed[], double *rows_per_ghost);
