/* Which parts hold a coarse level. */
#pragma once
#include "model/calibration.h"
#include "mat/sparse/sell.h"

/* The timings of a hierarchy's levels, the finest first. */
typedef struct {
  bool recalls; /* whether they take the place of new ones */
  int count;
  LevelTiming timing[MAX_SAVED_LEVELS];
} LevelLog;

/* The cost of one level, from which that of the next is predicted. */
typedef struct {
  Model model;
  LevelLog *log;       /* may be NULL */
  int products;        /* in a cycle, on each level */
  double usual_length; /* to which the coarsening's rows tend */
  double rows, entries;
  bool known; /* whether TimeLevel() has set the rest */
  Phase product;
  double share[MAX_DEVICES];
} LevelCosts;

/* Times a product on each device, if the level has rows on several. Collective. */
PetscErrorCode TimeLevel(Arena *arena, const Layout *layout, const SellMatrix *a, LevelCosts *costs);

/* In `natural`, each item of the next level, which is so many rows, lies where its fine rows do. With known costs the
   model shares the items out anew. Parts with fewer than ModelLeastRows() then give theirs to a neighbour. Collective.
 */
PetscErrorCode LayOutLevel(Arena *arena, const LevelCosts *costs, const Layout *natural, int rows_per_item,
                           Layout **layout);
