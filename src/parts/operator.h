/* Matrices in the form in which solves apply them: sliced, in either precision. */
#pragma once
#include "matrix.h"

typedef struct {
  Sliced part[MOST_PARTS];
  Border border[MOST_PARTS];
  const Halo *halo;    /* NULL until it is first stored */
  double bytes, flops; /* of this rank's parts */
} Operator;

/* Diagonal scales, as the kernels' Scales; `right` must have its ghosts. */
typedef struct {
  Field left, right;
  bool invert_left, invert_right;
} Scaling;

static inline Scales ScalesOn(const Scaling *s, int p)
{
  return s ? (Scales){s->left.at[p], s->right.at[p], s->invert_left, s->invert_right} : (Scales){.left = NULL};
}

/* Where an operator's entries lie in its matrix: SliceFill's `present` and BorderFill's `place`. */
typedef struct {
  Field present, place;
} Origins;

/* Stores m, which must have its halo. The scaling may be NULL. The first call lays the operator out in `scope`; later
   ones are for the same pattern. Each makes the slices in `contents`, so the last call's can be freed well before. */
void OperatorStore(Scope *scope, Scope *contents, const Matrix *m, const Scaling *scaling, Precision precision,
                   Operator *op);

/* Its two steps. Given origins, the second notes those in place of the slices' values. */
void OperatorLayOut(Scope *scope, const Matrix *m, Precision precision, Operator *op);
void OperatorFill(Scope *contents, const Matrix *m, const Scaling *scaling, const Origins *origins, Operator *op);

/* A vector and its factor. One with no field counts for nothing. */
typedef struct {
  const Field *field;
  double factor;
} Term;

#define NO_TERM ((Term){NULL, 0})

/* y = M x + u + v + w, where x needs room for its ghosts and y may be any but x. The precision is the vectors'. */
PetscErrorCode OperatorApply(const Operator *op, Precision precision, Term x, Term u, Term v, Term w, const Field *y);

/* r = b - M x in double. Gives each part's checksum of the slices and of b, as the product read them. */
PetscErrorCode OperatorAuditedResidual(const Operator *op, const Field *b, const Field *x, const Field *r,
                                       int checksum[]);

/* y = M x + u, and x.y, in the operator's precision. Collective. */
PetscErrorCode OperatorApplyDot(const Operator *op, const Field *x, Term u, const Field *y, double *dot);
