/* A copy of a PETSc matrix on a team's parts. Solvers that use the same Mat share one, so it is uploaded once. */
#pragma once
#include "operator.h"

typedef struct Mirror {
  Team *team;
  Scope *scope;
  Matrix matrix;  /* with its halo */
  Operator exact; /* valid after MirrorPrepareProduct() */
  Field inverse_diagonal;
  int64_t pattern; /* a number that changes when the pattern does, and that no other mirror has */
  bool current, exact_is_current;
  PetscObjectId id;
  PetscObjectState state, nonzero_state;
  int block, references;
  struct Mirror *next;
} Mirror;

/* Whether a Mat's entries can be read. Those of a composite one cost a conversion that only a preconditioner repays. */
typedef enum { ENTRIES_HIDDEN, ENTRIES_COMPOSITE, ENTRIES_STORED } Entries;
PetscErrorCode MatEntries(Mat mat, Entries *entries);

/* The rows to a node that Yoke takes from a Mat's block size. */
PetscErrorCode MatNodeSize(Mat mat, int *block);

/* Makes *mirror, which may be NULL or another Mat's, a current copy of mat. The team must outlive it. Collective. */
PetscErrorCode MirrorUpdate(Team *team, Mat mat, int block, Mirror **mirror);
PetscErrorCode MirrorPrepareProduct(Mirror *mirror);
PetscErrorCode MirrorRelease(Mirror **mirror);

/* Uploads an AIJ matrix. With `values_only`, m is an earlier upload of the same pattern. */
PetscErrorCode MatrixImport(Scope *scope, Mat aij, int block, bool values_only, Matrix *m);
