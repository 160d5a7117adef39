/* Small seeded matrices on PETSC_COMM_WORLD. Each is the same matrix on any number of ranks. */
#pragma once
#include <petscmat.h>
#include <stdbool.h>

/* Diffusion on a grid of points. Zeros in the later fields give the Laplacian with Dirichlet boundaries. */
typedef struct {
  PetscInt points[3]; /* along each axis; an axis with 0 is absent */
  double decades;     /* each edge has a random conductance between 1 and 10^decades */
  double wind;        /* upwind convection along x, which makes the matrix unsymmetric */
  bool neumann;       /* singular, with the constants as a null space that is not attached */
  bool idle_rank;     /* of several ranks, one owns no rows */
  unsigned seed;
} TestGrid;

/* A cube of 1,320 rows on which CG converges before it loses orthogonality. */
#define TEST_CUBE .points = {12, 11, 10}, .decades = 1

PetscErrorCode TestDiffusion(TestGrid grid, Mat *A);

/* Multilinear elements on a bar in 2D or 3D, clamped at one end. A has a block size but no near-null space. */
PetscErrorCode TestElasticity(PetscInt dimension, PetscInt width, Mat *A, Vec *coordinates);

/* Makes the rigid-body modes of these coordinates A's near-null space. */
PetscErrorCode TestGiveModes(Mat A, Vec coordinates);

/* Diffusion by linear or quadratic elements on an irregular mesh of a cube, numbered at random. Each element has a
   random conductance between 1 and 10^decades. */
PetscErrorCode TestTetrahedra(PetscInt cells, PetscInt degree, double decades, Mat *A);

/* A random graph of up to 1,500 rows, a few of them long and some alone, with entries of both signs and a dominant
   diagonal. Ranks get random shares, often none. */
PetscErrorCode TestRandomMatrix(unsigned seed, Mat *A);

/* Replaces A by the same matrix with each rank's nodes in random order, and reorders v, which may be NULL, alike. */
PetscErrorCode TestShuffle(Mat *A, Vec v);

/* An empty AIJ matrix with room for so many entries in a row, of which this rank owns `rows` (or PETSC_DECIDE). */
PetscErrorCode TestEmptyMatrix(PetscInt rows, PetscInt all_rows, PetscInt row_length, Mat *A);
PetscErrorCode TestAssemble(Mat A);

/* Sets one entry and assembles. Collective. */
PetscErrorCode TestSetEntry(Mat A, PetscInt row, PetscInt column, PetscScalar value);

/* Puts `penalty` on the diagonal of the first rows. */
PetscErrorCode TestPenalize(Mat A, PetscInt rows, PetscScalar penalty);

/* A number in [0, 1) that depends on its arguments alone, and a vector of them by global index. */
double TestNoise(unsigned seed, PetscInt i, PetscInt j);
PetscErrorCode TestFillWithNoise(unsigned seed, Vec v);
