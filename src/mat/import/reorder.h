/* Mesh generators often number neighbours far apart. The lanes of a product then read x in as many cache lines as there
   are lanes, which takes longer than reading the matrix. So the parts give such rows new numbers, cluster by cluster.
   All of these are collective. */
#pragma once
#include "mat/sparse/csr.h"
#include "distribution.h"

/* Decides on a distribution's renumbering by the first matrix that is uploaded to it. */
PetscErrorCode ReorderingChoose(RowDistribution *distribution, const CsrMatrix *uploaded);

/* Makes m in `arena`, from a matrix that has its halo. */
PetscErrorCode CsrReorder(Arena *arena, const Reordering *reordering, const CsrMatrix *uploaded, CsrMatrix *m);

/* The same for a matrix whose columns are another distribution's. m borrows the list of ghosts. */
void CsrReorderRows(Arena *arena, const Reordering *reordering, const CsrMatrix *uploaded, CsrMatrix *m);

/* Gives new values to what CsrReorder() made. Of the uploaded matrix it needs only those, and the rows' starts. */
void CsrReorderValues(const Reordering *reordering, const CsrMatrix *uploaded, const CsrMatrix *m);
