/* Distributed CSR matrices in double, on which the set-up works. Each part holds a range of rows. */
#pragma once
#include "vec/halo.h"

typedef struct {
  const Layout *rows, *columns;
  Csr part[MAX_PARTS];
  Indices ghosts;   /* the ghost columns, sorted and in whole nodes */
  const Halo *halo; /* for those; NULL until CsrUseHalo() */
  bool is_ragged;   /* see SpGEMM() */
  bool is_batch;    /* whether it has only some of the rows for which its ghosts were found */
  PartArrays use;   /* if set, a product with it on the left skips the entries that have 0 here */
} CsrMatrix;

/* A matrix's row pointers. If they are kept from one set-up to the next, the entries need not be counted again. */
typedef struct {
  Arena *arena;
  bool known;
  PartArrays start;
  int entries[MAX_PARTS];
} Pattern;

/* A matrix is built in three steps. CsrBegin() allocates the row pointers, to which a kernel writes the rows' lengths
   unless the pattern is known. CsrAllocate() scans them and allocates the entries. Once a kernel has written those,
   CsrRelabel() finds the ghosts. */
void CsrBegin(const Layout *rows, const Layout *columns, Pattern *pattern, CsrMatrix *m);
void CsrAllocate(Arena *arena, Pattern *pattern, CsrMatrix *m);

/* Allocates a matrix with so many entries on each part. */
void CsrCreate(Arena *arena, const Layout *rows, const Layout *columns, const int64_t entries[], CsrMatrix *m);

/* Allocates a matrix of known size on part p, with no ghost columns. */
Csr CsrPartCreate(Arena *arena, int p, int rows, int columns, int nnz);

/* How a part's columns are numbered before CsrRelabel(): `count` global indices from `first`, then the listed ones,
   which may repeat and be in any order. */
typedef struct {
  int64_t first[MAX_PARTS];
  int count[MAX_PARTS];
  Indices listed;
  bool lists_the_ghosts; /* whether the range will stay, and all the listed ones may as well be ghosts */
} Numbering;

Numbering NumberingOf(const Layout *columns, Indices listed);

/* Renumbers the columns for m->columns, with as few ghosts as will do. */
PetscErrorCode CsrRelabel(Arena *arena, const Numbering *old, CsrMatrix *m);

/* Scans n marks on part p, and downloads the marked items' labels, or their numbers if there are no labels. */
PetscErrorCode ListMarks(Arena *arena, int p, int *mark, int n, const int64_t *label, int *count, int64_t **list);

/* Numbers n global indices on each part as columns of a layout; -1 stays -1. Lists those that the part does not own. */
PetscErrorCode LocalizeIndices(Arena *arena, const Layout *columns, const int n[], PartArrays index, PartArrays *column,
                               Indices *listed);

/* Lists the rows of the nodes that part p lists, for a layout in which it also has rows of its own. */
PetscErrorCode ExpandIndices(Arena *arena, int p, const Indices *nodes, const Layout *layout, Indices *rows);

/* Gives m a halo. It is made in `arena` unless *kept is one from a matrix of the same pattern. Collective. */
PetscErrorCode CsrUseHalo(Arena *arena, Halo **kept, CsrMatrix *m);

/* These make m's arrays for its count of entries, and free them early, as ArenaFree() does. */
void CsrCreateColumns(Arena *arena, CsrMatrix *m);
void CsrCreateValues(Arena *arena, CsrMatrix *m);
void CsrReleaseColumns(Arena *arena, CsrMatrix *m);
void CsrReleaseValues(Arena *arena, CsrMatrix *m);

/* The copy shares the layouts and the halo. */
PetscErrorCode CsrDuplicate(Arena *arena, const CsrMatrix *m, CsrMatrix *copy);

PetscErrorCode CsrCountNonzeros(const CsrMatrix *m, int64_t *entries); /* on all parts; collective */
PartArrays CsrEntryArrays(Arena *arena, const CsrMatrix *m, size_t size);

static inline int64_t GlobalColumn(const CsrMatrix *m, int p, int column)
{
  return column < m->part[p].owned ? m->columns->first[p] + column : m->ghosts.index[p][column - m->part[p].owned];
}

/* What each part needs to multiply its rows of a by b, and how the product's columns are then numbered. */
typedef struct {
  Factors part[MAX_PARTS];
  Numbering numbering;
} SpGEMMPlan;

/* Fetches the rows of b for the ghosts of a, which must have its halo. Collective. */
PetscErrorCode SpGEMMBegin(Arena *arena, const CsrMatrix *a, const CsrMatrix *b, SpGEMMPlan *product);

/* c = a b, without the rows of a that are longer than `dense_row_limit`. Unless b is ragged, each of its rows must
   consist of whole nodes, with each node's columns in order. c inherits that property. Collective. */
PetscErrorCode SpGEMM(Arena *arena, const CsrMatrix *a, int dense_row_limit, const CsrMatrix *b, Pattern *pattern,
                      CsrMatrix *c);

/* Rows that share their pattern in a's transpose list their columns in the same order. Collective. */
PetscErrorCode CsrTranspose(Arena *arena, const CsrMatrix *a, CsrMatrix *t);
