/* A copy of a PETSc matrix on a team's parts. Solvers with the same Mat and distribution share one, so it is uploaded
   once. Set-ups read it as CSR and products as slices. Either form gives the other, so it seldom holds both. */
#pragma once
#include "mat/sparse/sell_csr.h"
#include "fingerprint.h"
#include "distribution.h"
#include "mat/sparse/arrays.h"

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

typedef struct DeviceMat {
  RowDistribution *distribution;
  Arena *arena, *csr, *slices;
  CsrMatrix matrix; /* with its halo; after DeviceMatDropCsr(), with no columns or values */
  SellMatrix exact; /* valid after DeviceMatDropCsr() */
  Origins origins;
  PartArrays arrival_start; /* of the rows before the distribution renumbers them, if it does */
  int64_t pattern;          /* a number that changes when the pattern does, and that no other DeviceMat has */
  int64_t version;          /* the same for the values */
  Checksum checksum;        /* of DeviceMatArrays() */
  bool current, exact_is_current, csr_is_dropped;
  bool keeps_csr;   /* while a set-up that reads it calls the program */
  bool may_borrow;  /* the Mat's arrays as its CSR form, which is dropped before the set-up returns */
  bool is_resident; /* whether the Mat itself multiplies with it */
  PetscObjectId id;
  MatStates states;
  PatternStamp stamp;
  Fingerprint fingerprint;
  bool has_fingerprint;  /* from the last upload itself */
  bool is_outdated;      /* as its fingerprint has shown */
  bool changes_silently; /* whether that has ever happened */
  int64_t entries;       /* in this rank's rows of the Mat */
  int references;
  struct DeviceMat *next;
} DeviceMat;

/* Makes *held, which may be NULL or another Mat's, a copy of mat. It uploads the Mat if that has a new state, or if a
   check has found the copy outdated. Collective. */
PetscErrorCode DeviceMatUpdate(RowDistribution *distribution, Mat mat, DeviceMat **held);

/* DeviceMatUpdate() for a set-up. It also checks a copy that seems current. Then it calls `use`, during whose waits it
   takes the fingerprint of a new copy, and after which that has no CSR form. */
PetscErrorCode DeviceMatUpdateAndUse(RowDistribution *distribution, Mat mat, DeviceMat **held,
                                     PetscErrorCode (*use)(void *), void *context);

/* Whether DeviceMatUpdate() would leave it as it is. Collective. */
PetscErrorCode DeviceMatSeemsCurrent(const DeviceMat *device_mat, Mat mat, bool *seems);

/* Compares the Mat's fingerprint with the copy's, and sets is_outdated. It reads the whole Mat, during the waits of
   `meanwhile` unless that is NULL. That may put another DeviceMat in *held. Collective. */
PetscErrorCode DeviceMatCheck(DeviceMat *const *held, Mat mat, PetscErrorCode (*meanwhile)(void *), void *context);

PetscErrorCode DeviceMatRelease(DeviceMat **held);

/* Makes the slices, and frees the CSR form unless that is kept. Collective. */
PetscErrorCode DeviceMatDropCsr(DeviceMat *device_mat);

/* Brings the CSR form back, until the next DeviceMatDropCsr(). Collective. */
PetscErrorCode DeviceMatRestoreCsr(DeviceMat *device_mat);

/* After DeviceMatDropCsr(): the slices, and what tells where the Mat's entries lie in them. */
ArrayLister DeviceMatArrays;

/* ChecksumAudit() of those. */
bool DeviceMatAudit(DeviceMat *device_mat, Audit audit);

/* Makes the next update start afresh. The DeviceMat may be NULL. */
void DeviceMatInvalidate(DeviceMat *device_mat);

/* The Mat's newest DeviceMat on the team, or NULL. */
PetscErrorCode DeviceMatFind(const Team *team, Mat mat, const DeviceMat **newest);

/* Uploads a matrix. With `values_only`, m is an earlier upload of the same pattern. Collective. */
PetscErrorCode CsrImport(Arena *arena, const RowDistribution *rows, const RowDistribution *columns, const Aij *aij,
                         bool values_only, CsrMatrix *m);
