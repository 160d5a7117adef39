/* The product r a p, for a few rows of r at a time. Whole, the product of two of its factors is often larger than a. */
#pragma once
#include "matrix.h"

enum { MOST_BATCHES = 4 };

/* Of r a and of r a p, batch by batch. They start zeroed but for the scope and the number of batches. */
typedef struct {
  Scope *scope;
  int batches;
  Pattern half[MOST_BATCHES], whole[MOST_BATCHES];
} TriplePatterns;

/* The factors must have their halos, and no ghosts. r's rows and p's columns must not be nodes of several.
   Collective. */
PetscErrorCode MatrixTripleProduct(Scope *scope, const Matrix *r, const Matrix *a, const Matrix *p,
                                   TriplePatterns *patterns, Matrix *c);
