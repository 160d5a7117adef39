/* A copy of a PETSc matrix on a team's parts. Solvers with the same Mat and placement share one, so it is uploaded
   once. Set-ups read it as CSR and products as slices. Either form gives the other, so it seldom holds both. */
#pragma once
#include "exact.h"
#include "fingerprint.h"
#include "placement.h"
#include "seal.h"

/* The object states of a Mat and of its two blocks, which a program may change behind its back. */
typedef struct {
  PetscObjectState of[3];
} MatStates;

/* What PETSc tells of the pattern of an AIJ matrix's two blocks. The whole Mat's nonzero state would not do: that is
   the sum of theirs, and new blocks can give an old sum. */
typedef struct {
  PetscObjectId id[2];
  PetscObjectState nonzero_state[2];
  int64_t entries;
} PatternStamp;

typedef struct Mirror {
  Placement *placement;
  Scope *scope, *csr, *slices;
  Matrix matrix;  /* with its halo; while the mirror is packed, with no columns or values */
  Operator exact; /* valid after MirrorPack() */
  Origins origins;
  Field arrival_start;            /* of the rows before the placement renumbers them, if it does */
  int64_t pattern;                /* a number that changes when the pattern does, and that no other mirror has */
  int64_t version;                /* the same for the values */
  Seal pattern_seal, values_seal; /* of the matrix, as it was uploaded */
  Seal slices_seal, rest_seal;    /* of what products read */
  Seal shape_seal;                /* of what is kept while it is packed, but for the values */
  bool was_damaged;               /* in one form, before the other was made of it */
  bool current, exact_is_current, is_packed;
  int readers;      /* who need the CSR form to stay */
  bool is_resident; /* whether the Mat itself multiplies with it */
  PetscObjectId id;
  MatStates states;
  PatternStamp stamp;
  Fingerprint fingerprint;
  bool is_outdated;      /* as its fingerprint has shown */
  bool changes_silently; /* whether that has ever happened */
  int64_t entries;       /* in this rank's rows of the Mat */
  int references;
  struct Mirror *next;
} Mirror;

/* Makes *held, which may be NULL or another Mat's, a copy of mat. It uploads the Mat if that has a new state, or if a
   check has found the copy outdated. Collective. */
PetscErrorCode MirrorUpdate(Placement *placement, Mat mat, Mirror **held);

/* MirrorUpdate() for a set-up. It also checks a copy that seems current. Then it calls `use`, during whose waits it
   takes the fingerprint of a new copy. */
PetscErrorCode MirrorUpdateAndUse(Placement *placement, Mat mat, Mirror **held, PetscErrorCode (*use)(void *),
                                  void *context);

/* Whether MirrorUpdate() would leave it as it is. Collective. */
PetscErrorCode MirrorSeemsCurrent(const Mirror *mirror, Mat mat, bool *seems);

/* Compares the Mat's fingerprint with the copy's, and sets is_outdated. It reads the whole Mat, during the waits of
   `meanwhile` unless that is NULL. That may put another mirror in *held. Collective. */
PetscErrorCode MirrorCheck(Mirror *const *held, Mat mat, PetscErrorCode (*meanwhile)(void *), void *context);

PetscErrorCode MirrorRelease(Mirror **held);

/* Makes the slices, and frees the CSR form unless that has readers. Collective. */
PetscErrorCode MirrorPack(Mirror *mirror);

/* Brings the CSR form back, until the next MirrorPack(). Collective. */
PetscErrorCode MirrorUnpack(Mirror *mirror);

/* After MirrorPack(): what products read. The slices, and the rest. */
Tour MirrorTourSlices, MirrorTourRest;

/* Whether this rank's parts still have what was uploaded. If not, MirrorDistrust() makes the next update start afresh;
   the mirror may be NULL. */
bool MirrorMatrixIsIntact(const Mirror *mirror);
bool MirrorProductIsIntact(const Mirror *mirror, bool but_for_slices);
void MirrorDistrust(Mirror *mirror);

/* The Mat's newest mirror on the team, or NULL. */
PetscErrorCode MirrorFind(const Team *team, Mat mat, const Mirror **newest);

/* Uploads a matrix. With `values_only`, m is an earlier upload of the same pattern. Collective. */
PetscErrorCode MatrixImport(Scope *scope, const Placement *rows, const Placement *columns, const Aij *aij,
                            bool values_only, Matrix *m);
