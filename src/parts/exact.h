/* An operator in double that can stand in for its matrix. It gives back the CSR form, and takes new values in that
   form's order, so only the rows' starts have to be kept beside it. */
#pragma once
#include "operator.h"

/* Makes all but the slices' values, for a matrix that has its halo. */
void ExactShape(Scope *scope, const Matrix *m, Operator *op, Origins *origins);

/* Makes those. It does not read m's columns. */
void ExactFill(Scope *values, const Matrix *m, const Origins *origins, Operator *op);

/* Writes m's columns and values, or those that are not NULL. */
void ExactRestore(const Operator *op, const Origins *origins, const Matrix *m);

/* The scaled matrix in the same layout, so with no narrow slices, all in `scope`. The halo must be for the same
   ghosts. */
void ExactScale(Scope *scope, const Operator *exact, const Halo *halo, const Scaling *scaling, Precision precision,
                Operator *op);

/* 1 / diagonal, or 1 where that is zero. */
void ExactInvertDiagonal(const Operator *op, const Field *inverse);
