/* Matrices in the form in which solves apply them: sliced, in either precision. */
#pragma once
#include "csr.h"
#include "vec/vector.h"

typedef struct {
  Sell part[MAX_PARTS];
  OffDiag offdiag[MAX_PARTS];
  const Halo *halo;    /* NULL until it is first stored */
  double bytes, flops; /* of this rank's parts */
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

/* Where an operator's entries lie in its matrix: SliceFill's `present` and OffDiagFill's `place`. */
typedef struct {
  PartArrays present, place;
} Origins;

/* Stores m, which must have its halo. The scaling may be NULL. The first call lays the operator out in `arena`; later
   ones are for the same pattern. Each makes the slices in `contents`, so the last call's can be freed well before. */
void SellStore(Arena *arena, Arena *contents, const CsrMatrix *m, const Scaling *scaling, Precision precision,
               SellMatrix *op);

/* Its two steps. Given origins, the second notes those in place of the slices' values. */
void SellLayOut(Arena *arena, const CsrMatrix *m, Precision precision, SellMatrix *op);
void SellFill(Arena *contents, const CsrMatrix *m, const Scaling *scaling, const Origins *origins, SellMatrix *op);

/* y = M x + u + v + w, where x needs room for its ghosts and y may be any but x. The precision is the vectors'. */
PetscErrorCode SpMV(const SellMatrix *op, Precision precision, Term x, Term u, Term v, Term w, const PartArrays *y);

/* r = b - M x in double. Gives each part's checksum of the slices and of b, as the product read them. */
PetscErrorCode OperatorAuditedResidual(const SellMatrix *op, const PartArrays *b, const PartArrays *x,
                                       const PartArrays *r, int checksum[]);

/* y = M x + u, and x.y, in the operator's precision. Collective. */
PetscErrorCode SpMVDot(const SellMatrix *op, const PartArrays *x, Term u, const PartArrays *y, double *dot);
