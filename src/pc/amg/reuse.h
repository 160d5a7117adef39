/* A level's P and R, kept for new values. While they suit, a set-up redoes only the Galerkin product. */
#pragma once
#include "level_setup.h"

/* It starts zeroed. */
typedef struct {
  Arena *arena; /* NULL while nothing is kept */
  CsrMatrix p, r;
  DVec profile;      /* of the matrix that they were made for; see ProfileRows */
  LevelSetup coarse; /* what the coarsener gave the next level */
} KeptTransfers;

/* Takes the level's profile, before its coarsening changes its modes. All of these are collective. */
PetscErrorCode KeptTransfersBegin(Arena *parent, const LevelSetup *fine, KeptTransfers *kept);
PetscErrorCode KeptTransfersStore(const CsrMatrix *p, const CsrMatrix *r, const LevelSetup *coarse,
                                  KeptTransfers *kept);

PetscErrorCode KeptTransfersSuit(const KeptTransfers *kept, const LevelSetup *fine, bool *suit);

/* In place of a coarsener's `transfers`. The matrices are only lent. */
PetscErrorCode KeptTransfersRecall(const KeptTransfers *kept, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse);
