/* Moves columns of the program's dense matrices to a batch and back. Both are collective, and overwrite `spare`,
 * another batch of doubles. */
#pragma once
#include "distribution.h"
#include "vec/batch.h"

/* The columns from `first` on, as many as there are or as a batch holds. The null space, if given, is removed from
 * them. */
PetscErrorCode ImportBatch(const RowDistribution *distribution, Mat from, PetscInt first, MatNullSpace remove,
                           const DVec *spare, const DVec *to);

/* The same columns, but those that are left out, if that is given. */
PetscErrorCode ExportBatch(const RowDistribution *distribution, const DVec *from, const bool left_out[],
                           const DVec *spare, Mat to, PetscInt first);

/* Whether the parts can number a batch's entries, and their GPUs have room for so many batches of doubles. */
PetscErrorCode BatchesFit(const Layout *layout, double batches, bool *fit);

/* A batch takes about as long as three single vectors. */
enum { FEWEST_IN_BATCH = 4 };
