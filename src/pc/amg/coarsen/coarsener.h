/* A coarsener chooses a level's coarse unknowns, and gives the interpolation P and the restriction R. Each method is a
   CoarsenerType in a file of its own. Every level has its own Coarsener, so methods can be mixed. */
#pragma once
#include "pc/amg/level_setup.h"

typedef enum {
  COARSENED,
  STALLED, /* it finds no useful coarser level */
  STALE    /* what it has kept no longer suits the values; a new Coarsener will be tried */
} CoarseningOutcome;

typedef struct Coarsener Coarsener;

/* Both functions are collective. A set-up with new values calls them again on the same Coarsener. */
typedef struct {
  const char *name;
  /* Chooses the coarse points or the aggregates, and sets `coarse`; or checks that those it has still suit. */
  PetscErrorCode (*select)(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome);
  /* Makes P in the fine level's arena, and R unless that is P'. It gives the coarse level its modes. */
  PetscErrorCode (*transfers)(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse);
  bool uses_modes, uses_radius; /* of the LevelSetup */
  double threshold;             /* its usual one */
  int degree;                   /* of the smoother that it usually needs */
  double usual_length;          /* to which its coarse rows tend; for the cost model */
} CoarsenerType;

struct Coarsener {
  const CoarsenerType *type;
  Arena *arena; /* lasts as long as the coarse level */
  void *data;
  /* The rest is set by `select`. */
  const Layout *coarse;
  int degree;            /* of the smoother; it starts as the type's */
  bool keeps_patterns;   /* whether P has the same pattern next time */
  bool skips_long_rows;  /* whether P is empty in the rows that are longer than the level's `dense_row_limit` */
  bool is_near_m_matrix; /* so that theory promises a good cycle */
  const char *remark;    /* -ksp_view counts the levels that have it; may be NULL */
};

extern const CoarsenerType classical_coarsener, aggregation_coarsener, advective_coarsener;
