/* Rows of a matrix on their way to other parts. */
#pragma once
#include "csr.h"

/* On the host, with global columns. */
typedef struct {
  int rows, *rowptr;
  int64_t *colidx;
  double *values;
} HostRows;

/* Sends each part's `rows`, whose columns are numbered as m's, along `out`. They arrive along `in`. The starts of the
   rows sent need not begin at 0. Collective. */
PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, HostRows received[]);
