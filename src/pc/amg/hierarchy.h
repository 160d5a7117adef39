/* Multigrid on parts.

   Set-up works in double. What the cycle needs is then stored scaled, so that it fits a low precision: with S a level's
   smoother scale (backend/kernels/amg/level.h), its matrix is S A |S|, its right-hand side S b and its solution x /
   |S|.
 */
#pragma once
#include "pc/amg/coarse/petsc.h"
#include "galerkin.h"
#include "pc/amg/coarsen/given.h"
#include "mat/sparse/abft.h"
#include "mat/import/device_mat.h"

enum { MAX_DEGREE = 16, MAX_DENSE_ROWS = 64 };

typedef enum { V_CYCLE, W_CYCLE, F_CYCLE } Shape;

typedef struct {
  bool aggregate;
  Precision precision;
  double threshold;
  /* A coarse diagonal or singular value, as a share of the terms that it was summed from, is taken for zero up to
     `noise`, and is too faint for float up to `faint`. */
  double noise, faint;
  double lag; /* how far the matrix may move from the coarse levels; see lag.h */
  int degree; /* 0 for what suits each level */
  int most_levels;
  int aggressive_levels; /* negative for those where it pays */
  int mode_count;
  int64_t last_rows; /* so few are left to a coarse solver, if there is one */
  Shape shape;
} Method;

/* The near-null space, for aggregation. With no vectors and no constant it is a constant in each component. */
typedef struct {
  PetscBool has_constant;
  PetscInt count;
  const Vec *vectors;
} Modes;

/* What a set-up may have besides the matrix. */
typedef struct {
  Modes modes;
  /* Called once the matrix is known to be sound. Gives new references to interpolations, the finest first. Below the
     last the hierarchy coarsens by itself. */
  PetscErrorCode (*give)(void *giver, int *count, Mat interpolation[MAX_LEVELS]);
  void *giver;
  KSP coarse_solver; /* borrowed */
  bool is_singular;
} Aids;

/* How a last level is solved. With no end it is only smoothed. */
typedef enum { NO_END, END_DENSELY, END_IN_PETSC } End;

typedef struct Transfer Transfer;

/* Arrays of two are for the matrix and for its transpose. */
typedef struct {
  Arena *arena;
  Layout *layout;
  int64_t entries;
  Halo *halo[2];
  SellMatrix a[2];
  double radius;
  int degree;
  bool uses_chebyshev; /* or else so many steps of l1-Jacobi */
  Transfer *transfer;  /* NULL on the last level */
  End end;
  CsrMatrix inverse[2];
  int64_t void_rows, null_modes; /* see null_modes.h */
  PartArrays is_null;            /* which rows are null modes; on a dense level the projector tells */
  CsrMatrix null_projector;
  bool has_faint_modes;
  int width[MAX_PARTS]; /* of its vectors, with the ghosts of whatever reads them */
  PartArrays b, x, y;
} Level;

/* The way to the next level, which it owns. */
struct Transfer {
  Arena *arena;
  bool is_given, is_last_resort;
  Splitting splitting;
  Aggregates aggregates;
  Galerkin galerkin;
  Halo *interpolation_halo, *restriction_halo;
  SellMatrix interpolation, restriction;
  Level coarse;
};

/* Rows with nothing but a diagonal. They are listed, by the program's local numbers, if a method for symmetric definite
   systems has to have them solved beforehand. */
typedef struct {
  bool is_listed;
  bool had_columns; /* which the levels lack */
  int count, *row;
  double *inverse;
} Boundary;

/* See conditioning.h. */
typedef enum { SCALED_COMPONENTS = 1, SCALED_COLUMNS = 2, SCALED_ROWS = 4, SCALED_UNKNOWNS = 8 } Scaled;

/* Each takes in the one before. The coarsening is the finest level's. */
typedef enum { KEPT_NOTHING, KEPT_COARSENING, KEPT_COARSE_LEVELS } Kept;

typedef struct {
  const RowDistribution *distribution; /* the DeviceMat's */
  Level finest;
  Arena *scales;        /* what each set-up makes anew */
  Arena *numbers;       /* the levels' values and vectors */
  Arena *finest_slices; /* within those: all of the finest level's operators */
  PartArrays *probed;   /* see lag.c; NULL until a later set-up needs it */
  PartArrays scale_in,
      scale_out;       /* from a residual to the finest level's b, and, unsigned, from its x to a correction */
  unsigned scaled;     /* the Scaled that were used */
  bool is_unsymmetric; /* even so */
  Boundary boundary;
  bool has_both_signs; /* on the diagonal */
  bool is_negative;    /* whether most of that is */
  Precision room;      /* for which the levels' vectors are large enough */
  Method method;
  Given given;
  CoarseSolver coarse_solver;
  int64_t pattern, version; /* the DeviceMat's */
  Checksum seal, modes_seal;
  Adjoint adjoint, product_adjoint; /* of the cycle, and of the finest level's matrix */
  bool ready, has_transpose;
  bool is_reusable;      /* as HierarchyMakeRoom() has found */
  bool keeps_splittings; /* for the next set-up */
  Kept kept;             /* by the last set-up */
  PCFailedReason failure;
  char message[256];
} Hierarchy;

/* Whether the rows and the columns have different scales. */
static inline bool HasTwoScales(const Hierarchy *h) { return h->scaled & ~(unsigned)SCALED_UNKNOWNS; }

static inline const Level *Coarser(const Level *level) { return level->transfer ? &level->transfer->coarse : NULL; }

/* Before new values are uploaded: frees what the next set-up cannot keep. Collective. */
PetscErrorCode HierarchyMakeRoom(Hierarchy *h, bool reuse);

/* A hierarchy starts zeroed. After that call, with `reuse`, and the same pattern and method as last time, a set-up
   keeps the symbolic work of each level that it still suits, or the coarse levels whole. It packs the DeviceMat. A
   matrix that multigrid cannot take is no error: it leaves `ready` false and sets `failure` and `message`, on all
   ranks. Collective. */
PetscErrorCode HierarchySetUp(Hierarchy *h, DeviceMat *device_mat, const Method *method, const Aids *aids, bool reuse);
PetscErrorCode HierarchyReset(Hierarchy *h);

bool HierarchyHasFaintModes(const Hierarchy *h);

/* Makes room for cycles on vectors of doubles, until the next set-up. Collective. */
PetscErrorCode HierarchyWiden(Hierarchy *h);

/* One cycle from zero on the finest level's b. The result is in one of that level's vectors. */
PetscErrorCode HierarchyCycle(const Hierarchy *h, Precision vectors, bool transpose, Term *x);

/* output->z = one cycle on r. On vectors of floats it is linear only to their rounding, which a flexible method bears.
   The transpose needs has_transpose to have been set before the set-up. `size` is roughly sqrt(r.z), within some powers
   of ten; given 0, it is found with one more reduction. Collective. */
PetscErrorCode HierarchyApply(const Hierarchy *h, Precision vectors, bool transpose, const PartArrays *r, double size,
                              Output *output);

/* The same for vectors that are scaled as the finest level's are, and have the cycle's precision. */
PetscErrorCode HierarchyApplyScaled(const Hierarchy *h, Precision vectors, const PartArrays *r, const PartArrays *z);

/* Finds the adjoints for -yoke_redundancy checksum. The cycle's is usable if the cycle is
   symmetric, or is linear and has its transpose. Collective. */
PetscErrorCode HierarchyFindAdjoints(Hierarchy *h);

/* y = the finest level's matrix times x, and x.y. Collective. */
PetscErrorCode HierarchyMultiply(const Hierarchy *h, const PartArrays *x, const PartArrays *y, double *dot);

/* What cycles read, and whether this rank's parts still have what the set-up made. */
ArrayLister HierarchyTour;
bool HierarchyIsIntact(const Hierarchy *h);

/* Roughly, the largest diagonal entry over the smallest. Collective. */
PetscErrorCode HierarchySpanOfRows(const Hierarchy *h, double *span);

PetscErrorCode HierarchyView(const Hierarchy *h, PetscViewer viewer);
