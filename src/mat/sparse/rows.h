/* Rows of a matrix on their way to other parts. */
#pragma once
#include "csr.h"

/* Sends each part's `rows`, whose columns are numbered as m's, by the pattern `out`, and receives by `in`. The row
   pointers of `rows` need not begin at 0. The received rows keep m's numbers for the columns that m has. `listed` gets
   m's ghosts, and behind them the other columns, each once. Collective. */
PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, Csr received[], Indices *listed);
