/* The product r a p, for a few rows of r at a time. Whole, the product of two of its factors is often larger than a. */
#pragma once
#include "csr.h"

enum { MAX_BATCHES = 4 };

/* Of r a and of r a p, batch by batch. They start zeroed but for the arena and the number of batches. */
typedef struct {
  Arena *arena;
  int batches;
  Pattern half[MAX_BATCHES], whole[MAX_BATCHES];
} TriplePatterns;

/* The factors must have their halos, and no ghosts. r's rows and p's columns must not be nodes of several.
   Collective. */
PetscErrorCode BatchedRAP(Arena *arena, const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p,
                          TriplePatterns *patterns, CsrMatrix *c);
