/* The levels of a multigrid hierarchy.

   The set-up works in double. What the cycle needs is then stored scaled, so that it fits a low precision. With S a
   level's scale (backend/kernels/amg/level.h), its matrix is S A |S|, its right-hand side S b and its solution x / |S|.
 */
#pragma once
#include "galerkin.h"
#include "reuse.h"
#include "pc/amg/coarse/dense.h"
#include "pc/amg/coarse/petsc.h"
#include "pc/amg/coarsen/coarsener.h"
#include "pc/smoother/smoother.h"
#include "sys/graph.h"

enum { MAX_DEGREE = 16, MANY_ENERGY_STEPS = 4 };

typedef enum { V_CYCLE, W_CYCLE, F_CYCLE } CycleShape;

/* When the advective coarsener takes the place of the usual one. */
typedef enum { NEVER_ADVECTIVE, ADVECTIVE_IF_NEEDED, ADVECTIVE_IF_UNSYMMETRIC, ALWAYS_ADVECTIVE } AdvectionPolicy;

typedef struct {
  const CoarsenerType *coarsener;
  AdvectionPolicy advection;
  double most_skew;                               /* beyond which that smooths by SPAI */
  const SmootherType *smoother, *coarse_smoother; /* of the finest level, and of the others */
  bool may_smooth_nodes;                          /* in place of those, if the nodes are tight */
  Precision precision;
  double threshold;
  bool may_raise_threshold;
  int energy_steps; /* 0 for what suits each level */
  Rounding rounding;
  double lag; /* how far the matrix may move from the coarse levels; see lag.h */
  bool reuses_interpolation;
  int degree; /* 0 for what suits each level */
  int max_levels;
  int aggressive_levels; /* negative for those where it pays */
  int64_t coarse_rows;   /* so few are left to a coarse solver of PETSc's, if there is one */
  int64_t dense_rows;    /* so few are inverted densely, if they are definite; negative for a choice by cost */
  double dense_work;     /* for that choice: what rows^3 may be, for each entry of the finest level */
  CycleShape shape;
} AmgOptions;

/* Corrects the finest level in place of a coarser one. Both functions are collective. */
typedef struct {
  /* Keeps its data in the arena. `a` will be the level's matrix and its transpose. */
  PetscErrorCode (*setup)(void *context, Arena *arena, const LevelSetup *fine, const SellMatrix *a);
  /* Brings x nearer to the solution of A x = b. If it changes x, that ends up in `to`, which may hold it already. */
  PetscErrorCode (*apply)(void *context, bool transpose, const DVec *b, const DVec *to, Term *x);
  ArrayLister *arrays;
  void *context;
} Correction;

/* What a hierarchy is built from. All but the matrix may be left zero. */
typedef struct {
  CsrMatrix a;     /* with its halo */
  int64_t pattern; /* a number that changes when a's pattern does */
  DVec modes;      /* the near-null space; the set-up overwrites it */
  DVec positions;  /* of the rows, a coordinate to a column */
  /* Called once the set-up has finished with a. It may free a's entries, and gives them as a SellMatrix in double. */
  PetscErrorCode (*drop_csr)(void *context, const SellMatrix **exact);
  /* Called once a is known to be sound. Sets the type and the data of the coarsener that is used until it stalls. */
  PetscErrorCode (*prescribe)(void *context, Coarsener *coarsener);
  void *context;
  Correction correction;
  bool keeps_units;  /* of the unknowns, since others rely on them */
  KSP coarse_solver; /* borrowed */
  bool is_singular;
  bool is_timed; /* whether the cost model shares the coarse levels out */
  Model model;
  LevelLog *log;
} AmgInputs;

typedef enum { NOT_SOLVED, SOLVED_DENSELY, SOLVED_IN_PETSC } DirectSolve;

typedef enum { PRE, POST } Side;

/* A cycle has vectors for each Precision, and behind those for batches of each. */
typedef int VectorKind;
enum { VECTOR_KINDS = 4 };

static inline VectorKind KindOfBatch(Precision precision) { return 2 + (int)precision; }
static inline VectorKind KindOf(const DVec *v) { return v->is_batch ? KindOfBatch(v->precision) : (int)v->precision; }

typedef struct {
  DVec b, work[SWEEP_VECTORS];
} LevelVectors;

typedef struct Transfer Transfer;

/* Arrays of two matrices or operators are for the cycle and for its transpose. */
typedef struct {
  Arena *arena;
  const Layout *layout;
  int64_t entries;
  Halo *halo[2];
  SellMatrix a[2];
  Smoother smoother[2]; /* by Side */
  Transfer *transfer;   /* NULL on the coarsest level */
  DirectSolve direct;   /* only the coarsest level can be solved */
  LinOp solver[2];
  DenseInverse dense[2];
  int64_t void_rows, null_modes;        /* see null_modes.h */
  DVec is_null;                         /* which rows are null modes; on a dense level its projector tells */
  bool has_faint_modes, has_soft_modes; /* see Rounding */
  DVec scale;
  Correction correction; /* if it has functions */
  int width[MAX_PARTS];  /* of its vectors, with the ghosts of whatever reads them */
  LevelVectors vectors[VECTOR_KINDS];
} Level;

/* The way to the next level, which it owns. */
struct Transfer {
  Arena *arena;
  Coarsener coarsener;
  bool is_last_resort, has_own_restriction;
  KeptTransfers kept;
  Galerkin galerkin;
  Halo *interpolation_halo[2], *restriction_halo[2];
  SellMatrix interpolation[2], restriction[2];
  Level coarse;
};

/* See equilibration.h. */
typedef enum { SCALED_COMPONENTS = 1, SCALED_COLUMNS = 2, SCALED_ROWS = 4, SCALED_UNKNOWNS = 8 } Scaled;

/* What a set-up has kept of the last one. Each includes the one before. The coarsening and the interpolation are the
 * finest level's. */
typedef enum { KEPT_NOTHING, KEPT_COARSENING, KEPT_INTERPOLATION, KEPT_COARSE_LEVELS } Kept;

/* It starts zeroed. */
typedef struct {
  Level finest;
  Arena *scales;        /* what each set-up makes anew */
  Arena *numbers;       /* the levels' values and vectors */
  Arena *finest_slices; /* within those: the finest level's matrices */
  AmgOptions options;
  const CoarsenerType *coarsener; /* the options', or the advective one */
  CoarseSolver coarse_solver;
  bool has_transpose; /* set it before the set-up, if the transpose will be applied */

  DVec scale_in;          /* from a residual to the finest level's b */
  DVec scale_out;         /* unsigned, from that level's x to a correction */
  DVec out[VECTOR_KINDS]; /* for that x */
  PartArrays scalars;     /* see ScaledOp */
  Graph graph[VECTOR_KINDS][2];
  unsigned scaled;      /* the Scaled that were used */
  bool is_unsymmetric;  /* even so */
  double skew;          /* that part's share of the couplings, if it was measured */
  bool has_tight_nodes; /* whose functions are tied more to each other than to their neighbours */
  bool has_both_signs;  /* on the diagonal */
  bool is_negative;     /* whether most of that is */
  /* If a method for symmetric definite systems needs the rows that have only a diagonal solved beforehand: the inverse
     of that, and 0 in the other rows. */
  DVec dirichlet;
  bool drops_dirichlet_columns;

  bool ready;
  PCFailedReason failure;
  char message[512];
  DVec failed_rows; /* after a zero pivot, negative in those rows; the message then lacks its subject */

  /* For the next set-up. */
  const CoarsenerType *coarsened_by;
  int64_t pattern;
  int mode_count;
  double modes_hash;
  DVec *probed; /* see lag.c; NULL until a later set-up needs it */
  bool is_prescribed, is_reusable, keeps_splittings;
  Kept kept;
  Checksum checksum;
} Hierarchy;

/* Whether the rows and the columns have different scales. */
static inline bool HasTwoScales(const Hierarchy *h) { return h->scaled & ~(unsigned)SCALED_UNKNOWNS; }

static inline double HierarchyThreshold(const Hierarchy *h)
{
  return h->coarsener != h->options.coarsener && h->options.may_raise_threshold ? h->coarsener->threshold
                                                                                : h->options.threshold;
}

static inline Level *Coarser(const Level *level) { return level->transfer ? &level->transfer->coarse : NULL; }
