/* Matrices in the form in which solves apply them: SELL-32 with an off-diagonal block, in either precision. */
#pragma once
#include "csr.h"
#include "vec/vector.h"

typedef struct {
  Sell part[MAX_PARTS];
  OffDiag offdiag[MAX_PARTS];
  const Halo *halo;    /* NULL until it is first stored */
  Arena *shape;        /* of all but the values, if copies may share that */
  bool has_halves;     /* on any part */
  double bytes, flops; /* of this rank's parts */
  const char *phase;   /* if not NULL, a profile files its products under this name and level */
  int level;
} SellMatrix;

/* Diagonal scales, as the kernels' Scales; `right` must have its ghosts. */
typedef struct {
  PartArrays left, right;
  bool invert_left, invert_right;
} Scaling;

static inline Scales ScalesOn(const Scaling *s, int p)
{
  return s ? (Scales){s->left.at[p], s->right.at[p], s->invert_left, s->invert_right} : (Scales){.left = NULL};
}

/* Where a SellMatrix's entries lie in its CSR form: SliceFill's `present` and OffDiagFill's `place`. */
typedef struct {
  PartArrays present, place;
} Origins;

/* Stores m, which must have its halo. The scaling may be NULL. The first call lays the slices out in `arena`; later
   ones are for the same pattern. Each makes the slices in `contents`, so the last call's can be freed well before. */
void SellStore(Arena *arena, Arena *contents, const CsrMatrix *m, const Scaling *scaling, Precision precision,
               SellMatrix *op);

/* Its two steps. Given origins, the second notes those in place of the slices' values. */
void SellLayOut(Arena *arena, const CsrMatrix *m, Precision precision, SellMatrix *op);
void SellFill(Arena *contents, const CsrMatrix *m, const Scaling *scaling, const Origins *origins, SellMatrix *op);

/* Rounds the slices of a square matrix in single precision to half, on these parts, unless an entry is too large for
   that. Given the scale S of a matrix S A |S|, it keeps A's row sums. Collective. */
PetscErrorCode SellHalve(Arena *contents, const DVec *scale, const bool on_part[], SellMatrix *op);

/* y = A x + u + v + w. x needs room for its ghosts, and y may be any vector but x. The vectors have one precision,
   which is at least A's. */
PetscErrorCode SpMVAdd(const DVec *y, const SellMatrix *a, Term x, Term u, Term v, Term w);

static inline PetscErrorCode SpMV(const DVec *y, const SellMatrix *a, Term x, Term u)
{
  return SpMVAdd(y, a, x, u, NO_TERM, NO_TERM);
}

/* y = A x + u, and x.y. With no `dot` that is left as the last kernel's first sum. Collective. */
PetscErrorCode SpMVDot(const DVec *y, const SellMatrix *a, const DVec *x, Term u, double *dot);
