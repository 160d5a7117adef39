/* Tells whether a Mat has changed. PETSc's states do not: MatRetrieveValues() raises none, nor does writing to arrays
   that the program lent to the Mat, and a parallel Mat can return to an old nonzero state with a new pattern. */
#pragma once
#include "distribution.h"
#include "mat/sparse/csr.h"
#include "sys/digest.h"
#include "sys/team.h"

/* The hashes of this rank's rows. */
typedef struct {
  uint64_t pattern, values;
} Fingerprint;

/* A fingerprint that is being taken. */
typedef struct {
  Team *team; /* NULL if none is */
  Digest digest, *outer;
  Fingerprint known;
  Aij aij;
} Fingerprinting;

/* The hash of an open matrix's pattern. */
uint64_t PatternHash(const Team *team, const Aij *aij);

/* Between these two the team's threads read the Mat whenever they wait for a GPU or for other ranks, and the Mat must
   not change. `pattern` is its PatternHash(), or 0 if that is not known; for other formats than AIJ it must be known,
   and changes to their pattern show in `values`. The first is collective. */
PetscErrorCode FingerprintBegin(Team *team, Mat mat, uint64_t pattern, Fingerprinting *job);
PetscErrorCode FingerprintEnd(Fingerprinting *job, Fingerprint *fingerprint);

/* The same from the result of CsrUploadRanges(), if accelerators hold most of it. That takes a fraction of the host's
   time. */
PetscErrorCode FingerprintFromRanges(const Aij *aij, const CsrMatrix *copy, uint64_t pattern, Fingerprint *fingerprint,
                                     bool *is_taken);
