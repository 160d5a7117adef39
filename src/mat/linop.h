/* A linear operator: anything that can be applied to a vector. A Krylov method sees two of them and nothing else. */
#pragma once
#include "mat/sparse/sell.h"

typedef struct {
  /* y = Op x, for distinct vectors of one precision. Unless `dots` is NULL it also finds y's inner products, in the
     same pass if it can. Collective. */
  PetscErrorCode (*apply)(void *context, const DVec *x, const DVec *y, DotProducts *dots);
  void *context;    /* must outlive the LinOp */
  const int *width; /* the room that x needs on each part, with its ghosts; NULL if it needs none */
} LinOp;

static inline PetscErrorCode LinOpApply(const LinOp *op, const DVec *x, const DVec *y, DotProducts *dots)
{
  return op->apply(op->context, x, y, dots);
}

LinOp LinOpFromSell(SellMatrix *a);

/* For vectors of doubles. With NULL it is the identity. */
LinOp LinOpFromDiagonal(DVec *diagonal);

/* Inner, under an event of -log_view. It does not wait for a GPU. */
typedef struct {
  LinOp inner;
  PetscLogEvent event;
} LoggedOp;

LinOp LinOpFromLogged(LoggedOp *logged);

/* |S_out| Inner S_in, for vectors of doubles, where Inner may work in a lower precision. */
typedef struct {
  LinOp inner;
  const DVec *scale_in, *scale_out;
  const DVec *in, *out; /* Inner's vectors */
  bool is_symmetric;    /* whether the two scales are the same */
  PartArrays scalars;   /* from ScalarsCreate() */
  bool removes_mean;    /* of the result */
  bool has_input;       /* see ScaledOpExpect() */
  double size;          /* of the last input, or 0 */
  bool trusts_size;     /* so that it is neither checked nor renewed */
} ScaledOp;

LinOp LinOpFromScaled(ScaledOp *scaled);

/* Lets the kernel that makes the next input scale it too, which it must then do unless the copy has no vector. */
ScaledCopy ScaledOpExpect(ScaledOp *scaled);

/* Inner, and then the projection on the complement of a null space. */
typedef struct {
  const LinOp *inner;
  bool has_constant;
  DVec basis; /* orthonormal; it may have no columns */
} ProjectedOp;

LinOp LinOpFromProjected(ProjectedOp *projected);

/* The projection alone, in place. On entry `dots` must hold y's, with its sum. */
PetscErrorCode RemoveNullSpace(const ProjectedOp *projected, const DVec *y, DotProducts *dots);
