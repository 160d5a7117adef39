/* The inverse of a small coarsest level. */
#pragma once
#include "mat/linop.h"
#include "pc/amg/level_setup.h"

enum { MAX_DENSE_ROWS = 64 };

/* A coarse diagonal or singular value, as a share of the terms that it was summed from, is taken for zero up to
   `noise`, is too faint for float up to `faint`, and too soft for half precision up to SOFT. */
#define SOFT 1e-6

typedef struct {
  double noise, faint;
} Rounding;

/* In the level's scaling. */
typedef struct {
  CsrMatrix inverse, null_projector; /* the second only if there are null modes */
  int null_modes;
  bool has_faint_modes, has_soft_modes;
} DenseInverse;

/* a is the level's matrix or its transpose. A singular one is inverted on its range. Collective. */
PetscErrorCode InvertDensely(Arena *arena, const CsrMatrix *a, const LevelSetup *setup, Rounding rounding,
                             DenseInverse *result);

enum { MAX_DEFINITE_ROWS = 8192 };

/* The same on the device, for a larger symmetric level that lies on one part. It makes nothing unless the level proves
   definite, and far enough from singular. Collective. */
PetscErrorCode InvertIfDefinite(Arena *arena, const LevelSetup *setup, Rounding rounding, DenseInverse *result,
                                bool *is_inverted);

/* For the inverse or the projector. */
LinOp LinOpFromDense(CsrMatrix *m);
