/* A square Mat's products with the program's vectors, on the parts. */
#pragma once
#include "parts/mirror.h"

/* Starts zeroed. */
typedef struct {
  Team *team;
  Placement *placement;
  Mirror *mirror;
  Scope *scope;
  int64_t version; /* the mirror's, when the scope was filled */
  Operator transposed;
  Seal transposed_seal;
  bool has_transposed;
  bool may_have_lent_arrays; /* which the program can write to at any time, so each product checks the mirror */
  Field x, y;
} Products;

/* z = A x + y, or the same with the transpose. y may be NULL, or z. Collective. */
PetscErrorCode ProductsMultiply(Products *products, Mat mat, bool transpose, Vec x, Vec y, Vec z);
PetscErrorCode ProductsReset(Products *products);
