/* The product R A P, for a batch of R's rows at a time, since the whole of R A is often larger than A. */
#pragma once
#include "csr.h"

enum { MAX_BATCHES = 4 };

/* The patterns of R A and R A P for each batch. All but `arena` and `batches` start as zeros. */
typedef struct {
  Arena *arena;
  int batches;
  Pattern ra[MAX_BATCHES], rap[MAX_BATCHES];
} TriplePatterns;

/* The factors must have halos. r's rows and p's columns must have a block size of 1. Collective. */
PetscErrorCode BatchedRAP(Arena *arena, const CsrMatrix *r, const CsrMatrix *a, const CsrMatrix *p,
                          TriplePatterns *patterns, CsrMatrix *c);
