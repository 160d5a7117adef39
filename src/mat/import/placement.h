/* Chooses a solver's team by the size of its matrix. */
#pragma once
#include "sys/team.h"
#include <petscmat.h>

/* TeamJoin(), with two changes. A rank with more entries than a part can count gets several parts. And under
   -yoke_device auto, if `may_spare_gpu`, a system stays on the CPU for as long as that gives the answer sooner. Each
   call stands for a solve. When the CPU's turn is over, `leave` must let go of *team and of all that lies on it; with
   NULL the solver stays. Collective. */
PetscErrorCode TeamJoinFor(Mat mat, bool may_spare_gpu, PetscErrorCode (*leave)(void *), void *context, Team **team);

/* Lowers the entries that a part can count, for tests. */
void PlacementSetMostEntries(double entries);
