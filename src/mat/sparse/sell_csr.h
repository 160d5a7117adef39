/* A SellMatrix in double can stand in for its CSR form. It gives that back, and takes new values in that
   order, so only the rows' starts have to be kept beside it. */
#pragma once
#include "sell.h"

/* Makes all but the slices' values, for a matrix that has its halo. */
PetscErrorCode SellShapeFromCsr(Arena *arena, const CsrMatrix *m, SellMatrix *op, Origins *origins);

/* Makes those. It does not read m's columns. */
void SellValuesFromCsr(Arena *values, const CsrMatrix *m, const Origins *origins, SellMatrix *op);

/* Writes m's columns and values, or those that are not NULL. */
void SellToCsr(const SellMatrix *op, const Origins *origins, const CsrMatrix *m);

/* The scaled matrix in the same layout, so with no narrow slices. The arena gets its values, and a share in the shape.
   The halo must be for the same ghosts. */
PetscErrorCode SellScaledCopy(Arena *arena, const SellMatrix *exact, const Halo *halo, const Scaling *scaling,
                              Precision precision, SellMatrix *op);

/* 1 / diagonal, or 1 where that is zero. */
void SellInvertDiagonal(const SellMatrix *op, const DVec *inverse);
