/* A square Mat's products with the program's vectors, on the parts. */
#pragma once
#include "mat/import/device_mat.h"

/* Starts zeroed. */
typedef struct {
  Team *team;
  RowDistribution *distribution;
  DeviceMat *device_mat;
  Arena *arena;
  int64_t version; /* the DeviceMat's, when the arena was filled */
  SellMatrix transposed;
  Checksum checksum; /* of the transpose */
  bool has_transposed;
  bool may_have_lent_arrays; /* which the program can write to at any time, so each product checks the DeviceMat */
  DVec x, y;
} Products;

/* z = A x + y, or the same with the transpose. y may be NULL, or z. Collective. */
PetscErrorCode ProductsMultiply(Products *products, Mat mat, bool transpose, Vec x, Vec y, Vec z);
PetscErrorCode ProductsReset(Products *products);
