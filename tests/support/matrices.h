/* Small seeded matrices on PETSC_COMM_WORLD. Each is the same matrix on any number of ranks. */
#pragma once
#include <petscmat.h>
#include <stdbool.h>

/* Diffusion on a grid of points. Zeros in the later fields give the Laplacian with Dirichlet boundaries. */
typedef struct {
  PetscInt points[3]; /* along each axis; an axis with 0 is absent */
  double decades;     /* each edge has a random conductance between 1 and 10^decades */
  double anisotropy;  /* edges along the first axis conduct 1 + anisotropy times as well as the others */
  double
      contrast; /* islands conduct 1 + contrast times as well: the middle of the grid, and `islands` more at random */
  int islands;
  double wind;    /* upwind convection along x, which makes the matrix unsymmetric */
  double eddy;    /* central convection by a vortex in the first two axes, with cell Peclet numbers up to this */
  bool neumann;   /* singular, with the constants as a null space that is not attached */
  bool idle_rank; /* of several ranks, one owns no rows */
  unsigned seed;
} TestGrid;

/* A cube of 1,320 rows on which CG converges before it loses orthogonality. */
#define TEST_CUBE .points = {12, 11, 10}, .decades = 1

PetscErrorCode TestDiffusion(TestGrid grid, Mat *A);

/* Replaces A by the matrix of two fields that each obey it and are coupled to each other. It has a block size of 2. */
PetscErrorCode TestCoupleTwoFields(Mat *A);
PetscErrorCode TestAddReaction(Mat *A, const double reaction[4]); /* the same, with this block in each node */

/* Multilinear elements on a bar in 2D or 3D, clamped at one end. A has a block size but no near-null space. */
PetscErrorCode TestElasticity(PetscInt dimension, PetscInt width, Mat *A, Vec *coordinates);

/* The same with more choices, for which 0 gives the above. */
typedef struct {
  PetscInt dimension, width;
  double poisson;          /* the ratio; 0 is 0.3 */
  double stretch;          /* elements are 1 + stretch times as long along the bar as across it */
  bool is_free;            /* not clamped, and so singular */
  PetscInt length, layers; /* the nodes along the bar, and along the first axis */
  double flatness;         /* elements are 1 + flatness times as thin along that axis */
  double contrast;         /* lumps of 2 x 2 x 2 elements, at random, are 1 + contrast times as stiff */
  double slip;             /* a penalty on one side, against moving at 45 degrees to the first two axes */
} TestBar;

PetscErrorCode TestSolid(TestBar bar, Mat *A, Vec *coordinates);

/* Replaces A by the same matrix with no block size. With `by_function` each rank has all its nodes' first unknowns,
   then all their second ones. */
PetscErrorCode TestHideBlocks(Mat *A, bool by_function);

/* Diffusion on a square or a cube of Lagrange elements, held on one side. */
typedef struct {
  int dimension, order;
  PetscInt cells, layer_cells; /* along each axis, and in the boundary layer; 0 puts all in that */
  double aspect;               /* of the cells at the wall; 0 for no layer */
  bool is_discontinuous;       /* with an element's rows as a block */
} TestBricks;

/* `position` may be NULL. Otherwise it gets those of the rank's rows, which the caller frees. */
PetscErrorCode TestBrickDiffusion(TestBricks bricks, Mat *A, PetscReal *position[]);

/* curl curl + sigma on the edges of a square or a cube, with one sigma in each half. */
typedef struct {
  int dimension;
  PetscInt points;
  double left, right;
} TestEdges;

/* The caller frees the positions of the rank's vertices. */
PetscErrorCode TestCurlCurl(TestEdges edges, Mat *A, Mat *gradient, PetscReal *position[]);

/* grad div + sigma on the faces of a cube, in the same way. */
PetscErrorCode TestGradDiv(TestEdges edges, Mat *A, Mat *curl, Mat *gradient, PetscReal *position[]);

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

/* Ties the first row to so many others, each by a conductance of 1. */
PetscErrorCode TestAddLongRow(Mat A, PetscInt length);

/* Makes all entries positive, so that the smooth error of a grid's Laplacian alternates in sign. */
PetscErrorCode TestDropSigns(Mat A);

/* A vector of A's size with entries 10^(decades * noise). */
PetscErrorCode TestRandomUnits(Mat A, unsigned seed, double decades, Vec *units);

/* A number in [0, 1) that depends on its arguments alone, and a vector of them by global index. */
double TestNoise(unsigned seed, PetscInt i, PetscInt j);
PetscErrorCode TestFillWithNoise(unsigned seed, Vec v);
