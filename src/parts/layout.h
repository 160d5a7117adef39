/* Which part owns which rows, and the way between PETSc's vectors and the parts. */
#pragma once
#include "scope.h"

/* Each part owns a range of global indices, made of whole nodes of `block` rows. */
typedef struct {
  Team *team;
  int64_t size, *start; /* by part, and one more */
  int block, holders;   /* holders: the parts that own any rows */
  int count[MOST_PARTS];
  int64_t first[MOST_PARTS];
} Layout;

/* From the rows of each of this rank's parts. Collective. */
PetscErrorCode LayoutCreate(Scope *scope, const int count[], int block, Layout **layout);

/* Shares this rank's rows out among its parts. Collective. */
PetscErrorCode LayoutSplit(Scope *scope, PetscInt rows, int block, Layout **layout);

/* The same nodes on the same parts, with another number of rows in each. */
PetscErrorCode LayoutReblock(Scope *scope, const Layout *from, int block, Layout **layout);

/* The same rows on fewer parts, if that is needed to give each about `least` rows. */
PetscErrorCode LayoutCollapse(Scope *scope, const Layout *from, int least, Layout **layout);

bool LayoutsEqual(const Layout *a, const Layout *b);

/* For a layout from LayoutSplit(), and a field of doubles. */
PetscErrorCode FieldFromVec(const Layout *layout, Vec from, Field to);
PetscErrorCode FieldToVec(const Layout *layout, Field from, Vec to);
