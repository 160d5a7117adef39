/* Which part owns which rows. */
#pragma once
#include "sys/arena.h"

/* Each part owns a range of global indices, made of whole nodes of `block` rows. */
typedef struct {
  Team *team;
  int64_t size, *start; /* by part, and one more */
  int block, holders;   /* holders: the parts that own any rows */
  int count[MAX_PARTS];
  int64_t first[MAX_PARTS];
} Layout;

/* `count` has the rows of each of this rank's parts. Collective. */
PetscErrorCode LayoutCreate(Arena *arena, const int64_t count[], int block, Layout **layout);

/* The same rows, with each device's parts scaled so that it has the given share. */
PetscErrorCode LayoutReshare(Arena *arena, const Layout *from, const double share[], Layout **layout);

/* The same nodes on the same parts, with another number of rows in each. */
PetscErrorCode LayoutReblock(Arena *arena, const Layout *from, int block, Layout **layout);

/* The same rows on fewer parts, if that is needed to give each about `least` rows. */
PetscErrorCode LayoutCollapse(Arena *arena, const Layout *from, int least, Layout **layout);

/* The team's part that owns the row. */
int LayoutOwner(const Layout *layout, int64_t row);

/* This rank's part that has all the rows, or -1. */
int LayoutSolePart(const Layout *layout);

bool LayoutsEqual(const Layout *a, const Layout *b);

/* The share of the rows that each of the team's devices has. */
void LayoutShares(const Layout *layout, double share[]);
