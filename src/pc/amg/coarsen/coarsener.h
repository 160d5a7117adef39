/* The two ways to find a level's interpolation. Each can keep what depends only on the pattern and on which entries are
   strong, so that a later set-up with new values need not find it again. */
#pragma once
#include "pc/amg/level_shares.h"
#include "vec/vector.h"

/* Whether a classical coarsening takes far fewer points than PMIS does. */
typedef enum { GENTLE, AGGRESSIVE, AGGRESSIVE_IF_IT_PAYS } Pace;

/* What set-up knows of a level while it works on it. */
typedef struct {
  Arena *arena;
  CsrMatrix a;
  PartArrays diagonal, root, magnitude, scale; /* see backend/kernels/amg/level.h; root and scale have their ghosts */
  PartArrays modes;                            /* for aggregation: mode_count near-null vectors, one after another */
  int mode_count;
  bool has_given_modes; /* rather than a constant in each component */
  bool is_last_resort;  /* aggregation after a stall: any coupling can be strong, and either sign */
  int longest;          /* longer rows are left to the smoother */
  double threshold;     /* for strength */
  double radius;        /* bounds the spectrum of the scaled matrix */
  bool is_unsymmetric;
  Pace pace;
  bool keeps_splitting;
  LevelCosts costs;
} LevelSetup;

/* What a coarsening made of a level. */
typedef enum {
  COARSENED,
  STALLED, /* no useful coarser level exists */
  STALE    /* too little was kept, or it no longer suits the values */
} Outcome;

/* So few stale rows cost less than a new coarsening. The iterations that they add grow with their number, however small
   their share of the level. */
static inline bool TooManyStale(double stale, int64_t size) { return stale > fmin(1 + 0.002 * (double)size, 16); }

static inline bool TooLittleCoarser(int64_t coarse, int64_t fine) { return !coarse || 5 * coarse > 4 * fine; }

/* The pattern of an interpolation that has been extended by a step: P_MAX columns for each row. */
typedef struct {
  Pattern pattern;
  PartArrays chosen;
} Extension;

/* Both of these start zeroed but for their arena, and `coarse` is set once they hold anything. */
typedef struct {
  Arena *arena;
  Layout *coarse, *natural;
  bool aggressive;
  bool is_mostly_weak; /* under a third of the coupled rows' entries are strong */
  Arena *arrays;       /* of all that follows; NULL if it was not kept */
  PartArrays strong, state, column;
  Indices listed; /* the coarse points that `column` numbers as ghosts */
  Pattern direct;
  Extension extension[2];
} Splitting;

typedef struct {
  Arena *arena;
  Layout *coarse;
  PartArrays graph_start, aggregate;
  Indices listed;       /* the coarse rows of the aggregates that other parts own */
  PartArrays neighbour; /* the graph's columns, if P is smoothed with the strong couplings alone */
  bool filters;
  PartArrays sign; /* of each row's mode, after a stall */
  Pattern tentative, filtered, smoothed;
} Aggregates;

/* The interpolation is made in the fine stage's arena. Collective. */
PetscErrorCode InterpolateClassically(const LevelSetup *fine, Splitting *s, CsrMatrix *interpolation, Outcome *outcome);
PetscErrorCode InterpolateByAggregates(LevelSetup *fine, Aggregates *g, CsrMatrix *smoothed, LevelSetup *coarse,
                                       Outcome *outcome);

/* Numbers the items that have a flag, across all parts, and gives -1 to the others. `number` gets its ghosts too. */
PetscErrorCode NumberFlagged(Arena *arena, const Halo *halo, PartArrays flag, PartArrays number, Layout **numbered);

/* Sets each node's key, which needs room for the ghosts, to KEY_ROOT or KEY_OUT; see backend/kernels/amg/mis2.h. */
PetscErrorCode FindMIS2(Arena *work, const Layout *nodes, const Csr graph[], PartArrays use, const Halo *halo,
                        PartArrays key);

/* So many steps of l1-Jacobi on a v = 0. v is in the stage's arena, and has its ghosts before and after. Collective. */
PetscErrorCode RelaxOnZero(const LevelSetup *stage, int sweeps, bool stays_positive, PartArrays *v);

/* Whether l1-Jacobi alone solves the level quickly, as it does a mass matrix or a dominant diagonal. Collective. */
PetscErrorCode SmoothingSuffices(const LevelSetup *stage, bool *suffices);

/* Gives a stage with these rows a constant in each component for its modes. */
void UseComponentModes(const Layout *layout, LevelSetup *stage);
