/* Which unknowns are the same function, such as a component of a displacement. Many programs do not say. */
#pragma once
#include <petscmat.h>
#include <stdbool.h>

typedef enum {
  INTERLACED,
  IN_TURN,        /* all of the first function's unknowns, then all of the second's */
  IN_TURN_ON_RANK /* the same within each rank's rows */
} FunctionOrder;

typedef struct {
  int count; /* 0 if the matrix does not show it */
  FunctionOrder order;
} Functions;

/* Looks at a sample of rows. A constant in one function exerts no force on another, so each row's couplings to another
   function cancel. For a Mat with no blocks it tries each order, with 2 to 6 functions. A Mat with blocks has one
   function if only whole rows cancel, as with discontinuous elements. Collective. */
PetscErrorCode MatFindFunctions(Mat mat, Functions *found);

/* For a row's global index. */
PetscErrorCode FunctionOfRow(Mat mat, Functions functions, PetscInt row, int *function);
