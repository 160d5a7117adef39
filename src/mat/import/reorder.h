/* Mesh generators often number neighbours far apart. The lanes of an SpMV then read x in as many cache lines as there
   are lanes, which takes longer than reading the matrix. So the parts reorder such rows, cluster by cluster. Rows of
   very different lengths, as quadratic elements have, are sorted so that slices need little padding. All of
   these calls are collective. */
#pragma once
#include "mat/sparse/csr.h"
#include "distribution.h"

/* Decides on a distribution's renumbering by the first matrix that is uploaded to it. */
PetscErrorCode ReorderingChoose(RowDistribution *distribution, const CsrMatrix *uploaded);

/* Makes m in `arena`, from a matrix that has its halo. */
PetscErrorCode CsrReorder(Arena *arena, const Reordering *reordering, const CsrMatrix *uploaded, CsrMatrix *m);

/* The same for a matrix whose columns are another distribution's. m borrows the list of ghosts. */
void CsrReorderRows(Arena *arena, const Reordering *reordering, const CsrMatrix *uploaded, CsrMatrix *m);

/* Gives new values to what CsrReorder() made. It reads only the uploaded matrix's values and row pointers. */
void CsrReorderValues(const Reordering *reordering, const CsrMatrix *uploaded, const CsrMatrix *m);
