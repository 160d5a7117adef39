/* Reading a rank's rows of a PETSc matrix. */
#pragma once
#include <petscmat.h>
#include <stdbool.h>

/* Whether a Mat's entries can be read. Those of a composite one cost a conversion that only a preconditioner repays. */
typedef enum { ENTRIES_HIDDEN, ENTRIES_COMPOSITE, ENTRIES_STORED } Entries;
PetscErrorCode MatEntries(Mat mat, Entries *entries);

PetscErrorCode MatIsAij(Mat mat, PetscBool *is);

/* The two blocks of a parallel AIJ or BAIJ matrix. Any other gives itself and NULL. */
PetscErrorCode MatGetSequentialBlocks(Mat mat, Mat block[2]);

/* The rows to a node that Yoke takes from a Mat's block size. */
PetscErrorCode MatNodeSize(Mat mat, int *block);

/* A sequential AIJ matrix. One with no `mat` has no entries. */
typedef struct {
  Mat mat;
  PetscInt rows;
  const PetscInt *start, *column;
  const PetscScalar *value; /* NULL until AijReadValues() */
} AijBlock;

/* The entries in the rank's own columns, and those in the others, which are numbered by their place in `foreign`. */
typedef struct {
  Mat converted[2]; /* what AijClose() frees, with the next */
  PetscInt *converted_foreign;
  AijBlock own, other;
  PetscInt first, foreign_count; /* `first` is the rank's first column */
  const PetscInt *foreign;       /* rising */
  int64_t entries;
  bool values_on_gpu;
} Aij;

/* For a square, assembled Mat whose entries are not hidden. Other types than AIJ are converted. Collective. */
PetscErrorCode AijOpen(Mat mat, Aij *aij);
PetscErrorCode AijOpenRectangular(Mat mat, Aij *aij);
PetscErrorCode AijClose(Aij *aij);

/* Gives the blocks their values: where they lie on PETSc's GPU if `may_stay` and they are there, or else on the host.
 */
PetscErrorCode AijReadValues(Aij *aij, bool may_stay);

static inline PetscInt AijStart(const AijBlock *block, PetscInt row) { return block->mat ? block->start[row] : 0; }
