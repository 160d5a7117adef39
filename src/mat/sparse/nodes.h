/* The graph of a matrix's nodes; backend/kernels/nodes.h defines its weights. */
#pragma once
#include "csr.h"
#include "vec/vector.h"

typedef struct {
  CsrMatrix edges; /* with its halo */
  DVec inverse;    /* of the scaled matrix's diagonal blocks: a block's row for each row */
} NodeGraph;

/* For S a |S|, where the scale S has its ghosts. With `is_pointwise` only the diagonal of each diagonal block counts,
   as suits an unsymmetric matrix. Collective. */
PetscErrorCode NodeGraphCreate(Arena *arena, const CsrMatrix *a, const DVec *scale, int dense_row_limit,
                               bool is_pointwise, NodeGraph *graph);
