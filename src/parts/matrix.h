/* Sparse matrices spread over parts by rows, in the form that set-up works on: CSR in double. */
#pragma once
#include "halo.h"

typedef struct {
  const Layout *rows, *columns;
  Csr part[MOST_PARTS];
  Indices ghosts;   /* the ghost columns: rising, and whole nodes */
  const Halo *halo; /* for those; NULL until MatrixUseHalo() */
  bool is_ragged;   /* see MatrixProduct() */
} Matrix;

/* The starts of a matrix's rows. Kept from one set-up to the next, they save counting the entries again. */
typedef struct {
  Scope *scope;
  bool known;
  Field start;
  int entries[MOST_PARTS];
} Pattern;

/* A matrix is built in three steps. MatrixBegin() gives it room for its rows' lengths, which a kernel writes to each
   part's `start` unless the pattern is known. MatrixAllocate() scans them and makes room for the entries. Once a kernel
   has written those, MatrixRelabel() finds the ghosts. */
void MatrixBegin(const Layout *rows, const Layout *columns, Pattern *pattern, Matrix *m);
void MatrixAllocate(Scope *scope, Pattern *pattern, Matrix *m);

/* How a part's columns are numbered before MatrixRelabel(): `count` global indices from `first`, then the listed ones,
   which may repeat and be in any order. */
typedef struct {
  int64_t first[MOST_PARTS];
  int count[MOST_PARTS];
  Indices listed;
} Numbering;

Numbering NumberingOf(const Layout *columns, Indices listed);

/* Renumbers the columns for m->columns, with as few ghosts as will do. */
PetscErrorCode MatrixRelabel(Scope *scope, const Numbering *old, Matrix *m);

/* Numbers n global indices on each part as columns of a layout; -1 stays -1. Lists those that the part does not own. */
PetscErrorCode LocalizeIndices(Scope *scope, const Layout *columns, const int n[], Field index, Field *column,
                               Indices *listed);

/* Gives m a halo. It is made in `scope` unless *kept is one from a matrix of the same pattern. Collective. */
PetscErrorCode MatrixUseHalo(Scope *scope, Halo **kept, Matrix *m);

/* These make m's arrays for its count of entries, and free them early, as PartRelease() does. */
void MatrixCreateColumns(Scope *scope, Matrix *m);
void MatrixCreateValues(Scope *scope, Matrix *m);
void MatrixReleaseColumns(Scope *scope, Matrix *m);
void MatrixReleaseValues(Scope *scope, Matrix *m);

PetscErrorCode MatrixEntries(const Matrix *m, int64_t *entries); /* on all parts; collective */
Field EntryField(Scope *scope, const Matrix *m, size_t size);

static inline int64_t GlobalColumn(const Matrix *m, int p, int column)
{
  return column < m->part[p].owned ? m->columns->first[p] + column : m->ghosts.index[p][column - m->part[p].owned];
}

/* What each part needs to multiply its rows of a by b, and how the product's columns are then numbered. */
typedef struct {
  Factors part[MOST_PARTS];
  Numbering numbering;
} Product;

/* Fetches the rows of b for the ghosts of a, which must have its halo. Collective. */
PetscErrorCode ProductBegin(Scope *scope, const Matrix *a, const Matrix *b, Product *product);

/* c = a b, without the rows of a that are longer than `longest`. Where b's columns are nodes of several, its rows must
   be made of whole nodes, each in order, unless it is ragged. c is like b in that. Collective. */
PetscErrorCode MatrixProduct(Scope *scope, const Matrix *a, int longest, const Matrix *b, Pattern *pattern, Matrix *c);

/* Rows that share their pattern in a's transpose list their columns in the same order. Collective. */
PetscErrorCode MatrixTranspose(Scope *scope, const Matrix *a, Matrix *t);
