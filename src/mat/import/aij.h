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

/* Gives the Mat's block size, or 1 if that is above MAX_BLOCK. */
PetscErrorCode MatNodeSize(Mat mat, int *block);

/* A sequential AIJ matrix. One with no `mat` has no entries. */
typedef struct {
  Mat mat;
  PetscInt rows;
  const PetscInt *start, *column;
  const PetscScalar *value; /* NULL until AijReadValues() */
} AijBlock;

/* A rank's diagonal block `own` and off-diagonal block `other`, whose columns index `foreign`. */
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

/* Gives the blocks their values. They are left on PETSc's GPU if `may_stay`, and are otherwise on the host. */
PetscErrorCode AijReadValues(Aij *aij, bool may_stay);

static inline PetscInt AijStart(const AijBlock *block, PetscInt row) { return block->mat ? block->start[row] : 0; }
