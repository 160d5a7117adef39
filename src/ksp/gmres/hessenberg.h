/* GMRES's least-squares problem, which Givens rotations keep triangular. */
#pragma once
#include "sys/arena.h"

typedef struct {
  double *triangle, *cosine, *sine;
  double *right; /* after j columns, entry j is the residual */
  double *y;
} Hessenberg;

/* For up to n columns, and a first residual of this norm. */
PetscErrorCode HessenbergCreate(Arena *arena, int n, double norm, Hessenberg *q);

/* Where the caller puts column j, down to the diagonal. */
static inline double *HessenbergColumn(const Hessenberg *q, int j) { return q->triangle + (size_t)j * (j + 1) / 2; }

/* Takes in that column, whose last entry is `below`. Returns false if it makes the problem singular. */
bool HessenbergRotate(const Hessenberg *q, int j, double below);

/* Sets y to the solution for the first n columns. */
void HessenbergSolve(const Hessenberg *q, int n);
