/* Uploads a lone rank's matrix, if both its distributions are DistributionIsInRanges(). The host only copies. */
#pragma once
#include "distribution.h"
#include "mat/sparse/csr.h"

/* Copies each part's range of the Mat's arrays. With `values_only`, m is an earlier upload of the same pattern. */
PetscErrorCode CsrUploadRanges(Arena *arena, const Layout *rows, const Layout *columns, const Aij *aij,
                               bool values_only, CsrMatrix *m);

/* Then turns the Mat's row pointers and columns into the parts' own. */
PetscErrorCode CsrLocalizeRanges(Arena *arena, const Aij *aij, CsrMatrix *m);

/* In place of both, for rows that are all on the CPU: m gets the Mat's own columns and values, to read while the Mat
   stays as it is. With `values_only` it has its row pointers already. */
void CsrBorrow(Arena *arena, const Layout *rows, const Aij *aij, bool values_only, CsrMatrix *m);
