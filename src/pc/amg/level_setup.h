/* What the set-up knows of a level while it works on it. */
#pragma once
#include "level_shares.h"

enum { MAX_LEVELS = 40 };

typedef struct {
  Arena *arena;
  int depth; /* 0 on the finest level */
  CsrMatrix a;
  int64_t entries;
  DVec diagonal, inv_sqrt_diag, magnitude,
      scale;                /* see backend/kernels/amg/level.h; inv_sqrt_diag and scale have their ghosts */
  DVec modes;               /* the near-null space, a vector to a column; it may have none */
  DVec positions;           /* of the rows, a coordinate to a column; it may have none */
  DVec functions;           /* the one that each row belongs to, if they are coarsened apart */
  bool has_given_modes;     /* rather than a constant in each component */
  bool is_last_resort;      /* after a stall any coupling can be strong, of either sign */
  int dense_row_limit;      /* longer rows are left to the smoother */
  double threshold;         /* for strength of connection */
  bool may_raise_threshold; /* in rows with couplings of the wrong sign */
  const SellMatrix *stored; /* the scaled matrix, or NULL if that is not stored yet */
  int energy_steps;         /* see coarsen/energy.h */
  bool is_unsymmetric;
  bool is_small;           /* beside the finest level, so that stronger methods cost little */
  double wrong_sign;       /* these two are what classical coarsening has seen of the finest level */
  double coarse_threshold; /* 0 unless it has stretched rows */
  int aggressive_levels;   /* negative for those where it pays */
  bool keeps_splitting;    /* for the next set-up */
  LevelCosts costs;
} LevelSetup;

/* So many steps of l1-Jacobi on A v = 0. v is in the level's arena, and has its ghosts before and after. Collective. */
PetscErrorCode RelaxOnZero(const LevelSetup *setup, int sweeps, bool stays_positive, DVec *v);

/* Whether l1-Jacobi alone solves the level quickly, as it does a mass matrix or a dominant diagonal. Collective. */
PetscErrorCode SmoothingSuffices(const LevelSetup *setup, bool *suffices);

/* Sets the first columns to a constant in each component. */
void SetComponentModes(const DVec *modes);

/* Makes those the modes of a level with these rows. */
void UseComponentModes(const Layout *layout, LevelSetup *setup);

/* A vector of doubles in the level's arena. */
DVec LevelVector(const LevelSetup *setup, bool has_ghosts);
