/* Rows of a matrix on their way to other parts. */
#pragma once
#include "csr.h"

/* CSR on the host, with global column indices. */
typedef struct {
  int rows, *rowptr;
  int64_t *colidx;
  double *values;
} HostRows;

/* Sends each part's `rows`, whose columns are numbered as m's, by the pattern `out`, and receives by `in`. The row
   pointers of `rows` need not begin at 0. Collective. */
PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, HostRows received[]);
