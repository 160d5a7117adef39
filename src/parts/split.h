/* Chooses the devices' shares of a matrix, before any of it is on them. */
#pragma once
#include "matrix.h"
#include "placement.h"

/* Before it is built, a cycle counts as so many products with its finest level. */
enum { CYCLE_PRODUCTS = 6 };

/* Makes *placement a new one for the Mat. Under the model's choice, the accelerators get equal shares unless their
   memory or the devices' plain rates speak against that. If the Mat itself has an equal one, that is taken. Collective,
   as are the others. */
PetscErrorCode PlacementChoose(Team *team, Mat mat, const Wish *wish, Placement **placement);

/* Replaces the placement by one with other shares. */
PetscErrorCode PlacementChange(Mat mat, const Split *split, Placement **placement);

/* Whether every accelerator still has room for twice what multigrid on its part of the matrix usually needs. */
PetscErrorCode HasMemoryToSpare(const Matrix *m, bool *has);

/* Sets the bounds of the split, and finds the best shares within them. *gain is how many times quicker those are than
   the split's, which it leaves alone. */
void SplitOptimize(const Team *team, const Split *split, Iteration *iteration, Split *better, double *gain);

/* Calls `attempt`, which uses *placement. For as long as that fails because an accelerator is full, and the shares are
   not fixed, it calls `undo`, gives the CPU more rows and tries again. */
PetscErrorCode PlacementTry(Mat mat, Placement **placement, PetscErrorCode (*attempt)(void *),
                            PetscErrorCode (*undo)(void *), void *context);
