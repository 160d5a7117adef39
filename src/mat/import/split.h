/* Chooses the devices' shares of a matrix, before any of it is on them. */
#pragma once
#include "mat/sparse/csr.h"
#include "distribution.h"

/* Before it is built, a cycle counts as so many products with its finest level. */
enum { CYCLE_PRODUCTS = 6 };

/* Makes *distribution a new one for the Mat. Under the model's choice, the accelerators get equal shares unless their
   memory or the devices' plain rates speak against that. If the Mat itself has an equal one, that is taken. Collective,
   as are the others. */
PetscErrorCode DistributionChoose(Team *team, Mat mat, const SplitOptions *options, RowDistribution **distribution);

/* Replaces the distribution by one with other shares. */
PetscErrorCode DistributionChange(Mat mat, const Split *split, RowDistribution **distribution);

/* Whether every accelerator still has room for twice what multigrid on its part of the matrix usually needs. */
PetscErrorCode HasMemoryToSpare(const CsrMatrix *m, bool *has);

/* Sets the bounds of the split, and finds the best shares within them. *gain is how many times quicker those are than
   the split's, which it leaves alone. */
void SplitOptimize(const Team *team, const Split *split, Iteration *iteration, Split *better, double *gain);

/* Calls `attempt`, which uses *distribution. For as long as that fails because an accelerator is full, and the shares
   are not fixed, it calls `undo`, gives the CPU more rows and tries again. */
PetscErrorCode DistributionTry(Mat mat, RowDistribution **distribution, PetscErrorCode (*attempt)(void *),
                               PetscErrorCode (*undo)(void *), void *context);
